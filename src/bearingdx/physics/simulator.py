"""Simulated vibration: the parts that machines are built from here, and one plain rig made of them."""

import numpy as np
from scipy import fft

from ..recording import Recording
from .bearing import Bearing

Resonances = list[tuple[float, float, float]]  # frequency in Hz, damping ratio, gain


class SimulatedShaft:
    """A turning shaft. Each method returns one source of vibration with an RMS of 1."""

    def __init__(self, rate: float, speed_hz: np.ndarray, rng: np.random.Generator) -> None:
        self.rate, self.rng = rate, rng
        self.time = np.arange(len(speed_hz)) / rate
        self.angle = np.cumsum(speed_hz) / rate  # in revolutions
        self.speed_hz = float(speed_hz.mean())

    def noise(self) -> np.ndarray:
        return self.rng.standard_normal(len(self.time), dtype=np.float32)

    def cycle(self, turns: np.ndarray) -> np.ndarray:
        """A cosine of random phase."""
        turns = turns + self.rng.random()
        return np.cos(2 * np.pi * (turns - np.floor(turns)).astype(np.float32))

    def tones(self, orders: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        audible = np.abs(orders) * self.speed_hz < 0.47 * self.rate
        waves = (
            a * self.cycle(order * self.angle)
            for order, a in zip(orders[audible], amplitudes[audible].tolist(), strict=True)
        )
        return unit_rms(sum(waves, np.zeros(len(self.time), np.float32)))

    def strikes(self, order: float, *, wander: float = 0.0, jitter: float = 0.0) -> np.ndarray:
        """The shaft angles of impacts at an order. Slip accumulates (`wander`) or does not (`jitter`)."""
        count = int(self.angle[-1] * order) + 2
        steps = 1 + wander * self.rng.standard_normal(count)
        return (np.cumsum(steps) - self.rng.random() + jitter * self.rng.standard_normal(count)) / order

    def load_zone(self, angles: np.ndarray, order: float, *, width: float = 0.5, floor: float = 0.1) -> np.ndarray:
        """Stribeck's load on a defect that is carried round at `order`."""
        position = np.cos(2 * np.pi * (angles * order + self.rng.random()))
        return floor + np.maximum(1 - (1 - position) / (2 * width), 0) ** 1.5

    def impulses(self, angles: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        places = np.interp(angles, self.angle, np.arange(len(self.angle)), left=-1, right=-1)
        inside = (places >= 0) & (places < len(self.angle) - 1)
        first, share = places[inside].astype(int), places[inside] % 1
        train = np.zeros(len(self.angle), np.float32)
        np.add.at(train, first, amplitudes[inside] * (1 - share))
        np.add.at(train, first + 1, amplitudes[inside] * share)
        return train

    def ring(self, force: np.ndarray, resonances: Resonances) -> np.ndarray:
        """The acceleration of a structure with these resonances."""
        hz = fft.rfftfreq(len(force), 1 / self.rate).astype(np.float32)
        response = sum(
            gain * damping * (hz / f) ** 2 / (1 - (hz / f) ** 2 + 2j * damping * hz / f)
            for f, damping, gain in resonances
        )
        return unit_rms(fft.irfft(fft.rfft(force) * response, len(force)))

    def fault(
        self, kind: str, bearing: Bearing, *, slip: float = 0.0, wander: float = 0.005, spread: float = 0.2
    ) -> tuple[np.ndarray, np.ndarray]:
        """The angles and sizes of a defect's impacts. `slip` is the share by which the cage runs slow."""
        order = bearing.bpfi + slip * bearing.bpfo if kind == "inner_race" else bearing.order(kind) * (1 - slip)
        angles = self.strikes(order, wander=wander, jitter=wander)
        sizes = self.rng.lognormal(0, spread, len(angles))
        zone = {"width": self.rng.uniform(0.3, 1.2), "floor": self.rng.uniform(0.02, 0.5)}
        if kind == "inner_race":
            sizes *= self.load_zone(angles, 1, **zone)
        elif kind == "ball":
            sizes *= self.load_zone(angles, bearing.ftf * (1 - slip), **zone)
            sizes[::2] *= self.rng.uniform(0.5, 1)  # the inner race is further from the sensor
        return angles, sizes


def unit_rms(x: np.ndarray) -> np.ndarray:
    return x / (x.std() + 1e-20)


def simulate(
    fault: str | None,
    *,
    bearing: Bearing | None = None,
    rpm: float = 1797,
    rate: float = 12_000,
    seconds: float = 2,
    severity: float = 1.0,
    drift: float = 0.0,
    seed: int = 0,
) -> Recording:
    """A simulated recording, in g, of a small rig with one fault or (None) a sound bearing.

    `severity` is the RMS of the impacts over that of the noise; `drift` the speed's change from start to end.
    """
    rng = np.random.default_rng(seed)
    machine = SimulatedShaft(rate, rpm / 60 * (1 + drift * np.linspace(-0.5, 0.5, round(seconds * rate))), rng)
    x = machine.noise() + 0.5 * machine.ring(machine.noise(), [(0.08 * rate, 0.1, 1)])
    x += 0.7 * machine.tones(np.arange(1.0, 6), 1 / np.arange(1, 6))
    if fault:
        impacts = machine.fault(fault, bearing or Bearing.from_name("6205"), slip=rng.uniform(-0.003, 0.01))
        resonance = {"inner_race": 0.29, "outer_race": 0.24, "ball": 0.19, "cage": 0.15}[fault] * rate
        x += severity * machine.ring(machine.impulses(*impacts), [(resonance, 0.04, 1)])
    return Recording(0.05 * x, rate, "g", rpm, channel="simulated")
