"""Streams and exported models."""

import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machinery import running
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


def test_a_fault_in_every_third_block_stays_in_view_and_then_clears():
    blocks = [record("outer_race" if n in (0, 3, 6) else "healthy", n, seconds=1).samples for n in range(16)]
    updates = Stream(12_000, rpm=1797, bearing="6205").feed(np.concatenate(blocks))
    assert {update.verdict for update in updates[:11]} == {"outer_race"} and updates[-1].severity == "none"
    assert updates[1].latest == "no_fault_found" and updates[1].reason.startswith("In the")


def test_a_fault_too_faint_for_one_block_is_found_in_a_stream_that_was_long_calm():
    faint = record("outer_race", 2, seconds=5, severity=0.15).samples
    updates = Stream(12_000, rpm=1797, bearing="6205").feed(
        np.r_[record("healthy", 2, seconds=25).samples, *[faint] * 4]
    )
    assert (updates[24].severity, updates[-1].verdict, updates[-1].latest) == ("none", "outer_race", "no_fault_found")
    assert updates[-1].reason.startswith("In the 5 s up to 45 s")


def test_bad_samples_do_not_end_the_urgency_of_a_fault():
    stream = Stream(12_000, rpm=1797, bearing="6205")
    fault, bad = stream.feed(np.r_[record("outer_race", seconds=1).samples, np.full(12_000, np.nan)])
    assert (bad.verdict, bad.severity) == ("inconclusive", fault.severity) and fault.severity != "none"


@pytest.mark.parametrize(("sound", "tail", "verdicts"), [(2, "outer_race", 3), (2, "healthy", 2), (0, "healthy", 1)])
def test_watch_judges_the_end_that_fills_no_block(cli, monkeypatch, sound, tail, verdicts):
    samples = np.r_[record("healthy").samples[: 12_000 * sound], record(tail, 1).samples[:11_000]]
    rows = watch(cli, monkeypatch, samples.astype("<f4").tobytes(), "--dtype", "float32")
    assert (len(rows), rows[-1]["verdict"]) == (verdicts, tail.replace("healthy", "no_fault_found"))


def test_watch_takes_the_rate_and_unit_from_its_header_or_its_options(cli, monkeypatch):
    samples = running({1: 18}, rpm=1800, rate=12_000, seconds=1).samples
    text = "# Sample rate: 12000 Hz\naccel (mV)\n" + "\n".join(map(str, 100 * samples))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    rows = cli("watch", "--rpm", 1800, "--sensitivity", "100mV/g").rows
    raw = (1000 * samples).astype("<i2").tobytes()
    rows += watch(cli, monkeypatch, raw, "--dtype", "int16", "--unit", "counts", "--sensitivity", "1000counts/g")
    assert [(row["severity"], row["findings"][0]["kind"]) for row in rows] == [("high", "unbalance")] * 2
    assert [row["velocity_rms_mm_s"] for row in rows] == pytest.approx([18, 18], rel=0.02)


def test_a_tachometer_gives_the_speed_to_diagnose_a_stream_and_watch(cli, monkeypatch):
    samples = record("outer_race").samples
    pulses = 5.0 * (np.arange(len(samples)) / 12_000 * 1797 / 60 * 2 % 1 < 0.2)
    facts = {"rate": 12_000, "bearing": "6205", "pulses": 2}
    raw = np.c_[pulses, samples].astype("<f4").tobytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw)))
    options = ["--dtype", "float32", "--channels", 2, "--tacho", 1, *(f"--{k}={v}" for k, v in facts.items())]
    rows = [
        bearingdx.diagnose(samples, tacho=pulses, **facts).to_dict(),
        Stream(**facts).feed(samples, tacho=pulses)[-1].to_dict(),
        *cli("watch", *options).rows,
    ]
    assert [(row["verdict"], round(row["rpm"])) for row in rows] == [("outer_race", 1797)] * 4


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


def test_training_without_pytorch_says_what_to_install(manifest, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from bearingdx.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "train", manifest], capture_output=True, text=True, cwd=tmp_path
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "torch is not installed" in done.stderr
