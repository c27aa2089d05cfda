"""Fault evidence: the real combs in one stretch of signal, and where each may come from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..dsp.envelope import Envelopes, envelope_spectra
from ..dsp.tracking import LEAST_REVOLUTIONS, follow_speed, turns_of
from .bearing import FAULTS
from .comb_search import CombReader
from .combs import Comb
from .lines import Lines, Peaks
from .machine import Machine
from .origins import Explanation, explain
from .speed import ShaftLines, Speeds
from .stated_speed import StatedSpeed

# With no bearing given: the order of the fastest fault that is looked for, and of a usual one.
_FASTEST_UNKNOWN, _USUAL_UNKNOWN = 12.0, 6.0
# The spectra hold this many harmonics of the fastest fault, and the narrowest band this many.
_HARMONICS_READ, _HARMONICS_IN_BAND = 4.3, 3.0
# Combs are sought from under a cage's order to past the fastest fault's, in case the stated speed is too low.
_SLOWEST_ORDER, _PAST_FASTEST, _LEAST_CYCLES = 0.25, 1.7, 2.5
_FLOOR_ORDERS, _LEAST_FLOOR_BINS = 2, 64
_LINE_POWER = 5.0
_LEAST_PROMINENCE, _MOST_SOURCES = 0.9, 8
# Combs are ranked by size times this power of their prominence, which stops counting where it is plain.
_PROMINENCE_POWER, _PLAINLY_A_RATE = 4, 1.3
_REVOLUTIONS_TO_DRIFT = 60
_STEADY = ([30, 120], [8, 14])  # by the revolutions: the log odds from two or three clear lines
MORE_THAN_DRIFT = 0.05  # a change of speed, peak to peak
_KURTOSIS_BY_CHANCE = 4  # standard deviations
_SMEARS_MAINS = 0.01  # a change of speed, peak to peak


@dataclass(frozen=True)
class Source:
    """A real comb. Its explanations are worked out only if they are asked for."""

    comb: Comb
    explain: Callable[[Comb], list[Explanation]]

    @cached_property
    def explanations(self) -> list[Explanation]:
        """The likeliest first."""
        return self.explain(self.comb)

    def probability(self, test: Callable[[Explanation], bool]) -> float:
        return sum(explanation.probability for explanation in self.explanations if test(explanation))


@dataclass(frozen=True)
class Evidence:
    machine: Machine
    in_time: Envelopes
    speeds: Speeds
    speed_curve: np.ndarray | None  # over its mean, at even steps of time; None for a steady speed
    floor_bins: int

    @cached_property
    def envelopes(self) -> Envelopes:
        """At even steps of shaft angle."""
        return self.in_time if self.speed_curve is None else self.in_time.in_angle(turns_of(self.speed_curve))

    @cached_property
    def reader(self) -> CombReader:
        return CombReader(self.envelopes, Lines.of(self.envelopes.spectra, self.floor_bins))

    @cached_property
    def direct(self) -> Lines:
        """Of the signal itself, scaled to an RMS of 1."""
        return Lines.of(self.envelopes.direct[None], self.floor_bins)

    @cached_property
    def shaft_lines(self) -> ShaftLines:
        """Speeds that the user's statement rules out are weighed only where there is a comb to explain."""
        return ShaftLines.of(self.speeds, *self._peaks) if self._rates else self.admitted_shaft_lines

    @cached_property
    def admitted_shaft_lines(self) -> ShaftLines:
        return ShaftLines.of(self.speeds, *self._peaks, among=self.speeds.inside)

    @cached_property
    def _peaks(self) -> tuple[Peaks, Peaks]:
        return self.direct.tallest(np.array([True]), _LINE_POWER), self.reader.peaks

    @cached_property
    def _rates(self) -> list[Comb]:
        """The few largest combs that are not plainly another's harmonics or sidebands, the likeliest rate first."""
        slowest = self.speeds.low * min(shaft.ratio for shaft in self.machine.shafts)
        lowest = max(_LEAST_CYCLES, _SLOWEST_ORDER * slowest)
        highest = max(2 * lowest, _PAST_FASTEST * fastest_order(self.machine) * self.speeds.high)
        rates = [comb for comb in self.reader.search(lowest, highest) if comb.prominence > _LEAST_PROMINENCE]
        rates.sort(key=lambda comb: -comb.size * min(comb.prominence, _PLAINLY_A_RATE) ** _PROMINENCE_POWER)
        return rates[:_MOST_SOURCES]

    @cached_property
    def sources(self) -> list[Source]:
        smeared = self.speed_curve is not None and np.ptp(self.speed_curve) > _SMEARS_MAINS
        seconds = None if smeared else self.envelopes.seconds
        explaining = partial(explain, machine=self.machine, shaft_lines=self.shaft_lines, seconds=seconds)
        return [Source(comb, explaining) for comb in self._rates]

    def hz(self, bins: float) -> float:
        return bins / self.envelopes.seconds


def fastest_order(machine: Machine, unknown: float = _FASTEST_UNKNOWN) -> float:
    """Of any fault of any bearing, in turns of the first shaft."""
    orders = [
        shaft.ratio * bearing.order(fault)
        for shaft in machine.shafts
        for fitted in shaft.bearings
        for bearing in fitted.candidates
        for fault in FAULTS
    ]
    return max(orders, default=unknown * max(shaft.ratio for shaft in machine.shafts))


def gather(
    samples: np.ndarray, rate: float, machine: Machine, speed: StatedSpeed, measured: np.ndarray | None = None
) -> Evidence:
    """Read one unbroken stretch of signal.

    `measured` is a tachometer's speed in rpm at even steps of time through the stretch; `speed` then gives its mean.
    """
    fastest = fastest_order(machine)
    usual_hz = speed.usual / 60
    top_hz = speed.high / 60 if measured is None else measured.max() / 60
    envelopes = envelope_spectra(
        samples,
        rate,
        top=(_HARMONICS_READ * fastest + 1) * top_hz,
        narrowest=_HARMONICS_IN_BAND * fastest_order(machine, _USUAL_UNKNOWN) * usual_hz,
    )
    if measured is not None:
        kept = np.linspace(0, envelopes.seconds * rate / len(samples), len(measured))  # the spectra drop a few samples
        curve = np.interp(kept, np.linspace(0, 1, len(measured)), measured)
        return _read(envelopes, machine, StatedSpeed.near(float(curve.mean()), 0), curve / curve.mean())

    steady = _read(envelopes, machine, speed, None)
    revolutions = usual_hz * envelopes.seconds
    if revolutions < LEAST_REVOLUTIONS:
        return steady
    holds = bool(speed.nominal) and _holds_still(steady, revolutions)
    if holds and revolutions < _REVOLUTIONS_TO_DRIFT:  # a long stretch may still drift a little
        return steady
    guides = _guides(envelopes, revolutions)
    curve = follow_speed(guides, revolutions, widely=not holds)
    if holds and curve is not None and np.ptp(curve) > MORE_THAN_DRIFT:  # the lines were those of a turning point
        curve = follow_speed(guides, revolutions)
    return steady if curve is None else _read(envelopes, machine, speed, curve)


def _holds_still(steady: Evidence, revolutions: float) -> bool:
    """Whether sharp lines show that the stated speed holds, or no band has impacts that a change could smear."""
    envelopes = steady.envelopes
    if (envelopes.kurtosis < _KURTOSIS_BY_CHANCE * envelopes.kurtosis_scatter).all():
        return True
    return bool(steady.admitted_shaft_lines.support.max() > np.interp(revolutions, *_STEADY))


def _read(envelopes: Envelopes, machine: Machine, speed: StatedSpeed, curve: np.ndarray | None) -> Evidence:
    per_rpm = envelopes.seconds / 60
    speeds = Speeds.of(speed.low * per_rpm, speed.high * per_rpm, speed.nominal and speed.nominal * per_rpm)
    floor_bins = max(_LEAST_FLOOR_BINS, int(_FLOOR_ORDERS * speed.usual * per_rpm))
    return Evidence(machine, envelopes, speeds, curve, floor_bins)


def _guides(envelopes: Envelopes, revolutions: float) -> np.ndarray:
    """The signal itself, and of each kind of band the one that is most modulated for its width."""
    modulation = envelopes.spectra[:, int(revolutions) :]
    excess = np.vecdot(modulation, modulation).real * np.sqrt(envelopes.widths)
    excess *= envelopes.kurtosis.clip(0, 1) + 0.01
    rows = [np.argmax(excess * (envelopes.whitened == whitened)) for whitened in (False, True)]
    return np.vstack([envelopes.direct, envelopes.spectra[rows]])
