"""Everything about a model but its weights."""

from dataclasses import dataclass

from .front_end import FrontEnd
from .fusion import Fusion
from .meanings import Meanings

LONGEST_WINDOW, LARGEST_IMAGE, MOST_LABELS = 1 << 16, 1024, 1000


@dataclass(frozen=True)
class ModelSpec:
    arch: str
    labels: list[str]
    meanings: Meanings  # the verdict that each label stands for; None where that is not certain
    front_end: FrontEnd
    pretrained: bool = False
    threshold: float = 1.0  # unfamiliarity above which the model gives no verdict
    caveat: str = ""  # what its test says about new bearings
    fusion: Fusion | None = None  # how the evidence joins the network's answer

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the fault evidence that the model reads."""
        return self.fusion.features if self.fusion else self.front_end.features
