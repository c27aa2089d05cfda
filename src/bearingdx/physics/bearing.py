"""A bearing, as the orders (multiples of shaft speed) at which its faults show."""

import csv
import math
import os
import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from ..errors import UsageError, first_line

FAULTS = ("inner_race", "outer_race", "ball", "cage")
# Rolling elements slip, which moves every fault line by up to this share.
SLIP = 0.02


@dataclass(frozen=True)
class Bearing:
    """One geometry, as the multiples of shaft speed at which its faults strike.

    Parameters
    ----------
    bpfo, bpfi
        How often an element passes a point of the outer race, and of the inner race, in a turn.
    bsf
        The single spin order, so a damaged element shows at twice it.
    ftf
        The cage's speed over the shaft's.
    name, source
        What answers call it, and where its numbers are from.
    estimated, spread
        Whether it comes from the statistics of its series, and the share by which `bpfo` may then be off.

    Examples
    --------
    >>> round(Bearing.from_name("6205").bpfo, 3)
    3.585
    """

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float
    name: str = "the given orders"
    source: str = ""
    estimated: bool = False
    spread: float = 0.0

    def __post_init__(self) -> None:
        if not (0.1 < self.ftf < 0.9 and 1 < self.bpfo <= self.bpfi < 100 and 0.3 < self.bsf < 50):
            raise UsageError(
                f"bpfo={self.bpfo:g},bpfi={self.bpfi:g},bsf={self.bsf:g},ftf={self.ftf:g} fit no bearing; "
                "give multiples of shaft speed, not Hz, like bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398"
            )

    @classmethod
    def from_geometry(cls, balls: float, ball: float, pitch: float, angle: float = 0) -> Bearing:
        """From the number of elements, their diameter, the pitch diameter and the contact angle in degrees."""
        if not (3 <= balls < 200 and balls == int(balls) and 0 < ball < pitch and 0 <= angle <= 90):
            raise UsageError("geometry needs 3 or more balls, a ball smaller than the pitch, and 0 to 90 degrees")
        ratio = ball / pitch * math.cos(math.radians(angle))
        spin = pitch * (1 - ratio**2) / (2 * ball)
        return cls(balls * (1 - ratio) / 2, balls * (1 + ratio) / 2, spin, (1 - ratio) / 2, "the given geometry")

    @classmethod
    def from_name(cls, name: str) -> Bearing:
        """A catalogue entry, or a bare size whose entries agree within slip; `.name` says which it is."""
        entries = catalogue()
        if exact := entry_named(name, entries):
            return exact
        if not (sized := entries_of_size(name, entries)):
            raise UsageError(
                f"bearing {name!r} is not in the catalogue (bearingdx list bearings), so it has no one geometry; "
                "pass a standard designation to diagnose as text, or use Bearing.from_geometry"
            )
        first = sized[0]
        if any(abs(other.order(f) / first.order(f) - 1) > 1.1 * SLIP for other in sized for f in FAULTS):
            names = ", ".join(bearing.name for bearing in sized)
            raise UsageError(f"bearings of size {name} differ by more than slip; name one of {names}")
        return first

    @classmethod
    def parse(cls, *, geometry: str | None = None, orders: str | None = None) -> Bearing | None:
        """From 'balls=9,ball=7.94,pitch=39.04' or else 'bpfo=...'; None if neither is given."""
        if geometry:
            return cls.from_geometry(**_pairs(geometry, ("balls", "ball", "pitch"), ("angle",)))
        if orders:
            given = _pairs(orders, ("bpfo", "bpfi", "bsf", "ftf"))
            return cls(given["bpfo"], given["bpfi"], given["bsf"], given["ftf"])
        return None

    def order(self, fault: str) -> float:
        """The order at which a fault strikes."""
        return {"inner_race": self.bpfi, "outer_race": self.bpfo, "ball": 2 * self.bsf, "cage": self.ftf}[fault]

    def uncertainty(self, fault: str) -> float:
        """How far a fault's order may be off, as a share and before slip; 0 unless the geometry is estimated.

        What is uncertain is the elements' size. It moves both races' orders by the same small amount,
        and the spin order in proportion, which is several times as much.
        """
        offset = (self.bpfi - self.bpfo) / 2
        against = {"inner_race": self.bpfi, "ball": offset}.get(fault, self.bpfo)
        return self.spread * self.bpfo / against if self.spread else 0.0


Entries = tuple[tuple[str, Bearing], ...]  # each with its size


def catalogue() -> Entries:
    """The entries in the CSV file that BEARINGDX_BEARINGS names, then ours."""
    from ..io.decoding import decode  # the readers need NumPy, which --help must not import

    if not (path := os.environ.get("BEARINGDX_BEARINGS")):
        return _built_in()
    try:
        return _entries_in(decode(Path(path).read_bytes())) + _built_in()
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"{path}: cannot be read ({first_line(error)}); a bearing catalogue is a comma-separated "
            "file with the columns name,size,balls,ball,pitch,angle,source"
        ) from error


@cache
def _built_in() -> Entries:
    return _entries_in(Path(__file__).with_name("catalogue.csv").read_text("utf-8"))


@lru_cache(maxsize=2)
def _entries_in(text: str) -> Entries:
    entries = []
    for row in csv.DictReader(text.splitlines(), skipinitialspace=True):
        balls, ball, pitch = (float(row[column]) for column in ("balls", "ball", "pitch"))
        bearing = Bearing.from_geometry(balls, ball, pitch, float(row.get("angle") or 0))
        named = replace(bearing, name=row["name"], source=row.get("source") or "")
        entries.append((row.get("size") or row["name"], named))
    return tuple(entries)


def entry_named(name: str, entries: Entries) -> Bearing | None:
    return next((bearing for _, bearing in entries if _key(bearing.name) == _key(name)), None)


def entries_of_size(name: str, entries: Entries) -> list[Bearing]:
    """The entries of a bare size, or only a maker's own where the name starts with the maker."""
    # Seals and clearance do not change the geometry, and a spreadsheet may write 6205.0.
    bare = _key(re.sub(r"(?i)(?<=\d)(?:[-/ ]?(?:2RS[1H]?|2Z|ZZ|DDU|C[2-5]|[.,]0))+$", "", name.strip()))
    makers_own = [bearing for size, bearing in entries if _key(bearing.name.split()[0] + size) == bare]
    return makers_own or [bearing for size, bearing in entries if _key(size) == bare]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _pairs(text: str, needed: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, float]:
    pairs = [re.fullmatch(r"\s*(\w+)\s*=\s*(\d*\.?\d+)\s*", part) for part in re.split("[,;]", text)]
    values = {pair[1].lower(): float(pair[2]) for pair in pairs if pair}
    if len(values) != len(pairs) or not set(needed) <= set(values) <= {*needed, *optional}:
        raise UsageError(f"cannot read {text!r}; write {','.join(f'{name}=NUMBER' for name in needed + optional)}")
    return values
