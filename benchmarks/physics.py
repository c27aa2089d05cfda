"""The training-free diagnosis on real recordings and on signals with no fault: python benchmarks/physics.py"""

import csv
from collections import Counter, defaultdict
from pathlib import Path

from common import data, print_table
from simulated import foreign_signals

import bearingdx
from bearingdx.physics.bearing import FAULTS


def outcome(found, label):
    if found.verdict in FAULTS:
        return "right" if found.verdict == label else "wrong"
    return found.verdict


def real_outcomes(manifest, group_of):
    """Counts of each outcome, by the groups that `group_of` puts each row of a manifest in."""
    counts = defaultdict(Counter)
    with manifest.open() as file:
        for row, example in zip(csv.DictReader(file), bearingdx.load_dataset(manifest).examples, strict=True):
            found = bearingdx.diagnose(example.recording, example.bearing)
            for group in group_of(row):
                counts[group][outcome(found, example.label)] += 1
                counts[group]["second"] += bool(found.other_faults)
    return counts


def cwru_groups(row):
    if row["label"] == "healthy":
        return ["CWRU, healthy"]
    return ["CWRU, all faulty records", *(["CWRU, graded Y"] if row["grade"] == "Y" else [])]


def uestc_groups(row):
    return [f"uestc, {'race faults' if row['label'].endswith('race') else row['label']}"]


def foreign_outcomes(count):
    counts = defaultdict(Counter)
    for number, (kind, recording) in enumerate(foreign_signals(count)):
        found = bearingdx.diagnose(recording, ("6205", "6203", "ZA-2115")[number % 3])
        counts[f"Simulated {kind}"][outcome(found, None)] += 1
    return counts


def ims_rows():
    rows = bearingdx.trend(data() / "ims", "ZA-2115", rate=20_000, rpm=2000)
    for channel in sorted({row["channel"] for row in rows}):
        own = [row for row in rows if row["channel"] == channel]
        firsts = (
            next((Path(row["file"]).name for row in own if row[key] in wanted), "never")
            for key, wanted in (("state", ("alert", "alarm")), ("verdict", FAULTS))
        )
        named = sorted({row["verdict"] for row in own} & set(FAULTS))
        yield channel, *firsts, ", ".join(named), ", ".join(row["state"] for row in own[-2:])


if __name__ == "__main__":
    counts = real_outcomes(data() / "cwru/by_location.csv", cwru_groups)
    counts |= real_outcomes(data() / "uestc/manifest.csv", uestc_groups) | foreign_outcomes(500)
    keys = ("right", "wrong", "no_fault_found", "inconclusive")
    print_table(
        ("Signals", "Count", "Right fault", "Wrong fault", "No fault found", "Inconclusive", "Second fault listed"),
        ((name, sum(c[key] for key in keys), *(c[key] for key in keys), c["second"]) for name, c in counts.items()),
    )
    print_table(("IMS bearing", "First alert", "First named", "Faults named", "Last two snapshots"), ims_rows())
