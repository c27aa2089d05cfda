"""Fault evidence: the real combs in one stretch of signal, and where each may come from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..dsp.envelope import Envelopes, envelope_spectra
from ..dsp.tracking import follow_speed, turns_of
from .bearing import FAULTS
from .combs import HARMONICS, Comb, CombReader
from .lines import Lines
from .machine import Machine
from .origins import Explanation, explain
from .speed import ShaftLines, Speeds
from .stated_speed import StatedSpeed

# Noise gives a comb that counts as real in at most this share of all stretches, whatever their length.
FALSE_ALARM_RATE = 0.01
# With no bearing given: the order of the fastest fault that is looked for, and of a usual one.
_FASTEST_UNKNOWN, _USUAL_UNKNOWN = 12.0, 6.0
# The spectra hold this many harmonics of the fastest fault, and the narrowest band this many.
_HARMONICS_READ, _HARMONICS_IN_BAND = 4.3, 3.0
# Combs are sought from under a cage's order to past the fastest fault's, in case the stated speed is too low.
_SLOWEST_ORDER, _PAST_FASTEST, _LEAST_CYCLES = 0.25, 1.7, 2.5
_FLOOR_ORDERS, _LEAST_FLOOR_BINS = 2, 64
_SPEED_LINE_POWER, _ENVELOPE_SPEED_LINE_POWER = 5.0, 10.0  # the best of many bands is high by chance
_LEAST_SIZE, _LEAST_PROMINENCE, _MOST_SOURCES = 0.08, 0.9, 6
_PLAINLY_A_RATE = 1.3  # in prominence
_SMEARS_MAINS = 0.01  # a change of speed, peak to peak


@dataclass(frozen=True)
class Source:
    """A real comb, and its explanations, the likeliest first."""

    comb: Comb
    explanations: list[Explanation]

    def probability(self, test: Callable[[Explanation], bool]) -> float:
        return sum(explanation.probability for explanation in self.explanations if test(explanation))


@dataclass(frozen=True)
class Evidence:
    machine: Machine
    reader: CombReader
    direct: Lines  # of the signal itself, scaled to an RMS of 1
    combs: list[Comb]  # that show in some band, real or not
    sources: list[Source]  # the likeliest to be a rate of impacts first
    shaft_lines: ShaftLines
    speed_curve: np.ndarray | None  # over its mean, at even steps of time; None for a steady speed

    @property
    def envelopes(self) -> Envelopes:
        return self.reader.envelopes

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
    revolutions = usual_hz * envelopes.seconds
    if measured is None:
        curve = follow_speed(_guides(envelopes, revolutions), revolutions)
    else:  # the spectra leave out a few samples at the end
        kept = np.linspace(0, envelopes.seconds * rate / len(samples), len(measured))
        curve = np.interp(kept, np.linspace(0, 1, len(measured)), measured)
        speed, curve = StatedSpeed.near(float(curve.mean()), 0), curve / curve.mean()
    if curve is not None:
        envelopes = envelopes.in_angle(turns_of(curve))

    per_rpm = envelopes.seconds / 60
    speeds = Speeds.of(speed.low * per_rpm, speed.high * per_rpm, speed.nominal and speed.nominal * per_rpm)
    floor_bins = max(_LEAST_FLOOR_BINS, int(_FLOOR_ORDERS * revolutions))
    reader = CombReader(envelopes, Lines.of(envelopes.spectra, floor_bins))
    direct = Lines.of(envelopes.direct[None], floor_bins)
    shaft_lines = ShaftLines.of(
        speeds,
        signal=direct.tallest(np.array([True]), _SPEED_LINE_POWER),
        envelope=reader.lines.tallest(reader.usable, _ENVELOPE_SPEED_LINE_POWER),
    )
    lowest = max(_LEAST_CYCLES, _SLOWEST_ORDER * speeds.low * min(shaft.ratio for shaft in machine.shafts))
    highest = max(2 * lowest, _PAST_FASTEST * fastest * speeds.high)
    combs = reader.search(lowest, highest)
    # Every band is tried at every place that the last harmonic can tell apart, in two ways.
    trials = 2 * len(envelopes.bands) * (highest - lowest) * len(HARMONICS)
    real = [comb for comb in combs if comb.surprise > np.log(trials / FALSE_ALARM_RATE) and comb.size > _LEAST_SIZE]
    seconds = envelopes.seconds if curve is None or np.ptp(curve) < _SMEARS_MAINS else None
    sources = [Source(comb, explain(comb, machine, shaft_lines, seconds)) for comb in _rates_first(real)]
    return Evidence(machine, reader, direct, combs, sources, shaft_lines, curve)


def _rates_first(combs: list[Comb]) -> list[Comb]:
    """The few largest that are not plainly harmonics or sidebands of another."""
    rates = [comb for comb in combs if comb.prominence > _LEAST_PROMINENCE]
    return sorted(rates, key=lambda comb: -comb.size * min(comb.prominence, _PLAINLY_A_RATE) ** 4)[:_MOST_SOURCES]


def _guides(envelopes: Envelopes, revolutions: float) -> np.ndarray:
    """The signal itself, and of each kind of band the one that is most modulated for its width."""
    modulation = envelopes.spectra[:, int(revolutions) :]
    excess = np.vecdot(modulation, modulation).real * np.sqrt(envelopes.widths)
    excess *= envelopes.kurtosis.clip(0, 1) + 0.01
    rows = [np.argmax(excess * (envelopes.whitened == whitened)) for whitened in (False, True)]
    return np.vstack([envelopes.direct, envelopes.spectra[rows]])
