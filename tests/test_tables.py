"""Text tables and lists of files, as loggers and spreadsheets save them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import noise, write_wav

from bearingdx import BearingdxError, load_dataset, read, read_all
from bearingdx.io.folders import scan
from bearingdx.io.listing import read_listing
from bearingdx.io.readers import text
from bearingdx.outputs import write_csv

START = datetime(2026, 3, 14, 11, 59, 59, 990_000)
TIMES = {
    None: None,
    "s": lambda seconds: f"{seconds:.7f}",
    "ms": lambda seconds: f"{1000 * seconds:.2f}",
    "stamp": lambda seconds: (START + timedelta(seconds=seconds)).isoformat(" ", "microseconds"),
}


@settings(max_examples=150)
@given(
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
    time=st.sampled_from(list(TIMES)),
    channels=st.integers(1, 3),
    extras=st.sets(st.sampled_from(["title", "units row", "trailing", "mark", "blank", "index", "crlf", "quoted"])),
)
def test_any_dialect_gives_the_same_recording(tmp_path_factory, dialect, time, channels, extras):
    (separator, decimal), x = dialect, noise(600, channels).round(5)
    columns = [(f"accel {'xyz'[n]}", "g", [f"{value:.5f}" for value in x[:, n]]) for n in range(channels)]
    if time:
        columns.insert(0, ("Time", "" if time == "stamp" else time, [TIMES[time](n / 12_800) for n in range(600)]))
    if "index" in extras:
        columns.insert(0, ("No", "", [str(n + 1) for n in range(600)]))
    names, units, cells = zip(*columns, strict=True)
    header = (
        [names, units]
        if "units row" in extras
        else [[f"{n} [{u}]" if u else n for n, u in zip(names, units, strict=True)]]
    )
    rows = [*header, *([cell.replace(".", decimal) for cell in row] for row in zip(*cells, strict=True))]
    quote, end = '"' * ("quoted" in extras), separator * ("trailing" in extras)
    lines = [separator.join(quote + cell + quote for cell in row) + end for row in rows]
    if "blank" in extras:
        lines = [*lines[:300], *[""] * bool(time or channels > 1), *lines[300:], "", ""]
    if "title" in extras:
        lines = ["Pump 7, drive end", "Logger: VX-2", "", *lines]
    path = tmp_path_factory.mktemp("table") / "a.csv"
    content = "\ufeff" * ("mark" in extras) + ("\r\n" if "crlf" in extras else "\n").join(lines)
    path.write_bytes(content.encode())
    found = read_all(path)
    assert pytest.approx(x) == np.array([recording.samples for recording in found]).T
    assert {(recording.rate, recording.unit) for recording in found} == {(time and 12_800, "g")}


def write(tmp_path, header, rows):
    (path := tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    return path


def test_a_rounded_time_column_gives_the_rate(tmp_path):
    assert read(write(tmp_path, "t,a", [f"{n / 12_000:.3f},{v}" for n, v in enumerate(noise(24_000))])).rate == 12_000


def test_a_gap_in_time_splits_the_recording(tmp_path):
    rows = [f"{(n + 50 * (n > 400)) / 1000},{value}" for n, value in enumerate(noise(1000))]
    found = read(write(tmp_path, "time,a", rows))
    assert (found.rate, found.breaks) == (1000, (401,)) and "gap after sample 401 (about 50 " in found.notes[0]


@pytest.mark.parametrize("other", ["", ",0.5"])
def test_an_empty_cell_shifts_no_sample(tmp_path, other):
    x = noise(200)
    rows = [f"{'' if n == 120 else value}{other}" for n, value in enumerate(x)]
    found = read(write(tmp_path, "a,b" if other else "a", rows), channel=1)
    assert np.isnan(found.samples[120]) and found.samples[121] == x[121]
    with pytest.raises(BearingdxError, match="sample 121 is empty"):
        found.require_finite()


@pytest.mark.parametrize(
    ("row", "cell", "other"), [(500, "OVERLOAD", ""), (500, "#DIV/0!", ""), (0, "#REF!", ""), (0, "about 0.1", ",0.5")]
)
def test_text_among_the_numbers_is_named_by_line(tmp_path, row, cell, other):
    rows = [f"{cell if n == row else value}{other}" for n, value in enumerate(noise(900))]
    with pytest.raises(BearingdxError, match=f"line {row + 2} has '{cell}'"):
        read(write(tmp_path, "a,b" if other else "a", rows))


def test_an_ambiguous_comma_is_not_guessed(tmp_path):
    with pytest.raises(BearingdxError, match="two columns or one with a decimal comma"):
        read(write(tmp_path, "12,5", [f"{n % 7 + 1},{n % 90 + 10}" for n in range(100)]))


def test_a_long_file_read_in_blocks_is_the_same(tmp_path, monkeypatch):
    x = noise(5000)
    path = write(tmp_path, "time,a", [f"{n / 8000},{value}" for n, value in enumerate(x)])
    monkeypatch.setattr(text, "_WHOLE_BYTES", 1000)
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 7001)
    assert read(path).rate == 8000 and read(path).samples == pytest.approx(x, abs=1e-6)


@pytest.mark.parametrize("label", ["35℃", "ω", "côté", "5€", "正常"])
def test_a_short_list_in_utf8_is_never_taken_for_another_encoding(tmp_path, label):
    (path := tmp_path / "list.csv").write_text(f"file,label\na.wav,{label}\n", "utf-8")
    assert read_listing(path)[0].cells["label"] == label


def test_a_manifest_typed_on_windows(tmp_path):
    for seed, name in enumerate(["Data/A.wav", "Data/b.wav", "Data/c d.wav"]):
        write_wav(tmp_path / name, "healthy", seed)
    lines = [
        "Survey 2026",
        " File ; LABEL ;Rpm;notes",
        r"data\a.WAV; Außenring ;1797,5;x",
        "",
        r".\Data\b.wav;außenring;;",
    ]
    (tmp_path / "list.csv").write_text("\r\n".join([*lines, '"Data/c d.wav";正常;1750;']), encoding="utf-8-sig")
    examples = load_dataset(tmp_path / "list.csv").examples
    assert [(e.label, e.recording.rpm) for e in examples] == [
        ("Außenring", 1797.5),
        ("Außenring", None),
        ("正常", 1750),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "xlsx"])
def test_a_route_as_a_spreadsheet_saves_it(tmp_path, encoding):
    rows = [
        ["Round 7"],
        ["File name", "Machine", "Speed (rpm)", "Sample rate", "Support", "alert (mm/s)", "Bearing"],
        ["", "", "-", "[Hz]", "", ""],
        ["a.wav", "Lüfter Süd", "1.480", "12.000", "rigid.", "4,5", "6.205"],
        ["b.wav", "LÜFTER SÜD", "n/a", "25.600", "-", ""],
        ["Total", "", "1.480", "37.600"],
    ]
    path = tmp_path / ("route.xlsx" if encoding == "xlsx" else "route.csv")
    if encoding == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    else:
        path.write_text("\n".join(map(";".join, rows)), encoding)
    first, second = (row.cells for row in read_listing(path))
    assert first == {"file": "a.wav", "machine": "Lüfter Süd", "rpm": "1480 rpm", "rate": "12000"} | {
        "support": "rigid",
        "alertmms": "4,5",
        "bearing": "6205",
    }
    assert second == {"file": "b.wav", "machine": "Lüfter Süd", "rate": "25600"}
    assert scan(tmp_path).recordings == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,label\na.wav,x", "no column named 'file'"),
        ("file,label\nmissing.wav,x", "line 2.*no such file"),
        ("file,label\na.wav,", "line 2.*no label"),
        ("file,label,rpm\na.wav,x,fast", "line 2: the rpm column"),
        ('file,label,rpm\na.wav,x,"1,797"', "thousands mark"),
    ],
)
def test_a_bad_manifest_names_the_line_and_cause(tmp_path, content, cause):
    write_wav(tmp_path / "a.wav", "healthy")
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(BearingdxError, match=cause):
        load_dataset(tmp_path / "list.csv")


def test_our_tables_hold_no_formula_and_are_skipped_by_a_scan(tmp_path):
    write_csv(tmp_path / "out.csv", ["file", "rms"], [{"file": name, "rms": -1.5} for name in ("=1+1", " @x", "-2")])
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
        f"'{name},-1.5,bearingdx" for name in ("=1+1", " @x", "-2")
    ]
    (tmp_path / "route.csv").write_text("file,rpm\nrun2.wav,1797")
    wavs = [write_wav(tmp_path / name, "healthy") for name in ("run2.wav", "run10.wav")]
    assert scan(tmp_path).recordings == wavs
