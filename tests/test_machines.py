import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingdx.errors import UsageError
from bearingdx.physics.bearing import FAULTS, Bearing, catalogue
from bearingdx.physics.designations import read_designation
from bearingdx.physics.machine import FittedBearing, Machine
from bearingdx.physics.machine_file import load_machine, parse_machine
from bearingdx.physics.series import SERIES, Designation, estimates

GEARBOX = """group = 2
support = "rigid"
alarm_mm_s = 6

[[shaft]]
name = "input"
bearings = ["6312", "NU 316"]
vanes = 5

[[shaft]]
name = "output"
driven_by = "input"
teeth = [23, 61]
bearings = [
  22220,
  {name = "special", balls = 9, ball = 7.94, pitch = 39.04},
  "bpfo=3.2,bpfi=4.8,bsf=2.5,ftf=0.4",
]

[[shaft]]
name = "fan"
ratio = 0.5
vanes = 8
"""


def count(bearing):
    return round(bearing.bpfo + bearing.bpfi)


def fits(estimate, true):
    return all(abs(true.order(f) / estimate.order(f) - 1) <= 2 * estimate.uncertainty(f) for f in FAULTS)


@pytest.mark.parametrize(
    ("size", "series", "spellings"),
    [
        ("6309", "63", ["6309-2Z/C3", "6309.0", "6309,0", "skf 6309 2RS1", "63092RS", "W 6309", "６３０９", "E2.6309"]),
        ("6202", "62", ["6202Z", "62022Z", "Timken 6202-2RS", "6202/C3", "6202/2Z", "6202 M/C3VL0241"]),
        ("608", "60", ["608ZZ", "6082RS", "608/2Z"]),
        ("62/22", "62", ["62/22-2RS"]),
        ("6905", "619", ["NSK 6905DDU"]),
        ("NU 316", "NU 3", ["SKF NU316 ECP", "nu-316", "FAG NU316-E-XL-TVP2"]),
        ("NJ 2210", "NU 22", ["NJ 2210", "NJ2210ECP"]),
        ("2210", "22", ["2210 ETN9"]),
        ("22220", "222", ["22220 E", "22220-E1-K", "22220 CCK/W33 + H 320"]),
        ("230/500", "230", ["230/500 CA/W33"]),
        ("7310", "73", ["7310 BECBP", "7310B"]),
        ("3208", "32", ["3208 A-2RS1"]),
        ("32008", "320", ["HR32008XJ", "4T-32008X"]),
        ("UCP 208", "62", ["UCP208-24"]),
        ("UCX 08", "62", ["UCX08"]),
        ("YAR 208", "62", ["SKF YAR 208-2F"]),
        ("QJ 310", "73", ["QJ 310 MA"]),
    ],
)
def test_designations_as_stamped_or_typed(size, series, spellings):
    assert {(found.size, found.series) for found in map(read_designation, spellings)} == {(size, series)}


@pytest.mark.parametrize("name", ["", "nothing", "NA 6905", "HK 2216", "H 2310", "C 2210", "51210", "NN 3010", "12"])
def test_another_type_does_not_pass_for_a_series_with_the_same_digits(name):
    with pytest.raises(UsageError, match="geometry or orders"):
        FittedBearing.from_name(name)


@pytest.mark.parametrize("name", ["6309/6312", "6309-2Z, 6312", "6312 + NU 316"])
def test_a_second_bearing_in_one_name_is_not_lost(name):
    with pytest.raises(UsageError, match="second bearing"):
        FittedBearing.from_name(name)


@pytest.mark.parametrize(
    ("name", "geometry"),
    [
        ("6309", (8, 17.46, 72.5)),
        ("6312", (8, 22.225, 95)),
        ("NU 316", (13, 24, 125)),
        ("22220", (19, 20, 143, 9)),
        ("7310", (12, 19.05, 80, 40)),
    ],
)
def test_a_short_list_of_estimates_holds_the_true_geometry(name, geometry):
    found = FittedBearing.from_name(name).candidates
    assert len(found) <= 6 and all(bearing.estimated and bearing.spread > 0 for bearing in found)
    assert any(fits(bearing, Bearing.from_geometry(*geometry)) for bearing in found[:3])


def test_estimates_hold_the_sourced_geometries():
    standard = [(found, bearing) for size, bearing in catalogue() if (found := read_designation(size))]
    assert len(standard) == 12
    for designation, true in standard:
        assert any(fits(estimate, true) for estimate in estimates(designation)), true.name


def test_a_smaller_contact_angle_moves_the_races_and_hardly_the_spin():
    steep, flat = (FittedBearing.from_name(name).candidates[0] for name in ("7210 B", "7210 C"))
    assert flat.bpfo < 0.97 * steep.bpfo and flat.bsf == pytest.approx(steep.bsf, rel=0.02)
    assert FittedBearing.from_name("7210 C3").candidates[0] == steep


@given(st.sampled_from(sorted(SERIES)), st.integers(0, 200), st.booleans())
def test_every_series_and_bore_has_estimates(series, bore, borrowed):
    found = estimates(Designation("x", series, bore, borrowed=borrowed))
    assert 3 <= len(found) == len(set(map(count, found))) <= 14
    assert all(b.bpfo == pytest.approx(count(b) / 2 - SERIES[series].offset) for b in found)


@given(st.text("0123456789NUJZRSC /-.", max_size=14) | st.text(max_size=8))
def test_any_name_gives_candidates_or_a_clear_error(name):
    try:
        assert FittedBearing.from_name(name).candidates
    except UsageError as error:
        assert repr(name) in str(error)


def test_own_and_sourced_entries_come_first(tmp_path, monkeypatch):
    assert FittedBearing.from_name("skf 6205-2rs jem").candidates == (Bearing.from_name("6205"),)
    assert FittedBearing.from_name("ZA-2115").candidates == (Bearing.from_name("ZA-2115"),)
    found = FittedBearing.from_name("6205").candidates
    assert [(b.name, b.spread) for b in found[:2]] == [("SKF 6205-2RS JEM", 0), ("NSK 6205 DDU", 0)]
    assert sorted(count(b) for b in found if b.estimated) == [7, 8, 10, 11]
    assert FittedBearing.from_name("NSK 6205 VV").candidates[0].name == "NSK 6205 DDU"
    assert sum(not b.estimated for b in FittedBearing.from_name("6203").candidates) == 2
    (tmp_path / "own.csv").write_text("name,size,balls,ball,pitch\nour motor,6309,7,18,72.5\n")
    monkeypatch.setenv("BEARINGDX_BEARINGS", str(tmp_path / "own.csv"))
    own, *others = FittedBearing.from_name("FAG 6309-2RSR").candidates
    assert own.name == "our motor" and 7 not in map(count, others)


def test_list_bearings_by_name(cli):
    rows = cli("list", "bearings", "NU", "316", "--json").rows
    assert len(rows) == 5 and all(
        row["estimated"] and {"name", "bpfo", "bpfi", "bsf", "ftf"} < set(row) for row in rows
    )
    assert "8 elements" in cli("list", "bearings", "6309").out
    assert cli("list", "bearings", "nothing").status == cli("list", "archs", "6309").status == 2


def test_a_machine_of_bearings():
    assert Machine.of(None) == Machine.of([]) == Machine()
    known = Bearing.from_name("6205")
    assert [b.name for b in Machine.of([6309, known, "6309"]).shafts[0].bearings] == ["6309", known.name]
    assert Machine.of("6309") == Machine.of(["6309"])


def test_a_machine_file(tmp_path):
    (tmp_path / "box.toml").write_bytes(GEARBOX.replace("\n", "\r\n").encode("utf-8-sig"))
    machine = load_machine(tmp_path / "box.toml")
    assert (machine.group, machine.support, machine.alert_mm_s, machine.alarm_mm_s) == (2, "rigid", None, 6)
    assert {known.name: known.order for known in machine.known_orders()} == pytest.approx(
        {
            "1x of input": 1,
            "vane pass of input": 5,
            "1x of output": 23 / 61,
            "gear mesh of input and output": 23,
            "1x of fan": 23 / 122,
            "vane pass of fan": 8 * 23 / 122,
        }
    )
    estimated, special, ordered = machine.shafts[1].bearings
    assert (estimated.name, special.name, ordered.candidates[0].bpfo) == ("22220", "special", 3.2)
    assert special.candidates[0].bpfo == pytest.approx(3.585, abs=0.001)
    assert parse_machine("") == Machine()
    with pytest.raises(UsageError, match="check the machine file's path"):
        load_machine(tmp_path / "missing.toml")


@pytest.mark.parametrize(
    ("right", "wrong", "line", "remedy"),
    [
        ("group = 2", "group = 3", 1, "1 or 2"),
        ('"rigid"', "rigid", 2, "quotes"),
        ("alarm_mm_s = 6", "alarm_mm_s = 6\nalert_mm_s = 7", 4, "swap"),
        ("alarm_mm_s = 6", "alarm_mm_s = nan", 3, "above zero"),
        ('bearings = ["6312"', 'bearing = ["6312"', 7, "write bearings"),
        ("vanes = 5", "teeth = [1, 2]", 8, "shaft that is driven"),
        ("vanes = 8", "vanes = 8.5", 23, "vanes = 5"),
        ("vanes = 8", "group = 1", 23, "above the first"),
        ('name = "output"', "", 10, "add one"),
        ('name = "fan"', 'name = "input"', 21, "its own name"),
        ('driven_by = "input"', 'driven_by = "imput"', 12, "'input' or 'fan'"),
        ('driven_by = "input"', 'driven_by = "output"', 12, "nearer"),
        ("[23, 61]", "[23, 0]", 13, "driving, driven"),
        ("[23, 61]", "[23, 61]\nratio = 2", 14, "keep teeth"),
        ("22220", '"XY 1"', 15, "data sheet"),
        ("pitch = 39.04", "pich = 39.04", 16, "pitch=NUMBER"),
        ("bpfo=3.2", "bpfo=96", 17, "not Hz"),
        ("ratio = 0.5", "ratio = 0,5", 22, "with a point"),
        ("ratio = 0.5", "ratio = 1e9", 22, "check the ratios"),
    ],
)
def test_a_mistake_gets_its_line_and_the_remedy(right, wrong, line, remedy):
    with pytest.raises(UsageError, match=f"^box.toml, line {line}: .*{remedy}"):
        parse_machine(GEARBOX.replace(right, wrong), "box.toml")


def test_a_shaft_in_single_brackets():
    with pytest.raises(UsageError, match=r"line 2: .*double brackets"):
        parse_machine('group = 1\n[shaft]\nname = "a"')
