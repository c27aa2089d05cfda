"""A changing speed, a designation, no bearing, wrong facts, and several shafts."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plant_conditions import run_up, swing
from rig import noise
from simulated import BEARINGS, Housing

import bearingdx
from bearingdx.physics.bearing import FAULTS

TIME = np.linspace(0, 1, 65_536)
NAMED = ("outer_race", "inner_race", "ball")
GEARBOX = """
[[shaft]]
name = "input"
bearings = ["6312", "NU 316"]

[[shaft]]
name = "output"
driven_by = "input"
teeth = [23, 61]
bearings = ["22220"]
"""


@pytest.mark.parametrize("fault", [*NAMED, None])
@pytest.mark.parametrize("course", [run_up, swing])
@pytest.mark.parametrize("tachometer", [False, True])
def test_a_changing_speed_is_followed_while_the_resonances_and_the_mains_stay_put(fault, course, tachometer):
    housing, bearing = Housing(1485 * course(TIME), len(TIME)), BEARINGS["6309"]
    housing.samples += 0.01 * np.sin(2 * np.pi * 100 * housing.time)
    if fault:
        housing.fault(fault, bearing)
    speed = {"tacho": 5.0 * (housing.turns % 1 < 0.1)} if tachometer else {"rpm": "900-2100"}
    found = housing.diagnose(bearing, **speed)
    assert found.verdict == (fault or "no_fault_found")
    assert found.speed_source == ("tachometer" if tachometer else "shaft lines")
    true = np.interp(found.speed_curve.seconds, housing.time, housing.rpm)
    assert np.median(np.abs(found.speed_curve.rpm / true - 1)) < 0.01


def test_a_run_up_from_standstill_is_read_by_its_speed_channel():
    housing = Housing(1800 * np.clip(1.4 * TIME - 0.2, 0, 1), len(TIME)).fault("outer_race", BEARINGS["6205"])
    assert housing.diagnose("6205", tacho=housing.rpm).verdict == "outer_race"


@pytest.mark.parametrize("seed", range(6))
def test_a_steady_speed_is_not_reported_as_changing(seed):
    found = Housing(2970, 65_536, seed=seed).disturb("converter").diagnose("6309", rpm="2000-4000")
    assert found.speed_curve is None and found.rpm == pytest.approx(2970, rel=0.003)


def test_a_speed_that_shows_nowhere_is_neither_reported_nor_cleared():
    found = bearingdx.diagnose(noise(65_536), "6309", rate=12_800, rpm="900-1800")
    assert (found.verdict, found.rpm, found.speed_curve) == ("inconclusive", None, None)


def test_a_dead_tachometer_is_not_reported_as_followed():
    found = Housing().fault("outer_race", BEARINGS["6309"]).diagnose("6309", tacho=0.01 * noise(8192), rpm=1485)
    assert found.verdict == "outer_race" and found.speed_source != "tachometer"
    assert any("in place of the tachometer" in warning for warning in found.warnings)


@pytest.mark.parametrize("fault", NAMED)
@pytest.mark.parametrize(
    ("name", "stamped"),
    [("6309", "6309-2Z/C3"), ("NU 316", "SKF NU316 ECP"), ("22220", "22220 E"), ("7310", "7310 BE")],
)
def test_a_designation_is_enough(fault, name, stamped):
    found = Housing(1485, 16_384).fault(fault, BEARINGS[name]).diagnose(stamped)
    assert found.verdict == fault and found.geometry.estimated and "estimated" in found.bearing


@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
@pytest.mark.parametrize(("name", "elements"), [("6205", 9), ("6312", 8), ("NU 316", 13)])
def test_with_no_bearing_the_race_and_the_count_are_named(fault, name, elements):
    found = Housing(1770, 32_768).fault(fault, BEARINGS[name], slip=0).diagnose()
    assert found.verdict == fault and f"about {elements} rolling elements" in found.reason


def test_with_no_bearing_a_quiet_machine_is_cleared_and_an_element_is_no_race():
    assert Housing().diagnose().verdict == "no_fault_found"
    found = Housing(1485, 32_768).fault("ball", BEARINGS["6205"]).diagnose()
    assert found.verdict == "inconclusive" and "rolling-element" in found.reason


@pytest.mark.parametrize(("fault", "factor"), [("outer_race", 0.66), ("inner_race", 1.5)])
@pytest.mark.parametrize("shaft_lines", [True, False])
def test_a_wrong_speed_that_fits_the_other_race_names_neither(fault, factor, shaft_lines):
    housing = Housing(1797, 65_536)
    if not shaft_lines:
        housing.samples = 0.03 * noise(65_536)
    found = housing.fault(fault, BEARINGS["6205"], slip=0).diagnose(BEARINGS["6205"], rpm=factor * 1797)
    assert found.verdict == "inconclusive" and "check the speed" in found.reason.lower()
    assert not shaft_lines or f"{fault.replace('_', '-')} fault of the given geometry at 179" in found.reason


def test_a_wrong_bearing_says_which_would_fit():
    found = Housing(1485, 32_768).fault("outer_race", BEARINGS["6205"], slip=0).diagnose(BEARINGS["6309"])
    assert found.verdict == "inconclusive" and "about 9 rolling elements" in found.reason


@pytest.fixture
def gearbox(tmp_path):
    (tmp_path / "gearbox.toml").write_text(GEARBOX)
    return tmp_path / "gearbox.toml"


def meshing():
    return Housing(1485, 65_536).tone(23, 0.2).tone(46, 0.1).tone(23 / 61, 0.005)


@pytest.mark.parametrize(
    ("fault", "name", "shaft"),
    [("inner_race", "6312", "input"), ("inner_race", "NU 316", "input"), ("outer_race", "22220", "output")],
)
def test_the_verdict_says_which_bearing_on_which_shaft(gearbox, fault, name, shaft):
    ratio = 23 / 61 if shaft == "output" else 1
    found = meshing().fault(fault, BEARINGS[name], ratio=ratio).diagnose(machine_file=gearbox)
    said = [f"{found.bearing.split(' with')[0]} on shaft {found.shaft}", *found.other_bearings]
    assert found.verdict == fault and f"{name} on shaft {shaft}" in said and len(said) == 1 + (shaft == "output")


def test_two_faults_with_the_same_lines_and_sidebands_are_both_listed(gearbox):
    """The slow inner race strikes at 4.08x with sidebands at 0.377x, and a ball of the 6312 at 4.04x and 0.383x."""
    found = meshing().fault("inner_race", BEARINGS["22220"], ratio=23 / 61).diagnose(machine_file=gearbox)
    assert found.verdict == "inconclusive" and "6312 on shaft input" in found.other_bearings
    assert "inner-race fault of 22220 on shaft output" in found.reason


def test_a_broken_tooth_of_a_described_gear_is_a_finding(gearbox):
    found = meshing().impacts(23 / 61, 0.2).diagnose(machine_file=gearbox)
    assert found.verdict == "no_fault_found" and found.severity != "none"
    assert any(finding.kind == "gear" and "output" in finding.reason for finding in found.findings)


def test_two_bearings_that_cannot_be_told_apart_are_both_listed():
    found = Housing().fault("outer_race", BEARINGS["6312"]).diagnose(["6309", "6312"])
    assert found.verdict == "outer_race" and {found.bearing[:4], *found.other_bearings} == {"6309", "6312"}


def test_stated_vanes_explain_sharp_impacts_at_their_rate(tmp_path):
    (tmp_path / "pump.toml").write_text('[[shaft]]\nname = "pump"\nbearings = ["6309"]\nvanes = 3\n')
    assert Housing(1485, 8192).impacts(3, 0.2).diagnose(machine_file=tmp_path / "pump.toml").verdict not in FAULTS


def test_memory_does_not_grow_with_the_length_of_a_search():
    def peak(repeats):
        samples = np.tile(Housing(1500, 204_800).fault("outer_race", BEARINGS["6309"]).samples.astype("f4"), repeats)
        tracemalloc.start()
        assert bearingdx.diagnose(samples, "6309", rate=12_800, rpm="1000-2000").verdict == "outer_race"
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(24) < 1.3 * peak(8)


@pytest.mark.filterwarnings("error")
@given(
    length=st.integers(64, 20_000),
    rate=st.sampled_from([50, 500, 2560, 12_000, 100_000]),
    rpm=st.floats(0.5, 4.8).map(lambda exponent: 10**exponent),
    span=st.sampled_from([None, 1.01, 2, 30]),
    bearing=st.sampled_from([None, "6205", "23040"]),
    kind=st.sampled_from(["noise", "tone", "impulses", "steps"]),
)
def test_any_length_rate_and_speed_give_an_answer(length, rate, rpm, span, bearing, kind):
    time = np.arange(length)
    samples = {
        "noise": noise(length),
        "tone": np.sin(0.3 * time),
        "impulses": (time % 23 == 0) + 1e-3 * noise(length),
        "steps": np.cumsum(noise(length)),
    }[kind]
    found = bearingdx.diagnose(samples, bearing, rate=rate, rpm=(rpm, span * rpm) if span else rpm)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["reason"]
    assert kind == "impulses" or found.verdict not in FAULTS


def test_five_revolutions_and_a_designation_are_enough():
    assert Housing(990, 4096).fault("outer_race", BEARINGS["NU 316"]).diagnose("NU 316").verdict == "outer_race"


@pytest.mark.parametrize("bearing", ["6309", None])
@pytest.mark.parametrize("rpm", [750, 1098, 2400])
def test_a_converter_at_any_supply_frequency_is_no_fault_and_moves_no_speed(bearing, rpm):
    found = Housing(rpm, 16_384, seed=rpm).disturb("converter").diagnose(bearing)
    assert (found.verdict, found.rpm) == ("no_fault_found", pytest.approx(rpm, rel=0.003))


@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
def test_a_speed_that_swings_far_past_its_nameplate_names_the_fault_or_none(fault):
    housing = Housing(np.interp(TIME, [0, 0.6, 1], [900, 1700, 1300]), len(TIME)).fault(fault, BEARINGS["6205"])
    assert housing.diagnose("6205", rpm=1400).verdict in (fault, "inconclusive")


@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
def test_a_tachometer_on_another_machine_clears_no_fault(fault):
    housing = Housing(1485, len(TIME)).fault(fault, BEARINGS["6205"])
    assert housing.diagnose("6205", tacho=1485 * run_up(TIME)).verdict == "inconclusive"
