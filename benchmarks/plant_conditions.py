"""The diagnosis under the conditions of a plant: python benchmarks/plant_conditions.py [real] [simulated]

Real recordings are made short, noisy or swept, or given with details missing or wrong.
"""

import csv
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
from common import chosen, data, print_table
from scipy.signal import resample_poly
from simulated import BEARINGS, random_housing

import bearingdx
from bearingdx import Bearing, Recording
from bearingdx.physics.bearing import FAULTS

SECONDS = 5
MFPT = Bearing(bpfo=3.245, bpfi=4.755, bsf=2.555, ftf=0.406)
MFPT_FILES = {"inner_race": "formats/InnerRaceFault_vload_1.mat", "outer_race": "mfpt/OuterRaceFault_vload_3.mat"}


def real_recordings(folder):
    """(fault or None, recording, bearing): race faults that envelope analysis can diagnose, and sound bearings."""
    for manifest in (folder / "cwru/by_location.csv", folder / "uestc/manifest.csv"):
        for row in csv.DictReader(manifest.read_text().splitlines()):
            # CWRU's largest faults are in another make of bearing, and three of its four loads are enough.
            usable = row.get("grade", "Y") == "Y" and "028" not in row["specimen"] and row["condition"] != "2hp"
            if row["label"] == "healthy" or (usable and row["label"].endswith("race")):
                facts = {"channel": row["channel"], "rate": float(row["rate"]), "rpm": float(row["rpm"])}
                recording = bearingdx.read(manifest.parent / row["file"], **facts)
                bearing = (
                    Bearing.parse(orders=row["orders"]) if row.get("orders") else Bearing.from_name(row["bearing"])
                )
                yield None if row["label"] == "healthy" else row["label"], recording, bearing
    for fault, name in MFPT_FILES.items():
        yield fault, bearingdx.read(folder / name), MFPT
    for path in [*sorted((folder / "ims").iterdir())[:30:6], *sorted((folder / "ims-run1").iterdir())[::2]]:
        for recording in bearingdx.read_all(path, rate=20_480, rpm=2000):
            yield None, recording, Bearing.from_name("ZA-2115")


def prepared(folder):
    """Each cut to five seconds, at the speed that the whole shows."""
    for fault, recording, bearing in real_recordings(folder):
        cut = Recording(recording.samples[: round(SECONDS * recording.rate)], recording.rate, rpm=recording.rpm)
        yield fault, replace(cut, rpm=bearingdx.diagnose(cut, bearing).rpm), bearing


# Each condition turns a recording and its bearing into the arguments of one or more diagnoses.
def whole(recording, bearing):
    yield recording, {"bearing": bearing}


def captures(length, rate):
    def condition(recording, bearing):
        samples = resample_poly(recording.samples, rate, round(recording.rate))[100:]
        for block in range(min(3, len(samples) // length)):
            yield Recording(samples[block * length :][:length], rate, rpm=recording.rpm), {"bearing": bearing}

    return condition


def under_noise(recording, bearing):
    noise = np.random.default_rng(round(recording.rpm)).standard_normal(len(recording))
    yield replace(recording, samples=recording.samples + 10**0.5 * recording.rms * noise), {"bearing": bearing}


def swept(tachometer):
    """Played back from 0.8 to 1.2 times as fast, which moves the resonances too."""

    def condition(recording, bearing):
        places = np.cumsum(np.linspace(0.8, 1.2, len(recording)))
        samples = np.interp(places, np.arange(4 * len(places)) / 4, resample_poly(recording.samples, 4, 1))
        turns = places / recording.rate * recording.rpm / 60
        speed = (
            {"tacho": 1.0 * (turns % 1 < 0.1)} if tachometer else {"rpm": (0.7 * recording.rpm, 1.4 * recording.rpm)}
        )
        yield Recording(samples, recording.rate), {"bearing": bearing, **speed}

    return condition


def in_a_range(recording, bearing):
    for lowest in (0.55 * recording.rpm, 0.9 * recording.rpm):
        yield recording, {"bearing": bearing, "rpm": (lowest, 2 * lowest)}


def without_bearing(recording, bearing):
    yield recording, {}


def at_a_wrong_speed(recording, bearing):
    for factor in (2 / 3, 3 / 2):
        yield recording, {"bearing": bearing, "rpm": factor * recording.rpm}


def with_a_wrong_bearing(recording, bearing):
    """One element more or fewer."""
    count = bearing.bpfo + bearing.bpfi
    for other in (count - 1, count + 1):
        bpfo = bearing.bpfo + (other - count) / 2
        yield recording, {"bearing": Bearing(bpfo, other - bpfo, bearing.bsf * other / count, bpfo / other)}


REAL = {
    "Whole, 5 s": whole,
    "8192 samples at 12.8 kHz": captures(8192, 12_800),
    "4096 samples at 5.12 kHz": captures(4096, 5120),
    "White noise at -10 dB": under_noise,
    "Swept by ±20 %, with a tachometer": swept(tachometer=True),
    "Swept by ±20 %, with only a range": swept(tachometer=False),
    "Steady, somewhere in a range of two to one": in_a_range,
    "No bearing given": without_bearing,
    "Speed wrong by a factor of 1.5": at_a_wrong_speed,
    "Bearing wrong by one element": with_a_wrong_bearing,
}


def outcome(fault, verdict):
    if fault is None:
        return "alarm" if verdict in FAULTS else "cleared" if verdict == "no_fault_found" else "sound, open"
    if verdict in FAULTS:
        return "right" if verdict == fault else "wrong"
    return "missed" if verdict == "no_fault_found" else "faulty, open"


def real_counts(condition, recordings):
    return Counter(
        outcome(fault, bearingdx.diagnose(changed, **facts).verdict)
        for fault, recording, bearing in recordings
        for changed, facts in condition(recording, bearing)
    )


def run_up(time):
    return (2 + 2 * time) / 3


def swing(time):
    return 1 + 0.25 * np.sin(2 * np.pi * time)


def in_range(name, housing):
    return {"bearing": BEARINGS[name], "rpm": (0.6 * housing.rpm.mean(), 1.4 * housing.rpm.mean())}


# The course of the speed, and what is given.
SIMULATED = {
    "Geometry given": (None, lambda name, housing: {"bearing": BEARINGS[name]}),
    "Designation only": (None, lambda name, housing: {"bearing": name}),
    "No bearing given": (None, lambda name, housing: {}),
    "Run-up of two to one, with only a range": (run_up, in_range),
    "Swing of ±25 %, with only a range": (swing, in_range),
}


def simulated_counts(profile, given, seeds):
    return Counter(
        outcome(fault, housing.diagnose(**given(name, housing)).verdict)
        for name, fault, housing in (random_housing(seed, profile) for seed in seeds)
    )


def show(counts):
    faulty, sound = ("right", "wrong", "missed", "faulty, open"), ("cleared", "alarm", "sound, open")
    print_table(
        ("Condition", "Faulty", "Right", "Wrong", "Missed", "Sound", "Cleared", "Fault named"),
        (
            (
                name,
                sum(c[k] for k in faulty),
                *(c[k] for k in faulty[:3]),
                sum(c[k] for k in sound),
                *(c[k] for k in sound[:2]),
            )
            for name, c in counts
        ),
    )


if __name__ == "__main__":
    sections = chosen(("real", "simulated"), sys.argv[1:])
    if "real" in sections:
        recordings = list(prepared(data()))
        show((name, real_counts(condition, recordings)) for name, condition in REAL.items())
    if "simulated" in sections:
        show((name, simulated_counts(*row, range(1000, 1500))) for name, row in SIMULATED.items())
