from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from machinery import QUIET, running
from rig import noise

from bearingdx.diagnosis.findings import ADVICE, spectrum_findings
from bearingdx.diagnosis.result import SpeedCurve
from bearingdx.physics.levels import iso_zone, survey
from bearingdx.physics.machine import Machine, Shaft
from bearingdx.physics.machine_file import parse_machine
from bearingdx.recording import Recording

ANY = Machine()
GEARBOX = parse_machine('[[shaft]]\nname = "input"\n[[shaft]]\nname = "output"\nteeth = [23, 61]')
LOOSE = {1: 3, 2: 2.5, 3: 2, 4: 1.5, 5: 1.2, 6: 1, 7: 0.6}
seeds = st.integers(0, 10_000)


def findings(recording, machine=ANY, rpm=1485, curve=None, damaged=False):
    return spectrum_findings(survey(recording, machine, rpm, None, curve), machine, damaged)


def kinds(*arguments, **options):
    return {finding.kind: finding.severity for finding in findings(*arguments, **options)}


def plus(recording, samples):
    return replace(recording, samples=recording.samples + samples)


@given(seeds, st.sampled_from([0.3, 1, 9]))
def test_the_spectrum_holds_the_signals_power(seed, seconds):
    found = survey(Recording(3 + 2 * noise(int(8000 * seconds), seed=seed), 8000), ANY, 1500)
    assert (found.spectrum.total, found.levels.rms**2) == pytest.approx((4, 4), rel=0.15)


def test_levels_leave_dropouts_out():
    sound = running(seconds=4)
    samples = sound.samples + 1
    samples[20_000:21_000] = samples[30_000:30_100] = 0
    found = survey(replace(sound, samples=samples), ANY, 1485, [(0, 20_000), (21_000, 30_000), (30_100, len(sound))])
    whole = survey(sound, ANY, 1485).levels
    assert iso_zone(found.levels, 2, "rigid") == "A"
    for name in ("rms", "kurtosis", "velocity_rms_mm_s", "once_per_revolution"):
        assert getattr(found.levels, name) == pytest.approx(getattr(whole, name), rel=0.03)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(("rpm", "seconds"), [(60, 4), (60, 10), (100, 4), (125, 7), (400, 1), (400, 4), (610, 0.64)])
@given(seed=st.integers(0, 3))
def test_a_slow_shafts_1x_counts(rpm, seconds, stated, seed):
    recording = running({1: 5}, rpm=rpm, seconds=seconds, rate=5120, seed=seed)
    levels = survey(recording, ANY, rpm if stated else None).levels
    assert levels.velocity_rms_mm_s == pytest.approx(5, rel=0.07) and iso_zone(levels, 2, "rigid") == "D"


@given(st.floats(130, 900), st.sampled_from([2, 3, 9]), st.booleans())
def test_a_tone_counts_once_wherever_it_lies_about_the_bands_edge(rpm, seconds, stated):
    found = survey(running({1: 5}, rpm=rpm, seconds=seconds, hiss=0, rate=2560), ANY, rpm if stated else None)
    assert found.levels.velocity_rms_mm_s == pytest.approx(5, rel=0.03)


def test_too_few_turns_give_no_zone():
    assert not survey(running({1: 5}, rpm=60, seconds=2), ANY, 60).levels.covers_iso_band


@given(seeds, st.sampled_from([None, 100, 400, 1485]), st.sampled_from(["ramp", "settling", "walk"]), st.booleans())
def test_a_sensors_drift_is_no_velocity(seed, rpm, shape, long):
    recording = running(rpm=rpm or 1485, seconds=9 if long else 3, rate=2560, seed=seed)
    time = np.arange(len(recording)) / 2560
    drift = {"ramp": 0.1 * time, "settling": 0.5 * np.exp(-time), "walk": np.cumsum(noise(len(time), seed=seed)) / 2e3}
    assert survey(plus(recording, drift[shape]), ANY, rpm).levels.velocity_rms_mm_s < 1.4


def test_a_tone_far_under_a_fast_shaft_stays_outside_the_band():
    assert survey(running(tones={4: 9}, seconds=4), ANY, 1485).levels.velocity_rms_mm_s < 1.1


@given(seeds, st.floats(300, 3600), st.sampled_from([0.32, 0.64, 3]), st.booleans())
def test_a_quiet_machine_has_no_findings(seed, rpm, seconds, geared):
    recording = running(QUIET | {23: 0.3}, rpm=rpm, tones={100: 0.3}, hiss=0.15, seconds=seconds, seed=seed)
    assert findings(recording, GEARBOX if geared else replace(ANY, group=2, support="rigid"), rpm) == []


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ({1: 18, 2: 0.5}, {"unbalance": "high", "high_vibration": "high"}),
        ({1: 5.5}, {"unbalance": "low", "high_vibration": "low"}),
        ({1: 4, 2: 8, 3: 3}, {"misalignment": "medium", "high_vibration": "medium"}),
        ({1: 1, 2: 3.5}, {"misalignment": "low"}),
        (LOOSE, {"looseness": "low", "high_vibration": "low"}),
        ({0.5: 3, 1: 6, 1.5: 2, 2: 3, 2.5: 1}, {"looseness": "medium", "high_vibration": "medium"}),
        ({1: 1, 5: 8, 10: 2}, {"high_vibration": "medium"}),
    ],
)
@pytest.mark.parametrize(("rpm", "stated"), [(1485, 1485), (1420, 1500), (2940, 2940), ((900, 1800), 1350)])
def test_what_the_harmonics_point_to(orders, expected, rpm, stated):
    curve = SpeedCurve(np.array([0, 3.0]), np.array(rpm)) if isinstance(rpm, tuple) else None
    assert kinds(running(orders, rpm=rpm, seconds=3), rpm=stated, curve=curve) == expected
    assert set(expected) <= set(ADVICE)


@pytest.mark.parametrize(
    ("mm_s", "known", "severity"),
    [
        (3, {}, None),
        (3, {"group": 2, "support": "rigid"}, "medium"),
        (5, {"group": 2, "support": "rigid", "alarm_mm_s": 20}, "high"),
        (5, {"group": 1, "support": "flexible"}, None),
        (8, {"group": 2}, "high"),
        (3, {"alert_mm_s": 1.5, "alarm_mm_s": 2.5}, "high"),
        (12, {"alert_mm_s": 2}, "high"),
        (14, {"alert_mm_s": 16, "alarm_mm_s": 25}, None),
    ],
)
def test_limits(mm_s, known, severity):
    assert kinds(running({1: mm_s}), replace(ANY, **known)).get("high_vibration") == severity


@pytest.mark.parametrize("rpm", [(970, 1000), (1740, 1820), (2920, 2980)])
def test_a_drifting_2x_is_no_supply_line(rpm):
    assert set(kinds(running({1: 3, 2: 4, 3: 1}, rpm=rpm, seconds=8), rpm=rpm[0])) == {"misalignment", "high_vibration"}


def test_a_high_level_without_a_cause_says_where_it_lies():
    assert "peaks at 24.8 Hz; with the shaft speed" in findings(running({1: 18}, rpm=1488), rpm=None)[0].reason
    (found,) = findings(running({1: 3, 2: 1, 3: 9}), Machine((Shaft("pump", vanes=3),)))
    assert found.kind == "high_vibration" and "vane pass of pump" in found.reason


@pytest.mark.parametrize(("rpm", "hz"), [(1485, 100), (1780, 120), (1098, 74), (2960, 100), (1900, 64.6)])
def test_twice_the_supply_is_electrical_and_no_misalignment(rpm, hz):
    (cause, _) = findings(running(rpm=rpm, tones={hz: 8}), rpm=rpm)
    assert (cause.kind, cause.severity) == ("electrical", "medium") and f"of {hz / 2:g} Hz" in cause.reason


@pytest.mark.parametrize(("carrier", "supply", "multiples"), [(4000, 37, (2, 4)), (2500, 18.7, (1, 3))])
def test_a_converters_tones_are_told_and_raise_nothing(carrier, supply, multiples):
    tones = {carrier + side * multiple * supply: 0.3 for side in (-1, 1) for multiple in multiples}
    (found,) = findings(running(rpm=29.6 * supply, tones=tones), rpm=29.6 * supply)
    assert (found.kind, found.severity) == ("electrical", "none") and f"supplies {supply:g} Hz" in found.reason


def test_friction_is_random_and_high_in_frequency():
    assert kinds(running(hiss=1.2)) == {"friction": "low"} and kinds(running(hiss=2.8)) == {"friction": "medium"}
    assert kinds(running(hiss=2.8), damaged=True) == kinds(running(tones={1830: 3, 3660: 1})) == {}
    assert kinds(replace(running(hiss=2.8), unit=None)) == {}


@pytest.mark.parametrize(("shaft", "spacing"), [("input", 1), ("output", 23 / 61)])
def test_a_gear_is_told_by_its_sidebands(shaft, spacing):
    def geared(sidebands):
        lines = {23 + side * k * spacing: mm_s for side in (-1, 1) for k, mm_s in enumerate(sidebands, 1)}
        return findings(running(QUIET | {23: 0.8} | lines, seconds=2), GEARBOX)

    assert geared([0.12, 0.03]) == []
    for sidebands, cause in (([0.06] * 10, "damaged tooth"), ([0.4, 0.2], "eccentric")):
        (found,) = geared(sidebands)
        assert found.kind == "gear" and f"speed of {shaft}" in found.reason and cause in found.reason


@given(seeds, st.integers(64, 3000), st.floats(1, 1e5), st.none() | st.floats(1, 1e5), st.booleans())
def test_any_length_rate_and_speed_gives_finite_levels(seed, count, rate, rpm, varying):
    curve = SpeedCurve(np.array([0, count / rate]), np.array([rpm, 2 * rpm])) if rpm and varying else None
    found = survey(Recording(5 * noise(count, seed=seed), rate, "g"), GEARBOX, rpm, None, curve)
    assert all(np.isfinite(value or 0) for value in vars(found.levels).values())
    assert all("nan" not in finding.reason for finding in spectrum_findings(found, GEARBOX))
