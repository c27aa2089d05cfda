"""The training-free diagnosis."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import KNOWN, modules_loaded_by, noise, record, write_wav
from scipy import signal

from bearingdx import Bearing, BearingdxError, diagnose, load_dataset
from bearingdx.diagnosis import fleet
from bearingdx.physics.bearing import FAULTS

TIME = np.arange(48_000) / 12_000


def judged(samples, **options):
    return diagnose(samples, **{"bearing": "6205", "rate": 12_000, "rpm": 1797, **options})


def test_orders_are_the_published_ones():
    for bearing in (Bearing.from_name("6205-2Z"), Bearing.parse(geometry="balls=9,ball=7.94,pitch=39.04,angle=0")):
        assert [bearing.order(fault) for fault in FAULTS] == pytest.approx([5.4152, 3.5848, 4.7135, 0.3983], abs=3e-4)
    assert Bearing.from_name("6205").name == Bearing.from_name("6205.0").name == "SKF 6205-2RS JEM"


@given(st.integers(6, 30), st.floats(0.05, 0.3), st.floats(0, 45))
def test_the_race_orders_add_up_to_the_number_of_balls(balls, ball, angle):
    bearing = Bearing.from_geometry(balls, ball, 1, angle)
    assert (bearing.bpfo + bearing.bpfi, bearing.bpfo / bearing.ftf) == pytest.approx((balls, balls))


def test_a_size_whose_entries_differ_is_refused(tmp_path, monkeypatch):
    (tmp_path / "own.csv").write_text("name,size,balls,ball,pitch\nOwn 6205,6205,8,7.9,39\n")
    monkeypatch.setenv("BEARINGDX_BEARINGS", str(tmp_path / "own.csv"))
    assert Bearing.from_name("own 6205").bpfo == pytest.approx(3.19, abs=0.01)
    with pytest.raises(BearingdxError, match="differ by more than slip"):
        Bearing.from_name("6205")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("error", "drift"), [(0, 0), (0.055, 0), (-0.055, 0), (0.02, 0.04)])
def test_a_fault_is_named_though_the_speed_is_off_or_drifts(fault, error, drift):
    found = diagnose(record(fault, seconds=6, drift=drift), "6205", rpm=1797 * (1 + error))
    assert (found.verdict, found.other_faults) == (fault, [])
    assert found.rpm == pytest.approx(1797, rel=0.005)
    assert any("drifts" in warning for warning in found.warnings) == bool(drift)


@given(st.floats(-8, 8))
def test_the_level_does_not_matter(exponent):
    samples = record("inner_race", severity=0.6).samples.astype(float)
    scaled, plain = judged(10**exponent * (samples + 3)), judged(samples)
    assert scaled.verdict == plain.verdict and scaled.confidence == pytest.approx(plain.confidence, abs=0.01)


def test_a_second_fault_is_listed():
    found = judged(record("inner_race", 1, seconds=4).samples + record("outer_race", 2, seconds=4).samples)
    assert {found.verdict, *found.other_faults} == {"inner_race", "outer_race"}


def test_severity_is_apart_from_confidence():
    small, large = (diagnose(record("outer_race", 1, seconds=8, severity=size), "6205") for size in (0.5, 8))
    assert min(small.confidence, large.confidence) > 0.9 and (small.severity, large.severity) == ("low", "high")


def test_noise_is_no_fault():
    verdicts = Counter(judged(noise(24_000, seed=seed)).verdict for seed in range(40))
    assert verdicts["no_fault_found"] >= 38 and not verdicts.keys() & set(FAULTS)


@pytest.mark.parametrize("order", [2.7, 6.9])
def test_impacts_at_another_order_are_inconclusive(order):
    knocks = signal.lfilter(*signal.iirpeak(0.5, 10), np.diff(np.floor(TIME * 29.95 * order), prepend=0))
    found = judged(noise(48_000) + 2 * knocks / knocks.std(), bearing="SKF 6205-2RS JEM")
    assert found.verdict == "inconclusive" and "fit no fault frequency" in found.reason


@pytest.mark.parametrize(
    ("samples", "options", "reason"),
    [
        (noise(1500), {}, "Too few revolutions"),
        (noise(9000), {"rate": 1000}, "too low"),
        (noise(9000), {"rate": 2500}, "too low to rule one out"),
        (np.ones(24_000), {}, "dead sensor"),
        (noise(24_000).clip(-1, 1), {}, "clipping"),
        (noise(24_000), {"rpm": None}, "Add `rpm`"),
    ],
)
def test_what_cannot_be_cleared_is_inconclusive_with_the_reason(samples, options, reason):
    found = judged(samples, **options)
    assert found.verdict == "inconclusive" and reason in found.reason


def test_dropouts_are_reported_and_left_out():
    samples = record("outer_race", seconds=4).samples.copy()
    samples[20_000:21_000] = 0
    found = judged(samples)
    assert found.verdict == "outer_race" and "1 dropout" in found.warnings[0]


@pytest.mark.parametrize(
    ("unit", "peak"), [("g", 1), ("m/s2", 9.80665), ("mm/s", 15.608), ("in/s", 0.61448), ("um", 24.84)]
)
def test_levels_of_a_sine_in_any_unit(unit, peak):
    found = diagnose(peak * np.sin(2 * np.pi * 100 * TIME + 1), rate=12_000, unit=unit, group=1, support="flexible")
    assert found.velocity_rms_mm_s == pytest.approx(11.04, abs=0.01) and found.iso_zone == "D"
    assert (found.levels.crest_factor, found.levels.kurtosis) == pytest.approx((2**0.5, 1.5), abs=0.01)


def test_one_second_at_8_khz_with_no_unit(cli):
    np.savetxt("a.csv", record("outer_race", rate=8000, seconds=1).samples)
    assert "--rate" in cli("diagnose", "a.csv", *KNOWN).err
    (row,) = cli("diagnose", "a.csv", "--rate", 8000, *KNOWN, "--json").rows
    assert (row["verdict"], row["velocity_rms_mm_s"], row["iso_zone"]) == ("outer_race", None, None)
    assert row["evidence"]["outer_race"]["found_hz"] == pytest.approx(107.4, rel=0.015)


@pytest.mark.parametrize("cores", [1, 2])
def test_one_bad_file_never_stops_the_rest(cli, tmp_path, monkeypatch, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    monkeypatch.setattr(fleet, "_SECONDS_WORTH_PROCESSES", 0)
    labels = ["healthy", "ball", "inner_race", "outer_race"] * 2
    for number, label in enumerate(labels):
        write_wav(tmp_path / f"{number}.wav", label, number)
    Path("5b.mat").write_bytes(b"broken")
    for _ in range(2):  # the second run meets the first one's table
        ran = cli("diagnose", ".", *KNOWN, "--json", "--csv", "all.csv")
        assert ran.status == 1 and ran.rows[6].keys() == {"file", "error"}
        assert [row["verdict"] for row in ran.rows if "verdict" in row] == [
            label.replace("healthy", "no_fault_found") for label in labels
        ]
    table = list(csv.DictReader(Path("all.csv").read_text("utf-8-sig").splitlines()))
    assert len(table) == 9 and table[0]["verdict"] in FAULTS and table[-1]["verdict"] == "no_fault_found"


@pytest.mark.parametrize(
    "arguments", [["--rpm", -5], ["--bearing", "9999"], ["--orders", "bpfo=3"], ["--group", 1], ["--colour"]]
)
def test_wrong_usage_gets_one_line_and_status_2(cli, tmp_path, arguments):
    ran = cli("diagnose", write_wav(tmp_path / "a.wav", "healthy"), *arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("name", ["diagnose", "trend", "inspect"])
def test_pytorch_is_not_imported(tmp_path, name):
    write_wav(tmp_path / "a.wav", "ball")
    assert "torch" not in modules_loaded_by(name, tmp_path, *KNOWN)[1]


def test_help_imports_no_numerical_library():
    assert "numpy" not in modules_loaded_by("train", "--help")[1]


def test_cwru_by_location(real):
    manifest = real / "cwru/by_location.csv"
    grades = [row["grade"] for row in csv.DictReader(manifest.read_text().splitlines())]
    examples = load_dataset(manifest).examples
    results = [(e.label, diagnose(e.recording, e.bearing).verdict, g) for e, g in zip(examples, grades, strict=True)]
    assert sum(label == verdict for label, verdict, grade in results if grade == "Y") >= 42
    assert sum(label == verdict for label, verdict, _ in results) >= 76
    assert not [verdict for label, verdict, _ in results if verdict in FAULTS and verdict != label]
    healthy = [verdict for label, verdict, _ in results if label == "healthy"]
    assert healthy.count("no_fault_found") >= 3 and not set(healthy) & set(FAULTS)


def test_uestc_at_its_nominal_speeds(real):
    examples = load_dataset(real / "uestc/manifest.csv").examples
    results = [(e.label, diagnose(e.recording, e.bearing).verdict) for e in examples]
    assert sum(label == verdict for label, verdict in results if label.endswith("race")) == 8
    assert not [verdict for label, verdict in results if verdict in FAULTS and verdict != label]
    assert "no_fault_found" not in [verdict for label, verdict in results if label == "ball"]
