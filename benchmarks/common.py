"""What the benchmarks share: the data folder, side-by-side timing, and Markdown output."""

import io
import os
import platform
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np

from bearingdx.dsp.threads import cores

RELEASE = "77c0ead"


def data():
    if "BEARINGDX_DATA" not in os.environ:
        sys.exit("Set BEARINGDX_DATA to the folder with cwru/, uestc/ and ims/; see docs/results.md.")
    return Path(os.environ["BEARINGDX_DATA"])


def as_released(folder):
    """The environment in which `python -m bearingdx` runs release 0.1.0."""
    archive = subprocess.run(["git", "archive", RELEASE, "src"], check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "release", filter="data")
    return os.environ | {"PYTHONPATH": str(folder / "release/src")}


def hardware():
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    native = "with" if re.search("avx512_bf16|amx_bf16", info) else "without"
    return f"{cores()} cores of {name[1] if name else platform.processor()}, {native} bfloat16"


def side_by_side(*works, rounds=7):
    """The median seconds of each, after a warm-up. They take turns, so that a slow spell hits all alike."""
    seconds = np.empty((rounds + 1, len(works)))
    for row in seconds:
        for column, work in enumerate(works):
            time.sleep(0.03)  # lets the other's threads stop spinning
            began = time.perf_counter()
            work()
            row[column] = time.perf_counter() - began
    return np.median(seconds[1:], axis=0).tolist()


def print_table(columns, rows):
    for row in (columns, ["---"] * len(columns)):
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def chosen(sections, names):
    if unknown := set(names) - set(sections):
        sys.exit(f"No section {unknown.pop()}; choose from {', '.join(sections)}.")
    return names or list(sections)


def duration(seconds):
    if seconds < 0.9995:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s"


def compared(work, ours, peer, theirs):
    return work, duration(ours), peer, duration(theirs), f"{theirs / ours:.2f}"


def alone(work, result):
    return work, result if isinstance(result, str) else duration(result), "", "", ""
