"""Simulated signals for the benchmarks and tests, made without the package's own simulator."""

import numpy as np
from scipy import signal

import bearingdx
from bearingdx import Bearing

# Approximate geometries: elements, their diameter, the pitch diameter and the contact angle.
BEARINGS = {
    name: Bearing.from_geometry(*geometry)
    for name, geometry in {
        "6205": (9, 7.94, 39.04, 0),
        "6208": (9, 11.9, 60, 0),
        "6309": (8, 17.46, 72.5, 0),
        "6312": (8, 22.225, 95, 0),
        "6316": (8, 28.6, 125, 0),
        "7310": (12, 19.05, 80, 40),
        "NU 316": (13, 24, 125, 0),
        "22220": (19, 20, 143, 9),
    }.items()
}
DISTURBANCES = (None, "vanes", "looseness", "knocks", "converter")
KINDS = ("white noise", "coloured noise", "tones in noise", "knocks in noise")


def foreign_signals(count):
    """Simulated signals with no bearing fault."""
    for seed in range(count):
        rng = np.random.default_rng([2027, seed])
        rate, rpm = rng.choice([12_000, 20_000, 25_600]), rng.uniform(900, 3600)
        time = np.arange(int(rate * rng.uniform(1, 6))) / rate
        x = rng.standard_normal(len(time))
        kind = KINDS[seed % len(KINDS)]
        ringing = signal.iirpeak(rng.uniform(0.1, 0.8), rng.uniform(3, 25))
        if kind == "coloured noise":
            pink = np.fft.irfft(np.fft.rfft(x) * np.arange(1, len(x) // 2 + 2) ** -rng.uniform(0.25, 1), len(x))
            x = pink if seed % 8 < 4 else 0.2 * x + signal.lfilter(*ringing, x)
        elif kind == "tones in noise":
            hz = np.r_[rpm / 60 * np.arange(1, 5), rng.uniform(20, 0.45 * rate, rng.integers(1, 6))]
            x = x * rng.uniform(0.01, 1) + rng.uniform(0, 3, len(hz)) @ np.sin(2 * np.pi * np.outer(hz, time))
        elif kind == "knocks in noise":
            knocks = signal.lfilter(*ringing, np.diff(np.floor(time * rpm / 60), prepend=0))
            x += rng.uniform(0.3, 4) * knocks / knocks.std()
        yield kind, bearingdx.Recording(x, float(rate), rpm=rpm)


class Housing:
    """A bearing housing with two resonances, on a shaft whose speed in rpm is a number or one for each sample.

    `samples` starts as the noise and shaft harmonics of a sound machine, in g. Each method adds a source to it.
    """

    def __init__(self, rpm=1485, length=8192, rate=12_800, seed=0):
        self.rate, self.rng = rate, np.random.default_rng([11, seed])
        self.rpm = np.broadcast_to(rpm, length).astype(float)
        self.time, self.turns = np.arange(length) / rate, np.cumsum(self.rpm) / 60 / rate
        self.resonances = [hz for hz in self.rng.uniform([1000, 2500], [1800, 4500]) if hz < 0.45 * rate]
        self.samples = 0.02 * self._noise() + 0.03 * self.ring(self._noise())
        for order in range(1, 5):
            self.tone(order, self.rng.uniform(0.005, 0.03) / order**0.5)

    def _noise(self):
        return self.rng.standard_normal(len(self.time))

    def ring(self, force):
        rung = sum(signal.lfilter(*signal.iirpeak(hz, 10, fs=self.rate), force) for hz in self.resonances)
        return rung / rung.std()

    def tone(self, order, peak):
        self.samples += peak * np.sin(2 * np.pi * (order * self.turns + self.rng.random()))
        return self

    def impacts(self, order, rms, *, wander=0.0, load_order=None):
        """`wander` is the slip from one to the next; `load_order` how often they pass the load zone."""
        count = int(self.turns[-1] * order) + 2
        turns = (np.cumsum(1 + wander * self.rng.standard_normal(count)) - self.rng.random()) / order
        sizes = self.rng.lognormal(0, 0.15, count)
        if load_order:
            sizes *= 0.1 + np.maximum(np.cos(2 * np.pi * load_order * turns), 0)
        force = np.bincount(np.searchsorted(self.turns, turns), sizes, len(self.time) + 1)[:-1]
        self.samples += rms * self.ring(force)
        return self

    def fault(self, kind, bearing, rms=0.15, *, ratio=1.0, slip=0.004):
        """Of a bearing on a shaft that turns at `ratio` times the speed."""
        order = bearing.bpfi + slip * bearing.bpfo if kind == "inner_race" else bearing.order(kind) * (1 - slip)
        load_order = {"inner_race": ratio, "ball": ratio * bearing.ftf * (1 - slip)}.get(kind)
        return self.impacts(ratio * order, rms, wander=0.006, load_order=load_order)

    def swell(self, order, depth, rms=0.06):
        """Noise that rises and falls smoothly."""
        self.samples += rms * self._noise() * (1 + depth * np.cos(2 * np.pi * order * self.turns))
        return self

    def disturb(self, kind):
        """With one of `DISTURBANCES`."""
        if kind == "vanes":
            vanes = self.rng.integers(3, 8)
            self.tone(vanes, 0.1).swell(vanes, self.rng.uniform(0.2, 0.7))
        elif kind == "looseness":
            self.impacts(1, self.rng.uniform(0.03, 0.1))
        elif kind == "knocks":
            places = self.rng.integers(len(self.time), size=self.rng.integers(1, 12))
            self.samples += 0.03 * self.ring(np.bincount(places, minlength=len(self.time)).astype(float))
        elif kind == "converter":
            supply = 1.012 * self.rng.integers(1, 4) * self.turns
            for side in (-4, -2, 0, 2, 4):
                phase = 0.3 * self.rate * self.time + side * supply + self.rng.random()
                self.samples += self.rng.uniform(0.01, 0.1) * np.sin(2 * np.pi * phase)
        return self

    def diagnose(self, bearing=None, **facts):
        facts.setdefault("rpm", None if "tacho" in facts else float(self.rpm.mean()))
        return bearingdx.diagnose(self.samples, bearing, rate=self.rate, **facts)


def random_housing(seed, profile=None):
    """A designation, a fault or None, and its capture. `profile` gives the relative speed from time 0 to 1."""
    rng = np.random.default_rng([13, seed])
    name, fault = rng.choice(list(BEARINGS)), rng.choice([None, None, "outer_race", "inner_race", "ball"])
    rpm, length = rng.choice([740, 990, 1485, 1770, 2970]), rng.choice([8192, 16_384, 65_536])
    if profile:
        length = 65_536
        rpm = rpm * profile(np.linspace(0, 1, length))
    housing = Housing(rpm, length, seed=seed).disturb(rng.choice(DISTURBANCES))
    if fault:
        housing.fault(fault, BEARINGS[name], np.exp(rng.uniform(np.log(0.04), np.log(0.4))), slip=rng.uniform(0, 0.012))
    return str(name), fault, housing
