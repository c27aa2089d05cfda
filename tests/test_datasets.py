"""Splits that do not leak, and the named sets."""

import hashlib
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from rig import LABELS, noise, one_each, record

from bearingdx import BearingdxError, Recording, load_dataset
from bearingdx.datasets import downloads
from bearingdx.datasets.examples import Dataset, Example
from bearingdx.datasets.splits import make_splits, seen_codes, time_split, without_seen
from bearingdx.dsp.rates import resample
from bearingdx.experiments import vieira


@given(st.integers(2000, 50_000), st.integers(0, 6))
def test_time_blocks_share_no_sample_and_have_gaps(length, fold):
    split = time_split([Example(Recording(np.arange(length), 12_000), "a")], fold)
    owner = np.zeros(length, int)
    for mark, part in ((1, split.train), (10, split.validation), (100, split.test)):
        for example in part:
            owner[example.recording.samples.astype(int)] += mark
    assert set(owner) == {0, 1, 10, 100}
    assert not ((owner[1:] != owner[:-1]) & (owner[1:] * owner[:-1] > 0)).any()
    assert np.mean(owner == 100) == pytest.approx(1 / 7, abs=1e-3)


def test_the_default_split_holds_out_as_much_as_the_data_allow(manifest):
    dataset = load_dataset(manifest)
    unnamed = Dataset("", [replace(example, specimen=None) for example in dataset.examples])
    splits = [make_splits(each, "auto", window=1024)[0] for each in (dataset, unnamed, one_each())]
    assert [(s.name, s.unseen_specimens) for s in splits] == [("specimen", True), ("recording", None), ("time", False)]


@pytest.mark.parametrize("name", ["specimen", "condition"])
def test_folds_test_each_group_once_and_never_train_on_it(manifest, name):
    dataset = load_dataset(manifest)
    tested = []
    for split in make_splits(dataset, name, window=1024):
        held = {getattr(example, name) for example in split.test}
        assert not held & {getattr(example, name) for example in split.train + split.validation}
        assert {example.label for example in split.test} == set(LABELS)
        tested += held
    assert sorted(tested) == sorted({getattr(example, name) for example in dataset.examples})


def test_a_recording_under_two_names_is_used_once(manifest, tmp_path):
    shutil.copytree(manifest.parent, tmp_path / "rig")
    shutil.copy(tmp_path / "rig/healthy/0.wav", tmp_path / "rig/healthy/copy.wav")
    dataset = load_dataset(tmp_path / "rig").at_rate(12_000)
    assert len(dataset.examples) == 9 and "same signal" in dataset.warnings[-1]
    shutil.copy(tmp_path / "rig/healthy/0.wav", tmp_path / "rig/inner_race/copy.wav")
    with pytest.raises(BearingdxError, match="same signal"):
        load_dataset(tmp_path / "rig").at_rate(12_000)


@pytest.mark.parametrize(
    "disguise", [lambda x: x, lambda x: (9.81 * x + 1).round(3), lambda x: resample(resample(x, 3, 5), 5, 3)]
)
def test_seen_signal_is_recognised_and_the_rest_is_kept(disguise):
    whole = Example(record("outer_race"), "a")
    again = replace(whole, recording=Recording(disguise(whole.recording.samples[1234:]), 12_000))
    left = sum(len(e.recording) for e in without_seen([again], seen_codes([whole.cut(0, 12_000)])))
    assert 11_000 < left < 12_300


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """Serves a folder on loopback, and returns the function that lists its files as the only downloads."""
    (served := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("BEARINGDX_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "CHECKSUMS", tmp_path / "checksums.txt")

    def publish(folder):
        address = f"http://127.0.0.1:{server.server_port}"
        lines = [
            f"{folder}/{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()} {address}/{path.name}"
            for path in served.iterdir()
        ]
        downloads.CHECKSUMS.write_text("\n".join(lines))

    yield served, publish
    server.shutdown()
    server.server_close()


def test_downloads_are_verified_and_never_replace_a_file(publisher):
    served, publish = publisher
    for name in ("1.mat", "2.mat"):
        (served / name).write_bytes(b"as published")
    publish("cwru")
    (served / "2.mat").write_bytes(b"changed")
    with pytest.raises(BearingdxError, match="checksum is wrong"):
        downloads.fetch("cwru/2.mat")
    path = downloads.fetch("cwru/1.mat")
    assert path.read_bytes() == b"as published" and list(path.parent.iterdir()) == [path]
    path.write_bytes(b"the user's own")
    assert downloads.fetch("cwru/1.mat").read_bytes() == b"the user's own"


def test_kaist_from_files_made_to_its_layout(publisher, tmp_path):
    served, publish = publisher
    values = noise(500, 4)
    quantity = {"label": "g", "unit_transformation": {"factor": 0.10197, "offset": 0}}
    x_values = {"start_value": 0, "increment": 1 / 25_600, "number_of_values": 500, "quantity": {"label": "s"}}
    signal = {"x_values": x_values, "y_values": {"values": values, "quantity": quantity}}
    scipy.io.savemat(tmp_path / "a.mat", {"Signal": signal})
    with zipfile.ZipFile(served / "vibration.zip", "w") as archive:
        for name in ("Normal", "BPFI_10", "BPFO_10", "Misalign_03", "Unbalalnce_1751mg"):
            archive.write(tmp_path / "a.mat", f"2Nm_{name}.mat")
    publish("kaist")
    dataset = load_dataset("kaist:load=2")
    first = dataset.examples[0].recording
    assert dataset.labels == ["healthy", "inner_race", "outer_race", "misalignment", "unbalance"]
    assert (first.rate, first.unit, first.rpm) == (25_600, "g", 3010)
    assert first.samples == pytest.approx(0.10197 * values[:, 0])


def test_seu_from_files_made_to_its_layout(publisher):
    served, publish = publisher
    values = noise(500, 8).round(6)
    for name in ("health", "ball", "inner", "outer", "comb"):
        mark = "," if name == "ball" else "\t"
        head = [["Title:", name], ["Parameters:"], ["Frequency Limit", "2000"], ["Spectral Lines", "1600"]]
        head += [["Number of Blocks", "1024"], ["Total Data Rows", "4194304"], [], ["Channels:"]]
        head += [["Legend", *(f"Channel{n}" for n in range(1, 9))], ["On/Off", *["ON"] * 8]]
        head += [["Volts/Unit", *["1"] * 8], [], [], [], [], ["Data"]]
        rows = [mark.join(row) for row in head] + [mark.join(map(str, row)) + mark for row in values]
        (served / f"{name}_20_0.csv").write_text("\r\n".join(rows))
    publish("seu/bearingset")
    examples = load_dataset("seu").examples
    assert len(examples) == 5
    for example in examples:
        assert example.recording.rate == 5120 and example.recording.samples == pytest.approx(values[:, 1])


def test_every_file_of_cwru_has_a_checksum(monkeypatch):
    from bearingdx.datasets import named

    asked = []
    monkeypatch.setattr(named, "fetch", asked.append)
    for options in ("cwru:load=all,end=all", "cwru:load=all,rate=48000", "seu:speed=all"):
        named.named_rows(options)
    assert len(set(asked)) == 4 + 3 * 36 + 10
    assert set(asked) <= {line.split()[0] for line in downloads.CHECKSUMS.read_text().splitlines()}


def test_cwru_is_the_papers_ten_classes(real):
    named, listed = load_dataset("cwru"), load_dataset(real / "cwru/ten_classes_0hp.csv")
    assert named.labels == listed.labels
    assert [e.recording.rms for e in named.examples] == [e.recording.rms for e in listed.examples]


def test_the_vieira_protocol_puts_no_bearing_on_both_sides(real):
    train, test = vieira.draw(signals := vieira.signals(), 0, "FE")
    assert (len(signals), len(train), len(test)) == (144, 48 + 36, 24 + 36)
    assert not {example.specimen for example in train} & {example.specimen for example in test}
