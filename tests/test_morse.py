import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import noise

from bearingdx import BearingdxError, morse_cwt
from bearingdx.dsp.images import scalogram_images
from bearingdx.dsp.morse import morse_magnitudes

PEAK = (20 / 3) ** (1 / 3)


def filtered_spectra(x):
    """The filter bank on the reflected signal, in double precision and with no short cuts."""
    n = len(x)
    scales = 0.689989 * 2 ** (np.arange(200) / 10)
    w = scales[scales <= n / 5.84544, None] * np.pi * np.arange(n) / n
    return np.fft.fft(np.r_[x, x[::-1]])[:n] * 2 * (w / PEAK) ** 20 * np.exp(PEAK**3 - w**3)


def closed_form(x):
    return np.fft.ifft(filtered_spectra(x), 2 * len(x))[:, : len(x)]


def test_periods_are_those_that_mathworks_lists():
    _, frequencies = morse_cwt(np.zeros(1024), rate=2)
    assert len(frequencies) == 80
    assert 1 / frequencies[:5] == pytest.approx([1.1517, 1.2344, 1.3230, 1.4180, 1.5197], abs=1e-4)


@given(st.integers(16, 3000), st.integers(0, 99))
def test_agrees_with_the_closed_form_at_any_length(length, seed):
    x = noise(length, seed=seed)
    difference = np.abs(morse_cwt(x, 1)[0] - closed_form(x))
    assert difference[7:].max() < 1e-4
    # The highest wavelets are cut off at half the rate and so never die out; their padding is finite.
    assert difference[:7].mean() < 0.03


@pytest.mark.parametrize("length", [16, 256, 1024, 40_960])
def test_a_length_that_needs_no_padding_agrees_in_every_row(length):
    x = noise(length)
    assert np.abs(morse_cwt(x, 1)[0] - closed_form(x)).max() < 1e-4


@pytest.mark.parametrize("row", [8, 25, 50])
def test_a_unit_sinusoid_has_magnitude_one(row):
    hz = morse_cwt(np.zeros(2048), 1000)[1][row]
    magnitudes = np.abs(morse_cwt(np.cos(2 * np.pi * hz * np.arange(2048) / 1000), 1000)[0])[:, 900:1100]
    assert magnitudes.mean(axis=1).argmax() == row
    assert magnitudes[row] == pytest.approx(1, abs=1e-3)


def test_agrees_with_ssqueezepy_away_from_the_edges():
    # As ssqueezepy 0.6.6 gives them at our scales, with its "gmw" wavelet of gamma 3 and beta 20.
    theirs = [0.05231 - 0.16127j, -0.06334 - 0.09228j, -0.11626 - 0.27078j, -0.06051 + 0.07033j, -0.02035 - 0.06552j]
    assert morse_cwt(noise(1024), 1)[0][[7, 16, 25, 34, 44], 512] == pytest.approx(theirs, abs=1e-4)


def test_leading_axes_are_a_batch():
    x = noise(2, 3, 301)
    assert np.allclose(morse_cwt(x, 1)[0][1, 2], morse_cwt(x[1, 2], 1)[0], atol=1e-5)


@pytest.mark.parametrize("length", [448, 1792])
def test_magnitudes_follow_the_full_transform(length):
    x = noise(length)
    averaged = np.abs(closed_form(x)).reshape(-1, 224, length // 224).mean(axis=2)
    assert np.abs(morse_magnitudes(x, 224) - averaged).mean() < 0.03 * averaged.mean()


@given(st.integers(16, 600), st.integers(1, 300))
def test_a_column_of_magnitudes_is_a_mean_over_equal_steps(length, columns):
    x = noise(length)
    ours = morse_magnitudes(x, columns)
    for row in (0, len(ours) // 2, -1):
        spectrum, errors = filtered_spectra(x)[row], []
        for steps in {columns << doubling for doubling in range(10) if columns << doubling < length} | {columns}:
            middles = (np.arange(steps) + 0.5) * length / steps - 0.5
            exact = np.polyval(spectrum[::-1], np.exp(1j * np.pi * middles / length)) / (2 * length)
            errors.append(np.abs(ours[row] - np.abs(exact).reshape(columns, -1).mean(axis=1)).max())
        assert min(errors) < 1e-4


def test_an_image_shows_a_burst_in_red_at_its_time_and_frequency():
    time = np.arange(1024)
    burst = np.exp(-(((time - 768) / 30) ** 2)) * np.cos(2 * np.pi * 0.217 * time)
    image = scalogram_images(burst[None], 224)[0]
    assert (image.shape, image.dtype) == ((224, 224, 3), np.uint8)
    assert image[29, 168, 0] > 100 and image[29, 168, 2] == 0
    assert image[200, 20, 2] > 100 and image[200, 20, 0] == 0


@pytest.mark.parametrize("x", [np.zeros(5), np.full(64, np.nan), np.zeros(64, complex), 3.0])
def test_bad_input_is_refused(x):
    with pytest.raises(BearingdxError):
        morse_cwt(x, 1)
