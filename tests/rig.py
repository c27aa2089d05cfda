"""Simulated recordings for the tests."""

import subprocess
import sys

import numpy as np
import soundfile

from bearingdx.datasets.examples import Dataset, Example
from bearingdx.physics.simulator import simulate

LABELS = ("healthy", "inner_race", "outer_race")
KNOWN = ("--rpm", 1797, "--bearing", 6205)


def record(label, seed=0, **options):
    return simulate(None if label == "healthy" else label, **{"severity": 2, "seed": seed, **options})


def write_wav(path, label, seed=0, gain=1, **options):
    recording = record(label, seed, **options)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, gain * recording.samples, int(recording.rate), "FLOAT")
    return path


def write_rig(folder, *, each=3, first_seed=0, **options):
    lines = ["file,label,rpm,bearing,specimen,condition"]
    for kind, label in enumerate(LABELS):
        for number in range(each):
            write_wav(folder / label / f"{number}.wav", label, first_seed + 10 * kind + number, **options)
            lines.append(f"{label}/{number}.wav,{label},{options.get('rpm', 1797)},6205,{label}{number},load{number}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def one_each(**options):
    return Dataset("simulated", [Example(record(label, seed, **options), label) for seed, label in enumerate(LABELS)])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def command(*arguments):
    return [sys.executable, "-m", "bearingdx", *map(str, arguments)]


def modules_loaded_by(*arguments):
    """Run a command in a new interpreter, and return its output and the top-level modules that it imported."""
    script = "import sys; from bearingdx.cli import run; status = run(sys.argv[1:]); "
    script += "print(*sys.modules, file=sys.stderr); sys.exit(status)"
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.split())
