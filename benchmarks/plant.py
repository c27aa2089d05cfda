"""The trend on simulated routes: false alerts, what it catches, and a whole plant's time and memory.

python benchmarks/plant.py [alerts] [plant] [--points 600] [--histories 200]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np
import psutil
from common import chosen, duration, hardware, print_table

import bearingdx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from machinery import route_visits

VISITS, RATE = 24, 12_800
FIRST_SEED = 100_000  # none of these machines was seen while the limits were set
# Each change, as the gain at a visit, and the visit by which it must have been raised.
CHANGES = {
    "Level triples at visit 9, by visit 12": (lambda visit: 3 if visit >= 8 else 1, 12),
    "Level triples at visit 3, by visit 12": (lambda visit: 3 if visit >= 2 else 1, 12),
    "Level doubles at visit 13, by visit 18": (lambda visit: 2 if visit >= 12 else 1, 18),
    "Level grows 10 % a visit, by visit 18": (lambda visit: 1.1**visit, 18),
}


def write_route(folder, machines, *, gain=lambda visit: 1, unit="g", **options):
    """Monthly captures of 8192 samples, each point with a 6309 and a speed from 900 to 1800 rpm."""
    lines = ["file,machine,point,time,rate,unit,rpm,bearing"]
    for machine in range(machines):
        for visit, (rpm, recording) in enumerate(route_visits(FIRST_SEED + machine, **options)):
            name, day = f"{machine}-{visit}.npy", date(2025 + visit // 12, 1 + visit % 12, 14)
            np.save(folder / name, recording.samples * gain(visit))
            lines.append(f"{name},Machine {machine},DE,{day},{RATE},{unit},{rpm:.0f},6309")
    (folder / "route.csv").write_text("\n".join(lines))
    return folder / "route.csv"


def raised(machines, **options):
    """For each machine, whether it was in alert or alarm at each visit."""
    with tempfile.TemporaryDirectory() as folder:
        states = defaultdict(list)
        for row in bearingdx.trend(route=write_route(Path(folder), machines, **options)):
            states[row["machine"]].append(row["state"] in ("alert", "alarm"))
    return np.array(list(states.values()))


def alerts(arguments):
    count, rows = arguments.histories, []
    for scatter in (0.1, 0.2, 0.3):
        ever = raised(count, scatter=scatter).any(axis=1).sum()
        rows.append((f"Sound, {VISITS} visits", f"{scatter:.0%}", f"{ever} of {count}"))
    for name, (gain, visits) in CHANGES.items():
        # With no unit, no absolute limit helps.
        last = raised(count // 5, gain=gain, visits=visits, unit="")[:, -1].sum()
        rows.append((name, "20%", f"{last} of {count // 5}"))
    print_table(("Simulated histories, speed varying two to one", "Scatter", "Alert or alarm"), rows)


def seconds_and_peak(route):
    """Of the command, with the memory of all its processes together."""
    began, peak = time.perf_counter(), 0
    command = psutil.Popen(
        [sys.executable, "-m", "bearingdx", "trend", "--route", route, "--json"], stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in [command, *command.children(recursive=True)]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    if command.returncode:
        sys.exit("trend failed")
    return time.perf_counter() - began, peak


def plant(arguments):
    rows, each = [], []
    for points, visits in (
        (arguments.points // 4, VISITS),
        (arguments.points // 4, 4 * VISITS),
        (arguments.points, VISITS),
    ):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = seconds_and_peak(write_route(Path(folder), points, visits=visits))
        each.append(seconds / (points * visits))
        rows.append((points, visits, duration(seconds), duration(each[-1]), f"{peak / 1e9:.2f} GB"))
        if peak > 1e9:
            sys.exit(f"{points} points of {visits} snapshots took {peak / 1e9:.2f} GB, which is over 1 GB")
    print_table(("Points", "Snapshots each", "Time", "A snapshot", "Peak memory, all processes"), rows)
    if max(each[1:]) > 1.3 * each[0]:
        sys.exit("The time grows faster than the number of snapshots.")


if __name__ == "__main__":
    sections = {"alerts": alerts, "plant": plant}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--points", type=int, default=600)
    parser.add_argument("--histories", type=int, default=200)
    given = parser.parse_args()
    print(hardware(), end="\n\n")
    for section in chosen(sections, given.sections):
        sections[section](given)
