"""The named sets, as the manifest rows that describe them. Options follow a colon: cwru:load=0+1,end=fan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..errors import UsageError
from ..io.listing import Row
from .downloads import fetch, fetch_member

Choice = dict[str, list[str]]

_CWRU_RPM = (1797, 1772, 1750, 1730)
# File numbers at 0 to 3 hp, in the order of the papers' classes: inner, ball, outer for each size.
# An outer-race fault is the one at 6 o'clock, or at 3 o'clock where there is no other.
_CWRU_FAULTS: dict[tuple[str, str], tuple[int | tuple[int, ...], ...]] = {
    ("drive", "12000"): (105, 118, 130, 169, 185, 197, 209, 222, 234),
    ("drive", "48000"): (109, 122, 135, 174, 189, 201, (213, 214, 215, 217), 226, 238),
    ("fan", "12000"): (278, 282, 294, 274, 286, (313, 309, 311, 312), 270, 290, (315, 316, 317, 318)),
}
_CWRU_LABELS = [f"{part}_{size}" for size in ("007", "014", "021") for part in ("inner_race", "ball", "outer_race")]
_KAIST_FILES = {
    "inner_race": ("BPFI_03", "BPFI_10", "BPFI_30"),
    "outer_race": ("BPFO_03", "BPFO_10", "BPFO_30"),
    "misalignment": ("Misalign_01", "Misalign_03", "Misalign_05"),
    "unbalance": ("Unbalance_0583mg", "Unbalance_1751mg", "Unbalance_3318mg"),
}
_KAIST_SEVERITIES = ("medium", "low", "high")
_SEU_FILES = {"healthy": "health", "ball": "ball", "inner_race": "inner", "outer_race": "outer", "both_races": "comb"}


def _cwru(choice: Choice) -> Iterator[Row]:
    for end in choice["end"]:
        sensor, bearing = {"drive": ("DE", "SKF 6205-2RS JEM"), "fan": ("FE", "SKF 6203-2RS JEM")}[end]
        for rate in choice["rate"]:
            if (end, rate) not in _CWRU_FAULTS:
                raise UsageError("cwru has no fan-end faults at 48000 Hz; choose rate=12000")
            for load in map(int, choice["load"]):
                numbers = [n[load] if isinstance(n, tuple) else n + load for n in _CWRU_FAULTS[end, rate]]
                files = [("healthy", 97 + load, "48000")] if choice["healthy"] == ["yes"] else []
                files += [(label, number, rate) for label, number in zip(_CWRU_LABELS, numbers, strict=True)]
                for label, number, file_rate in files:
                    cells = {"label": label, "rate": file_rate, "rpm": str(_CWRU_RPM[load]), "unit": "g"}
                    cells |= {"channel": sensor, "bearing": bearing, "specimen": f"{sensor}-{label}"}
                    yield Row(fetch(f"cwru/{number}.mat"), cells | {"condition": f"{load}hp"}, "")


def _kaist(choice: Choice) -> Iterator[Row]:
    for load in choice["load"]:
        names = [("healthy", "Normal")] + [
            (label, files[("low", "medium", "high").index(severity)])
            for label, files in _KAIST_FILES.items()
            for severity in choice["severity"]
        ]
        for label, name in names:
            spelled = name.replace("Unbalance", "Unbalalnce") if load == "2" else name  # as published
            cells = {"label": label, "rpm": "3010", "channel": "1", "bearing": "NSK 6205 DDU"}
            cells |= {"specimen": name, "condition": f"{load}Nm"}
            yield Row(fetch_member("kaist/vibration.zip", f"{load}Nm_{spelled}.mat"), cells, "")


def _seu(choice: Choice) -> Iterator[Row]:
    for speed in choice["speed"]:
        condition = {"20": "20_0", "30": "30_2"}[speed]
        for label, name in _SEU_FILES.items():
            # The rate is inferred: 2.56 times the header's frequency limit. Column 2 is planetary x.
            cells = {"label": label, "rate": "5120", "rpm": str(60 * int(speed)), "channel": "2"}
            yield Row(
                fetch(f"seu/bearingset/{name}_{condition}.csv"), cells | {"specimen": name, "condition": condition}, ""
            )


@dataclass(frozen=True)
class NamedSet:
    summary: str
    rows: Callable[[Choice], Iterator[Row]]
    options: dict[str, tuple[str, ...]]  # the first value is the default


NAMED_SETS = {
    "cwru": NamedSet(
        "Case Western Reserve University: the papers' ten classes",
        _cwru,
        {"load": ("0", "1", "2", "3"), "end": ("drive", "fan"), "rate": ("12000", "48000"), "healthy": ("yes", "no")},
    ),
    "kaist": NamedSet(
        "KAIST varying load (Jung et al. 2023, CC BY 4.0): five classes, a 2.7 GB download",
        _kaist,
        {"load": ("0", "2", "4"), "severity": _KAIST_SEVERITIES},
    ),
    "seu": NamedSet("Southeast University bearing set: five classes", _seu, {"speed": ("20", "30")}),
}


def named_rows(text: str) -> list[Row]:
    name, _, options = text.partition(":")
    allowed = NAMED_SETS[name].options
    choice = {option: [values[0]] for option, values in allowed.items()}
    for pair in filter(None, options.split(",")):
        option, _, value = (part.strip() for part in pair.partition("="))
        choice[option] = list(allowed.get(option, ())) if value == "all" else value.split("+")
        if option not in allowed or not set(choice[option]) <= set(allowed[option]):
            menu = ", ".join(f"{key}={'|'.join(values)}" for key, values in allowed.items())
            raise UsageError(f"{name} has no option {pair!r}; it takes {menu}")
    return list(NAMED_SETS[name].rows(choice))
