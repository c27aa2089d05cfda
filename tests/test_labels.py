"""What labels mean, and how the windows of a recording come to one verdict."""

import numpy as np
import pytest
from rig import noise, record

import bearingdx
from bearingdx.predictor.meanings import guess_meaning
from bearingdx.predictor.verdicts import judge
from bearingdx.training.fitting import Settings

SPEC = Settings().spec(["healthy", "inner_race", "outer_race"], 12_000, 4096)
WORDS = {
    "no_fault_found": ["healthy", "Normal_0hp", "OK", "good bearing", "health_20_0", "NoFault", "healthy ball bearing"],
    "inner_race": ["inner_race_007", "IR007", "InnerRace", "BPFI_03", "roller bearing inner"],
    "outer_race": ["OR021@6", "outer"],
    "ball": ["ball_014", "rolling element"],
    None: [
        *("not OK", "not healthy", "unhealthy", "NOK", "!ok", "abnormal", "no good", "nicht ok", "ok?", "不ok", "N"),
        *("health 20%", "was good", "normal wear", "good_then_outer", "inner or outer", "no inner", "bad or worse"),
    ],
}


@pytest.mark.parametrize("meaning", WORDS)
def test_a_label_has_a_meaning_only_where_its_words_are_certain(meaning):
    assert {label: guess_meaning(label) for label in WORDS[meaning]} == dict.fromkeys(WORDS[meaning], meaning)


def test_meanings_are_shown_corrected_and_saved(cli, manifest):
    arguments = ["train", manifest, "--arch", "cnn-large", "--epochs", 1, "--out", "a.safetensors", "--meaning"]
    for wrong, cause in (("healthy", "LABEL=MEANING"), ("fine=healthy", "no label"), ("healthy=fine", "cannot mean")):
        ran = cli(*arguments, wrong)
        assert ran.status == 2 and cause in ran.err and "epoch" not in ran.err
    assert "never clear a machine" in cli(*arguments, "healthy=other", "--meaning", "inner_race=cage").out
    expected = {"healthy": None, "inner_race": "cage", "outer_race": "outer_race"}
    assert bearingdx.load_model("a.safetensors").spec.meanings == expected
    adapted = bearingdx.adapt("a.safetensors", manifest, epochs=1, meanings={"healthy": "healthy"})
    assert adapted.model.spec.meanings == expected | {"healthy": "no_fault_found"}


@pytest.mark.parametrize(
    ("odd", "faulty", "unfamiliar"),
    [
        (slice(0, 0), "healthy", "healthy"),
        (slice(40, 42), "healthy", "healthy"),  # a knock
        (slice(94, 100), "outer_race", "inconclusive"),
        (slice(0, 100, 4), "outer_race", "inconclusive"),
    ],
)
def test_healthy_must_hold_for_every_part(odd, faulty, unfamiliar):
    probabilities, unfamiliarity = np.tile([0.98, 0.01, 0.01], (100, 1)), np.zeros(100)
    unfamiliarity[odd] = 2
    assert judge(SPEC, probabilities, unfamiliarity, 1 / 6).verdict == unfamiliar
    probabilities[odd] = 0.01, 0.01, 0.98
    assert judge(SPEC, probabilities, np.zeros(100), 1 / 6).verdict == faulty


def test_a_late_fault_is_not_averaged_away(model_file):
    samples = np.r_[record("healthy", 60, seconds=6).samples, record("outer_race", 61, seconds=1).samples]
    prediction = bearingdx.load_model(model_file).predict(bearingdx.Recording(samples, 12_000))
    assert prediction.verdict == "outer_race" and "about 6.0 s" in prediction.reason


def test_a_recording_shorter_than_a_window_gets_no_verdict(model_file):
    for rate in (12_000, 1e9):
        prediction = bearingdx.load_model(model_file).predict(bearingdx.Recording(noise(600), rate))
        assert prediction.verdict == "inconclusive" and "too short" in prediction.reason
