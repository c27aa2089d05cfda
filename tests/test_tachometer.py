import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import noise, record
from scipy.signal import lfilter

from bearingdx.dsp.tachometer import NotFollowed, shaft_angle
from bearingdx.recording import Tachometer

RATE, SECONDS = 10_000, 3.0
TIME = np.arange(int(RATE * SECONDS)) / RATE
SHAPES = {
    "narrow": lambda phase: 5.0 * (phase < 0.04),
    "square": lambda phase: 5.0 * (phase < 0.5),
    "wide": lambda phase: 5.0 * (phase < 0.8),
    "sine": lambda phase: 2.5 * np.sin(2 * np.pi * phase),
    "sawtooth": lambda phase: 5 * phase,
    "ac_coupled": lambda phase: lfilter([1, -1], [1, -0.9], 5.0 * (phase < 0.3)),
    "drooping": lambda phase: lfilter([1, -1], [1, -0.997], 5.0 * (phase < 0.2)),
    "pickup": lambda phase: 200 * (phase - 0.5) * np.exp(-(((phase - 0.5) / 0.05) ** 2)),
}
seeds = st.integers(0, 10_000)


def turning(seed):
    """The turns at each sample of a run-up, a run-down or a swing, over as much as two to one."""
    rng = np.random.default_rng(seed)
    hz = np.linspace(*rng.uniform(15, 30, 2), len(TIME)) * (1 + rng.uniform(0, 0.1) * np.sin(2 * TIME + seed))
    return rng.random() + np.cumsum(hz) / RATE


def edges_of(turns, places=(0,)):
    angles = (np.arange(100)[:, None] + places).ravel()
    return np.interp(angles[(angles > turns[0]) & (angles < turns[-1])], turns, TIME)


def error(tacho, turns):
    """The largest slip between the angle found and the true one, in turns."""
    angle = shaft_angle(tacho, SECONDS)
    assert (angle.times[0], angle.times[-1], angle.turns[0]) == (0, SECONDS, 0)
    assert (np.diff(angle.times) > 0).all() and (np.diff(angle.turns) > 0).all()
    off = np.interp(TIME, angle.times, angle.turns) - turns
    return np.abs(off - np.median(off)).max()


@pytest.mark.parametrize("shape", SHAPES)
@given(seeds, st.sampled_from([1, -1, 1e-3]), st.sampled_from([0, -12]), st.sampled_from([0, 0.1, 0.5]))
def test_any_pulse_shape_polarity_and_noise(shape, seed, gain, offset, hiss):
    turns = turning(seed)
    pulses = gain * (SHAPES[shape](turns % 1) + hiss * noise(len(TIME), seed=seed)) + offset
    assert error(Tachometer("pulses", pulses.astype("f4"), RATE), turns) < 0.015 + 0.12 * hiss


@given(seeds)
def test_edges_are_timed_between_samples(seed):
    turns = 0.3 + (24.7 + seed / 1e4) * TIME
    pulses = np.tanh(3 * np.sin(2 * np.pi * turns))[::20]  # 20 samples a turn
    assert error(Tachometer("pulses", pulses, RATE / 20), turns) < 0.01


@given(seeds, st.sampled_from([1, 2, 3, 8, 60]), st.integers(0, 2), st.integers(0, 2))
def test_uneven_missed_and_false_pulses(seed, pulses, missed, false):
    rng, turns = np.random.default_rng(seed), turning(seed)
    edges = edges_of(turns, (np.arange(pulses) + rng.uniform(0, 0.6, pulses)) / pulses)
    edges = np.r_[np.delete(edges, rng.integers(len(edges), size=missed)), rng.uniform(0, SECONDS, false)]
    assert error(Tachometer("times", np.sort(edges), pulses=pulses), turns) < 0.03


def test_what_was_mended_is_said():
    edges = np.arange(0.01, 3, 0.04)
    assert shaft_angle(Tachometer("times", edges), 3).notes == ()
    (note,) = shaft_angle(Tachometer("times", np.r_[np.delete(edges, [20, 21]), 2.02]), 3).notes
    assert "2 missed" in note and "1 false" in note


def test_bounce_spikes_gaps_and_a_growing_pickup():
    turns = turning(1)
    phase = turns % 1
    bouncing = 5.0 * ((phase < 0.005) | ((phase > 0.01) & (phase < 0.2)))
    spiked, holed = SHAPES["narrow"](phase), SHAPES["narrow"](phase)
    spiked[[700, 20_000]], holed[5000:5900] = 90, np.nan
    for pulses in (bouncing, spiked, holed, (1 + TIME / 2) * SHAPES["sine"](phase)):
        assert error(Tachometer("pulses", pulses, RATE), turns) < 0.02


def test_a_part_of_a_longer_list_of_times():
    angle = shaft_angle(Tachometer("times", np.arange(0, 60, 0.04)).cut(20, 21), 1.0)
    assert angle.rpm == pytest.approx(1500) and angle.turns[-1] == pytest.approx(25)


@given(seeds, st.sampled_from([1, 100, 1000]), st.sampled_from([1, -1]))
def test_a_speed_channel_with_gaps_and_glitches(seed, step, sign):
    turns = turning(seed)
    rpm = sign * 60 * RATE * np.gradient(turns)[::step]
    rpm[len(rpm) // 4], rpm[len(rpm) // 2], rpm[len(rpm) * 3 // 4] = np.nan, 0, 1e6
    assert error(Tachometer("speed", rpm, RATE / step), turns) < 0.06


def dropped(values, start, stop, to=0.0):
    return np.where((start <= TIME) & (stop > TIME), to, values)


PULSES = SHAPES["narrow"](turning(0) % 1)


@pytest.mark.parametrize(
    ("kind", "values", "why"),
    [
        ("pulses", 0 * TIME + 5, "does not change"),
        ("pulses", np.nan * TIME, "does not change"),
        ("pulses", 1.0 * (TIME > 1), "too few"),
        ("pulses", dropped(PULSES, 1, 1.6), r"from 0\.9\d* to 1\.6\d* s, as in a dropout"),
        ("pulses", dropped(PULSES, 0, 1), "from 0 to 1"),
        ("pulses", dropped(PULSES, 2, 3), "to 3 s"),
        ("pulses", SHAPES["narrow"](turning(0) % 1) + SHAPES["narrow"]((turning(0) + 0.3) % 1), "pulses in a turn"),
        ("times", np.arange(100, 200, 0.04), "too few"),
        ("speed", 0 * TIME, "zero"),
        ("speed", dropped(1500, 0.5, 2, np.nan), r"from 0\.4\d* to 2"),
        ("speed", noise(len(TIME)), "as no shaft speed does"),
    ],
)
def test_a_speed_that_cannot_be_followed_says_why(kind, values, why):
    with pytest.raises(NotFollowed, match=rf"The tachometer \(key\) .*{why}"):
        shaft_angle(Tachometer(kind, values, RATE, channel="key"), SECONDS)


@given(seeds, st.sampled_from([0, 0.9, 0.999]), st.sampled_from([1, 4]))
def test_noise_is_never_followed(seed, colour, pulses):
    with pytest.raises(NotFollowed):
        shaft_angle(
            Tachometer("pulses", lfilter([1], [1, -colour], noise(len(TIME), seed=seed)), RATE, pulses), SECONDS
        )


@pytest.mark.parametrize("label", ["healthy", "inner_race", "outer_race"])
def test_vibration_is_never_followed(label):
    recording = record(label, seconds=2)
    with pytest.raises(NotFollowed):
        shaft_angle(Tachometer("pulses", recording.samples, recording.rate), recording.seconds)


@pytest.mark.parametrize("shape", ["square", "sine"])
def test_memory_stays_flat_and_no_turn_is_lost_between_pieces(shape):
    peaks = []
    for seconds in (60, 480):
        time = np.arange(5000 * seconds) / 5000
        turns = 24.3 * time + 20 * np.sin(time / 9)
        tacho = Tachometer("pulses", SHAPES[shape](turns % 1).astype("f4"), 5000)
        tracemalloc.start()
        angle = shaft_angle(tacho, seconds)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert np.abs(np.interp(time, angle.times, angle.turns) - turns).max() < 0.02
    assert peaks[1] < 1.5 * peaks[0]
