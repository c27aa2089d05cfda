"""Saved models: what they hold, and that those of earlier releases still answer as they did."""

import ast
import json
import os
import subprocess
from dataclasses import replace
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
from rig import KNOWN, command, record, write_wav

import bearingdx
from bearingdx import Bearing, BearingdxError
from bearingdx.predictor import storage

# Both were trained on simulated signals and saved by release 0.1.0, which also gave the answers beside them.
FORMAT_1, FORMAT_1_EVIDENCE = (
    Path(__file__).parent / "data" / f"{name}.safetensors" for name in ("format-1", "format-1-evidence")
)
BEARING = Bearing.from_name("6205")


def chirps(model):
    time = np.arange(model.spec.front_end.window)
    return np.sin(np.outer([0.5, 1.5, 1.82], time)) + np.sin(0.002 * time**2)


def test_a_model_of_format_1_answers_as_when_it_was_saved():
    model, saved = bearingdx.load_model(FORMAT_1), json.loads(FORMAT_1.with_suffix(".json").read_text())
    assert model.labels == saved["labels"]
    assert list(model.spec.meanings.values()) == ["no_fault_found", "inner_race", "outer_race"]
    assert model.predict_proba(chirps(model)) == pytest.approx(np.array(saved["probabilities"]), abs=1e-3)


def test_a_model_of_format_1_weighs_evidence_as_it_did_also_once_saved_again(tmp_path):
    saved = json.loads(FORMAT_1_EVIDENCE.with_suffix(".json").read_text())
    bearingdx.load_model(FORMAT_1_EVIDENCE).save(tmp_path / "again.safetensors")
    for model in map(bearingdx.load_model, (FORMAT_1_EVIDENCE, tmp_path / "again.safetensors")):
        views = {"wave": chirps(model), "evidence": np.cos(np.outer([1, 2, 3], np.arange(34))) ** 2}
        probabilities, unfamiliarity = model.backend({name: view.astype(np.float32) for name, view in views.items()})
        assert probabilities == pytest.approx(np.array(saved["probabilities"]), abs=1e-3)
        assert unfamiliarity == pytest.approx(saved["unfamiliarity"], abs=1e-3)


def test_todays_evidence_still_carries_a_model_of_format_1_to_another_rig():
    """At this rate the simulated outer race rings where the inner race did in training."""
    model = bearingdx.load_model(FORMAT_1_EVIDENCE)
    assert model.predict(record("outer_race", 77, rate=14_500)).verdict != "outer_race"
    for label in ("inner_race", "outer_race"):
        assert model.predict(record(label, 77, rate=14_500), BEARING).verdict == label


@pytest.mark.parametrize("name", ["compact.safetensors", "compact.onnx"])
def test_the_released_models_keep_their_promise(real, name):
    if not (folder := real.parent / "released" / "format-1").is_dir():
        pytest.skip("needs the released models, in released/format-1 beside BEARINGDX_DATA")
    model, lost = bearingdx.load_model(folder / name), 0
    for answer in json.loads((folder / "answers.json").read_text())[name]:
        facts, then = dict(answer["input"]), answer["probabilities"]
        path, bearing = real / facts.pop("file"), facts.pop("bearing", None)
        recording = bearingdx.read(path, **facts)
        now = model.predict(recording, bearing and Bearing.from_name(bearing)).probabilities
        if bearing:
            lost += (max(then, key=then.get) == answer["label"]) - (max(now, key=now.get) == answer["label"])
        else:
            assert now == pytest.approx(then, abs=0.002)
    assert lost <= 1


def test_damaged_model_files_are_refused(model_file, tmp_path):
    whole, rng, path = model_file.read_bytes(), np.random.default_rng(0), tmp_path / "a.safetensors"
    flipped = [bytes([*whole[:n], whole[n] ^ 1, *whole[n + 1 :]]) for n in rng.integers(len(whole), size=5)]
    for content in (b"", whole[: len(whole) // 2], b"\x80\x04pickle", *flipped):
        path.write_bytes(content)
        with pytest.raises(BearingdxError, match="damaged"):
            bearingdx.load_model(path)
    path.write_bytes(whole.replace(b'format_version\\": 2', b'format_version\\": 9'))
    with pytest.raises(BearingdxError, match="upgrade bearingdx"):
        bearingdx.load_model(path)


def test_a_model_that_reads_an_unknown_feature_is_refused(model_file, tmp_path):
    model = bearingdx.load_model(model_file)
    fusion = replace(model.spec.fusion, readings=["of.a_later_release"])
    replace(model, spec=replace(model.spec, fusion=fusion)).save(tmp_path / "a.safetensors")
    with pytest.raises(BearingdxError, match=r"of\.a_later_release.*upgrade"):
        bearingdx.load_model(tmp_path / "a.safetensors")


def test_without_pytorch_a_model_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(storage, "find_spec", lambda module: None)
    with pytest.raises(BearingdxError, match="needs PyTorch"):
        bearingdx.load_model(FORMAT_1)


@pytest.fixture(scope="module")
def exported(model_file, tmp_path_factory):
    bearingdx.export(model_file, path := tmp_path_factory.mktemp("export") / "compact.onnx")
    return path


def test_evaluate_knows_its_training_signal_on_onnx_and_upside_down(model_file, exported, manifest):
    dataset = bearingdx.load_dataset(manifest)
    inverted = [replace(e, recording=replace(e.recording, samples=-e.recording.samples)) for e in dataset.examples]
    expected = bearingdx.evaluate(model_file, dataset)
    assert expected.left_out > expected.windows
    for model, examples in ((exported, dataset.examples), (model_file, inverted)):
        result = bearingdx.evaluate(model, replace(dataset, examples=examples))
        assert (result.left_out, result.split) == (expected.left_out, "unseen signal")
    unmarked = replace(bearingdx.load_model(exported), seen=np.empty(0, np.int64))  # as exports of format 1 are
    assert "may have been trained on" in bearingdx.evaluate(unmarked, dataset).meaning


@pytest.mark.parametrize("overload", [9.9e37, -1e12])
def test_an_overload_sample_does_not_blind_either_back_end(model_file, exported, overload):
    samples = record("outer_race", 50).samples.copy()
    samples[5000] = overload
    for model in map(bearingdx.load_model, (model_file, exported)):
        prediction = model.predict(bearingdx.Recording(samples, 12_000))
        assert prediction.verdict == "outer_race" and np.isfinite(list(prediction.probabilities.values())).all()


def test_onnx_runtime_writes_no_device_id(exported, tmp_path):
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    arguments = command("diagnose", write_wav(tmp_path / "a.wav", "healthy"), "--model", exported, *KNOWN)
    subprocess.run(arguments, env=environment | {"HOME": str(home)}, check=True, capture_output=True)
    assert not list(home.rglob("*"))


def test_the_library_leaves_the_allocator_alone_and_imports_in_no_circle():
    package = Path(bearingdx.__file__).parent
    assert [path.parent.name for path in package.rglob("*.py") if "mallopt" in path.read_text()] == ["cli"]
    imports = {
        path.stem: {
            node.module
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level == 1
        }
        for path in (package / "predictor").glob("*.py")
    }
    TopologicalSorter(imports).prepare()  # raises on a circle
