import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import noise, record
from scipy import fft

from bearingdx import load_dataset
from bearingdx.dsp import fourier
from bearingdx.dsp.noise import with_noise
from bearingdx.dsp.rates import band_limited, resample
from bearingdx.dsp.segments import best_length, candidate_lengths, standardised
from bearingdx.dsp.vmd import denoise, vmd
from bearingdx.experiments.protocols import class_lengths

TONES = np.array([0.02, 0.11, 0.3])


def tones(length):
    return np.array([[1], [0.6], [0.4]]) * np.cos(2 * np.pi * np.outer(TONES, np.arange(length)))


def test_table_1_of_the_first_paper(real):
    lengths = class_lengths(load_dataset(real / "cwru/ten_classes_0hp.csv"))
    assert list(lengths.values()) == [802, 642, 1003, 561, 962, 1003, 802, 882, 962, 802]


def test_the_chosen_length_is_a_whole_number_of_periods():
    candidates = candidate_lengths(12_000, 1797)
    assert (candidates[0], candidates[-1]) == (481, 1003)
    assert best_length([np.tile(noise(642), 20)], candidates) == 642


@pytest.mark.parametrize("length", [1200, 1201])
def test_vmd_separates_known_tones(length):
    modes, centres = vmd(tones(length).sum(axis=0), modes=3)
    assert centres == pytest.approx(TONES, abs=1e-3)
    assert np.abs(modes - tones(length))[:, 100:-100].max() < 0.02


def test_vmd_agrees_with_vmdpy():
    from vmdpy import VMD

    x = tones(1200).sum(axis=0) + 0.2 * noise(1200)
    theirs, _, centres = VMD(x, 2000, 0, 3, 0, 1, 1e-7)
    ours, our_centres = vmd(x, modes=3)
    assert our_centres == pytest.approx(centres[-1], abs=1e-4)
    assert np.abs(ours - theirs).max() < 0.01


@given(st.integers(32, 400), st.integers(0, 99))
def test_vmd_of_a_window_does_not_depend_on_its_batch(length, seed):
    x = noise(4, length, seed=seed)
    assert np.allclose(vmd(x, iterations=50)[0][2], vmd(x[2], iterations=50)[0], atol=1e-4)


def test_vmd_memory_is_linear_in_length_and_free_of_iterations():
    def peak(length, iterations):
        x = noise(length)
        tracemalloc.start()
        vmd(x, iterations=iterations, tolerance=0)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(100_000, 10) < 11 * peak(10_000, 10)
    assert peak(10_000, 200) < 1.1 * peak(10_000, 10)


def test_denoising_brings_a_window_nearer_to_the_clean_one():
    clean = standardised(record("outer_race", severity=20).samples[:1200])
    noisy = with_noise(clean, 0, np.random.default_rng(0))
    assert np.var(denoise(noisy) - clean) < 0.7 * np.var(noisy - clean)


@given(st.floats(-20, 30), st.floats(1e-6, 1e6))
def test_noise_has_the_stated_ratio(snr, gain):
    x = gain * noise(20_000, seed=1)
    assert 10 * np.log10(x.var() / (with_noise(x, snr, np.random.default_rng(0)) - x).var()) == pytest.approx(
        snr, abs=0.2
    )


def test_the_original_rate_leaves_no_mark_on_the_band():
    def shape(x):
        power = np.abs(np.fft.rfft(standardised(band_limited(x)).reshape(-1, 200) * np.hanning(200))) ** 2
        return np.log10(power.mean(axis=0) + 1e-3)

    assert np.abs(shape(noise(240_000)) - shape(resample(noise(960_000, seed=1), 48_000, 12_000)))[2:].max() < 0.1


@given(st.integers(1, 1 << 32))
def test_quick_lengths_are_scipys(length):
    assert fourier.quick_length_from(length) == fft.next_fast_len(length, real=True)
    assert fourier.quick_length_up_to(length) == fft.prev_fast_len(length, real=True)


@given(st.integers(2, 300), st.integers(0, 40))
def test_padded_spectra_stay_in_single_precision_and_invert(length, padding):
    signals = noise(3, length).astype(np.float32)
    spectra = fourier.to_spectra(signals, length + padding)
    back = fourier.to_signals(spectra, length + padding)
    assert (spectra.dtype, back.dtype) == (np.complex64, np.float32)
    assert back == pytest.approx(np.pad(signals, ((0, 0), (0, padding))), abs=1e-5)
