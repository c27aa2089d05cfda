import errno
import json
import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from rig import KNOWN, LABELS, command, noise, one_each, record, write_rig, write_wav
from scipy.signal import butter, sosfilt
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bearingdx
from bearingdx import BearingdxError, Recording
from bearingdx.datasets.examples import Dataset, Example
from bearingdx.datasets.windows import Windows
from bearingdx.dsp.rates import resample
from bearingdx.experiments.runs import Run
from bearingdx.predictor import devices
from bearingdx.predictor.torch_backend import build_scorer
from bearingdx.training import fitting, loop
from bearingdx.training.feed import Feed
from bearingdx.training.results import Epoch, Evaluation

SMALL = {"arch": "cnn-large", "window": 256, "epochs": 3}


def losses(run):
    return [epoch.validation_loss for epoch in run.epochs]


def test_train_prints_the_split_its_counts_and_its_meaning(cli, manifest):
    ran = cli("train", manifest, "--arch", "wdcnn", "--epochs", 3, "--split", "specimen", "--json")
    (row,) = ran.rows
    assert (row["arch"], row["split"], row["unseen_specimens"], row["rate"]) == ("wdcnn", "specimen", True, 12_000)
    assert row["windows"]["test"] == np.sum(row["test"]["confusion"]) and row["epochs"][0]["seconds"] > 0
    assert len(row["cross_validation"]["accuracies"]) == 3
    assert [path.name for path in Path().iterdir()] == ["wdcnn.safetensors"] and "left" in ran.err
    assert Path("wdcnn.safetensors").stat().st_mode == manifest.stat().st_mode
    text = cli("train", manifest.parent, "--arch", "wdcnn", "--epochs", 6, "--overwrite").out
    assert "split: recording" in text and "new bearings" in text


def test_metrics_are_scikit_learns():
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    true, called = np.random.default_rng(0).integers(4, size=(2, 300))
    metrics = Evaluation(list("abcd"), confusion_matrix(true, called).tolist(), "", "", 1).metrics
    expected = precision_recall_fscore_support(true, called, average="macro")[:3]
    assert [metrics[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert metrics["specificity"] == pytest.approx(np.mean([np.mean(called[true != n] != n) for n in range(4)]))


def test_a_seed_repeats_a_run():
    first, again, other = (losses(bearingdx.train(one_each(), **SMALL, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_training_stops_once_converged():
    assert len(bearingdx.train(one_each(severity=6), **SMALL | {"epochs": 30}).epochs) < 15


def test_a_run_that_converges_early_cools_down_to_a_rate_of_zero():
    recipe = bearingdx.Recipe(50, learning_rate=1, warmup=0, cooldown=2)
    accuracies = (0.9, 1, 1, 0.99, 1)  # a slip while cooling down does not start the run again
    history = [Epoch(number, 0.1, 0.01, accuracy, 1) for number, accuracy in enumerate(accuracies, 1)]
    assert [loop._planned_epochs(history[:count], recipe) for count in range(6)] == [50, 50, 50, 5, 5, 5]
    assert loop._planned_epochs(history[:3], replace(recipe, epochs=4)) == 4
    rates = [loop._learning_rate(recipe, elapsed, 5) for elapsed in (3, 4, 5)]
    assert rates == pytest.approx([loop._learning_rate(recipe, 3, 50), 0.5, 0], abs=0.01)


@pytest.mark.parametrize(("gain", "chosen"), [(1.001, "cuda"), (3, "cpu"), (None, "cpu")])
@pytest.mark.filterwarnings("ignore:cuda is not used")
def test_a_gpu_is_taken_only_if_a_step_on_it_matches_the_processors(monkeypatch, gain, chosen):
    exact = devices._trial_gradient(torch.device("cpu"))

    def on(device):
        if device.type == "cuda" and gain is None:
            raise RuntimeError("no kernel image is available")
        return exact * (gain if device.type == "cuda" else 1)

    monkeypatch.delenv("BEARINGDX_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_trial_gradient", on)
    monkeypatch.setattr(devices, "matches_the_processor", devices.matches_the_processor.__wrapped__)
    assert devices.best_device().type == chosen


def test_phdn_cools_down_after_one_good_epoch_but_reproduce_keeps_the_papers_recipe():
    history = [Epoch(1, 0.1, 0.1, 0.9, 1), Epoch(2, 0.1, 0.1, 0.99, 1)]
    ours, papers = fitting.Settings("phdn").recipe, Run("phdn", "paper", "paper", 0).settled().settings.recipe
    assert [loop._planned_epochs(history, recipe) for recipe in (ours, papers)] == [4, 50]
    assert (papers.batch_size, papers.learning_rate, papers.new_layer_gain) == (32, 1e-4, 1)
    drawn = [np.concatenate(loop._batches(3000, recipe, np.random.default_rng(0))) for recipe in (ours, papers)]
    assert [len(set(each)) for each in drawn] == [1024, 3000]


def test_only_the_last_epoch_sees_whole_images_and_validation_always_does(monkeypatch):
    recipe = replace(fitting.Settings("phdn").recipe, epochs=3, patience=None)
    spec = fitting.Settings("cwt-resnet18", image_size=96, pretrained=False).spec(list(LABELS), 12_000, 256)
    scorer, windows = build_scorer(spec), Windows.of(noise(4, 256), np.zeros(4, np.int64))
    feed = Feed(windows, spec.front_end, scorer.network, torch.device("cpu"), reduced=False, budget=0)
    seen = []
    scorer.network.register_forward_pre_hook(lambda _, __, views: seen.append(views["image"].shape), with_kwargs=True)
    loop.fit(scorer, feed, feed, recipe, seed=0)
    assert seen[0::2] == [(4, 96, 32, 3), (4, 96, 32, 3), (4, 96, 96, 3)]
    assert seen[1::2] == 3 * [(4, 96, 96, 3)]


def test_a_cache_too_small_for_the_data_changes_nothing(monkeypatch):
    def run():
        return losses(bearingdx.train(one_each(seconds=0.5), **SMALL | {"epochs": 1}, denoise=True))

    whole = run()
    monkeypatch.setattr(fitting, "cache_bytes", lambda device: 0)
    assert run() == pytest.approx(whole, rel=1e-3)


def test_frozen_features_are_cached_in_half_the_room_without_bfloat16_hardware(monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: False)
    spec = fitting.Settings("cwt-resnet18", image_size=32).spec(list(LABELS), 12_000, 256)
    network, windows = build_scorer(spec).network, Windows.of(noise(8, 256), np.zeros(8, np.int64))
    cached, fresh = (
        Feed(windows, spec.front_end, network, torch.device("cpu"), reduced=True, budget=budget)
        for budget in (1 << 20, 0)
    )
    ours, exact = (feed[np.arange(8)][0]["image"] for feed in (cached, fresh))
    assert 2 * cached.cache["image"].nbytes == exact.nbytes
    torch.testing.assert_close(ours, exact, rtol=2**-8, atol=1e-4)


def test_a_killed_run_resumes_to_the_same_model(cli, manifest, tmp_path):
    arguments = ["train", manifest, "--arch", "cnn-gru", "--window", 256, "--epochs", 3, "--json", "--out"]
    (unbroken,) = cli(*arguments, "unbroken.safetensors").rows
    with subprocess.Popen(command(*arguments, "a.safetensors"), stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("epoch 1/")
        process.send_signal(signal.SIGKILL)
    assert "other data or settings" in cli(*arguments, "a.safetensors", "--resume", "--seed", 5).err
    resumed = subprocess.run(command(*arguments, "a.safetensors", "--resume"), capture_output=True, text=True)
    assert {line[:8] for line in resumed.stderr.splitlines()} <= {"epoch 2/", "epoch 3/"}
    assert [e["loss"] for e in json.loads(resumed.stdout)["epochs"]] == [e["loss"] for e in unbroken["epochs"]]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.safetensors", "unbroken.safetensors"]


def test_resuming_does_not_replace_a_model_that_appeared_meanwhile(tmp_path):
    def interrupt(progress):
        if progress.finished:
            raise KeyboardInterrupt

    path = tmp_path / "a.safetensors"
    with pytest.raises(KeyboardInterrupt):
        bearingdx.train(one_each(), **SMALL, out=path, watcher=interrupt)
    for _ in ("while it runs", "before it starts"):
        with pytest.raises(BearingdxError, match="exists"):
            bearingdx.train(one_each(), **SMALL, out=path, resume=True, watcher=lambda _: path.write_bytes(b"theirs"))
        assert path.read_bytes() == b"theirs"


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_model(model_file, tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    (path := tmp_path / "old.safetensors").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((BearingdxError, KeyboardInterrupt)):
        bearingdx.load_model(model_file).save(path, overwrite=True)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_outputs_are_checked_before_the_work(cli, manifest):
    Path("compact.safetensors").write_bytes(b"mine")
    for arguments, cause in (([], "--overwrite"), (["--out", manifest, "--overwrite"], "is an input")):
        ran = cli("train", manifest, *arguments)
        assert ran.status == 2 and cause in ran.err and "epoch" not in ran.err
    assert Path("compact.safetensors").read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (Example(record("ball", 1), "healthy"), "only one label"),
        (Example(Recording(noise(700), 12_000, file="short.csv"), "b"), "short.csv.*too short"),
    ],
)
def test_unfit_data_are_named(second, cause):
    with pytest.raises(BearingdxError, match=cause):
        bearingdx.train(Dataset("data", [Example(record("healthy"), "healthy"), second]), **SMALL)


def test_missing_weights_say_how_to_go_on(monkeypatch):
    import huggingface_hub

    def offline(*arguments):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(BearingdxError, match="--weights FILE, or add --from-scratch"):
        bearingdx.train(one_each(), "phdn")


def test_labels_on_noise_promise_nothing():
    examples = [Example(Recording(noise(24_000, seed=seed), 12_000), label) for seed, label in enumerate("abc")]
    run = bearingdx.train(Dataset("noise", examples), **SMALL)
    assert "learned nothing" in run.test.meaning
    assert run.model.predict(Recording(noise(24_000, seed=9), 12_000)).verdict == "inconclusive"


def test_evaluate_leaves_out_what_the_model_has_seen(cli, model_file, manifest, tmp_path):
    (own,) = cli("evaluate", model_file, manifest, "--json").rows
    assert own["left_out"] == pytest.approx(2 * own["windows"], rel=0.05)
    fresh = write_rig(tmp_path / "fresh", each=1, first_seed=100)
    clean, noisy = (cli("evaluate", model_file, fresh, "--json", *more).rows[0] for more in ([], ["--snr", -25]))
    assert clean["left_out"] == 0 and clean["accuracy"] > 0.95 > noisy["accuracy"]


def test_a_model_takes_any_rate_that_covers_its_band(model_file):
    model, samples = bearingdx.load_model(model_file), record("inner_race", 99).samples
    at = {rate: model.predict(Recording(resample(samples, 12_000, rate), rate)) for rate in (8000, 20_480, 44_100)}
    assert [prediction.verdict for prediction in at.values()] == ["inconclusive", "inner_race", "inner_race"]
    assert "8000 Hz does not reach" in at[8000].reason


@pytest.mark.parametrize(
    "samples",
    [
        np.sin(0.9 * np.arange(24_000)),
        noise(24_000),
        np.diff(noise(24_000), 2),
        sosfilt(butter(5, 0.53, "high", output="sos"), noise(24_000)),
    ],
    ids=["tone", "white noise", "rising noise", "hiss"],
)
def test_a_model_has_no_verdict_on_the_unfamiliar(model_file, samples):
    found = bearingdx.diagnose(samples, rate=12_000, model=model_file)
    assert found.verdict == "inconclusive" and "unlike" in found.reason


def test_the_evidence_outranks_a_model_that_is_wrong(cli, tmp_path):
    swapped = [replace(e, label=label) for e, label in zip(one_each().examples, reversed(LABELS), strict=True)]
    bearingdx.train(Dataset("", swapped), **SMALL, out=tmp_path / "a.safetensors")
    (row,) = cli(
        "diagnose", write_wav(tmp_path / "a.wav", "outer_race", 7), "--model", "a.safetensors", *KNOWN, "--json"
    ).rows
    assert (row["model_verdict"], row["verdict"], row["agrees"]) == ("healthy", "outer_race", False)
    assert row["severity"] != "none" and "disagree" in row["warnings"][0] and list(row["probabilities"])


@pytest.mark.parametrize("unlabelled", [[], ["--unlabelled"]])
def test_adapt_writes_a_new_model(cli, model_file, tmp_path, unlabelled):
    before, target = model_file.read_bytes(), write_rig(tmp_path / "slow", each=1, first_seed=200, rpm=1500)
    arguments = ["adapt", model_file, target, "--epochs", 1, "--json", *unlabelled, "--overwrite", "--out"]
    assert cli(*arguments, model_file).status == 2
    (row,) = cli(*arguments, "new.safetensors").rows
    assert row["test"]["accuracy"] > 0.95 and model_file.read_bytes() == before
    windows = noise(4, 1024)
    old, new = (bearingdx.load_model(path).predict_proba(windows) for path in (model_file, "new.safetensors"))
    assert not np.allclose(old, new)


def test_the_classifier_works_inside_scikit_learn():
    windows = Windows.cut(one_each(severity=4).examples, LABELS, 256, 256)
    names = np.array(LABELS)[windows.labels]
    classifier = bearingdx.BearingClassifier("cnn-large", epochs=8)
    assert clone(classifier).get_params() == classifier.get_params()
    assert cross_val_score(make_pipeline(FunctionTransformer(), classifier), windows.array, names, cv=2).min() > 0.9
