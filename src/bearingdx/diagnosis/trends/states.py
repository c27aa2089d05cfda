"""One channel's state, from each snapshot's own diagnosis, the baseline and the past only."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ...physics.bearing import FAULTS
from ..limits import velocity_limits
from ..result import FAULT_WORDS, INCONCLUSIVE, Diagnosis
from .baseline import LEARNING_SNAPSHOTS, MAIN, MOST_LEARNED, Comparison, comparable_logs, compare, lasting_rise
from .growth import growth_of, pace
from .indicators import INDICATORS, NAMES, PLACE, Measures, band_tops
from .result import RAISED, Growth, Reading, Snapshot

_RANK = ("learning", "normal", "alert", "alarm")
_STATE_OF = {"low": "alert", "medium": "alert", "high": "alarm"}
_CONFIRMATIONS, _ALL_CLEARS = 2, 3
_LASTING, _ABOVE_BASELINE = 4, 1.2
_RECENT, _MOST_CITED = 12, 3
# A machine is stopped under this share of its baseline, and never over these levels.
_QUIET, _STOPPED_MM_S, _STOPPED_G = 0.15, 0.5, 0.02
# A snapshot at less than this share of the speed or rate cannot show that what a diagnosis found has gone.
_AS_TELLING = 0.9
_INDICATOR_OF = {
    "high_vibration": "velocity",
    "looseness": "velocity",
    "unbalance": "once_per_revolution",
    "misalignment": "twice_per_revolution",
    "friction": "high_frequency",
    "impacts": "kurtosis",
}


@dataclass(frozen=True)
class _Sign:
    """A state with what it rests on."""

    state: str = "normal"
    reason: str = ""
    cited: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Cause:
    """What raised the standing state, and so what a snapshot must be able to show before it counts as better."""

    measures: Measures
    diagnosis: Diagnosis | None  # if that raised it
    indicator: str | None  # if a rise did
    top: int

    def hidden_from(self, now: Measures, found: Diagnosis, against: Comparison) -> str:
        """Why this snapshot cannot show it; empty if it can."""
        if self.indicator:
            place = PLACE[self.indicator]
            if np.isnan(against.ratios[place]):
                return f"its {INDICATORS[self.indicator].label} does not compare with the baseline's"
            if now.rate < _AS_TELLING * self.measures.rate and band_tops(now.top)[place] < band_tops(self.top)[place]:
                return "it covers a narrower band"
        if before := self.diagnosis:
            if found.rate < _AS_TELLING * before.rate and "high_vibration" not in (f.kind for f in before.findings):
                return "it covers a narrower band"
            if before.rpm and (found.rpm or 0) < _AS_TELLING * before.rpm:
                return "it was taken at a lower or unknown speed"
            if before.verdict in FAULTS and found.verdict == INCONCLUSIVE:
                return "it leaves the bearing's condition open"
            if before.verdict not in FAULTS and before.velocity_rms_mm_s and found.velocity_rms_mm_s is None:
                return "its unit is not stated"
        return ""


@dataclass
class Channel:
    """Takes one channel's snapshots in order. After a repair, a new one takes over."""

    standing: str = "learning"  # what it was when it last ran
    unit: str | None = None  # the latest that was stated
    learned: dict[str | None, list[tuple[int, Measures]]] = field(default_factory=lambda: defaultdict(list))
    doubtful: set[int] = field(default_factory=set)  # the visits that were learned under an alert
    recent: deque[tuple[datetime | None, Measures]] = field(default_factory=lambda: deque(maxlen=_RECENT))
    cause: _Cause | None = None
    visits: int = 0
    rises: int = 0  # in a row
    clears: int = 0
    raised_for: np.ndarray = field(default_factory=lambda: np.zeros(len(NAMES)))  # snapshots, for each indicator

    def compare(self, measures: Measures) -> tuple[Measures, Comparison]:
        """A snapshot without a unit is taken to be in that of its neighbours, so that filling one in loses nothing."""
        if measures.unit and not self.unit:
            earlier = self.learned.pop(None, [])
            self.learned[measures.family] = [(visit, old.in_unit(measures.unit)) for visit, old in earlier]
            self.recent = deque(((time, old.in_unit(measures.unit)) for time, old in self.recent), _RECENT)
        self.unit = measures.unit or self.unit
        measures = measures.in_unit(self.unit)
        return measures, compare(measures, self.learned[measures.family])

    def judge(self, found: Diagnosis, now: Measures, against: Comparison, time: datetime | None) -> Snapshot:
        """The state of a running machine."""
        self.visits += 1
        self.recent.append((time, now))
        own, notes = _own_sign(found), []
        learned = self.learned[now.family]
        if own.state not in RAISED and _were_at_a_standstill(learned, against):
            learned.clear()
            against = compare(now, learned)
            notes.append("The snapshots before it were taken at a standstill, so the baseline starts here.")
        rise = self._rise(now, against)
        state = max(own.state, rise.state, key=_RANK.index)
        cited = tuple(dict.fromkeys((rise.cited + own.cited) if rise.state == state else (own.cited + rise.cited)))
        cited = tuple(name for name in cited if np.isfinite(against.values[PLACE[name]]))
        growth = self._growth(cited, now, against) if state in RAISED else None
        if growth:
            notes.append(f"The {INDICATORS[growth.indicator].label} doubles {pace(growth)}.")

        if state in RAISED and _RANK.index(state) >= _RANK.index(self.standing):
            self.clears = 0
        elif self.standing in RAISED and (holding := self._holding(found, now, against)):
            notes.append(holding)
            cited = cited or ((self.cause.indicator,) if self.cause and self.cause.indicator else ())
            return self._snapshot(found, now, against, time, self.standing, [own.reason, rise.reason, *notes], cited)
        if state in RAISED:
            by_rise = rise.cited[0] if rise.state == state else None
            self.cause = _Cause(now, found if own.state == state else None, by_rise, min(against.top, now.top))
        elif self.standing in RAISED:
            learned[:] = [entry for entry in learned if entry[0] not in self.doubtful]
        if state not in RAISED and found.sensor.objection:
            reason = "The input is clipped or overloaded, so the levels do not compare. Use a wider input range."
            return self.unjudged(found, time, "sensor_fault", reason)
        if state not in RAISED and len(learned) < LEARNING_SNAPSHOTS:
            state = "learning"
        # A machine that is bad from its first visit needs a baseline too, to show that it grows worse.
        room = len(learned) < (LEARNING_SNAPSHOTS if state in RAISED else MOST_LEARNED)
        if room and not self.rises and not against.suspect:
            learned.append((self.visits, now))
            self.doubtful |= {self.visits} if state in RAISED else set()
        self.standing = state
        return self._snapshot(found, now, against, time, state, [own.reason, rise.reason, *notes], cited, growth)

    def unjudged(self, found: Diagnosis, time: datetime | None, state: str, reason: str) -> Snapshot:
        """A snapshot of a standstill or from a faulty sensor, which changes nothing."""
        return Snapshot(found, time, state, self.standing, reason)

    def _rise(self, now: Measures, against: Comparison) -> _Sign:
        risen = (against.values > against.alert) & now.telling(against.top)
        large = risen & (against.values > against.alarm)
        self.raised_for = (self.raised_for + 1) * (against.ratios > _ABOVE_BASELINE)
        self.rises = self.rises + 1 if risen.any() else 0
        if not large.any() and self.rises < _CONFIRMATIONS and (lasting := self._lasting(now, against)):
            self.rises = max(self.rises, 1)
            return lasting
        if not self.rises:
            return _Sign()
        # The plainest indicators are listed first, and are the ones to cite unless another has risen far more.
        ratios = against.ratios
        leading = large if large.any() else risen
        main = int((leading & (ratios >= np.sqrt(ratios[leading].max()))).argmax())
        others = [place for place in np.argsort(-ratios).tolist() if risen[place] and place != main]
        cited = [main, *others[: _MOST_CITED - 1]]
        labels = [INDICATORS[NAMES[place]].label for place in cited]
        reason = f"The {labels[0]} is {ratios[main]:.3g} times its baseline{' for this speed' * against.corrected}"
        reason += "".join(
            f", the {label} {ratios[at]:.3g} times" for label, at in zip(labels[1:], cited[1:], strict=True)
        )
        state = "alarm" if large.any() else "alert" if self.rises >= _CONFIRMATIONS else "normal"
        reason += ". The next snapshot must confirm it." if state == "normal" else "."
        return _Sign(state, reason, tuple(NAMES[place] for place in cited))

    def _lasting(self, now: Measures, against: Comparison) -> _Sign | None:
        """A rise that is too small for single snapshots to show, but that the latest ones share."""
        held = MAIN & (self.raised_for >= _LASTING) & now.telling(against.top)
        earlier = [entry for entry in self.learned[now.family] if entry[0] <= self.visits - _LASTING]
        latest = [old for _, old in self.recent][-_LASTING:]
        if not held.any() or len(earlier) < LEARNING_SNAPSHOTS:
            return None
        ratios = np.where(held, lasting_rise(latest, earlier), np.nan)
        if np.isnan(ratios).all():
            return None
        self.learned[now.family][:] = earlier
        name = NAMES[int(np.nanargmax(ratios))]
        reason = f"The {INDICATORS[name].label} has averaged {np.nanmax(ratios):.3g} times its baseline"
        return _Sign("alert", f"{reason} over the last {_LASTING} snapshots.", (name,))

    def _holding(self, found: Diagnosis, now: Measures, against: Comparison) -> str:
        """Why the standing state holds although this snapshot is milder; empty once it has ended."""
        if found.sensor.objection:
            hidden = "it is clipped or overloaded"
        else:
            hidden = self.cause.hidden_from(now, found, against) if self.cause else ""
        if hidden:
            return f"It stays in {self.standing}: this snapshot cannot show that the machine is better, as {hidden}."
        # A rise that only waits to be confirmed is not better than an alert.
        self.clears = 0 if self.rises and self.standing == "alert" else self.clears + 1
        if self.clears < _ALL_CLEARS:
            return f"It stays in {self.standing} until {_ALL_CLEARS} snapshots in a row are better."
        self.clears = 0
        return ""

    def _growth(self, cited: tuple[str, ...], now: Measures, against: Comparison) -> Growth | None:
        alike = [(time, old) for time, old in self.recent if old.family == now.family]
        others = [old for _, old in alike]
        logs, speeds = comparable_logs(now, others, against.top)
        logs -= against.exponents * speeds[:, None]
        found = (growth_of(name, logs[:, PLACE[name]], [time for time, _ in alike]) for name in cited)
        return next(filter(None, found), None)

    def _snapshot(
        self,
        found: Diagnosis,
        now: Measures,
        against: Comparison,
        time: datetime | None,
        state: str,
        sentences: list[str],
        cited: tuple[str, ...],
        growth: Growth | None = None,
    ) -> Snapshot:
        if found.verdict == INCONCLUSIVE and not found.missing:
            sentences = [*sentences, f"The bearing's condition is open. {found.reason}"]
        reason, readings = " ".join(filter(None, sentences)), _readings(found, now, against)
        cited = tuple(name for name in cited if name in readings)
        return Snapshot(found, time, state, self.standing, reason, readings, cited, growth)


def is_quiet(found: Diagnosis, against: Comparison) -> bool:
    """Whether a channel shows no running machine. One whose own diagnosis is bad does."""
    if found.sensor.unusable:
        return True
    bad = found.verdict in FAULTS or found.severity in ("medium", "high")
    moving = (found.velocity_rms_mm_s or 0) > _STOPPED_MM_S
    return bool(against.ratios[PLACE["overall"]] < _QUIET) and not (bad or moving)


def _were_at_a_standstill(learned: list[tuple[int, Measures]], against: Comparison) -> bool:
    if not 0 < len(learned) < LEARNING_SNAPSHOTS:
        return False
    levels = np.array([old.values(against.top) for _, old in learned])
    velocity, overall = levels[:, PLACE["velocity"]], levels[:, PLACE["overall"]]
    ran = learned[0][1].calibrated and (velocity.max() > _STOPPED_MM_S or overall.max() > _STOPPED_G)
    return not ran and bool(overall.max() < _QUIET * against.values[PLACE["overall"]])


def _own_sign(found: Diagnosis) -> _Sign:
    """What the snapshot's own diagnosis says, with the absolute limits. No state is milder."""
    findings = [finding for finding in found.findings if finding.severity in _STATE_OF]
    sentences = [finding.reason for finding in findings]
    cited = [_INDICATOR_OF[finding.kind] for finding in findings if finding.kind in _INDICATOR_OF]
    state = _STATE_OF.get(found.severity, "normal")
    if found.verdict in FAULTS:
        state = max(state, "alert", key=_RANK.index)
        sentences.insert(0, f"A fault is named ({FAULT_WORDS[found.verdict]}).")
        cited.insert(0, f"{found.verdict}_lines")
    return _Sign(state, " ".join(sentences), tuple(cited))


def _readings(found: Diagnosis, now: Measures, against: Comparison) -> dict[str, Reading]:
    alert, alarm = against.alert.copy(), against.alarm.copy()
    for limit in velocity_limits(found.machine) if found.velocity_rms_mm_s is not None else ():
        limits = alarm if _STATE_OF[limit.severity] == "alarm" else alert
        limits[PLACE["velocity"]] = np.fmin(limits[PLACE["velocity"]], limit.mm_s)
    table = np.stack([against.values, against.baseline, np.minimum(alert, np.nan_to_num(alarm, nan=np.inf)), alarm])
    return {
        name: Reading(value, INDICATORS[name].unit * now.calibrated, *(None if math.isnan(x) else x for x in limits))
        for name, (value, *limits) in zip(NAMES, table.T.tolist(), strict=True)
        if math.isfinite(value)
    }
