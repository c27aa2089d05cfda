"""Simulated machines, described as an analyst reads them: mm/s at each order, and g of hiss."""

import numpy as np

from bearingdx.recording import Recording
from bearingdx.units import G

QUIET = {1: 0.9, 2: 0.3, 3: 0.1}


def running(orders=QUIET, *, rpm=1485, tones=(), hiss=0.05, rate=12_800, seconds=1.28, seed=0):
    """Acceleration in g. `orders` and `tones` (by Hz) are in mm/s RMS; `rpm` may be a first and a last speed."""
    rng, count = np.random.default_rng(seed), round(rate * seconds)
    shaft_hz = np.linspace(*np.broadcast_to(rpm, 2), count) / 60
    lines = [(order * shaft_hz, mm_s) for order, mm_s in orders.items()]
    lines += [(np.full(count, float(hz)), mm_s) for hz, mm_s in dict(tones).items()]
    # Hiss rises with frequency, as a housing's does, over a sensor's white noise.
    samples = hiss * np.diff(rng.standard_normal(count + 1)) / 2**0.5 + 0.005 * rng.standard_normal(count)
    for hz, mm_s in lines:
        phase = 2 * np.pi * (np.cumsum(hz) / rate + rng.random())
        samples += 2**0.5 * mm_s * 2e-3 * np.pi * hz / G * np.sin(phase)
    return Recording(samples.astype("f4"), rate, "g")


def route_visits(seed, visits=24, scatter=0.2, speeds=(900, 1800), **options):
    """A sound converter-driven machine, measured by hand: each visit's speed and recording.

    Its levels follow powers of the speed that differ from machine to machine. The sensor's place and pressure change
    the whole level by `scatter`, the standard deviation of its logarithm, and each line and the hiss by half as much.
    """
    rng = np.random.default_rng(seed)
    rotor_power, hiss_power, size = rng.uniform(0.5, 3), rng.uniform(0.5, 2), rng.uniform(0.5, 1.5)
    for visit in range(visits):
        rpm = float(rng.uniform(*speeds))
        gain, share = rng.lognormal(0, scatter), rpm / speeds[1]
        lines = QUIET | {5: 0.3, 41: 0.1}  # vanes, and a mesh that crosses 1 kHz
        orders = {
            order: size * gain * share**rotor_power * mm_s * rng.lognormal(0, scatter / 2)
            for order, mm_s in lines.items()
        }
        hiss = 0.1 * gain * share**hiss_power * rng.lognormal(0, scatter / 2)
        yield rpm, running(orders, rpm=rpm, hiss=hiss, seed=1000 * seed + visit, **{"seconds": 0.64, **options})
