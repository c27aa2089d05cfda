"""What the user says about the shaft speed."""

from dataclasses import dataclass

# An induction motor's slip and a worn belt put the true speed this far from the nameplate's, in per cent.
NAMEPLATE_TOLERANCE = 6.0


@dataclass(frozen=True)
class StatedSpeed:
    """The limits of the first shaft's speed, in rpm. `nominal` is None where only a range was given."""

    low: float
    high: float
    nominal: float | None = None

    @classmethod
    def near(cls, rpm: float, tolerance: float | None = None) -> StatedSpeed:
        """A speed that may be `tolerance` per cent off, either way round; a nameplate's by default."""
        share = (NAMEPLATE_TOLERANCE if tolerance is None else tolerance) / 100
        return cls(rpm * (1 - share), rpm / (1 - share), rpm)

    @property
    def usual(self) -> float:
        """The nominal speed, or the middle of the range."""
        return self.nominal or (self.low * self.high) ** 0.5
