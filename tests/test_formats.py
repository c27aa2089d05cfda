"""One conformance test for every reader, damaged bytes, and the public sample files."""

import struct
import zipfile
from datetime import datetime, timedelta

import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
import soundfile
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, RootObject, TdmsWriter
from rig import noise

from bearingdx import BearingdxError, read, read_all
from bearingdx.io import limits

START = datetime(2026, 3, 14, 9, 30, 5)
FIELDS = {"unit": "g", "start": str(START)}


def moments(count, rate):
    return np.datetime64(START, "ns") + (np.arange(count) * 1e9 / rate).round().astype("timedelta64[ns]")


def table(x, rate, stamped=False):
    clock = {"time": moments(x.shape[1], rate)} if stamped else {"time (s)": np.arange(x.shape[1]) / rate}
    return pl.DataFrame(clock | {f"a{n} (g)": row for n, row in enumerate(x)})


def write_mat73(path, x, rate):
    with h5py.File(path, "w", userblock_size=512) as file:
        group = file.create_group("run")
        group.attrs["MATLAB_class"] = np.bytes_("struct")
        for name, value in (("data", x), ("fs", [[float(rate)]])):
            group.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
        for name, value in FIELDS.items():
            letters = np.array([[ord(letter)] for letter in value], np.uint16)
            group.create_dataset(name, data=letters).attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_hdf5(path, x, rate):
    with h5py.File(path, "w") as file:
        file.attrs.update({"sample_rate": rate, "start_time": str(START)})
        for n, row in enumerate(x):
            file.create_dataset(f"run/a{n}", data=row).attrs["units"] = np.bytes_("g")


def write_tdms(path, channels, root=None):
    """`channels` are (values, properties) by name."""
    with TdmsWriter(path) as writer:
        writer.write_segment(
            [RootObject(root), *(ChannelObject("run", name, *each) for name, each in channels.items())]
        )


def write_waveforms(path, x, rate):
    properties = {"wf_increment": 1 / rate, "unit_string": "g", "wf_start_time": START}
    write_tdms(path, {f"a{n}": (row, properties) for n, row in enumerate(x)})


def write_uff(path, x, rate, **changes):
    import pyuff

    axes = {f"{axis}_spec_data_type": 0 for axis in ("ordinate", "orddenom")} | {"abscissa_spec_data_type": 17}
    nodes = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1, "abscissa_spacing": 1, "func_type": 1}
    labels = {"ordinate_axis_units_lab": "g", "id3": f"{START:%d-%b-%y %H:%M:%S}"}
    for n, row in enumerate(x):
        function = {"type": 58, "binary": 0, "data": row, "x": np.arange(len(row)) / rate, **axes, **nodes, **labels}
        pyuff.UFF(str(path)).write_datasets(function | {"rsp_ent_name": f"a{n}"} | changes, "add")


def lvm_segment(x, rate, unit="g", after=0.0):
    start = START + timedelta(seconds=after)
    fields = {
        "Samples": x.shape[1],
        "Date": f"{start:%Y/%m/%d}",
        "Time": f"{start:%H:%M:%S.%f}0000000000423",
        "Y_Unit_Label": unit,
    }
    fields |= {"X_Dimension": "Time", "X0": float(after), "Delta_X": 1 / rate}
    lines = [
        "\t",
        f"Channels\t{len(x)}",
        *("\t".join([name, *[str(value)] * len(x)]) for name, value in fields.items()),
    ]
    lines += ["***End_of_Header***", "\t".join(["X_Value", *(f"a{n}" for n in range(len(x))), "Comment"])]
    rows = table(x, rate).with_columns(pl.nth(0) + after).write_csv(separator="\t", include_header=False)
    return "\n".join(lines) + "\n" + rows


def write_lvm(path, *segments, encoding="utf-8"):
    header = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n***End_of_Header***\t\n"
    path.write_text(header + "".join(segments), encoding)


def write_audio(path, x, rate, subtype):
    with soundfile.SoundFile(path, "w", rate, len(x), subtype) as file:
        file.date, file.comment = str(START), "unit: g"
        file.write(x.T if subtype == "FLOAT" else x.T / 8)


def write_sheet(path, x, rate):
    with xlsxwriter.Workbook(path) as book:
        table(x, rate).write_excel(book, "Run", position="A3")
        book.get_worksheet_by_name("Run").write_row(
            0, 0, ["Start", START], book.add_format({"num_format": "d/m/yy h:mm"})
        )


def write_records(path, x, rate):
    np.save(path, np.rec.fromarrays([moments(x.shape[1], rate), *x], names=table(x, rate, stamped=True).columns))


WRITERS = {
    "rows.mat": lambda path, x, rate: scipy.io.savemat(
        path, {"fs": rate, **FIELDS, **{f"a{n}": r for n, r in enumerate(x)}}
    ),
    "nested.mat": lambda path, x, rate: scipy.io.savemat(
        path, {"run": {"setup": {"SampleRate": rate, **FIELDS}, "data": x.T}}, do_compression=True
    ),
    "v73.mat": write_mat73,
    "a.h5": write_hdf5,
    "a.csv": lambda path, x, rate: table(x, rate, stamped=True).write_csv(path),
    "a.tsv": lambda path, x, rate: path.write_text(
        f"Date\t{START}\n" + table(x, rate).write_csv(separator="\t"), "utf-16"
    ),
    "no_suffix": lambda path, x, rate: np.savetxt(path, x.T, header=f"Sample rate: {rate} Hz\nUnit: g\nStart: {START}"),
    "a.xlsx": write_sheet,
    "a.parquet": lambda path, x, rate: table(x, rate, stamped=True).write_parquet(path),
    "a.wav": lambda path, x, rate: write_audio(path, x, rate, "FLOAT"),
    "a.flac": lambda path, x, rate: write_audio(path, x, rate, "PCM_24"),
    "a.npy": write_records,
    "a.npz": lambda path, x, rate: np.savez_compressed(path, fs=rate, data=x, **FIELDS),
    "a.tdms": write_waveforms,
    "text.uff": write_uff,
    "binary.uff": lambda path, x, rate: write_uff(path, x, rate, binary=1),
    "a.lvm": lambda path, x, rate: write_lvm(path, lvm_segment(x, rate)),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(50, 700), st.sampled_from([1024, 5120, 12_000, 25_600, 48_828]))
def test_every_format_gives_the_same_signal_rate_unit_and_start(tmp_path_factory, name, channels, length, rate):
    path, x = tmp_path_factory.mktemp("format") / name, noise(channels, length, seed=length)
    WRITERS[name](path, x, rate)
    # FLAC holds only whole numbers, and has no place for their scale.
    scale = {"unit": "counts", "sensitivity": 2**20} if name == "a.flac" else {}
    recordings = read_all(path, **scale)
    assert np.array([recording.samples for recording in recordings]) == pytest.approx(x, abs=1e-4)
    assert [recording.rate for recording in recordings] == pytest.approx([rate] * channels, rel=1e-5)
    assert {(each.unit, each.start, each.role, each.notes) for each in recordings} == {("g", START, "vibration", ())}
    assert read(path, channel=channels).channel == recordings[-1].channel
    assert not recordings[0].samples.flags.writeable
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["rows.mat", "a.h5", "a.parquet", "a.flac", "a.npy", "a.tdms", "text.uff", "a.lvm"])
def test_a_file_with_the_wrong_suffix_goes_by_its_content(tmp_path, name):
    WRITERS[name](tmp_path / name, noise(1, 100), 12_000)
    assert read((tmp_path / name).rename(tmp_path / "run.dat")).rate == pytest.approx(12_000)


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_bytes_give_our_error_and_nothing_else(tmp_path, name, capfd):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path, noise(2, 100), 12_000)
    whole, refusals = np.fromfile(path, np.uint8), 0
    for trial in range(40):
        damaged = whole[: rng.integers(len(whole))].copy() if trial % 4 == 0 else whole.copy()
        places = rng.integers(max(1, len(damaged) // (1 + trial % 3 * 4)), size=1 + trial % 7)
        damaged[places[places < len(damaged)]] = rng.integers(256)
        damaged.tofile(path)
        try:
            read_all(path)
        except BearingdxError as error:
            assert str(path) in str(error) and "\n" not in str(error)
            refusals += 1
    assert refusals
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("name", [n for n in WRITERS if n not in ("a.csv", "a.tsv", "no_suffix")])
def test_a_file_cut_in_half_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name, noise(2, 2000), 12_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 20])
    with pytest.raises(BearingdxError, match=r"cut short|declares"):
        read_all(path)


def test_an_error_page_saved_as_mat_is_named(tmp_path):
    (path := tmp_path / "97.mat").write_text("<!DOCTYPE html><html><body>404</body></html>")
    with pytest.raises(BearingdxError, match="web page"):
        read(path)


def test_a_mat_file_with_two_recordings_gives_its_own(tmp_path):
    earlier, own = noise(2, 500)
    variables = {"X098_DE_time": earlier, "X098RPM": 1772, "X099_DE_time": own, "X099RPM": 1750, "i": 3}
    scipy.io.savemat(tmp_path / "99.mat", variables)
    found = read(tmp_path / "99.mat")
    assert (found.channel, found.rpm, found.samples[0]) == ("X099_DE_time", 1750, own[0])
    scipy.io.savemat(tmp_path / "pump.mat", variables)
    with pytest.raises(BearingdxError, match="`channel`"):
        read(tmp_path / "pump.mat")


def test_a_field_named_rate_may_be_the_shaft_speed(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"bearing": {"gs": noise(500), "sr": 48_828, "rate": 25}})
    found = read(tmp_path / "a.mat")
    assert (found.rate, found.rpm, found.unit) == (48_828, 1500, "g")


def test_options_may_not_contradict_the_file(tmp_path):
    WRITERS["a.tdms"](path := tmp_path / "a.tdms", noise(1, 100), 12_000)
    with pytest.raises(BearingdxError, match="states 12000 Hz, but 48000"):
        read(path, rate=48_000)
    with pytest.raises(BearingdxError, match="states g"):
        read(path, unit="mm/s")


@pytest.mark.parametrize(
    ("own", "root", "rate"),
    [
        ({"wf_increment": 1 / 25_600}, {"SampleRate": 51_200.0}, 25_600),
        ({"wf_increment": 0.1, "wf_xunit_string": "ms"}, {}, 10_000),
        ({"wf_increment": 1.0, "wf_xunit_string": "ms"}, {}, 1000),
        ({"wf_increment": 1.0}, {"Sample Rate (kHz)": 5}, 5000),
    ],
)
def test_a_tdms_channels_own_step_and_its_unit(tmp_path, own, root, rate):
    write_tdms(path := tmp_path / "a.tdms", {"a": (noise(99), own)}, root)
    assert read(path).rate == rate


def test_a_tdms_timestamp_channel_and_start_offset(tmp_path):
    stamps = moments(999, 5000).astype("datetime64[us]")
    write_tdms(path := tmp_path / "a.tdms", {"a": (noise(999), {}), "Stamps": (stamps, {})})
    assert (read(path).rate, read(path).start) == (5000, START)
    write_tdms(path, {"a": (noise(99), {"wf_start_time": START, "wf_start_offset": 90.0})})
    assert read(path).start == START + timedelta(seconds=90)


def test_a_tdms_scale_that_is_skipped_leaves_counts(tmp_path):
    scale = {"unit_string": "g", "NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Reciprocal"}
    write_tdms(path := tmp_path / "a.tdms", {"a": ((999 * noise(99)).astype("i2"), scale)})
    assert read(path).unit == "counts" and "scale" in read(path).notes[0]


@pytest.mark.parametrize("axis", [{"wf_xunit_string": "Orders"}, {"wf_xunit_string": "kHz"}, {"wf_xname": "Frequency"}])
def test_a_tdms_spectrum_is_refused_or_named(tmp_path, axis):
    spectrum = {"b": (np.abs(noise(99)), {"wf_increment": 0.05, "unit_string": "g", **axis})}
    write_tdms(path := tmp_path / "a.tdms", spectrum)
    with pytest.raises(BearingdxError, match="spectrum"):
        read(path, rate=5000)
    write_tdms(path, spectrum | {"a": (noise(99), {})})
    assert read(path).notes == ("Not judged: 'b' (spectrum).",)


@pytest.mark.parametrize(("length", "kind", "unit"), [(1, 12, "m/s²"), (1000, 12, "mm/s²"), (39.3701, 11, "in/s")])
def test_uff_takes_its_unit_from_data_set_164_and_judges_only_motion(tmp_path, length, kind, unit):
    factors = f"{length:25.17E}{1:25.17E}{1:25.17E}\n{273.15:25.17E}".replace("E", "D")
    (path := tmp_path / "a.uff").write_text(f"    -1\n   164\n{1:10}{'Units':20}{2:10}\n{factors}\n    -1\n")
    for name, measured, x in (("P1", kind, noise(1, 99)), ("P2", 13, noise(1, 99)), ("P3", 19, noise(1, 99) + 1500)):
        labels = {"rsp_ent_name": name, "ordinate_axis_units_lab": "NONE"}
        write_uff(path, x, 5000, ordinate_spec_data_type=measured, **labels)
    found = read(path)
    assert (found.channel, found.unit, found.notes) == ("P1", unit, ("Not judged: 'P2' (force).",))
    assert found.rpm == pytest.approx(1500, abs=1)


@pytest.mark.parametrize(
    ("name", "encoding"), [("text.uff", "cp1252"), ("text.uff", "utf-16"), ("binary.uff", "cp1252")]
)
def test_uff_labels_in_other_encodings(tmp_path, name, encoding):
    write_uff(
        path := tmp_path / name, x := noise(1, 99), 5000, ordinate_axis_units_lab="m/s2", binary=int("bin" in name)
    )
    path.write_bytes(
        path.read_bytes().decode("latin-1").replace("m/s2", "m/s²").encode(encoding.replace("cp1252", "latin-1"))
    )
    assert read(path).unit == "m/s²" and read(path).samples == pytest.approx(x[0], abs=1e-4)


def test_binary_uff_with_a_line_end_after_its_samples(tmp_path):
    write_uff(path := tmp_path / "a.uff", x := noise(1, 99), 5000, binary=1)
    samples, _, _ = path.read_bytes().rpartition(b"    -1")
    path.write_bytes(samples + b"\r\n    -1\r\n")
    assert np.array_equal(read(path).samples, x[0])


def test_lvm_segments_are_joined_only_where_they_carry_on(tmp_path):
    x, path = noise(1, 500), tmp_path / "a.lvm"
    segments = [lvm_segment(x, 5000, "m/s²", after) for after in (0, 0.1, 0.5, 3600)]
    write_lvm(path, *segments, lvm_segment(x, 8000, "g", 3600.1), encoding="cp1252")
    assert [(len(each), each.rate, each.unit, each.breaks, each.start.hour) for each in read_all(path)] == [
        (1500, 5000, "m/s²", (1000,), 9),
        (500, 5000, "m/s²", (), 10),
        (500, 8000, "g", (), 10),
    ]


@pytest.mark.parametrize(("subtype", "at_end"), [("PCM_24", False), ("PCM_16", True)])
def test_a_wav_files_calibration_gives_g(tmp_path, subtype, at_end):
    x = 0.2 * noise(999)
    soundfile.write(path := tmp_path / "a.wav", np.outer(x * 9.80665 / 2**23, [35_000, 70_000]), 8000, subtype)
    chunk, whole = b"CAL1" + struct.pack("<I", 40) + b"333D01  000001   10000013500070000260101", path.read_bytes()
    body = whole[8:] + chunk if at_end else whole[8:].replace(b"data", chunk + b"data", 1)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    for found in read_all(path, unit="g"):
        assert found.unit == "g" and found.samples == pytest.approx(x, abs=2e-3)


def test_the_full_scale_of_whole_numbers_is_not_one_g(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", counts := (999 * noise(99)).astype("i2"), 8000)
    assert read(path, unit="g").unit is None and "not taken as 1 g" in read(path, unit="g").notes[0]
    assert read(path, unit="counts", sensitivity="4096counts/g").samples == pytest.approx(counts / 4096)


def test_an_rf64_file_that_is_cut_short_is_refused(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", noise(999) / 8, 8000, format="RF64")
    assert len(read(path)) == 999
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(BearingdxError, match="cut short"):
        read(path)


def test_a_matlab_table_gets_a_hint_and_its_innards_are_no_signal(tmp_path):
    write_mat73(path := tmp_path / "a.mat", noise(1, 99), 5000)
    with h5py.File(path, "r+") as file:
        file.create_dataset("#subsystem#/MCOS", data=noise(1, 999)).attrs["MATLAB_class"] = np.bytes_("double")
        pointer = file.create_dataset("T", data=np.arange(6, dtype="u4")[None])
        pointer.attrs.update({"MATLAB_class": np.bytes_("table"), "MATLAB_object_decode": 3})
    assert [(each.channel, "table2array" in each.notes[0]) for each in read_all(path)] == [("run.data", True)]
    with h5py.File(path, "r+") as file:
        del file["run"]
    with pytest.raises(BearingdxError, match="table2array"):
        read(path)


def test_a_matlab_table_in_version_5_gets_the_hint(tmp_path):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data.ljust(-(-len(data) // 8) * 8, b"\0")

    pointer = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 6, 1)) + element(1, b"")
    names = element(1, b"T") + struct.pack("<HH4s", 1, 4, b"MCOS") + element(1, b"table")
    opaque = element(6, struct.pack("<II", 17, 0)) + names + element(14, pointer + element(6, bytes(24)))
    (path := tmp_path / "a.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + element(14, opaque))
    with pytest.raises(BearingdxError, match="table2array"):
        read(path)


def test_an_array_of_named_structs_with_clocks_of_their_own(tmp_path):
    def structs(fields, *rows):
        return np.array(list(rows), [(field, object) for field in fields])

    clocks = structs(["Data"], (np.arange(800) / 4000,), (np.arange(12_800) / 64_000,))
    rows = [("force", noise(800)), ("phase_current_1", noise(12_800)), ("vibration_1", noise(12_800))]
    scipy.io.savemat(path := tmp_path / "a.mat", {"run": {"X": clocks, "Y": structs(["Name", "Data"], *rows)}})
    assert (read(path).channel, read(path).rate) == ("run.Y.vibration_1.Data", 64_000)
    assert read(path, channel="force").rate == 4000


def test_a_matrix_with_a_list_of_names_and_a_spectrum_beside_it(tmp_path):
    names = {"channels": ["DE (g)", "Torque"], "f": np.arange(50) * 2.5, "P": np.abs(noise(50)), "cube": noise(9, 9, 9)}
    np.savez(path := tmp_path / "a.npz", data=noise(999, 2), **names)
    assert (read(path).channel, read(path).unit) == ("DE", "g")
    assert "'cube'" in read(path).notes[0] and read(path).notes[1] == "Not judged: 'Torque' (torque), 'P' (spectrum)."


def test_sensitivity_turns_volts_into_acceleration(tmp_path):
    np.save(tmp_path / "a.npy", x := noise(100))
    found = read(tmp_path / "a.npy", unit="V", sensitivity="100mV/g")
    assert found.unit == "g" and found.samples == pytest.approx(10 * x)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}], object))
    with pytest.raises(BearingdxError, match="never loaded"):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.npz", "nested.mat", "a.parquet"])
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path, name, monkeypatch):
    monkeypatch.setattr(limits, "_RATIO_APPLIES_FROM", 1 << 20)
    if name == "a.parquet":
        pl.DataFrame({"a": np.zeros(1_000_000)}).write_parquet(tmp_path / name)
    else:
        WRITERS[name](tmp_path / name, np.zeros((1, 1_000_000)), 12_000)
    with pytest.raises(BearingdxError, match="unpacks to"):
        read(tmp_path / name)


def test_limits_on_size_channels_and_nesting(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(5 << 30)
    np.savetxt(tmp_path / "wide.csv", noise(400, 300), delimiter=",")
    nested = {"x": noise(100)}
    for _ in range(20):
        nested = {"inner": nested}
    scipy.io.savemat(tmp_path / "deep.mat", nested)
    with zipfile.ZipFile(tmp_path / "far.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", '<c r="XFD1048576"><v>1</v></c>')
    for name in ("huge.csv", "wide.csv", "deep.mat", "far.xlsx"):
        with pytest.raises(BearingdxError, match="limit"):
            read_all(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "channels", "samples", "rate", "unit"),
    [
        ("cooling tower pump.tdms", 3, 10_000, 5000, "g"),
        ("daqmx_linear_voltage_2ch.tdms", 2, 10, 1000, "V"),
        ("binary8byte.uff", 1, 250, 100, "g"),
        ("Sample_UFF58b_bin.uff", 1, 79_292, 65_536, "Pa"),
        ("time-history-not-all-columns-filled.uff", 1, 13, 20_000, "m/s²"),
        ("long_single_header_multi_ch.lvm", 3, 16_384, 1024, "m/s²"),
        ("multi_time_column.lvm", 2, 3, 51_200, "g"),
        ("short.lvm", 2, 10, 25_600, "m/s²"),
        ("test-44100Hz-2ch-32bit-float-le.wav", 2, 441, 44_100, None),
        ("test-8000Hz-le-3ch-5S-24bit.wav", 3, 5, 8000, None),
        ("InnerRaceFault_vload_1.mat", 1, 146_484, 48_828, "g"),
    ],
)
def test_public_samples(real, name, channels, samples, rate, unit):
    found = read_all(real / "formats" / name)
    assert (len(found), len(found[-1]), found[-1].rate, found[-1].unit) == (channels, samples, rate, unit)


@pytest.mark.parametrize(
    ("name", "cause"), [("sample_dataset58_psd.uff", "spectrum"), ("dataset_milestone_in_header.uff", "2,508,876")]
)
def test_public_samples_to_be_refused(real, name, cause):
    with pytest.raises(BearingdxError, match=cause):
        read_all(real / "formats" / name)


def test_every_real_recording_is_read(real):
    for path in (real / "cwru").glob("*.mat"):
        found = read_all(path)
        assert found[0].channel.endswith("_DE_time") and all(len(each) > 60_000 for each in found)
    for path in (real / "uestc").glob("*.mat"):
        assert read(path, rate=20_000).seconds == pytest.approx(13, abs=0.5)
    for path in (real / "ims").iterdir():
        assert [len(each) for each in read_all(path)] == [20_480] * 4
    assert read(real / "cwru/174.mat", channel="DE").channel == "X173_DE_time"
    assert read(real / "cwru/3001.mat").rpm is None


# The channels that are judged, their rate and their unit; or the cause of the refusal.
CASES = {
    "whole_second_clock.csv": (["acc"], None, "g"),
    "logger_sign_blank.csv": (["mV"], 2000, "mV"),
    "fifo_stamps.csv": (["accel_x"], 4000, None),
    "sd_stall.csv": (["acc"], 5000, "g"),
    "scope_start_increment.csv": (["CH1"], 5000, "V"),
    "imu_data_rate_gyro.csv": (["a_x"], 4000, None),
    "keyphase_torque.csv": (["motor_vibration_x"], None, None),
    "analyser_footer.txt": (["1"], 4096, "m/s²"),
    "folder_xls/block_time.xls": (["1"], 5120, None),
    "cp1252_units_row.csv": (["Lager A"], 5000, "m/s²"),
    "utf16.txt": (["x"], 12_000, "g"),
    "gbk_header.csv": (["加速度"], 5000, "m/s²"),
    "axes_h_v_a.csv": (["Motor DE (H)", "Motor DE (V)", "Motor DE (A)"], 12_000, None),
    "unit_in_cells.csv": (["x"], 12_000, "g"),
    "thousands_marks.csv": (["x"], 12_000, "counts"),
    "row_per_axis.csv": (["accel X", "accel Y", "accel Z"], 12_000, "g"),
    "rate_in_ksps.csv": (["Accel"], 25_600, "g"),
    "spectrum_not_waveform.csv": "spectrum",
    "order_spectrum.tdms": "spectrum",
    "usb_sensor_cal_chunk.wav": (["1", "2"], 8000, "g"),
    "recording.flac": (["1"], 8000, None),
    "cut_rf64.wav": "cut short",
    "two_rates.tdms": (["a"], 25_600, "g"),
    "step_in_ms.tdms": (["a"], 10_000, "g"),
    "unknown_scale.tdms": (["a"], 25_600, "counts"),
    "unlike_segments.lvm": (["segment 1/Accel", "segment 2/Accel"], 25_600, "m/s²"),
    "units_in_164.uff": (["P1"], 25_600, "m/s²"),
    "error_row.xlsx": "line 1502 has '#DIV/0!'",
}
CASE_RMS = {"thousands_marks.csv": 4733, "usb_sensor_cal_chunk.wav": 0.225}


@pytest.mark.parametrize("name", CASES)
def test_exports_that_were_once_misread(real, name):
    if not (path := real.parent / "cases/files" / name).exists():
        pytest.skip("needs cases/ beside the data folder")
    if isinstance(CASES[name], str):
        with pytest.raises(BearingdxError, match=CASES[name]):
            read_all(path, rate=5000)
        return
    found = read_all(path, vibration_only=True)
    assert ([each.channel for each in found], found[-1].rate, found[-1].unit) == CASES[name]
    assert found[0].breaks == ((30,) if name == "sd_stall.csv" else ())
    if name in CASE_RMS:
        assert [each.rms for each in found] == pytest.approx([CASE_RMS[name]] * len(found), rel=2e-3)
