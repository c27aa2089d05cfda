"""Short, noisy and crowded captures: whether a comb is real, whose it is, and whether it is large."""

import numpy as np
import plant_conditions
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import noise
from scipy import signal
from simulated import BEARINGS, DISTURBANCES, Housing, foreign_signals

import bearingdx
from bearingdx.dsp.envelope import envelope_spectra
from bearingdx.physics.bearing import FAULTS
from bearingdx.physics.comb_search import FALSE_ALARM_RATE, CombReader
from bearingdx.physics.lines import Lines

MOTOR = BEARINGS["6309"]  # its races strike within 2 % of 3x and 5x


def kinds(found):
    return {finding.kind for finding in found.findings}


@given(st.floats(20, 400), st.floats(0.1, 10))
def test_a_line_is_placed_and_sized_between_the_bins(position, height):
    wave = height * np.cos(2 * np.pi * position * np.arange(1024) / 1024 + 1) + 1e-3 * noise(1024)
    lines = Lines.of(np.fft.rfft(wave, norm="forward")[None], 64)
    tallest = lines.height.argmax()
    assert lines.position[tallest] == pytest.approx(position, abs=0.02)
    assert lines.height[tallest] == pytest.approx(height, rel=0.02)


@pytest.mark.parametrize(("length", "count"), [(2048, 300), (8192, 200), (65_536, 30)])
def test_noise_gives_a_real_comb_no_more_often_than_stated(length, count):
    def has_comb(seed):
        envelopes = envelope_spectra(noise(length, seed=seed), 12_800, top=600, narrowest=400)
        return bool(CombReader(envelopes, Lines.of(envelopes.spectra, 64)).search(2.5, 220 * envelopes.seconds))

    assert sum(map(has_comb, range(count))) <= FALSE_ALARM_RATE * count


@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "ball"])
@pytest.mark.parametrize(("length", "rate"), [(8192, 12_800), (4096, 5120)])
@pytest.mark.parametrize("seed", range(3))
def test_a_short_capture_beside_a_shaft_harmonic_keeps_its_speed(fault, length, rate, seed):
    found = Housing(1485, length, rate, seed).fault(fault, MOTOR).diagnose(MOTOR)
    assert (found.verdict, found.other_faults) == (fault, [])
    assert found.rpm == pytest.approx(1485, rel=0.003)


def test_five_revolutions_can_name_a_fault_and_four_cannot_clear_one():
    roller = BEARINGS["NU 316"]
    assert Housing(990, 4096).fault("outer_race", roller).diagnose(roller).verdict == "outer_race"
    assert "Too few revolutions" in Housing(740, 4096).diagnose(roller).reason


def test_a_faults_line_is_not_taken_for_a_harmonic_of_another_speed():
    """3.585 times 1797 rpm is 3.5 times 1841, and the shaft shows no line of its own."""
    housing = Housing(1797, 6144, 5120)
    housing.samples = 0.02 * noise(6144)
    found = housing.impacts(3.585, 0.2).diagnose(BEARINGS["6205"])
    assert (found.verdict, found.rpm, found.speed_source) == ("outer_race", pytest.approx(1797), "stated")


@pytest.mark.parametrize(("tolerance", "expected"), [(None, 1485), (1, 1440 / 0.99), (0, 1440)])
def test_the_tolerance_bounds_the_change_of_speed(tolerance, expected):
    found = Housing(1485, 32_768).diagnose(MOTOR, rpm=1440, rpm_tolerance=tolerance)
    assert 1440 <= found.rpm <= expected * 1.001 and (tolerance or found.rpm == pytest.approx(expected, rel=0.001))


def test_noise_alone_never_moves_a_stated_speed():
    speeds = {bearingdx.diagnose(noise(16_384, seed=seed), MOTOR, rate=12_800, rpm=1485).rpm for seed in range(30)}
    assert list(speeds) == [pytest.approx(1485)]


def test_impacts_locked_to_3x_say_so():
    found = Housing(1485, 65_536).impacts(3, 0.2).diagnose(MOTOR)
    assert found.verdict == "inconclusive" and "coincides with 3x" in found.reason


@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
def test_added_noise_does_not_shrink_a_fault(fault):
    housing = Housing(1797, 65_536).fault(fault, BEARINGS["6205"])
    housing.samples += 10**0.5 * housing.samples.std() * noise(65_536)
    assert housing.diagnose(BEARINGS["6205"]).verdict == fault


def test_a_shallow_line_is_a_finding_and_a_deep_one_is_never_cleared():
    shallow, deep = (Housing(1485, 65_536).swell(MOTOR.bpfo, depth, 0.1).diagnose(MOTOR) for depth in (0.08, 0.35))
    (finding,) = shallow.findings
    assert (shallow.verdict, shallow.severity, finding.kind) == ("no_fault_found", "none", "faint_lines")
    assert "outer-race" in finding.reason and "depth of" in finding.reason
    assert deep.verdict == "inconclusive" and deep.evidence["outer_race"].harmonics_db[0] > 20


@pytest.mark.parametrize("disturbance", DISTURBANCES)
@pytest.mark.parametrize("seed", range(3))
def test_a_sound_bearing_on_a_noisy_machine_is_cleared(disturbance, seed):
    found = Housing(1485, 32_768, seed=seed).disturb(disturbance).diagnose(MOTOR)
    assert found.verdict == "no_fault_found"
    assert ("impacts" in kinds(found)) == (disturbance in ("looseness", "knocks"))


def test_a_narrow_band_is_never_cleared_whatever_the_rate():
    samples = signal.sosfilt(signal.ellip(10, 0.1, 90, 1000, fs=25_600, output="sos"), noise(51_200))
    found = bearingdx.diagnose(samples, MOTOR, rate=25_600, rpm=1485)
    assert found.verdict == "inconclusive" and "too low to rule one out" in found.reason


def test_a_broken_tooth_on_an_undescribed_shaft_is_no_cage_fault():
    found = Housing(1485, 65_536).impacts(23 / 61, 0.2).diagnose(BEARINGS["6312"])
    assert found.verdict == "inconclusive" and "never slip" in found.reason


def in_bursts(housing, order, count):
    """Short trains of impacts, each at its own phase."""
    force, period = np.zeros(len(housing.time)), 60 * housing.rate / housing.rpm[0] / order
    for start in housing.rng.uniform(0, len(force) - 12 * period, count):
        force[(start + period * np.arange(10)).astype(int)] += housing.rng.lognormal(0, 0.3, 10)
    housing.samples += 0.1 * housing.ring(force)
    return housing


def test_an_element_that_strikes_in_bursts_is_named_with_its_cursor_on_the_hump():
    bearing = BEARINGS["6205"]
    found = in_bursts(Housing(1797, 65_536), 0.98 * bearing.order("ball"), 12).diagnose(bearing)
    hump = found.evidence["ball"]
    assert found.verdict == "ball" and hump.found_hz == pytest.approx(0.98 * hump.expected_hz, rel=0.025)
    near = np.abs(found.envelope.hz - hump.found_hz) < 0.03 * hump.found_hz
    assert found.envelope.depth[near].mean() > 3 * np.median(found.envelope.depth) and hump.harmonics_db[0] > 6


def test_two_knocks_one_ball_period_apart_name_nothing():
    bearing, housing = BEARINGS["6205"], Housing(1797, 65_536)
    force = np.zeros(65_536)
    force[[30_000, 30_000 + round(12_800 / 29.95 / bearing.order("ball"))]] = 1
    housing.samples += 0.1 * housing.ring(force)
    assert housing.diagnose(bearing).verdict not in FAULTS


def test_no_fault_is_named_on_500_simulated_sound_signals():
    verdicts = [
        bearingdx.diagnose(recording, ("6205", "6203", "ZA-2115")[number % 3]).verdict
        for number, (_, recording) in enumerate(foreign_signals(500))
    ]
    assert not set(verdicts) & set(FAULTS) and verdicts.count("no_fault_found") >= 450


def test_real_short_captures(real):
    recordings = list(plant_conditions.prepared(real))
    counts = plant_conditions.real_counts(plant_conditions.captures(8192, 12_800), recordings)
    assert counts["right"] >= 105 and counts["cleared"] >= 64 and counts["wrong"] + counts["alarm"] == 0


def test_real_stray_impacts_leave_a_bearing_sound(real):
    recordings = [r for path in (real / "ims-run1").iterdir() for r in bearingdx.read_all(path, rate=20_480, rpm=2000)]
    assert {bearingdx.diagnose(recording, "ZA-2115").verdict for recording in recordings} == {"no_fault_found"}


@pytest.mark.parametrize("unit", ["g", None])
def test_severity_holds_as_a_real_bearing_fails(real, unit):
    for name in ("2004.02.17.09.32.39", "2004.02.19.05.32.39"):  # at 0.16 g, and at 0.39 g in its last hour
        found = bearingdx.diagnose(real / "ims" / name, "ZA-2115", channel=1, rate=20_480, rpm=2000, unit=unit)
        assert (found.verdict, found.severity) == ("outer_race", "high")


@given(st.lists(st.floats(20, 5000), min_size=1, max_size=3), st.sampled_from([4096, 8192, 24_000]))
def test_clean_tones_name_no_fault(tones, length):
    samples = np.sin(2 * np.pi * np.outer(tones, np.arange(length) / 12_000) + 1).sum(axis=0)
    assert bearingdx.diagnose(samples, "6205", rate=12_000, rpm=1797).verdict not in FAULTS


def test_a_narrow_band_is_cleared_only_if_featureless_and_then_says_so():
    quiet, swelling = Housing(1485, 4096, 5120).diagnose(MOTOR), Housing(1485, 4096, 5120).swell(1, 0.6).diagnose(MOTOR)
    assert quiet.verdict == "no_fault_found" and quiet.confidence < 0.8 and "ends at 2560 Hz" in quiet.reason
    assert swelling.verdict == "inconclusive"


def test_a_few_hard_knocks_name_no_fault():
    for seed in range(150):
        housing = Housing(seed=seed)
        places = housing.rng.integers(8192, size=housing.rng.integers(2, 20))
        housing.samples += 0.2 * housing.ring(np.bincount(places, housing.rng.lognormal(0, 0.5, len(places)), 8192))
        assert housing.diagnose("6309").verdict not in FAULTS
