"""Streams and exported models."""

import io
import json
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import KNOWN, modules_loaded_by, noise, record, write_wav

import bearingdx
from bearingdx import BearingdxError, Stream, errors
from bearingdx.predictor import onnx_export

SAMPLES = np.r_[record("healthy").samples, record("outer_race", seconds=4).samples]


@pytest.fixture(scope="module")
def exported(model_file):
    bearingdx.export(model_file, path := model_file.with_suffix(".onnx"), overwrite=True)
    return path


@pytest.mark.parametrize("with_model", [False, True])
@settings(max_examples=8)
@given(st.lists(st.integers(0, len(SAMPLES)), max_size=30))
def test_a_stream_gives_the_same_however_it_is_chunked(model_file, with_model, cuts):
    def updates(chunks):
        stream = Stream(12_000, rpm=1800, bearing="6205", model=model_file if with_model else None, smoothing=3)
        return [update for chunk in chunks for update in stream.feed(chunk)]

    whole = updates([SAMPLES])
    assert updates(np.split(SAMPLES, sorted(cuts))) == whole
    assert [u.offset for u in whole] == list(range(12_000, 72_001, 12_000))
    assert [u.verdict == "outer_race" for u in whole] == [False] * 2 + [True] * 4


def test_a_stream_keeps_constant_memory():
    stream, chunk = Stream(12_000), noise(120_000)
    stream.feed(chunk)
    tracemalloc.start()
    for _ in range(20):
        stream.feed(chunk)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < chunk.nbytes / 4


def watch(cli, monkeypatch, content, *arguments):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    return cli("watch", "--rate", 12_000, "--rpm", 1800, "--bearing", 6205, "--smoothing", 1, *arguments).rows


def test_watch_goes_on_after_bad_text(cli, monkeypatch):
    lines = [f"{n / 12_000:.6f},{'oops' if n == 40_000 else value}" for n, value in enumerate(SAMPLES)]
    rows = watch(cli, monkeypatch, "\n".join(["time,accel", *lines]).encode())
    assert [row["verdict"] for row in rows[2:5]] == ["outer_race", "inconclusive", "outer_race"]
    assert (rows[-1]["channel"], rows[-1]["offset"]) == ("accel", 72_000)


def test_watch_takes_interleaved_raw_samples(cli, monkeypatch):
    both = (10_000 * np.c_[SAMPLES[:24_000], SAMPLES[-24_000:]]).astype("<i2")
    rows = watch(cli, monkeypatch, both.tobytes(), "--dtype", "int16", "--channels", 2)
    assert [(row["channel"], row["verdict"]) for row in rows] == [("1", "no_fault_found"), ("2", "outer_race")] * 2


def test_onnx_runtime_alone_runs_raw_windows(exported, model_file):
    import onnxruntime

    session = onnxruntime.InferenceSession(exported)
    metadata = session.get_modelmeta().custom_metadata_map
    windows = 5 + 300 * SAMPLES[-3072:].reshape(3, 1024).astype(np.float32)
    probabilities, unfamiliarity = session.run(None, {"wave": windows})
    assert probabilities == pytest.approx(bearingdx.load_model(model_file).predict_proba(windows), abs=1e-3)
    assert json.loads(metadata["labels"])[probabilities[0].argmax()] == "outer_race"
    assert (json.loads(metadata["rate"]), json.loads(metadata["window"])) == (12_000, 1024)
    assert (unfamiliarity < json.loads(metadata["threshold"])).all()
    assert b"site-packages" not in exported.read_bytes()


def test_diagnose_runs_onnx_without_pytorch(exported, tmp_path):
    out, modules = modules_loaded_by(
        "diagnose", write_wav(tmp_path / "a.wav", "inner_race", 77), "--model", exported, *KNOWN, "--json"
    )
    assert json.loads(out)["verdict"] == "inner_race" and "torch" not in modules


def test_an_export_that_differs_from_pytorch_is_not_written(model_file, tmp_path, monkeypatch):
    import onnx

    def wrong_graph(scorer, views):
        scorer.temperature *= 20
        return onnx.load(right)

    bearingdx.export(model_file, right := tmp_path / "right.onnx")
    monkeypatch.setattr(onnx_export, "_trace", wrong_graph)
    with pytest.raises(BearingdxError, match="differs from PyTorch"):
        bearingdx.export(model_file, tmp_path / "wrong.onnx")
    assert not (tmp_path / "wrong.onnx").exists()


@pytest.mark.parametrize(("arguments", "extra"), [(["serve"], "server"), (["diagnose", ".", "--ray", "x"], "ray")])
def test_a_missing_extra_says_what_to_install(cli, monkeypatch, arguments, extra):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    assert f'pip install ".[{extra}]"' in cli(*arguments).err
