"""A trained model on bearings, speeds and machines that it has not seen."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rig import LABELS, record, write_wav

import bearingdx
from bearingdx import Bearing, Recording
from bearingdx.datasets.evidence import whole_evidence
from bearingdx.datasets.examples import Dataset, Example
from bearingdx.datasets.windows import Windows
from bearingdx.physics.stated_speed import StatedSpeed
from bearingdx.predictor.fusion import Scores
from bearingdx.predictor.meanings import guess_meaning
from bearingdx.predictor.scorer import tempered
from bearingdx.recording import Tachometer
from bearingdx.training.calibration import Answers, fit_trust
from bearingdx.training.results import Evaluation
from bearingdx.training.weighing import fit_fusion

OWN, OTHER = Bearing.from_name("6205"), Bearing.from_name("ZA-2115")


@pytest.fixture(scope="module")
def model(model_file):
    return bearingdx.load_model(model_file)


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("rate", [14_500, 25_600])
def test_on_another_machine_the_label_is_the_evidences(model, label, rate):
    """At 14.5 kHz the outer race rings where the inner did in training; at 25.6 kHz, above the model's band."""
    recording = record(label, 70, rate=rate, bearing=OTHER, rpm=1200, severity=1)
    assert model.predict(recording, OTHER).verdict == label


def test_a_fault_without_a_label_gets_none(model):
    recording = record("ball", 70, rate=14_500, bearing=OTHER, rpm=1200)
    assert bearingdx.diagnose(recording, OTHER).verdict == "ball"
    assert model.predict(recording, OTHER).verdict == "inconclusive"


def test_on_its_own_machine_a_strange_signal_is_not_cleared_by_the_lack_of_fault_lines(model):
    healthy = record("healthy", 70)
    whining = replace(healthy, samples=healthy.samples + np.sin(2.1 * np.arange(len(healthy))))
    assert bearingdx.diagnose(whining, OWN).verdict == "no_fault_found"
    assert [model.predict(each, OWN).verdict for each in (healthy, whining)] == ["healthy", "inconclusive"]


def test_the_evidence_follows_a_changing_speed_through_cutting_and_resampling(model):
    sweep = record("outer_race", 70, rate=14_500, bearing=OTHER, rpm=1200, drift=0.4, seconds=4)
    rpm = 1200 * (1 + 0.4 * np.linspace(-0.5, 0.5, 400))
    unstated = replace(sweep, rpm=None)
    with_tacho = replace(unstated, tacho=Tachometer("speed", rpm, 100))
    assert model.predict(with_tacho, OTHER).verdict == "outer_race"
    assert model.predict(unstated, OTHER, StatedSpeed(900, 1500)).verdict == "outer_race"
    assert model.predict(unstated, OTHER).verdict != "outer_race"
    late = Example.of(with_tacho, "", machine=OTHER).at_rate(12_000).cut(24_000, 48_000)
    probability, mean_rpm = whole_evidence(late, ["outer_race.probability", "shaft.rpm"])
    assert probability > 0.8 and mean_rpm == pytest.approx(1320, rel=0.01)


@given(st.floats(0, 1), st.floats(0, 1), st.sampled_from(LABELS), st.sampled_from(["inner_race", "outer_race"]))
def test_no_network_can_outvote_the_evidence_on_another_machine(model, sureness, distance, said, shown):
    fusion = model.spec.fusion
    found = {"present": 1, f"verdict.{shown}": 0.8, f"{shown}.probability": 0.8, "bearing.bpfo": OTHER.bpfo}
    evidence = np.array([[found.get(name, 0) for name in fusion.features]])
    probabilities = sureness * (np.array([LABELS]) == said) + (1 - sureness) / 3
    network = Scores(probabilities, np.array([0.12 + 0.88 * distance]), np.zeros(1, bool))
    fused = fusion.fuse(network, evidence, list(model.spec.meanings.values()), model.spec.threshold)
    assert fused.probabilities[0, LABELS.index(shown)] > 0.79 and fused.unfamiliarity == 0
    assert fused.probabilities.sum() == pytest.approx(1)
    without = fusion.fuse(network, 0 * evidence, list(model.spec.meanings.values()), model.spec.threshold)
    assert without.probabilities == pytest.approx(probabilities)


def test_a_label_that_no_fault_line_backs_fades_as_the_bearing_gets_stranger(model):
    fusion, sure = model.spec.fusion, np.tile([1e-6, 1e-6, 1], (2, 1))
    network = Scores(sure, np.array([0.02, 0.28]), np.zeros(2, bool))
    for backing, expected in (({}, [True, False]), ({"verdict.outer_race": 0.9}, [True, True])):
        found = {"present": 1, "outer_race.probability": 0.5, "outer_race.size": 1} | backing
        evidence = np.tile([found.get(name, 0) for name in fusion.features], (2, 1))
        fused = fusion.fuse(network, evidence, list(model.spec.meanings.values()), 0.34)
        assert (fused.probabilities[:, 2] > 0.55).tolist() == expected


def test_what_the_evidence_means_is_learned_for_labels_that_say_nothing():
    names = dict(zip(LABELS, "ABC", strict=True))
    examples = [Example.of(record(label, n), names[label], str(n), machine=OWN) for label in LABELS for n in range(3)]
    fusion = fit_fusion(examples, {name: guess_meaning(name) for name in "ABC"}, several_bearings=True)
    evidence = np.array([whole_evidence(Example.of(record(k, 9), "", machine=OWN), fusion.features) for k in LABELS])
    undecided = Scores(np.full((3, 3), 1 / 3), np.full(3, 0.05), np.zeros(3, bool))
    assert fusion.fuse(undecided, evidence, [None] * 3, 0.34).probabilities.diagonal().min() > 0.7


@pytest.mark.parametrize(("right", "low", "high"), [(100, 0.8, 0.95), (60, 0.5, 0.7), (33, 0.33, 0.55)])
def test_confidence_on_new_bearings_is_what_held_out_ones_bear_out(right, low, high):
    sure = torch.tensor([[0.998, 0.001, 0.001]]).repeat(100, 1)
    known = Answers(sure, torch.full((100,), 0.01), torch.zeros(100, dtype=torch.long))
    new = Answers(sure, torch.full((100,), 0.2), (torch.arange(100) >= right).long())
    choice = [torch.tensor(value) for value in fit_trust(known, new, bearings=6)]
    assert tempered(*known[:2], *choice)[0, 0] > 0.99 and low < tempered(*new[:2], *choice)[0, 0] < high


def test_a_network_that_only_knows_its_bearings_by_heart_abstains_on_a_new_one():
    """Each bearing has a tone of its own, which says nothing about its label."""

    def bearing(number):
        time = np.arange(12_000)
        samples = np.random.default_rng(number).standard_normal(len(time)) + np.sin((0.3 + 0.13 * number) * time)
        return Example(Recording(samples, 12_000), "ab"[number % 2], str(number))

    model = bearingdx.train(Dataset("", list(map(bearing, range(8)))), "cnn-large", window=256, split="time").model
    assert [model.predict(bearing(number).recording).verdict for number in range(8)] == list("abababab")
    new = Windows.cut([bearing(number) for number in range(9, 14)], [], 256, 256)
    assert model.score(new).probabilities.max() < 0.7


def test_the_error_rate_among_verdicts_leaves_out_windows_without_one():
    result = Evaluation(list("ab"), [[45, 5], [15, 35]], "", "", 1, inconclusive=20, errors_or_inconclusive=28)
    assert result.to_dict()["verdict_error_rate"] == pytest.approx(8 / 80)
    assert replace(result, inconclusive=100, errors_or_inconclusive=100).verdict_error_rate is None


def test_evaluate_under_noise_keeps_the_evidence(model):
    foreign = [Example.of(record(k, 80, rate=14_500, bearing=OTHER, rpm=1200), k, machine=OTHER) for k in LABELS]
    assert bearingdx.evaluate(model, Dataset("", foreign), snr=5).errors_or_inconclusive == 0


def test_a_folder_of_short_captures_trains_as_it_comes(cli, tmp_path):
    for kind, label in enumerate(LABELS):
        for number in range(4):
            write_wav(tmp_path / "data" / label / f"{number}.wav", label, 10 * kind + number, rate=5120, seconds=0.8)
    (row,) = cli("train", "data", "--rpm", 1797, "--bearing", 6205, "--epochs", 1, "--batch-size", 16, "--json").rows
    assert (row["split"], row["window"], row["test"]["accuracy"]) == ("recording", 2048, 1)
    shorter = record("inner_race", 99, rate=5120, seconds=0.7)
    assert bearingdx.load_model("compact.safetensors").predict(shorter).verdict == "inner_race"


def test_no_window_spans_a_gap_in_time():
    stalled = Example(Recording(np.arange(1000), 12_000, breaks=(300,)), "a")
    assert Windows.cut([stalled], ["a"], 256, 128).starts.tolist() == [0, 300, 428, 556, 684]
