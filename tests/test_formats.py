"""One conformance test for every reader, damaged bytes, and the public sample files."""

import zipfile

import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import noise

from bearingdx import BearingdxError, read, read_all
from bearingdx.io import limits


def table(x, rate):
    return pl.DataFrame({"time (s)": np.arange(x.shape[1]) / rate} | {f"a{n} (g)": row for n, row in enumerate(x)})


def write_mat73(path, x, rate):
    with h5py.File(path, "w", userblock_size=512) as file:
        group = file.create_group("run")
        group.attrs["MATLAB_class"] = np.bytes_("struct")
        for name, value in (("data", x), ("fs", [[float(rate)]])):
            group.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_tdms(path, x, rate):
    from nptdms import ChannelObject, TdmsWriter

    properties = {"wf_increment": 1 / rate, "unit_string": "g"}
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("run", f"a{n}", row, properties) for n, row in enumerate(x)])


def write_uff(path, x, rate, binary=0):
    import pyuff

    axes = {f"{axis}_spec_data_type": 0 for axis in ("ordinate", "orddenom")} | {"abscissa_spec_data_type": 17}
    nodes = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1, "abscissa_spacing": 1, "func_type": 1}
    for n, row in enumerate(x):
        function = {"type": 58, "binary": binary, "data": row, "x": np.arange(len(row)) / rate, **axes, **nodes}
        pyuff.UFF(str(path)).write_sets(function | {"rsp_ent_name": f"a{n}"}, "add")


def write_lvm(path, x, rate):
    def each(name, value):
        return "\t".join([name, *[str(value)] * len(x)])

    lines = ["LabVIEW Measurement\t", "Separator\tTab", "Decimal_Separator\t.", "Multi_Headings\tNo", "X_Columns\tOne"]
    lines += ["***End_of_Header***\t", "\t", f"Channels\t{len(x)}", each("Samples", x.shape[1])]
    lines += [each("Y_Unit_Label", "g"), each("X_Dimension", "Time"), each("Delta_X", 1 / rate), "***End_of_Header***"]
    lines.append("\t".join(["X_Value", *(f"a{n}" for n in range(len(x))), "Comment"]))
    path.write_text("\n".join(lines) + "\n" + table(x, rate).write_csv(separator="\t", include_header=False))


WRITERS = {
    "rows.mat": lambda path, x, rate: scipy.io.savemat(path, {"fs": rate, **{f"a{n}": r for n, r in enumerate(x)}}),
    "nested.mat": lambda path, x, rate: scipy.io.savemat(
        path, {"run": {"setup": {"SampleRate": rate}, "data": x.T}}, do_compression=True
    ),
    "v73.mat": write_mat73,
    "a.csv": lambda path, x, rate: table(x, rate).write_csv(path),
    "a.tsv": lambda path, x, rate: table(x, rate).write_csv(path, separator="\t"),
    "no_suffix": lambda path, x, rate: np.savetxt(path, x.T, header=f"Sample rate: {rate} Hz"),
    "a.xlsx": lambda path, x, rate: table(x, rate).write_excel(path),
    "a.parquet": lambda path, x, rate: table(x, rate).write_parquet(path),
    "a.wav": lambda path, x, rate: soundfile.write(path, x.T, rate, "FLOAT"),
    "a.npy": lambda path, x, rate: np.save(path, np.c_[np.arange(x.shape[1]) / rate, x.T]),
    "a.npz": lambda path, x, rate: np.savez_compressed(path, fs=rate, data=x),
    "a.tdms": write_tdms,
    "text.uff": write_uff,
    "binary.uff": lambda path, x, rate: write_uff(path, x, rate, binary=1),
    "a.lvm": write_lvm,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(50, 700), st.sampled_from([1024, 5120, 12_000, 25_600, 48_828]))
def test_what_is_written_is_read_again(tmp_path_factory, name, channels, length, rate):
    path, x = tmp_path_factory.mktemp("format") / name, noise(channels, length, seed=length)
    WRITERS[name](path, x, rate)
    recordings = read_all(path)
    assert np.array([recording.samples for recording in recordings]) == pytest.approx(x, abs=1e-4)
    assert [recording.rate for recording in recordings] == pytest.approx([rate] * channels, rel=1e-5)
    assert read(path, channel=channels).channel == recordings[-1].channel
    assert not recordings[0].samples.flags.writeable
    assert list(path.parent.iterdir()) == [path]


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
