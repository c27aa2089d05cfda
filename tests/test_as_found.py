"""Files, streams and routes as a plant has them, through the real commands."""

import io

import numpy as np
import polars as pl
import pytest
from rig import KNOWN, noise, record
from scipy.io import savemat

from bearingdx import BearingdxError, diagnose, read

RATE = 6400
X = record("outer_race", rate=RATE, seconds=3, drift=0.4).samples.astype(float).round(4)
SOUND = record("healthy", rate=RATE, seconds=3).samples.astype(float).round(4)
T = np.arange(len(X)) / RATE
RPM = 1797 * (1 + 0.4 * np.linspace(-0.5, 0.5, len(X)))
TURNS = np.cumsum(RPM) / 60 / RATE


def table(header, *columns, footer=""):
    rows = pl.DataFrame({str(n): column for n, column in enumerate(columns)}).write_csv(include_header=False)
    return (header + "\n") * bool(header) + rows + footer


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def watched(cli, monkeypatch):
    def watch(content, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content.encode()))))
        return cli("watch", "--bearing", 6205, *options).rows

    return watch


@pytest.mark.parametrize(
    ("title", "encoding", "unit"),
    [
        ("vib_mm_s", "utf-8", "mm/s"),
        ("acc_m_per_s2", "utf-8", "m/s²"),
        ("sensor_s", "utf-8", None),
        ("Größe (µm/s)", "cp1252", "µm/s"),
        ("Vibração (µm)", "cp1252", "µm"),
        ("振动(g)", "gbk", "g"),
        ("a (G-s)", "utf-8", "g"),
        ("a (furlong/s)", "utf-8", "furlong/s"),
    ],
)
def test_a_title_keeps_its_channel_and_its_unit(saved, title, encoding, unit):
    found = read(saved(table(f"t,{title}", T, X), encoding=encoding))
    assert (found.unit, found.rate) == (unit, RATE)
    assert title.startswith(found.channel)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'{{"rate": 6400, "x": {X.tolist()}}}', "is JSON"),
        (table("", np.arange(1, len(X) // 2 + 1) / 3, np.abs(np.fft.rfft(X))[1:]), "holds a spectrum"),
    ],
    ids=["json", "spectrum"],
)
def test_what_only_looks_like_samples_is_refused(saved, content, cause):
    with pytest.raises(BearingdxError, match=cause):
        read(saved(content), rate=RATE)


def test_a_line_of_json_above_a_table_and_counts_on_an_offset_are_read(saved):
    counts = np.round(2048 + 1000 * X)
    assert len(read(saved(table('{"device": "x"}\nn,a', np.arange(len(X)), counts)), rate=RATE)) == len(X)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_footer_leaves_every_sample_and_is_named_by_its_line(saved, ending):
    found = read(saved(table("t,a", T, X, footer="\nRMS,0.1\nEnd\n").replace("\n", ending)))
    assert np.array_equal(found.samples, X)
    assert f"Line {len(X) + 3} " in found.notes[0]


def test_a_stated_sensitivity_is_pointed_out(saved):
    assert "100 mV/g" in read(saved(table("Sensitivity: 100 mV/g\nt,a (V)", T, X))).notes[0]


def test_a_running_count_or_a_flag_is_a_tachometer(saved, tmp_path):
    counted = diagnose(saved(table("t,a,count", T, X, np.floor(8 * TURNS))), "6205", tacho="count", pulses=8)
    pl.DataFrame({"t": T, "a": X, "key": TURNS % 1 < 0.1}).write_parquet(tmp_path / "a.parquet")
    for found in (counted, diagnose(tmp_path / "a.parquet", "6205", tacho="key")):
        assert (found.verdict, found.rpm) == ("outer_race", pytest.approx(1797, rel=0.01))


def test_a_slowly_logged_speed_is_followed_and_its_times_are_no_speed(tmp_path):
    savemat(tmp_path / "a.mat", {"x": X, "Fs": RATE, "rpm": RPM[160::320], "t_rpm": T[160::320]})
    found = diagnose(tmp_path / "a.mat", "6205")
    assert (found.verdict, found.rpm) == ("outer_race", pytest.approx(1797, rel=0.01))


def test_watch_follows_a_speed_that_stands_still_in_its_first_lines(watched):
    rows = watched(table("t,a,rpm", T, X, np.repeat(RPM[200::400], 400).round()))
    assert [row["rpm"] for row in rows] == pytest.approx([1557, 1797, 2037], rel=0.02)
    assert rows[-1]["verdict"] == "outer_race"


def test_watch_takes_a_speed_that_never_moves_for_a_nameplate(watched):
    steady = record("outer_race", rate=RATE, seconds=3).samples
    rows = watched(table("t,a,rpm", T, steady, np.full(len(T), 1870)))
    assert (rows[-1]["latest"], rows[-1]["rpm"]) == ("outer_race", pytest.approx(1797, rel=0.01))


def test_watch_reads_on_until_it_knows_a_coarse_clock_and_a_tachometer(watched):
    pulses = 5.0 * (T * 10 % 1 < 0.1) + 0.01 * noise(len(T))
    rows = watched(table("time,a,ch2", np.floor(T * 100) / 100, SOUND, pulses), *KNOWN[:2])
    assert {(row["channel"], row["verdict"]) for row in rows} == {("a", "no_fault_found")}
    assert rows[0]["offset"] / rows[0]["seconds"] == pytest.approx(RATE, rel=0.01)


def test_watch_names_a_late_gap_and_takes_no_footer_for_bad_samples(watched):
    rows = watched(table("t,a", T + 0.02 * (T > 1.5), SOUND, footer="END\n"), *KNOWN[:2])
    assert [row["verdict"] for row in rows] == ["no_fault_found"] * 3
    assert ["gap after sample 9601" in " ".join(row["warnings"]) for row in rows] == [False, True, False]


def test_starts_that_could_be_two_dates_are_named_alone_and_settled_together(saved, cli):
    for name, day in {"c.csv": "03/02/2026", "b.csv": "02/03/2026", "a.csv": "14/04/2026"}.items():
        path = saved(table(f"Date: {day}\nt,a", T[:2000], SOUND[:2000]), name)
    assert "could be two dates" in read(path.with_name("b.csv")).notes[0]
    rows = cli("trend", ".", "--json").rows
    assert [row["time"][:10] for row in rows] == ["2026-02-03", "2026-03-02", "2026-04-14"]
    assert not any(row["warnings"] for row in rows)
    path.unlink()
    assert all("--dates" in row["error"] for row in cli("trend", ".", "--json").rows)


@pytest.mark.parametrize(
    ("column", "cell"),
    [("Measurement date", "Apr-25"), ("Messdatum", "1.4.2025"), ("Time stamp (UTC)", "Tue Apr  1 06:15:00 2025")],
)
def test_a_route_gives_its_dates_under_many_titles(saved, cli, column, cell):
    saved(table("t,a", T[:2000], SOUND[:2000]))
    (row,) = cli("trend", "--route", saved(f"file,{column}\na.csv,{cell}\n", "route.csv"), "--json").rows
    assert row["time"].startswith("2025-04-01")
