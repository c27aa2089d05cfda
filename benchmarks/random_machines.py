"""Widely randomised simulated machines, sound and faulty, with gears, mains, converters and knocks."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from bearingdx.physics.bearing import FAULTS, Bearing
from bearingdx.physics.simulator import Resonances, SimulatedShaft, unit_rms

_RATES = (5_120, 8_000, 12_000, 12_800, 20_000, 25_600, 48_000)
_MOST_SAMPLES = 130_000
_FAULT_SHARES = (0.31, 0.31, 0.32, 0.06)


@dataclass(frozen=True)
class Case:
    samples: np.ndarray
    rate: float
    stated_rpm: float
    bearing: Bearing
    faults: tuple[str, ...]


class _Random(SimulatedShaft):
    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: float, high: float) -> float:
        """Evenly on a logarithmic scale."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def resonances(self) -> Resonances:
        count = self.rng.integers(1, 5)
        return [
            (self.rng.uniform(0.04, 0.46) * self.rate, self.between(0.01, 0.2), self.between(0.2, 1))
            for _ in range(count)
        ]

    def amplitudes(self, count: int, spread: float = 1.0) -> np.ndarray:
        return self.rng.lognormal(0, spread, count)

    def knocks(self, angles: np.ndarray, spread: float) -> np.ndarray:
        return self.ring(self.impulses(angles, self.amplitudes(len(angles), spread)), self.resonances())

    def swell(self, turns: np.ndarray, depth: float, sharpness: float = 1.0) -> np.ndarray:
        """A periodic gain around 1, from a sinusoid (sharpness 1) to short bursts."""
        shape = (0.5 + 0.5 * self.cycle(turns)) ** sharpness
        return 1 + depth * (shape / shape.mean() - 1)

    def bursts(self, angles: np.ndarray) -> np.ndarray:
        """For each angle, which of a few random spells it falls in; -1 for none."""
        length = self.between(3, 20)
        count = int(self.angle[-1] * self.between(0.08, 0.5) / length) + 1
        distances = np.abs(angles[:, None] - self.rng.uniform(0, self.angle[-1], count))
        return np.where(distances.min(axis=1) < length / 2, distances.argmin(axis=1), -1)

    def carrier(self) -> np.ndarray:
        if self.chance(0.5):
            return self.cycle(self.time * self.rng.uniform(0.05, 0.45) * self.rate)
        return self.ring(self.noise(), self.resonances())

    def background(self, bearing: Bearing) -> np.ndarray:
        """Noise, and all that a sound bearing adds to it: shallow modulation and tones at its own orders."""
        x = self.ring(self.noise(), self.resonances()) * self.between(0.1, 3)
        if self.chance(0.5):
            slope = (np.arange(len(x) // 2 + 1, dtype=np.float32) + 10) ** self.rng.uniform(-1, 0.3)
            x += unit_rms(fft.irfft(fft.rfft(self.noise()) * slope, len(x))) * self.between(0.1, 2)
        for order in (1.0, bearing.bpfo, bearing.bpfi, bearing.ftf):
            if self.chance(0.4):
                x *= self.swell(
                    order * self.rng.normal(1, 0.004) * self.angle, self.between(0.02, 0.15), self.between(1, 3)
                )
        x = unit_rms(x + self.noise() * self.between(0.03, 1))
        if self.chance(0.35):  # rolling noise in a band of its own rises and falls with the load
            rolling = self.ring(self.noise(), self.resonances())
            for order in (1.0, bearing.bpfo, bearing.bpfi, bearing.ftf, 2 * bearing.ftf):
                if self.chance(0.45):
                    # Deep and smooth, or sharp and shallow. Deep and sharp is what damage does.
                    sharpness = self.between(1, 5)
                    depth = self.between(0.08, 0.4) / sharpness
                    rolling *= self.swell(order * self.rng.normal(1, 0.004) * self.angle, depth, sharpness)
            x += rolling * self.between(0.3, 3)
        if self.chance(0.35):  # running marks on both races tick faintly, and about equally
            path, level = self.resonances(), self.between(0.08, 0.5)
            for kind in ("inner_race", "outer_race"):
                marks = self.fault(kind, bearing, slip=self.rng.normal(0, 0.004), wander=self.between(0.0005, 0.004))
                x += self.ring(self.impulses(*marks), path) * level * self.between(0.6, 1.5)
        for order in (bearing.bpfo, bearing.bpfi):
            if self.chance(0.3):  # waviness of the races
                first = self.rng.integers(1, max(2, int(0.4 * self.rate / self.speed_hz / order)))
                orders = (first + np.arange(5)) * order * self.rng.normal(1, 0.004)
                orders = np.append(orders, orders[self.rng.integers(5, size=3)] + self.rng.choice([-2, -1, 1, 2], 3))
                x += self.tones(orders, self.amplitudes(8)) * self.between(0.05, 0.6)
        return x

    def interference(self, bearing: Bearing) -> np.ndarray:
        x = np.zeros(len(self.time), np.float32)
        if self.chance(0.85):
            orders = np.arange(1.0, self.rng.integers(3, 14))
            x += self.tones(orders, self.amplitudes(len(orders)) / orders ** self.rng.random()) * self.between(0.03, 5)
        if self.chance(0.35):  # gear mesh with its sidebands
            orders = self.rng.integers(12, 90) * np.arange(1, 3)[:, None] + np.arange(-3.0, 4)
            x += self.tones(orders.ravel(), self.amplitudes(14) * np.tile([1, 1, 2, 8, 2, 1, 1], 2)) * self.between(
                0.2, 5
            )
        if self.chance(0.4):  # other machines
            orders = np.array(
                [self.between(0.5, 0.45 * self.rate / self.speed_hz) for _ in range(self.rng.integers(1, 8))]
            )
            x += self.tones(orders, self.amplitudes(len(orders))) * self.between(0.1, 30)
        if self.chance(0.3):
            mains = self.rng.choice([100, 120]) * self.rng.normal(1, 0.0004) * self.time
            x += self.carrier() * self.swell(mains, self.rng.random(), self.between(1, 8)) * self.between(0.1, 2)
        if self.chance(0.3):  # a converter's lines lie a motor slip away from even orders
            spacing = self.rng.choice([2, 2, 4, 6]) * self.rng.normal(1.01, 0.012)
            orders = self.rng.uniform(0.05, 0.45) * self.rate / self.speed_hz + spacing * np.arange(-3, 4)
            x += self.tones(orders, self.amplitudes(7)) * self.between(0.1, 2)
        if self.chance(0.2):  # blades, vanes or pistons
            blades = self.rng.integers(2, 10) * self.angle
            x += self.carrier() * self.swell(blades, self.rng.random(), self.between(1, 12)) * self.between(0.3, 3)
            x += self.tones(np.arange(1.0, 3), self.amplitudes(2)) * self.between(0.1, 2)
        if self.chance(0.25):  # looseness, a rub or a chipped tooth
            angles = self.strikes(self.rng.choice([1, 1, 1, 2, 0.5]), jitter=self.between(0.0005, 0.02))
            x += self.knocks(angles, self.between(0.03, 0.6)) * self.between(0.1, 10)
        if self.chance(0.3):  # cavitation, debris or a dropped tool
            angles = self.rng.uniform(0, self.angle[-1], int(self.between(0.02, 8) * self.angle[-1]) + 1)
            if self.chance(0.4):
                angles = np.append(angles[self.bursts(angles) >= 0], angles[0])
            x += self.knocks(angles, self.between(0.2, 1)) * self.between(0.1, 10)
        if self.chance(0.15):  # another shaft, or another bearing
            order = self.between(0.25, 2 * bearing.bpfi)
            if all(abs(order / bearing.order(fault) - 1) > 0.03 for fault in FAULTS):
                angles = self.strikes(order, wander=self.between(0.001, 0.01))
                sizes = self.load_zone(angles, 1) if self.chance(0.4) else np.ones(len(angles))
                x += self.ring(self.impulses(angles, sizes), self.resonances()) * self.between(0.2, 5)
        return x

    def damage(self, kind: str, bearing: Bearing, slip: float) -> np.ndarray:
        angles, sizes = self.fault(
            kind, bearing, slip=slip, wander=self.between(0.001, 0.02), spread=self.between(0.05, 0.7)
        )
        if kind == "outer_race" and self.chance(0.45):  # under unbalance or looseness
            sizes *= self.load_zone(angles, 1, width=self.rng.uniform(0.3, 1), floor=self.between(0.05, 2))
        if kind.endswith("race") and self.chance(0.35):  # no two elements are quite the same size
            elements = round(bearing.bpfo / bearing.ftf)
            sizes *= np.resize(self.amplitudes(elements, self.between(0.1, 0.8)), len(sizes))
        if kind == "ball" and self.chance(0.45):  # the spall is on the rolling track only now and then
            burst = self.bursts(angles)
            sizes *= burst >= 0
            angles = angles + self.rng.random(burst.max() + 2)[burst] / bearing.order(kind)
        elif kind == "ball" and self.chance(0.3):  # it tumbles, and strikes at random while it is loaded
            angles = self.rng.uniform(0, self.angle[-1], len(angles))
            sizes = self.amplitudes(len(angles), 0.6) * self.load_zone(
                angles, bearing.ftf * (1 - slip), width=self.rng.uniform(0.3, 0.8)
            )
        if kind.endswith("race") and self.chance(0.25):  # a turning load shifts the moment of each impact
            angles = angles + self.between(0.03, 0.3) / bearing.order(kind) * self.cycle(angles)
        force = self.impulses(angles, sizes)
        if kind != "cage" and self.chance(0.3):  # a long spall rumbles while it is crossed
            width = max(2, int(self.between(0.05, 0.5) * self.rate / self.speed_hz / bearing.order(kind)))
            force = np.convolve(force, np.hanning(width + 2).astype(np.float32))[: len(force)] * self.noise()
        return self.ring(force, self.resonances())


def random_case(seed: int) -> Case:
    rng = np.random.default_rng([7, seed])
    balls = int(rng.choice([7, 8, 8, 8, 9, 9, 9, 10, 11, 12, 13, 15, 16, 19, 22]))
    bearing = Bearing.from_geometry(balls, rng.uniform(1.5, 2.3) / balls, 1, rng.choice([0, 0, 0, 15, 25]))
    rpm = float(
        rng.choice([np.exp(rng.uniform(np.log(300), np.log(4000))), rng.choice([1480, 1770, 2970]) + rng.normal(0, 15)])
    )
    rate = float(max(rng.choice(_RATES), 10 * bearing.bpfi * rpm / 60))
    revolutions = np.exp(rng.uniform(np.log(12), np.log(400)))
    length = int(max(min(revolutions, _MOST_SAMPLES * rpm / 60 / rate), 12) * 60 / rpm * rate)
    progress = np.linspace(-0.5, 0.5, fft.next_fast_len(length, real=True))
    drift = rng.normal(0, 0.025) * min(1, revolutions / 100) * (rng.random() < 0.2)
    wobble = np.exp(rng.uniform(np.log(1e-5), np.log(2e-3))) * np.sin(rng.uniform(3, 20) * progress + rng.uniform(0, 7))
    machine = _Random(rate, rpm / 60 * (1 + drift * progress + wobble), rng)

    count = rng.choice(3, p=[0.42, 0.52, 0.06])
    faults = tuple(rng.choice(FAULTS, count, replace=False, p=_FAULT_SHARES).tolist())
    slip = rng.uniform(0, 0.045) if machine.chance(0.12) else rng.normal(0.001, 0.007)
    x = machine.background(bearing) + machine.interference(bearing)
    if machine.chance(0.12):  # a sound cage may rattle a little
        x += machine.knocks(machine.strikes(bearing.ftf, wander=0.003, jitter=0.02), 0.5) * machine.between(0.1, 0.4)
    level = machine.between(0.7 if "cage" in faults else 0.2, 12)
    for fault in faults:
        x += machine.damage(fault, bearing, slip) * level * machine.between(0.6, 1.5)
    if machine.chance(0.3):  # the recorder's own filter
        spectrum = fft.rfft(x)
        spectrum[int(rng.uniform(0.6, 0.95) * len(spectrum)) :] *= 1e-3
        x = fft.irfft(spectrum, len(x))
    error = rng.uniform(-0.06, 0.06) if machine.chance(0.5) else rng.normal(0, 0.005)
    return Case(x, rate, rpm / (1 + error), bearing, faults)
