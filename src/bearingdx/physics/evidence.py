"""Fault evidence: what the envelope spectra of one stretch of signal show at each fault's frequencies."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..dsp.drift import steadied
from ..dsp.envelope import Band, Envelopes, envelope_spectra, hann_magnitudes
from .bearing import FAULTS, Bearing
from .combs import Comb, Reader, Search, comb_scores
from .lines import Grid, Lines
from .speed import Speed, find_speed

LEAST_REVOLUTIONS = 10
# How far a line may lie from a shaft harmonic or a mains line, as a share, and still be it.
_SHAFT_WIDTH, _MAINS_WIDTH = 0.0015, 0.001
_MAINS_HZ = (100, 120)  # magnetic forces and rectifiers act at twice the line frequency
_NO_BEARING_ORDER = 7.0
_HUMP_ORDERS = 0.12


@dataclass(frozen=True)
class Evidence:
    shaft_hz: float
    speed: Speed
    drift: float
    bands: list[Band]
    magnitudes: np.ndarray  # the envelope spectra, a row for each band
    kurtosis: np.ndarray
    shaft_modulation: float  # the score of a comb at shaft speed
    strangest: tuple[float, float]  # the order and score of the best comb at any order
    combs: dict[str, Comb]  # this and the rest are by fault
    alone: dict[str, float]  # the score without the lines that the leading fault explains
    hidden: dict[str, float]  # what the score would gain if impacts on shaft and mains lines counted
    humps: dict[str, np.ndarray]  # broad rises at the first three harmonics, and the highest elsewhere

    @property
    def revolutions(self) -> float:
        return self.speed.value


def fastest_order(bearing: Bearing | None) -> float:
    return max(map(bearing.order, FAULTS)) if bearing else _NO_BEARING_ORDER


def lowest_rate(rpm: float, bearing: Bearing | None) -> float:
    """The rate whose band holds four harmonics of the fastest fault."""
    return 8 * fastest_order(bearing) * rpm / 60


def gather(samples: np.ndarray, rate: float, rpm: float, bearing: Bearing | None) -> Evidence:
    """Read one stretch of signal. Without a bearing there are no fault combs, only the rest."""
    stated_hz, fastest = rpm / 60, fastest_order(bearing)
    top = max(4.3 * fastest + 1, 13.5) * stated_hz
    envelopes, drift = steadied(envelope_spectra(samples, rate, top=top, narrowest=3 * fastest * stated_hz), stated_hz)
    stated = stated_hz / envelopes.resolution
    floor_bins = max(41, int(stated))
    magnitudes = hann_magnitudes(envelopes.spectra)
    lines = Lines.of(magnitudes, floor_bins)
    speed = find_speed(Lines.of(hann_magnitudes(envelopes.direct[None]), floor_bins), lines, stated)

    # Gear mesh and its sidebands lie on shaft harmonics too, so they go with them.
    known = lines.on_comb(speed.value, _SHAFT_WIDTH * (2 if drift else 1), 0.4) & speed.confirmed
    for hz in _MAINS_HZ:
        known |= lines.on_comb(hz / envelopes.resolution, _MAINS_WIDTH + drift / 2, 0.3)
    reader = Reader(lines.only(~known), lines, speed)
    everything = lines.grid(lines.weight)

    combs, alone, hidden, humps = {}, {}, {}, {}
    if bearing:
        searches = {fault: Search.of(fault, bearing, speed) for fault in FAULTS}
        combs = {fault: reader.read(fault, bearing, search) for fault, search in searches.items()}
        # Only whitened bands count here: they keep impacts, and lose the beats between tones.
        whitened = np.array([band.whitened for band in envelopes.bands])
        impacts = Grid(everything.cells[:, whitened])
        hidden = {f: max(0.0, searches[f].best_score(impacts) - combs[f].score) for f in FAULTS}
        leader = max(FAULTS, key=lambda fault: combs[fault].score * (0.7 if fault == "cage" else 1))
        rest = reader.without(leader, combs[leader], bearing)
        alone = {f: combs[f].score if f == leader else searches[f].best_score(rest) for f in FAULTS}
        humps = _humps(envelopes, searches, speed.value)
    return Evidence(
        shaft_hz=speed.value * envelopes.resolution,
        speed=speed,
        drift=drift,
        bands=envelopes.bands,
        magnitudes=magnitudes,
        kurtosis=envelopes.kurtosis,
        shaft_modulation=float(comb_scores(everything, np.array([speed.value])).max()),
        strangest=reader.strangest(2 * fastest),
        combs=combs,
        alone=alone,
        hidden=hidden,
        humps=humps,
    )


def _humps(envelopes: Envelopes, searches: dict[str, Search], shaft: float) -> dict[str, np.ndarray]:
    """A fault that strikes in bursts, as a spall on a ball does, smears each line into a hump.

    Averaging log power finds humps and ignores lines.
    """
    rows = [row for row, band in enumerate(envelopes.bands) if band.whitened][:4]  # the widest
    level = 2 * np.log(np.abs(envelopes.spectra[rows]) + 1e-9)
    level[:, 0] = level[:, 1]
    width = max(5, int(_HUMP_ORDERS * shaft))
    rise = uniform_filter1d(level, width) - uniform_filter1d(level, 10 * width)
    humps = {}
    for fault, search in searches.items():
        places = np.round(search.places[search.fit > 0.8, None] * [1, 2, 3]).astype(int)
        found = rise.take(places, axis=1, mode="clip")
        row, best = np.unravel_index((found @ [1, 0.6, 0.3]).argmax(), found.shape[:2])
        multiple = np.arange(rise.shape[1]) / max(1, places[best, 0])
        elsewhere = (np.abs(multiple - np.round(multiple)) > 0.1) & (multiple > 0.3) & (multiple < 2.5)
        humps[fault] = np.append(found[row, best], rise[row, elsewhere].max(initial=0))
    return humps
