"""Everything that happens to a window before the network, the same in training and in use."""

from dataclasses import dataclass

import numpy as np

from ..datasets.windows import Windows
from ..dsp.images import scalogram_images
from ..dsp.rates import USABLE_BAND, band_limited
from ..dsp.segments import standardised
from ..dsp.vmd import denoise


@dataclass(frozen=True)
class FrontEnd:
    rate: float
    window: int
    denoise: bool = False
    image_size: int | None = None
    features: tuple[str, ...] = ()  # the names of the fault evidence that the network itself takes

    @property
    def bandwidth(self) -> float:
        return self.rate * USABLE_BAND

    @property
    def stride(self) -> int:
        """Between test windows. Long windows overlap, so that a short signal has several."""
        return self.window if self.window <= 2048 else self.window // 4

    @property
    def is_heavy(self) -> bool:
        return self.denoise or self.image_size is not None

    def views(self, windows: Windows) -> dict[str, np.ndarray]:
        """The network's inputs, by name. Filtering and z-scoring `wave` are the network's own first layers."""
        wave = windows.array
        views = {"wave": wave}
        if self.is_heavy:
            wave = band_limited(standardised(wave))
        if self.denoise:
            views["denoised"] = wave = denoise(wave)
        if self.image_size:
            views["image"] = scalogram_images(wave, self.image_size)
        if self.features:
            views["evidence"] = windows.evidence_or_zeros(len(self.features))
        return views

    def steps(self) -> list[str]:
        """What must run before an exported graph, in words."""
        steps = {
            "VMD denoising (input 'denoised')": self.denoise,
            f"a {self.image_size} px Morse scalogram (input 'image')": self.image_size,
        }
        return [step for step, needed in steps.items() if needed]
