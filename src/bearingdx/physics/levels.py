"""Overall condition: statistics, velocity, and the ISO 20816-3 zone."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..dsp.segments import windows_of
from ..errors import UsageError
from ..recording import Recording
from ..units import quantity, to_si

# The A/B, B/C and C/D borders in mm/s RMS, by machine group and support.
ZONE_BORDERS = {
    (1, "rigid"): (2.3, 4.5, 7.1),
    (1, "flexible"): (3.5, 7.1, 11.0),
    (2, "rigid"): (1.4, 2.8, 4.5),
    (2, "flexible"): (2.3, 4.5, 7.1),
}
_TOP_HZ = 1000.0
_FRAME_SECONDS = 4.0
_INTEGRATIONS = {"acceleration": 1, "velocity": 0, "displacement": -1}


@dataclass(frozen=True)
class Levels:
    """In the recording's unit, about its mean; the velocities in mm/s RMS, and None without a unit."""

    rms: float
    peak: float
    crest_factor: float
    kurtosis: float  # 3 for Gaussian noise
    velocity_rms_mm_s: float | None = None
    covers_iso_band: bool = False
    once_per_revolution: float | None = None  # 1x and 2x: velocities if the unit is known, else RMS as it is
    twice_per_revolution: float | None = None

    @property
    def rotor_hint(self) -> str:
        """What the 1x and 2x levels point to, if they carry most of the velocity."""
        once, twice, total = self.once_per_revolution, self.twice_per_revolution, self.velocity_rms_mm_s
        if not (once and twice and total) or np.hypot(once, twice) < 0.7 * total:
            return ""
        if twice > 0.5 * once:
            return f"The 2x level ({twice:.2g} mm/s, against {once:.2g} at 1x) points to misalignment."
        return f"The 1x level ({once:.2g} mm/s) points to unbalance."


def check_machine_class(group: int | None, support: str | None) -> None:
    if (group, support) != (None, None) and (group, support) not in ZONE_BORDERS:
        raise UsageError("an ISO zone needs both --group (1 or 2) and --support (rigid or flexible)")


def iso_zone(levels: Levels, group: int | None, support: str | None) -> str | None:
    if group is None or support is None or levels.velocity_rms_mm_s is None or not levels.covers_iso_band:
        return None
    return "ABCD"[int(np.searchsorted(ZONE_BORDERS[group, support], levels.velocity_rms_mm_s))]


def power_spectrum(recording: Recording, frame_seconds: float = _FRAME_SECONDS) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the mean square in each bin, averaged over half-overlapping Hann frames."""
    rate = recording.require_rate()
    length = fft.prev_fast_len(max(1, min(len(recording), round(frame_seconds * rate))), real=True)
    taper = np.sin(np.arange(0.5, length, dtype=np.float32) * np.float32(np.pi / length)) ** 2
    frames = windows_of(recording.samples, length, max(1, length // 2))
    total = np.zeros(length // 2 + 1)
    for frame in frames:
        total += np.square(np.abs(fft.rfft((frame - frame.mean()) * taper)), dtype=np.float64)
    return fft.rfftfreq(length, 1 / rate), 2 * total / (len(frames) * length * np.square(taper).sum())


def measure(recording: Recording, rpm: float | None) -> Levels:
    samples = recording.samples
    mean, rms = float(samples.mean(dtype=np.float64)), recording.rms
    peak = max(float(samples.max()) - mean, mean - float(samples.min()))
    if rms == 0:
        return Levels(0.0, 0.0, 0.0, 0.0)
    fourth = sum(np.square(np.square((block - mean) / rms)).sum(dtype=np.float64) for block in recording.blocks())
    hz, power = power_spectrum(recording)
    velocity, covered = None, False
    if (integrations := _INTEGRATIONS.get(str(quantity(recording.unit)))) is not None:
        power = (
            power * (1e3 * to_si(str(recording.unit))) ** 2 / (2 * np.pi * np.maximum(hz, 1e-3)) ** (2 * integrations)
        )
        low = 2.0 if rpm and rpm < 600 else 10.0
        velocity = float(np.sqrt(power[(hz >= low) & (hz <= _TOP_HZ)].sum()))
        covered = bool(hz[-1] >= 1.1 * _TOP_HZ and recording.seconds * low >= 5)

    def at(order: int) -> float | None:
        if not rpm or recording.seconds * rpm / 60 < 5:
            return None
        return float(np.sqrt(power[np.abs(hz - order * rpm / 60) <= max(2 * hz[1], 0.02 * order * rpm / 60)].sum()))

    return Levels(rms, peak, peak / rms, float(fourth / len(samples)), velocity, covered, at(1), at(2))
