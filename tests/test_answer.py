"""The one answer: the worst credible sign wins, whichever way the signal comes in."""

import csv
import json
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from machinery import running
from rig import KNOWN, command, noise, record, write_wav
from scipy.signal import iirpeak, lfilter

from bearingdx import BearingdxError, Stream, diagnose, trend
from bearingdx.diagnosis import answer, fleet
from bearingdx.diagnosis.result import SEVERITIES, Finding
from bearingdx.predictor.front_end import FrontEnd
from bearingdx.predictor.model import Model
from bearingdx.predictor.spec import ModelSpec
from bearingdx.server.app import create_app

FACTS = {"rate": 12_000, "unit": "g", "rpm": 1797, "bearing": "6205"}
MEANINGS = {"fine": "no_fault_found", "OR7": "outer_race", "IR7": "inner_race", "not OK": None}
SOUND, OUTER = (record(label, 5, seconds=3).samples for label in ("healthy", "outer_race"))


def always(label, value=1.0):
    """A model that gives one label to everything."""
    row = value * np.array([name == label for name in MEANINGS], np.float32)

    def backend(views):
        return np.tile(row, (len(views["wave"]), 1)), np.zeros(len(views["wave"]))

    return Model(ModelSpec("stubborn", list(MEANINGS), MEANINGS, FrontEnd(12_000, 1024)), backend)


def with_overload(samples, value=9.9e37):
    return np.where(np.arange(len(samples)) == 17_000, value, samples)


def knocks():
    strikes = np.diff(np.floor(np.arange(36_000) / 12_000 * 29.95 * 2.7), prepend=0)
    ringing = lfilter(*iirpeak(0.5, 10), strikes)
    return 0.05 * (noise(36_000) + 2 * ringing / ringing.std())


AWKWARD = {
    "outer race": OUTER,
    "faint outer race": record("outer_race", 2, seconds=5, severity=0.15).samples,
    "late fault": np.r_[SOUND[:24_000], OUTER[24_000:]],
    "early fault": np.r_[OUTER[:12_000], SOUND[12_000:]],
    "clipped": SOUND.clip(-SOUND.std(), SOUND.std()),
    "overload on a sound bearing": with_overload(SOUND),
    "overload on a fault": with_overload(OUTER),
    "unbalance": running({1: 18}, rpm=1797, rate=12_000, seconds=3).samples,
    "knocks": knocks(),
    "dead": np.ones(36_000),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_no_interface_is_milder_than_diagnose_without_a_model(name, tmp_path):
    samples = AWKWARD[name]
    plain = diagnose(samples, **FACTS)
    assert plain.severity != "none"

    np.save(tmp_path / "a.npy", samples)
    (snapshot,) = trend(tmp_path, **FACTS)
    answers = {"trend": snapshot}
    for model in (None, always("fine")):
        server = TestClient(create_app(model), base_url="http://127.0.0.1")
        upload = {"file": ("a.npy", (tmp_path / "a.npy").read_bytes())}
        answers |= {
            ("diagnose", model): diagnose(samples, model=model, **FACTS).to_dict(),
            ("stream", model): Stream(model=model, **FACTS).feed(samples)[-1].to_dict(),
            ("samples", model): server.post("/diagnose", json=FACTS | {"samples": samples.tolist()}).json()[0],
            ("upload", model): server.post("/diagnose", data=FACTS, files=upload).json()[0],
        }
    for interface, row in answers.items():
        json.dumps(row, allow_nan=False)
        assert SEVERITIES.index(row["severity"]) >= SEVERITIES.index(plain.severity), interface
        if plain.verdict != "no_fault_found":
            assert row["verdict"] not in ("no_fault_found", "fine"), interface
        if plain.verdict == "outer_race":
            assert row["verdict"] == "outer_race", interface
    assert snapshot["state"] in ("alert", "alarm") or plain.severity == "unknown"


def test_unbalance_is_urgent_with_no_iso_class_and_leaves_the_bearing_alone():
    found = diagnose(AWKWARD["unbalance"], **FACTS)
    assert (found.verdict, found.severity, found.findings[0].kind) == ("no_fault_found", "high", "unbalance")
    assert "balance it" in found.advice and "usual measuring interval" not in found.advice


def test_two_signs_of_one_kind_are_one_finding(monkeypatch):
    signs = [Finding("gear", "low", "One."), Finding("impacts", "low", "Two."), Finding("gear", "medium", "Three.")]
    monkeypatch.setattr(answer, "spectrum_findings", lambda *_, **__: signs)
    found = diagnose(SOUND, **FACTS)
    assert found.findings == [Finding("gear", "medium", "One. Three."), signs[1]] and found.advice.count("teeth") == 1


def test_the_users_own_limits_raise_a_level_that_iso_allows():
    samples = running({1: 2}, rpm=1797, rate=12_000).samples
    assert [diagnose(samples, **FACTS, **own).severity for own in ({}, {"alert_mm_s": 1}, {"alarm_mm_s": "1,5"})] == [
        "none",
        "medium",
        "high",
    ]


def test_levels_leave_out_dropouts():
    samples = 1 + running(rpm=1797, rate=12_000, seconds=4).samples
    samples[20_000:21_000] = 0
    found = diagnose(samples, **FACTS, group=2, support="rigid")
    assert found.iso_zone == "A" and "dropout" in found.warnings[0]


@pytest.mark.parametrize(
    ("samples", "label", "verdict", "agrees", "origin"),
    [
        (SOUND, "fine", "fine", True, "The model"),
        (SOUND, "IR7", "IR7", False, "The model"),
        (SOUND, "not OK", "not OK", None, "The model"),
        (OUTER, "OR7", "OR7", True, "physical evidence agrees"),
        (OUTER, "fine", "outer_race", False, "physical evidence outranks"),
        (OUTER, "IR7", "outer_race", False, "physical evidence outranks"),
        (OUTER, "not OK", "outer_race", None, "physical evidence outranks"),
    ],
)
def test_a_model_adds_to_the_evidence_and_never_clears_it(samples, label, verdict, agrees, origin):
    found = diagnose(samples, model=always(label), **FACTS)
    assert (found.verdict, found.agrees, found.model_verdict) == (verdict, agrees, label)
    assert origin in found.reason and (found.severity == "none") == (verdict == "fine")


@pytest.mark.parametrize("name", ["clipped", "overload on a sound bearing", "dead"])
def test_a_model_alone_clears_a_good_measurement_and_no_bad_one(name):
    assert diagnose(SOUND, rate=12_000, model=always("fine")).severity == "none"
    assert diagnose(AWKWARD[name], rate=12_000, model=always("fine")).verdict == "inconclusive"


def test_a_model_without_numbers_gives_no_verdict_and_no_nan():
    found = diagnose(SOUND, model=always("fine", np.nan), **FACTS)
    assert found.verdict == "inconclusive" and "NaN" not in json.dumps(found.to_dict())


@pytest.mark.parametrize("mark", [9.9e37, -9.9e37, 1e9, 1e200])
def test_an_overload_mark_is_left_out_and_reported(mark):
    found = diagnose(with_overload(OUTER.astype(float), mark), **FACTS)
    assert found.verdict == "outer_race" and "overload" in found.warnings[0]
    assert found.levels.rms == pytest.approx(OUTER.std(), rel=1e-3)


@pytest.mark.parametrize("gain", [1e-300, 1e-42, 1e25])
def test_samples_of_an_impossible_size_are_refused_and_never_cleared(gain):
    with pytest.raises(BearingdxError, match="in no unit a vibration"):
        diagnose(OUTER.astype(float) * gain, **FACTS)


def test_rare_hard_impacts_on_a_quiet_floor_are_no_overload():
    samples = 1e-4 * noise(36_000)
    samples[6000::12_000] = 0.5
    assert diagnose(samples, **FACTS).sensor.overloads == 0


@pytest.mark.parametrize(
    ("samples", "facts", "cause"), [(1e200 * noise(9000), {}, "over 1e"), (SOUND, {"rate": 1e-3}, "`rate`")]
)
def test_absurd_input_is_refused(samples, facts, cause):
    with pytest.raises(BearingdxError, match=cause):
        diagnose(samples, **FACTS | facts)


def test_a_speed_beyond_the_sample_rate_is_questioned_at_once():
    assert "Check `rpm` and `rate`" in diagnose(SOUND, **FACTS | {"rpm": 1e12}).reason


def test_a_recording_too_short_for_the_model_is_left_to_the_evidence():
    short_of_it = replace(model := always("IR7"), spec=replace(model.spec, front_end=FrontEnd(12_000, 65_536)))
    found = diagnose(SOUND, model=short_of_it, **FACTS)
    assert found.verdict == "no_fault_found" and "too short" in found.warnings[-1]


def test_a_gap_in_time_splits_the_recording_and_its_note_is_passed_on():
    found = diagnose(replace(record("outer_race"), breaks=(9000,), notes=("There is a gap.",)), "6205")
    assert found.sensor.stretches == [(0, 9000), (9000, 24_000)] and "There is a gap." in found.warnings


def test_each_interface_words_a_missing_fact_in_its_own_terms(cli, tmp_path):
    path = write_wav(tmp_path / "a.wav", "healthy")
    assert "`rpm`" in diagnose(path, "6205").reason
    (row,) = cli("diagnose", path, "--bearing", 6205, "--json", "--report", "a.html").rows
    assert "--rpm" in row["reason"] and row["missing"] == ["rpm"]
    assert "Add the speed." in Path("a.html").read_text()


def test_an_interrupted_run_keeps_its_rows_but_not_over_anothers_file(cli, tmp_path, monkeypatch):
    def two_and_then_ctrl_c(source, *arguments, real=fleet.diagnose_source):
        if source.path.stem == "2":
            raise KeyboardInterrupt
        return real(source, *arguments)

    monkeypatch.setattr(fleet, "diagnose_source", two_and_then_ctrl_c)
    paths = [write_wav(tmp_path / f"{number}.wav", "healthy", seconds=1) for number in range(3)]
    Path("all.partial.csv").write_text("mine")
    ran = cli("diagnose", *paths, "--csv", "all.csv")
    assert ran.status == 130 and "all.partial-2.csv" in ran.err and Path("all.partial.csv").read_text() == "mine"
    assert len(Path("all.partial-2.csv").read_text().splitlines()) == 3 and not Path("all.csv").exists()


def test_sigterm_keeps_the_finished_rows(tmp_path):
    write_wav(tmp_path / "a.wav", "healthy")
    (tmp_path / "route.csv").write_text("file\n" + "a.wav\n" * 5000)
    arguments = command("diagnose", "--route", "route.csv", *KNOWN, "--json", "--csv", "all.csv")
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.communicate()
    kept = list(csv.DictReader((tmp_path / "all.partial.csv").read_text("utf-8-sig").splitlines()))
    assert process.returncode == 143 and 0 < len(kept) < 5000 and kept[0]["verdict"] == "no_fault_found"
