"""Accuracy of trained models on real recordings: python benchmarks/accuracy.py [SECTION...]

Each run takes one core and is kept in build/accuracy, so an interrupted benchmark goes on where it was.
Delete that folder after changing the code.
"""

import json
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import chosen, data, hardware, print_table
from physics import foreign_signals
from scipy.signal import butter, sosfilt

import bearingdx
from bearingdx.datasets.examples import Dataset, Example
from bearingdx.datasets.splits import TIME_BLOCKS, Split, first_share, hold_back, time_split, without_seen
from bearingdx.diagnosis.result import NO_FAULT
from bearingdx.experiments import vieira
from bearingdx.outputs import write_bytes
from bearingdx.physics.bearing import FAULTS, Bearing
from bearingdx.physics.machine import Machine
from bearingdx.predictor.meanings import guess_meaning
from bearingdx.runner import run_jobs
from bearingdx.training.api import train_split
from bearingdx.training.evaluation import score_windows, testing_windows
from bearingdx.training.fitting import Settings

STORE = Path("build/accuracy")
SIZES = ("007", "014", "021")
SPEEDS = 4
OUTCOMES = ("right", "wrong fault", "called healthy", "no verdict")
MFPT = "bpfo=3.245,bpfi=4.755,bsf=2.555,ftf=0.406"


def ten_classes():
    return bearingdx.load_dataset(data() / "cwru/ten_classes_0hp.csv").at_rate(12_000)


def tested(model, examples, snr=None, seed=0):
    result = score_windows(model, testing_windows(model.spec, examples).noisy(snr, seed), "", "")
    return {
        "wrong": result.errors,
        "errors": result.errors_or_inconclusive,
        "unsure": result.inconclusive,
        "windows": result.windows,
    }


def refused(model, recordings):
    verdicts = [model.predict(recording).verdict for recording in recordings]
    return {"inconclusive": verdicts.count("inconclusive"), "recordings": len(verdicts)}


def tally(pairs):
    """Of (truth, verdict) pairs, in which healthy is no_fault_found."""
    counts = dict.fromkeys(OUTCOMES, 0)
    for truth, verdict in pairs:
        kind = "right" if verdict == truth else "wrong fault" if verdict in FAULTS else verdict
        counts[{NO_FAULT: "called healthy", "inconclusive": "no verdict"}.get(kind, kind)] += 1
    return counts


def judged(model, examples):
    verdicts = (model.predict(e.recording, e.machine, e.speed).verdict for e in examples)
    meanings = (model.spec.meanings.get(verdict, verdict) for verdict in verdicts)
    return tally(zip((guess_meaning(e.label) for e in examples), meanings, strict=True))


def filtered_noises(count):
    """Hiss and rumble: white noise through a random high-pass or low-pass filter."""
    rng = np.random.default_rng(count)
    for side in ("high", "low") * (count // 2):
        sections = butter(rng.integers(1, 9), rng.uniform(0.02, 0.75), side, output="sos")
        yield bearingdx.Recording(sosfilt(sections, rng.standard_normal(24_000)), 12_000)


def rejection(model, own):
    located = bearingdx.load_dataset(data() / "cwru/by_location.csv").examples
    known = {example.specimen for example in own}
    loads = [e.recording for e in located if e.specimen in known and e.condition != "0hp"]
    new = [e for e in located if e.specimen not in known and e.specimen.startswith("DE")]
    ims = [r for path in sorted((data() / "ims").iterdir())[:-2:4] for r in bearingdx.read_all(path, rate=20_000)]
    recordings = {
        "its own held-out blocks": [example.recording for example in own],
        "the same bearings at other loads": loads,
        "other drive-end bearings": [example.recording for example in new],
        "simulated noise, tones and knocks": [recording for _, recording in foreign_signals(50)],
        "simulated hiss and rumble": list(filtered_noises(50)),
        "uestc": [e.recording for e in bearingdx.load_dataset(data() / "uestc/manifest.csv").examples],
        "ims": ims,
    }
    return {name: refused(model, group) for name, group in recordings.items()}


def blocks(fold, window):
    dataset = ten_classes()
    split = time_split(dataset.examples, fold)
    run = train_split(Settings(window=window, evidence=False, seed=fold), split, dataset.labels)
    name = f"Ten classes, time blocks, {window} samples"
    rows = {name: tested(run.model, split.test)}
    rows |= {f"{name}, {snr} dB": tested(run.model, split.test, snr, fold) for snr in (-5, -10)}
    return rows | (rejection(run.model, split.test) if window == 4096 else {})


def few(fold):
    dataset = ten_classes()
    split = time_split(dataset.examples, fold)
    # The longest stretch of each recording gives 15 % of that recording's training signal.
    parts = [[e for e in split.train if e.label == label] for label in dataset.labels]
    train = [
        max(own, key=lambda e: len(e.recording)).cut(0, round(0.15 * sum(len(e.recording) for e in own)))
        for own in parts
    ]
    run = train_split(Settings(evidence=False, seed=fold), replace(split, train=train), dataset.labels)
    return {"Ten classes, 15 % of the training data": tested(run.model, split.test)}


def loads(source):
    datasets = [bearingdx.load_dataset(f"cwru:load={load},healthy=no") for load in range(4)]
    own = datasets.pop(source)
    model = train_split(Settings(evidence=False), time_split(own.examples), own.labels).model
    rows = defaultdict(list)
    for target in datasets:
        split = time_split(target.examples)
        test = split.train + split.test  # without the block on which the recipe was chosen
        rows["Another load, no target data"].append(tested(model, test))
        for name, options in (("a tenth labelled", {}), ("a tenth unlabelled", {"unlabelled": True})):
            tenth = Dataset("", first_share(target.examples, 0.1, 4096)[0])
            adapted = bearingdx.adapt(model, tenth, fraction=1, **options).model
            rows[f"Another load, {name}"].append(tested(adapted, without_seen(test, adapted.seen)))
    return rows


def sizes(held_out, arch):
    dataset = bearingdx.load_dataset("cwru:load=all,healthy=no")
    examples = [replace(e, label=e.label.rpartition("_")[0]) for e in dataset.examples]
    test = [e for e in examples if e.specimen.endswith(held_out)]
    split = Split("specimen", *hold_back([e for e in examples if e not in test]), test)
    model = train_split(Settings(arch), split, list(vieira.FAULT_TYPES)).model
    bare = [replace(e, machine=Machine(), speed=None, recording=replace(e.recording, rpm=None)) for e in test]
    return {
        f"Fault location, one size held out, {arch}": tested(model, test),
        f"Fault location, one size held out, {arch}, no speed or bearing given": tested(model, bare),
        f"A held-out size, {arch}": judged(model, test),
        f"A held-out size, {arch}, no speed or bearing given": judged(model, bare),
    }


def other_rigs_examples():
    uestc = bearingdx.load_dataset(data() / "uestc/manifest.csv").examples
    mfpt = {
        "outer_race": next((data() / "mfpt").glob("*.mat")),
        "inner_race": data() / "formats/InnerRaceFault_vload_1.mat",
    }
    early = [path for path in sorted((data() / "ims").iterdir()) if path.name < "2004.02.16"]
    ims = [
        r
        for path in early + sorted((data() / "ims-run1").iterdir())
        for r in bearingdx.read_all(path, rate=20_000, rpm=2000)
    ]
    races = [e for e in uestc if e.label.endswith("race")] + [
        Example.of(bearingdx.read(path, rpm=1500), label, machine=Bearing.parse(orders=MFPT))
        for label, path in mfpt.items()
    ]
    healthy = [e for e in uestc if e.label == "healthy"]
    healthy += [Example.of(r, "healthy", machine=Bearing.from_name("ZA-2115")) for r in ims]
    seconds = [(e, round(e.recording.rate)) for e in races]
    pieces = [e.cut(start, start + n) for e, n in seconds for start in range(0, len(e.recording) - n + 1, n)]
    return {"race faults": races, "race faults, a second at a time": pieces, "healthy": healthy}


def other_rigs(seed):
    run = bearingdx.train(data() / "cwru/by_location.csv", seed=seed)
    rows = {}
    for name, examples in other_rigs_examples().items():
        rows[f"Other rigs, {name}: compact"] = judged(run.model, examples)
        for how, model in (("diagnose with compact", run.model), ("diagnose alone", None)):
            found = (bearingdx.diagnose(e.recording, e.bearing, model=model).meaning for e in examples)
            rows[f"Other rigs, {name}: {how}"] = tally(
                zip((guess_meaning(e.label) for e in examples), found, strict=True)
            )
    return rows


def captures(seed):
    """Twelve captures of 4096 samples a label, as a hand-held collector stores them; tested on all the others."""
    cut = [
        [
            replace(e, recording=replace(e.recording, file=f"{e.label}{start}")).cut(start, start + 4096)
            for start in range(0, len(e.recording) - 4095, 4096)
        ]
        for e in ten_classes().examples
    ]
    order = [np.random.default_rng(seed).permutation(len(own)) for own in cut]
    given = [own[place] for own, places in zip(cut, order, strict=True) for place in places[:12]]
    others = [own[place] for own, places in zip(cut, order, strict=True) for place in places[12:]]
    model = bearingdx.train(Dataset("captures", given), seed=seed).model
    return {"Ten classes, twelve 4096-sample captures each": tested(model, others)}


def unseen_bearings(number, sensor):
    scores = vieira.auroc(Settings(seed=number), *vieira.draw(vieira.signals(), number, sensor))
    scores["macro"] = np.mean(list(scores.values()))
    return {f"Vieira protocol, {name}": {"auroc": score} for name, score in scores.items()}


def speeds(source):
    dataset = bearingdx.load_dataset(data() / "uestc/manifest.csv")
    conditions = sorted({e.condition for e in dataset.examples})
    own, *others = (
        [e for e in dataset.examples if e.condition == condition]
        for condition in conditions[source:] + conditions[:source]
    )
    model = train_split(Settings(), time_split(own), dataset.labels).model
    return {
        "uestc, another speed": [tested(model, target) for target in others],
        "uestc, another speed, no speed given": [
            tested(model, [replace(e, speed=None) for e in target]) for target in others
        ],
    }


def second_paper(fold, denoise):
    dataset = ten_classes()
    split = time_split(dataset.examples, fold)
    run = train_split(Settings("ip1dcnn", denoise=denoise, seed=fold), split, dataset.labels)
    name = f"ip1dcnn, time blocks, {'with' if denoise else 'without'} denoising"
    return {
        name: tested(run.model, split.test),
        f"{name}, 0 dB": tested(run.model, split.test, 0, fold),
    }


FOLDS = range(TIME_BLOCKS)
SECTIONS = {
    "blocks": [(blocks, fold, window) for window in (4096, 1024) for fold in FOLDS],
    "few": [(few, fold) for fold in FOLDS],
    "loads": [(loads, source) for source in range(4)],
    "sizes": [(sizes, size, arch) for arch in ("compact", "wdcnn") for size in SIZES],
    "rigs": [(other_rigs, seed) for seed in range(3)],
    "captures": [(captures, seed) for seed in range(3)],
    "vieira": [(unseen_bearings, number, sensor) for number in range(10) for sensor in vieira.SENSORS],
    "speeds": [(speeds, source) for source in range(SPEEDS)],
    "ip1dcnn": [(second_paper, fold, denoise) for denoise in (True, False) for fold in FOLDS],
}


def stored(job):
    work, *arguments = job
    path = STORE / ("-".join(map(str, [work.__name__, *arguments])) + ".json")
    if not path.exists():
        torch.set_num_threads(1)
        write_bytes(path, json.dumps(work(*arguments)).encode())
        print("finished", path.stem, file=sys.stderr)
    return json.loads(path.read_text())


def report(results):
    def total(runs, key):
        return sum(run[key] for run in runs)

    def accuracy(name, runs):
        shares = [100 - 100 * run["errors"] / run["windows"] for run in runs]
        errors, unsure, windows = (total(runs, key) for key in ("errors", "unsure", "windows"))
        right, wrong_verdicts = 100 - 100 * errors / windows, 100 * (errors - unsure) / max(windows - unsure, 1)
        spread = f"{min(shares):.1f}–{max(shares):.1f}"
        return name, f"{right:.2f}", errors, unsure, f"{wrong_verdicts:.2f}", windows, len(runs), spread

    def having(key):
        return [(name, runs) for name, runs in results.items() if key in runs[0]]

    print_table(
        (
            "Task",
            "Accuracy (%)",
            "Errors",
            "Of which no verdict",
            "Wrong verdicts (%)",
            "Windows",
            "Tests",
            "Range (%)",
        ),
        (accuracy(*pair) for pair in having("windows")),
    )
    scores = {name: [run["auroc"] for run in runs] for name, runs in having("auroc")}
    print_table(
        ("Task", "AUROC", "Runs"),
        ((name, f"{np.mean(own):.1f} ± {np.std(own, ddof=1):.1f}", len(own)) for name, own in scores.items()),
    )
    print_table(
        ("Recordings", *OUTCOMES), ((name, *(total(runs, o) for o in OUTCOMES)) for name, runs in having("right"))
    )
    counts = {name: (total(runs, "inconclusive"), total(runs, "recordings")) for name, runs in having("recordings")}
    print_table(
        ("Recordings", "Inconclusive", "Share"),
        ((name, f"{count} of {of}", f"{count / of:.1%}") for name, (count, of) in counts.items()),
    )


if __name__ == "__main__":
    jobs = [job for name in chosen(SECTIONS, sys.argv[1:]) for job in SECTIONS[name]]
    results = defaultdict(list)
    for _, rows in sorted(run_jobs(stored, jobs, processes=True), key=lambda pair: pair[0]):
        for name, runs in rows.items():
            results[name] += runs if isinstance(runs, list) else [runs]
    print(hardware(), end="\n\n")
    report(results)
