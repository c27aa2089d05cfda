"""The signal processing and the training-free diagnosis, in the library."""

from functools import partial

import numpy as np
import polars as pl
from common import alone, compared, data, side_by_side
from speed_commands import seconds_and_peak

import bearingdx
from bearingdx.dsp.images import scalogram_images
from bearingdx.dsp.morse import morse_magnitudes, morse_scales
from bearingdx.dsp.threads import cores, in_threads
from bearingdx.dsp.vmd import vmd


def windows(count, length):
    samples = bearingdx.read(data() / "cwru/118.mat", channel="DE").samples
    return np.resize(samples / samples.std(), (count, length)).astype(np.float32)


def ssqueezepy_cwt(length):
    from ssqueezepy import Wavelet, cwt

    wavelet, scales = Wavelet(("gmw", {"gamma": 3, "beta": 20}), dtype="float32"), morse_scales(length)
    return lambda x: cwt(x, wavelet, scales=scales)[0]


def plain_images(length, size=224):
    """What a user would write: ssqueezepy on the batch, a Matplotlib colour map, and Pillow."""
    from matplotlib import colormaps
    from PIL import Image

    transform, jet = ssqueezepy_cwt(length), colormaps["jet"]

    def draw(x):
        colours = (jet(m / m.max(), bytes=True)[..., :3] for m in np.abs(transform(x)))
        return np.stack([Image.fromarray(c).resize((size, size), Image.Resampling.BILINEAR) for c in colours])

    return draw


def morse(folder):
    for count, length in (
        (256, 256),
        (64, 802),
        (64, 1021),
        (64, 1024),
        (1, 1024),
        (16, 4096),
        (8, 12_007),
        (2, 65_536),
    ):
        x = windows(count, length)
        ours, theirs = side_by_side(partial(bearingdx.morse_cwt, x, 1), partial(ssqueezepy_cwt(length), x), rounds=15)
        yield compared(f"`morse_cwt`, {count} × {length} samples", ours, "ssqueezepy, batched", theirs)
    try:
        import fcwt
    except ImportError:
        yield alone("Magnitudes against fCWT", "needs fcwt and libfftw3-single3")
        return
    x, rows = windows(64, 1024), len(morse_scales(1024))
    wavelet = fcwt.Morlet(2.0)
    scales = fcwt.Scales(wavelet, fcwt.FCWT_LOGSCALES, 12_000, 22, 5200, rows)
    out = np.zeros((rows, 1024), np.complex64)

    def with_fcwt(plan):
        for window in x:
            plan.cwt(window, scales, out)
            np.abs(out)

    ours, *theirs = side_by_side(
        partial(in_threads, partial(morse_magnitudes, columns=224), np.split(x, 4)),  # as the images take them
        *(partial(with_fcwt, fcwt.FCWT(wavelet, threads, False, True)) for threads in (1, cores())),
        rounds=15,
    )
    yield compared("Magnitudes for the network, 64 × 1024", ours, "fCWT (Morlet), its best thread count", min(theirs))


def images(folder):
    for length in (802, 1024, 2999):
        x = windows(64, length)
        ours, theirs = side_by_side(partial(scalogram_images, x, 224), partial(plain_images(length), x))
        yield compared(f"224 px images, 64 × {length}", ours, "ssqueezepy, Matplotlib, Pillow", theirs)


def decomposition(folder):
    from vmdpy import VMD

    x = windows(96, 1200)
    ours, theirs = side_by_side(partial(vmd, x), lambda: [VMD(w, 2000, 0, 4, 0, 1, 1e-7) for w in x], rounds=3)
    yield compared("VMD, 96 × 1200, four modes", ours, "vmdpy", theirs)


def text_tables(folder):
    samples = np.random.default_rng(0).standard_normal((4_000_000, 2))
    np.savetxt(blanks := folder / "blanks.txt", samples[:2_000_000], fmt="%10.6f")
    pl.DataFrame(samples).write_csv(commas := folder / "commas.csv", float_precision=7)
    for name, path in (("blanks", blanks), ("commas", commas)):
        seconds, peak = seconds_and_peak("inspect", path)
        yield alone(f"`inspect`, {path.stat().st_size / 1e6:.0f} MB of text between {name}", f"{seconds:.2f} s, {peak}")
