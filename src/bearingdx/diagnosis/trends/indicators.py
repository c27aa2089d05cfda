"""What is followed over time, in fixed bands of Hz and orders, and the little of a snapshot that this needs."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...physics.bearing import FAULTS
from ...physics.levels import TOP_HZ
from ...physics.spectrum import Spectrum
from ...units import G, quantity, to_si
from ..result import FAULT_WORDS, Diagnosis, FaultEvidence

# Twelfths of an octave from 2 Hz to 32 kHz, which meet at 1 kHz.
BAND_EDGES = 1000 * 2 ** (np.arange(-108, 61) / 12)
_CENTRES = np.sqrt(BAND_EDGES[:-1] * BAND_EDGES[1:])
WHOLE = len(_CENTRES)  # as the top of a band: all that was recorded
_LOW_HZ = 10.0
# An anti-alias filter is flat up to the rate over this, which a collector calls Fmax.
_RATE_OVER_FMAX = 2.56
_NEAR_STATED = 0.07
_LEAST_BANDS = 4  # a third of an octave
# A fault's lines are there, and not noise, with this many harmonics this far over the floor.
_CLEAR_HARMONICS, _CLEAR_DB = 2, 12.0
_NOISE_HEIGHT = 2.0  # what the highest bins of mere noise reach
# A part of a level that is this small may multiply and mean nothing.
_LEAST_NOISE_SHARE, _LEAST_TONE_SHARE, _LEAST_MM_S = 0.1, 0.3, 0.5


@dataclass(frozen=True)
class Indicator:
    """`exponent` is the power of the speed that it follows on a sound machine, and `doubt` how much machines differ."""

    label: str
    unit: str = "g"
    band: tuple[float, float] | None = None  # Hz
    exponent: float = 1.5
    doubt: float = 0.65
    part: Literal["all", "noise", "tones"] = "all"  # of the band
    is_level: bool = True  # a ratio changes with the rate, and one stray knock doubles it, so it never alarms


def _noise(low: float, high: float, label: str = "") -> Indicator:
    """Tones cross a band's edges as the speed changes, so a narrow band is read without them."""
    span = f"from {low:g} to {high:g} Hz" if high < math.inf else f"above {low:g} Hz"
    return Indicator(label or f"noise {span}", band=(low, high), exponent=1.3, doubt=0.55, part="noise")


# The plainest come first.
INDICATORS = {
    "velocity": Indicator("velocity", "mm/s", (_LOW_HZ, TOP_HZ)),
    "once_per_revolution": Indicator("1x level", "mm/s", doubt=0.7),
    "twice_per_revolution": Indicator("2x level", "mm/s", doubt=0.7),
    "high_frequency": _noise(TOP_HZ, math.inf, "high-frequency level"),
    "overall": Indicator("overall level", band=(_LOW_HZ, math.inf)),
    "tones": Indicator("level of the tones", band=(_LOW_HZ, math.inf), exponent=1.8, doubt=0.8, part="tones"),
    "noise_250_1000": _noise(250, 1000),
    "noise_1000_2000": _noise(1000, 2000),
    "noise_2000_4000": _noise(2000, 4000),
    "noise_4000_8000": _noise(4000, 8000),
    "noise_8000_up": _noise(8000, math.inf),
    "kurtosis": Indicator("kurtosis", "", exponent=0, doubt=0.3, is_level=False),
    **{
        f"{fault}_lines": Indicator(f"height of the {words} lines", "", exponent=0, doubt=0.5, is_level=False)
        for fault, words in FAULT_WORDS.items()
    },
}
NAMES = tuple(INDICATORS)
PLACE = {name: place for place, name in enumerate(NAMES)}
IS_LEVEL = np.array([indicator.is_level for indicator in INDICATORS.values()])
_IN_BANDS = np.array([indicator.band is not None for indicator in INDICATORS.values()])
_PARTS = np.array([("all", "noise", "tones").index(indicator.part) for indicator in INDICATORS.values()])
_FIRST, _STOP = np.searchsorted(_CENTRES, [indicator.band or (0, 0) for indicator in INDICATORS.values()]).T


def band_tops(top: int) -> np.ndarray:
    """Where each indicator's band ends under this top, as places in BAND_EDGES; 0 for those without a band."""
    return np.minimum(_STOP, top)


@dataclass(frozen=True, eq=False)
class Measures:
    """One snapshot, in the recording's own unit, so that a unit which is stated only later can still be applied."""

    unit: str | None
    rate: float
    seconds: float
    rpm: float | None
    speed_doubt: float  # the standard deviation of the speed's logarithm
    bands: np.ndarray  # the mean square between BAND_EDGES
    noise: np.ndarray  # the same without tones
    velocity: float | None
    rotor: tuple[float, float]  # RMS at 1x and 2x; NaN without a speed
    rotor_hz: float
    kurtosis: float
    heights: tuple[float, ...]  # of each fault's lines over the floor; NaN where the evidence was not read
    unclear: tuple[str, ...]  # the indicators that stand for lines, where no line stands out
    _values: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, found: Diagnosis, speed_range: tuple[float, float] | None = None) -> Measures:
        """From a diagnosis that still holds its survey. `speed_range` stands in for a speed that was not found."""
        survey, evidence = found.survey, found.evidence
        assert survey
        spectrum, first = survey.spectrum, survey.harmonics[0] if survey.harmonics else None
        rpm, doubt = found.rpm, 0.0
        # A speed that is refined from weak lines scatters more than a fixed-speed machine's really does.
        if rpm and found.stated_rpm and abs(rpm / found.stated_rpm - 1) < _NEAR_STATED:
            rpm = found.stated_rpm
        if not rpm and speed_range:
            rpm, doubt = math.sqrt(math.prod(speed_range)), math.log(speed_range[1] / speed_range[0]) / math.sqrt(12)
        rotor, unclear = [math.nan, math.nan], []
        for order, name in ((1, "once_per_revolution"), (2, "twice_per_revolution")):
            if first:
                rotor[order - 1] = first.at(order) / float(spectrum.to_velocity(order * first.shaft_hz))
                unclear += [] if first.prominent[2 * order - 1] else [name]
        for fault, lines in evidence.items():
            if sum(db >= _CLEAR_DB for db in lines.harmonics_db) < _CLEAR_HARMONICS:
                unclear.append(f"{fault}_lines")
        return cls(
            spectrum.unit if quantity(spectrum.unit) else None,
            found.rate,
            found.seconds,
            rpm,
            doubt,
            _in_bands(spectrum, spectrum.power),
            _in_bands(spectrum, spectrum.without_tones(slice(None))),
            survey.levels.velocity_rms_mm_s,
            (rotor[0], rotor[1]),
            first.shaft_hz if first else math.nan,
            survey.levels.kurtosis,
            tuple(_height(evidence[fault]) if fault in evidence else math.nan for fault in FAULTS),
            tuple(unclear),
        )

    def in_unit(self, unit: str | None) -> Measures:
        """Taken to be in this unit, if it states none."""
        return self if self.unit or not unit else replace(self, unit=unit)

    @cached_property
    def _as_spectrum(self) -> Spectrum:
        """Without a unit of motion, the signal is taken to be an accelerometer's, with 1 for 1 g."""
        spectrum = Spectrum(_CENTRES, self.bands, self.unit)
        return spectrum if spectrum.calibrated else replace(spectrum, unit="g")

    @property
    def calibrated(self) -> bool:
        return self._as_spectrum.unit == self.unit

    @property
    def family(self) -> str | None:
        """Levels compare only within one: units of motion, volts, or any other single unit."""
        return "motion" if self.calibrated else "V" if self.unit == "mV" else self.unit

    @cached_property
    def top(self) -> int:
        """The place in BAND_EDGES up to which it compares with a recording at another rate."""
        return int(np.searchsorted(BAND_EDGES, 1.001 * self.rate / _RATE_OVER_FMAX)) - 1

    def values(self, top: int) -> np.ndarray:
        """Each of INDICATORS, with the bands cut off at this place in BAND_EDGES; NaN where it has none."""
        if top not in self._values:
            self._values[top] = self._work_out(top)
        return self._values[top]

    def telling(self, top: int) -> np.ndarray:
        """Which indicators are large or clear enough for a rise to mean something."""
        values, least = self.values(top), np.zeros(len(NAMES))
        rotor = [PLACE["once_per_revolution"], PLACE["twice_per_revolution"]]
        least[_IN_BANDS] = _LEAST_NOISE_SHARE * values[PLACE["overall"]]
        least[PLACE["tones"]] = _LEAST_TONE_SHARE * values[PLACE["overall"]]
        least[PLACE["high_frequency"]] = 0  # where wear shows first, long before it is loud
        least[PLACE["velocity"]] = _LEAST_MM_S * self.calibrated
        least[rotor] = max(_LEAST_TONE_SHARE * values[PLACE["velocity"]], _LEAST_MM_S * self.calibrated)
        least[[PLACE[name] for name in self.unclear]] = np.inf
        return values > least

    def _work_out(self, top: int) -> np.ndarray:
        spectrum, stops = self._as_spectrum, band_tops(top)
        gain = to_si(self.unit) if self.unit and not self.calibrated else 1.0
        to_mm_s = gain * spectrum.to_velocity(_CENTRES)
        to_g = to_mm_s * 2e-3 * np.pi * _CENTRES / G
        running = np.zeros((3, WHOLE + 1))
        running[:, 1:] = np.cumsum(np.array([self.bands, self.noise, self.bands - self.noise]) * to_g**2, axis=1)
        values = np.sqrt(np.maximum(running[_PARTS, stops] - running[_PARTS, _FIRST], 0))
        # Under this, what is left as tones is only the noise's own peaks.
        values[PLACE["tones"]] = max(values[PLACE["tones"]], _LEAST_NOISE_SHARE * values[PLACE["overall"]])

        place = PLACE["velocity"]
        lowest = min(_FIRST[place], int(np.searchsorted(BAND_EDGES, 0.7 * (self.rpm or math.inf) / 60)))
        values[place] = np.sqrt((self.bands * to_mm_s**2)[lowest : stops[place]].sum())
        if self.velocity is not None and stops[place] == _STOP[place]:
            values[place] = self.velocity
        recorded = int(np.searchsorted(BAND_EDGES, self.rate / 2)) if top == WHOLE else self.top
        too_narrow = np.minimum(stops, recorded) - _FIRST < _LEAST_BANDS
        values[too_narrow | ((stops > recorded) & (top != WHOLE))] = np.nan

        rotor = gain * np.array(self.rotor) * spectrum.to_velocity(np.array([1, 2]) * self.rotor_hz)
        values[~_IN_BANDS] = [*rotor, self.kurtosis, *self.heights]
        return np.where(values > 0, values, np.nan)


def _height(lines: FaultEvidence) -> float:
    """The harmonics' RMS over the floor. Their modulation depth would scatter with the band that they are read in."""
    powers = [10 ** (db / 10) for db in lines.harmonics_db]
    return max(math.sqrt(sum(powers) / max(len(powers), 1)), _NOISE_HEIGHT)


def _in_bands(spectrum: Spectrum, power: np.ndarray) -> np.ndarray:
    running = np.interp(BAND_EDGES, spectrum.hz + spectrum.step / 2, np.cumsum(power))
    return np.maximum(np.diff(running), 0).astype(np.float32)
