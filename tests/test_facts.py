"""What the user knows: declared once, and the same through every interface."""

import re
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from rig import record, write_wav

from bearingdx import BearingdxError, Facts, diagnose, load_dataset
from bearingdx.diagnosis.sources import from_route
from bearingdx.facts import FACTS, option_name
from bearingdx.server.app import create_app

MACHINE = 'group = 2\nsupport = "rigid"\n[[shaft]]\nname = "motor"\nbearings = ["6205"]\n'


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("rate", "12 kHz", 12_000),
        ("rate", "25 600", 25_600),
        ("rpm", "1797,5", 1797.5),
        ("rpm", "1.8e+3", 1800),
        ("rpm", "29.95 Hz", 1797),
        ("rpm", "900-1800", (900, 1800)),
        ("rpm", "1800 – 900 rpm", (900, 1800)),
        ("rpm", "15 to 30 Hz", (900, 1800)),
        ("rpm", [900, 1800], (900, 1800)),
        ("rpm_tolerance", "0", 0),
        ("rpm_tolerance", "±2,5 %", 2.5),
        ("bearing", "6205, NU 316; 6309-2Z/C3", ("6205", "NU 316", "6309-2Z/C3")),
        ("bearing", "6205,0", ("6205,0",)),
        ("bearing", ["6205", "6203 / 6309"], ("6205", "6203", "6309")),
        ("group", "2.0", 2),
        ("support", " Rigid", "rigid"),
        ("unit", "", None),
    ],
)
def test_facts_are_read_as_people_type_them(name, typed, value):
    assert getattr(Facts(**{name: typed}), name) == pytest.approx(value)


@pytest.mark.parametrize(
    "given",
    [
        {"rpm": "-5"},
        {"rpm": "0-1800"},
        {"rpm": (1, 2, 3)},
        {"rate": "12 rpm"},
        {"rate": float("nan")},
        {"rpm_tolerance": 100},
        {"pulses": 1.5},
        {"group": 3},
        {"group": 1},
        {"bearing": "nothing"},
        {"geometry": "balls=9"},
        {"alert_mm_s": 9, "alarm_mm_s": 4},
    ],
)
def test_a_wrong_fact_is_refused_by_its_name(given):
    with pytest.raises(BearingdxError, match=f"`{next(iter(given))}`"):
        Facts(**given).checked()


def test_the_users_speed_outranks_the_files():
    assert Facts().speed(1500).nominal == 1500 and Facts().speed() is None
    assert vars(Facts(rpm=1000, rpm_tolerance=0).speed(1500)) == {"low": 1000, "high": 1000, "nominal": 1000}
    assert vars(Facts(rpm="900-1800").speed(1500)) == {"low": 900, "high": 1800, "nominal": None}


def test_every_fact_is_an_option_a_field_and_documented(cli):
    server = TestClient(create_app(), base_url="http://127.0.0.1")
    content = server.get("/openapi.json").json()["paths"]["/diagnose"]["post"]["requestBody"]["content"]
    for schema in content.values():
        assert set(FACTS) <= set(schema["schema"]["properties"])
    assert set(FACTS) <= set(re.findall(r'name="(\w+)"', server.get("/").text))
    for name in ("diagnose", "trend", "watch", "train"):
        assert set(map(option_name, FACTS)) <= set(re.findall(r"--[\w-]+", cli(name, "--help").out))
    assert set(FACTS) <= set(re.findall(r"\w+", Facts.__doc__))
    assert set(FACTS) <= set(re.findall(r"`(\w+)`", (Path(__file__).parents[1] / "docs/reference.md").read_text()))


def test_a_machine_file_is_the_same_as_option_column_argument_and_upload(cli, tmp_path):
    path = write_wav(tmp_path / "plant/a.wav", "outer_race")
    (described := tmp_path / "plant/pump.toml").write_text(MACHINE)
    (route := tmp_path / "plant/route.csv").write_text(
        "file,Machine,Machine file,rpm,unit\na.wav,Pump,pump.toml,1797,g"
    )
    facts, server = {"rpm": 1797, "unit": "g"}, TestClient(create_app(), base_url="http://127.0.0.1")
    upload = {"file": ("a.wav", path.read_bytes())}
    rows = [
        diagnose(path, machine_file=described, **facts).to_dict(),
        *cli("diagnose", path, "--machine", described, "--rpm", 1797, "--unit", "g", "--json").rows,
        *cli("diagnose", "--route", route, "--json").rows,
        *server.post("/diagnose", files=upload, data=facts | {"machine_file": MACHINE}).json(),
        *server.post("/diagnose", files=upload | {"machine_file": ("m.toml", MACHINE)}, data=facts).json(),
    ]
    assert [(row["verdict"], row["iso_zone"]) for row in rows] == [("outer_race", rows[0]["iso_zone"] or "?")] * 5
    named = server.post("/diagnose", files=upload, data=facts | {"machine_file": str(described)})
    assert (named.status_code, named.json()["fields"]) == (422, ["machine_file"])


def test_a_row_fills_in_from_the_options_and_a_bad_one_spoils_only_itself(tmp_path):
    write_wav(tmp_path / "a.wav", "healthy")
    lines = ["file,label,rpm,rpm_tolerance,bearing,geometry", "a.wav,x,900-1800,,6205;6203,", "a.wav,x,,1,,"]
    lines += ['a.wav,x,,,Own,"balls=9,ball=7.94,pitch=39.04"']
    (table := tmp_path / "list.csv").write_text("\n".join(lines))
    examples = load_dataset(table, rpm=1500, bearing="6309").examples
    assert [[fitted.name for fitted in e.machine.shafts[0].bearings] for e in examples] == [
        ["6205", "6203"],
        ["6309"],
        ["Own"],
    ]
    assert [e.speed.low for e in examples] == [900, 1485, 1410]
    table.write_text("\n".join([*lines, "a.wav,x,1.485,,,"]))
    assert ["line 5: the rpm column" in source.problem for source in from_route(table, Facts())] == [False] * 3 + [True]


def test_an_array_takes_a_sensitivity():
    samples = record("healthy").samples
    found = diagnose(np.float64(100) * samples, rate=12_000, unit="mV", sensitivity="100mV/g")
    assert (found.unit, found.levels.rms) == ("g", pytest.approx(samples.std(), rel=1e-4))
