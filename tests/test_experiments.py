"""reproduce, here and on a Ray cluster."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from rig import KNOWN, LABELS, one_each, write_rig

from bearingdx.experiments import protocols, robustness, runs
from bearingdx.experiments.reproduce import Store, plan
from bearingdx.experiments.summary import notes, summarise
from bearingdx.experiments.tables import TABLES, Line, Table
from bearingdx.report.experiments import experiment_page
from bearingdx.training.fitting import Settings

PLUGIN = """
from torch import nn
from bearingdx import Architecture, Recipe, register_architecture
from bearingdx.models.base import Network

class Tiny(Network):
    def __init__(self, shape):
        super().__init__(shape)
        self.layers = nn.Sequential(
            nn.Conv1d(1, 4, 16, 4), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(4, shape.classes)
        )

    def forward(self, wave):
        return self.layers(wave)

register_architecture(Architecture("tiny", Tiny, window=256, recipe=Recipe(epochs=4)))
"""
# Registers a table as a plugin would an architecture, so that a second process has it too.
SMALL_TABLE = """
from bearingdx.experiments import reproduce
from bearingdx.experiments.tables import TABLES, Line, Table
rows = tuple(Line(arch, {"arch": arch}) for arch in ("cnn-large", "tiny"))
TABLES["small"] = Table("Small", None, rows, shared={"paper": 2}, baseline="tiny")
reproduce.DEFAULT = "tiny"
"""


@pytest.fixture
def small(tmp_path, monkeypatch):
    """The arguments of a table of eight short runs, one row of it a researcher's own network."""
    from bearingdx.experiments import reproduce
    from bearingdx.models import registry

    (tmp_path / "plugin.py").write_text(PLUGIN + SMALL_TABLE)
    monkeypatch.setenv("BEARINGDX_PLUGINS", str(tmp_path / "plugin.py"))
    monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
    monkeypatch.setattr(reproduce, "DEFAULT", reproduce.DEFAULT)
    monkeypatch.setitem(TABLES, "small", None)
    registry.architectures()
    data = write_rig(tmp_path / "rig", each=1, seconds=1.5, severity=0.6)
    return ["reproduce", "small", "--data", data, "--seeds", 2, "--json", "--out"]


def histories(folder):
    results = {path.name: json.loads(path.read_text()) for path in Path(folder, "runs").glob("*.json")}
    return {key: (r["confusion"], [epoch["loss"] for epoch in r["history"]]) for key, r in results.items()}


def test_a_killed_run_resumes_without_repeating_or_mixing_up(cli, small, tmp_path):
    unbroken = cli(*small, "unbroken")
    assert {row["protocol"] for row in unbroken.rows} == {"paper", "strict"} and "8 runs to do" in unbroken.err
    script = "from bearingdx import cli; import bearingdx.models.registry as r; r.architectures(); cli.main()"
    command = [sys.executable, "-c", script, *map(str, small), "killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("run 2/"))
        process.kill()
    kept = len(histories("killed"))
    resumed = cli(*small, "killed")
    assert 2 <= kept < 8 and f"{8 - kept} runs to do" in resumed.err
    assert resumed.rows == unbroken.rows and histories("killed") == histories("unbroken")

    def keys():
        return set(plan(TABLES["small"], str(small[3])).jobs)

    before = keys()
    (tmp_path / "plugin.py").write_text(PLUGIN.replace("16, 4", "32, 4"))
    assert len(keys() & before) == 2
    write_rig(tmp_path / "rig", each=1, seconds=1.5, first_seed=1)
    assert not keys() & before


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes on loopback, which know nothing of the researcher's file."""
    from ray.cluster_utils import Cluster

    with monkeypatch.context() as hidden:
        hidden.delenv("BEARINGDX_PLUGINS", raising=False)
        node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
    yield nodes
    nodes.shutdown()


def test_ray_gives_the_same_results_with_a_worker_killed(cli, small, cluster, model_file):
    killed = []

    def kill_a_worker():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            time.sleep(0.05)
            for child in psutil.Process().children(recursive=True) if histories("ray") else ():
                if not killed and child.is_running() and child.name().startswith("ray::_call"):
                    os.kill(child.pid, signal.SIGKILL)
                    killed.append(child.pid)

    (killer := threading.Thread(target=kill_a_worker, daemon=True)).start()
    remote = cli(*small, "ray", "--ray", cluster.address)
    assert remote.status == 0, remote.err
    killer.join()
    assert killed and remote.rows == cli(*small, "here").rows and histories("ray") == histories("here")

    Path("rig/broken.mat").write_bytes(b"broken")
    fleet = ["diagnose", "rig", *KNOWN, "--model", model_file, "--json"]
    here, there = cli(*fleet).rows, cli(*fleet, "--ray", cluster.address).rows
    assert [(r["file"], r.get("verdict"), r.get("error")) for r in there] == [
        (r["file"], r.get("verdict"), r.get("error")) for r in here
    ]


@pytest.mark.parametrize("name", TABLES)
def test_every_table_is_planned_and_drawn(name, manifest, tmp_path):
    """With made-up results: the real ones take an hour, and are in the docs."""
    planned, store = plan(TABLES[name], str(manifest), seeds=2), Store(tmp_path)
    epoch = {"epoch": 1, "loss": 1, "validation_loss": 1, "validation_accuracy": 1, "seconds": 1}
    for number, key in enumerate(planned.jobs):
        result = {"split": "time", "window": 1, "labels": ["a"], "confusion": [[1]], "history": [epoch]}
        measures = {cell.measure: 50 + number**2 % 7 for cell in planned.cells}
        store[key] = result | {"measures": measures, "windows": dict.fromkeys(measures, 1)}
    rows = summarise(planned, store)
    assert {row["protocol"] for row in rows} == set(planned.table.protocols)
    assert not planned.jobs or any(row["row"].startswith("compact") for row in rows)
    html = experiment_page(planned, store, rows, notes(planned, rows))
    assert 'class="plot"' in html and "stand-in" in html


@pytest.mark.parametrize("protocol", ["paper", "strict"])
def test_a_run_measures_noise_and_transfers(manifest, protocol):
    row = Line("a", {"arch": "cnn-large", "condition": 0, "transfers": True, "noisy_tests": True})
    job = next(j for j in plan(Table("", str(manifest), (row,))).jobs.values() if j.run.protocol == protocol)
    result = runs.perform(job)
    measures, windows = result["measures"], result["windows"]
    assert measures["snr -10"] < measures["snr 10"] and measures["to 2 with 0.3"] > 60
    assert windows["snr 10"] == np.sum(result["confusion"]) and windows["to 2 with 0.3"] < windows["to 2 with 0.1"]


def test_stored_runs_are_not_reused_once_the_training_code_changes(manifest, monkeypatch):
    def keys():
        runs.code_fingerprint.cache_clear()
        return set(plan(TABLES["networks-rig"], str(manifest)).jobs)

    before, read = keys(), Path.read_bytes
    for edited, kept in (("loop.py", False), ("vmd.py", False), ("protocols.py", False), ("page.py", True)):
        monkeypatch.setattr(Path, "read_bytes", lambda path, name=edited: read(path) + b"#" * (path.name == name))
        assert (keys() == before) == kept
    runs.code_fingerprint.cache_clear()


@pytest.mark.parametrize(("name", "overlap"), [("networks-cwru", False), ("networks-rig", True)])
def test_the_second_papers_networks_get_the_same_denoised_samples(manifest, name, overlap):
    jobs = [job for job in plan(TABLES[name], str(manifest)).jobs.values() if job.run.arch != "compact"]
    for protocol in ("paper", "strict"):
        first, *others = (runs._parts(job.run, job.dataset) for job in jobs if job.run.protocol == protocol)
        assert all(parts.spec.front_end.denoise and (parts.train.array == first.train.array).all() for parts in others)
        samples = sum(len(example.recording) for example in jobs[0].dataset.examples)
        assert (first.train.array.size > samples) == overlap


def test_the_robustness_table_tests_what_training_never_showed(manifest, tmp_path):
    other = write_rig(tmp_path, each=1, first_seed=100, rate=14_500)  # its resonances lie elsewhere
    jobs = plan(TABLES["robustness"], str(manifest), seeds=1, other_data=str(other)).jobs.values()
    job = next(job for job in jobs if job.run.arch == "cnn-large")
    split, new = runs._held_out(job.run, job.dataset)
    assert {e.specimen for e in new} == {f"{label}0" for label in LABELS}
    assert not {e.specimen for e in new} & {e.specimen for e in split.train + split.validation + split.test}
    measures = runs.perform(job)["measures"]
    assert measures["known"] > 95 and measures["new"] > 95 and measures["other"] < 90
    tests = robustness.tests_of(None, split.test, new, None, 0)
    assert tests["0 dB"][0].recording.rms / tests["known"][0].recording.rms == pytest.approx(2**0.5, rel=0.05)
    assert measures["parameters"] == pytest.approx(9.1, abs=0.5) and measures["seconds"] > 0


def test_the_first_papers_noise_is_in_the_signal_and_not_in_its_padding(monkeypatch):
    monkeypatch.setattr(protocols, "class_lengths", lambda _: dict(zip(LABELS, (500, 800, 650), strict=True)))
    parts = protocols.paper_parts(one_each(), Settings("resnet1d"), 1, (0.7, 0.15), 1)
    assert parts.lengths == [500, 800, 650]
    noisy = parts.noisy(parts.train, 0, seed=99)  # not a seed of the simulated signals, which hold noise too
    for code, length in enumerate(parts.lengths):
        before, after = (windows.array[windows.labels == code] for windows in (parts.train, noisy))
        assert np.all(after[:, length:] == after[:, -1:])
        likeness = np.corrcoef(before[:, :length].ravel(), after[:, :length].ravel())[0, 1]
        assert likeness == pytest.approx(0.5**0.5, abs=0.02)  # half of the power is noise
