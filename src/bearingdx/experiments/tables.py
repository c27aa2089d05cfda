"""Every table of the two papers, and one of ours: its rows, its columns and the figures that the paper printed."""

from dataclasses import dataclass, field
from typing import Any

from ..models.registry import BUILT_IN

PROTOCOLS = ("paper", "strict")
SNRS = (-10, -5, 0, 5, 10)
FRACTIONS = (0.3, 0.2, 0.1)
# Shares for training, validation and testing under each paper's own protocol.
FIRST_PAPER_SHARES, _SECTION_3_1, _SECTION_3_2_2 = (0.7, 0.15, 0.15), (0.7, 0.1, 0.2), (0.7, 0.2, 0.1)


@dataclass(frozen=True)
class Line:
    """A row or a column: what it changes about a run, and for a column, what it reads from the result."""

    label: str
    changes: dict[str, Any] = field(default_factory=dict)
    measure: str = "accuracy"
    paper: tuple[float | None, ...] = ()  # a row's figures, by column


@dataclass(frozen=True)
class Table:
    title: str
    data: str | None  # None where the paper's data are not public
    rows: tuple[Line, ...] = ()  # none: the table is of segment lengths
    columns: tuple[Line, ...] = (Line("Accuracy"),)
    shared: dict[str, Any] = field(default_factory=dict)
    repeats: int = 5
    quick_repeats: int = 1
    labels: tuple[str, ...] = ()  # keep only these, if the data have them all
    figures: tuple[str, ...] = ("bars",)
    baseline: str | None = None  # the row that the others are t-tested against
    paper_lengths: dict[str, tuple[int, ...]] = field(default_factory=dict)
    note: str = ""
    data_note: str = ""  # holds for `data`, and not for a stand-in
    protocols: tuple[str, ...] = PROTOCOLS
    other_data: str | None = None  # tested on, and never trained on


def _row(arch: str, *paper: float | None, suffix: str = "", **changes: Any) -> Line:
    return Line(f"{arch}{suffix}", {"arch": arch, **changes}, paper=paper)


def _networks(title: str, data: str | None, *rows: Line, overlap: bool = False, **more: Any) -> Table:
    """Section 3.1 denoises the samples once for all networks, and overlaps them only on its own rig."""
    shared = {"paper": 2, "shares": _SECTION_3_1, "denoise": True, "overlap": overlap}
    return Table(title, data, rows, shared=shared, figures=("bars", "curves", "confusion"), **more)


_SCRATCH = ", from scratch"
_NOISE = {
    "resnet1d": (63.16, 78.39, 89.80, 94.83, 96.81),
    "cwt-convnext": (78.69, 88.30, 93.75, 97.48, 98.07),
    "phdn": (86.23, 91.21, 98.18, 98.31, 99.80),
}
_PAIRS = [(source, target) for source in range(3) for target in range(3) if source != target]
_KAIST = "kaist:load=all"
_KAIST_NOTE = "KAIST's varying-load set has no ball fault, so there are five classes where the paper has six."

TABLES = {
    "table1": Table(
        "PHDN paper, Table 1: segment lengths on CWRU",
        "cwru",
        figures=("classes",),
        paper_lengths={
            "healthy": (802,),
            **{"inner_race_007": (642,), "ball_007": (1003,), "outer_race_007": (561,)},
            **{"inner_race_014": (962,), "ball_014": (1003,), "outer_race_014": (802,)},
            **{"inner_race_021": (882,), "ball_021": (962,), "outer_race_021": (802,)},
        },
    ),
    "batch-size": Table(
        "PHDN paper, section 4: batch sizes",
        "cwru",
        (_row("phdn"),),
        tuple(Line(f"Batch {size}", {"batch_size": size}) for size in (32, 64, 128)),
        figures=("bars", "curves"),
        note="The paper prints no figures here: it found 128 best in training, then 32, and chose 32.",
    ),
    "table2": Table(
        "PHDN paper, Table 2: transfer learning",
        "cwru",
        (
            _row("resnet1d", 97.31, 97.37, 97.22, 97.21, 99.69, 21.14),
            _row("cwt-convnext", 98.02, 97.91, 97.78, 97.84, 99.78, 23.52),
            _row("cwt-convnext", 78.64, 79.33, 79.50, 78.32, 95.99, 23.45, suffix=_SCRATCH, pretrained=False),
            _row("phdn", 99.47, 99.48, 99.43, 99.45, 99.94, 35.50),
            _row("phdn", 99.24, 99.22, 99.20, 99.21, 99.83, 35.68, suffix=_SCRATCH, pretrained=False),
            _row("phdn", 99.47, 99.48, 99.43, 99.45, 99.94, 35.50, suffix=", 224 px", image_size=224),
        ),
        (
            *(
                Line(name.capitalize(), measure=name)
                for name in ("accuracy", "precision", "recall", "f1", "specificity")
            ),
            Line("Seconds an epoch", measure="epoch_seconds"),
        ),
        quick_repeats=3,
        figures=("radar", "curves", "confusion"),
        note="The paper's epoch times are from an RTX 4070 Ti.",
    ),
    "table3": Table(
        "PHDN paper, Table 3: noise",
        "cwru",
        tuple(
            _row(arch, *paper, suffix=suffix, **changes)
            for suffix, changes in (
                (", trained clean", {"snr": None, "noisy_tests": True}),
                (", trained at that SNR", {}),
            )
            for arch, paper in _NOISE.items()
        ),
        tuple(Line(f"{snr} dB", {"snr": snr}, f"snr {snr}") for snr in SNRS),
        figures=("bars", "noise"),
        note="The paper does not say whether training saw the noise, so both readings stand against its figures.",
    ),
    "table4": Table(
        "PHDN paper, Table 4: few training samples",
        "cwru",
        (
            _row("cwt-vgg16", 93.03, 91.21, 88.57, 84.41),
            _row("cwt-densenet201", 89.45, 88.38, 86.51, 82.83),
            _row("cwt-resnet18", 98.85, 98.59, 96.21, 92.62),
            _row("resnet1d", 98.47, 97.44, 93.97, 86.04),
            _row("cwt-convnext", 99.70, 99.32, 98.71, 90.53),
            _row("phdn", 99.89, 99.77, 99.35, 95.62),
        ),
        tuple(Line(f"{share:.0%}", {"share": share}) for share in (1.0, 0.5, 0.3, 0.15)),
        repeats=10,
    ),
    "table5": Table(
        "PHDN paper, Table 5: segment lengths on KAIST, medium severity",
        _KAIST,
        figures=("classes",),
        paper_lengths={
            "healthy": (1226, 1124, 1124),
            "inner_race": (971, 929, 869),
            "outer_race": (1124, 1175, 1175),
            "misalignment": (1022, 1022, 1022),
            "unbalance": (869, 869, 767),
        },
        data_note=_KAIST_NOTE,
    ),
    "table6": Table(
        "PHDN paper, Table 6: three loads",
        _KAIST,
        (
            _row("resnet1d", 38.83, 46.56, 44.31, 30.72),
            _row("cwt-convnext", 94.24, 96.17, 97.81, 39.98),
            _row("phdn", 98.53, 99.72, 99.87, 52.98),
        ),
        (
            *(Line(f"N{n + 1}", {"condition": n}) for n in range(3)),
            Line("Seconds an epoch at N1", {"condition": 0}, "epoch_seconds"),
        ),
        data_note=_KAIST_NOTE,
    ),
    "table7": Table(
        "PHDN paper, Table 7: transfer between loads",
        _KAIST,
        (
            _row("phdn", 97.90, 96.10, 98.95, 99.48, 94.05, 98.98, suffix=", 30% of the target", fraction=0.3),
            _row("phdn", 94.85, 92.15, 95.95, 97.08, 87.90, 96.12, suffix=", 20% of the target", fraction=0.2),
            _row("phdn", 90.25, 84.72, 91.17, 93.05, 81.86, 92.05, suffix=", 10% of the target", fraction=0.1),
        ),
        tuple(Line(f"N{s + 1} → N{t + 1}", {"condition": s}, f"to {t} with {{fraction}}") for s, t in _PAIRS),
        shared={"transfers": True},
        data_note=_KAIST_NOTE,
    ),
    "networks-cwru": _networks(
        "Bai et al., Table 3: four networks on CWRU",
        "cwru",
        _row("cnn-large"),
        _row("cnn-small"),
        _row("p1dcnn"),
        _row("ip1dcnn", 99.62),
    ),
    "networks-seu": _networks(
        "Bai et al., section 3.1: five networks on SEU",
        "seu",
        *(_row("cnn-large"), _row("cnn-small"), _row("p1dcnn"), _row("cnn-gru", 93.5), _row("ip1dcnn", 98.7)),
        quick_repeats=3,
        note="The paper gives 98.7 ± 0.3 % as a 95 % interval, and 5.2 points less for CNN-GRU.",
    ),
    "networks-rig": _networks(
        "Bai et al., Table 4: four networks on a four-condition rig",
        None,
        *(_row("cnn-large"), _row("cnn-small"), _row("p1dcnn", 98.94), _row("ip1dcnn", 99.56)),
        overlap=True,
        note="The paper's rig is not public.",
    ),
    "methods": Table(
        "Bai et al., Table 6: six methods on six classes of CWRU",
        "cwru",
        (
            *map(_row, ("bayesformer", "hmm", "gadf-dscm", "cwms-gan", "qnn-bilstm")),
            _row("ip1dcnn-lite", 99.68, 99.65, 99.67),
        ),
        tuple(Line(name.capitalize(), measure=name) for name in ("accuracy", "precision", "f1")),
        shared={"paper": 2, "shares": _SECTION_3_2_2, "overlap": False},
        repeats=30,
        quick_repeats=3,
        labels=("healthy", "inner_race_007", "inner_race_021", "outer_race_007", "outer_race_021", "ball_007"),
        figures=("bars", "radar", "confusion"),
        baseline="ip1dcnn-lite",
        note="The paper does not name its six classes, and its text holds only its own method's figures.",
    ),
    "robustness": Table(
        "Ours: every architecture on a new fault size, under noise and on other data",
        "cwru:load=all,healthy=no",
        (
            # The quick budget is by paper: the first one's networks are the large ones.
            *(Line(e.name, {"arch": e.name, "paper": 2 if e.window else 1}) for e in BUILT_IN if not e.fused),
            _row("compact", suffix=", no evidence"),
            _row("compact", evidence=True),
        ),
        (
            Line("Known bearings", measure="known"),
            Line("At 0 dB", measure="0 dB"),
            Line("At -5 dB", measure="-5 dB"),
            Line("New size", measure="new"),
            Line("New size, sure and wrong", measure="new, sure and wrong"),
            Line("Other data", measure="other"),
            Line("Other data, sure and wrong", measure="other, sure and wrong"),
            Line("Parameters, thousands", measure="parameters"),
            Line("Seconds to train", measure="seconds"),
        ),
        shared={"paper": 2, "robustness": True},
        repeats=3,
        quick_repeats=3,
        figures=("curves",),
        note="Labels are fault locations. Each seed holds out one bearing of each, which on CWRU is one fault size; "
        "known bearings are tested on a block of time. Sure and wrong is the share of windows with a wrong verdict.",
        protocols=("strict",),
        other_data="cwru:load=all,end=fan,healthy=no",
    ),
}
