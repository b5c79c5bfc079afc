from pydantic import Field

from azero.base.settings import Duration, Settings

NEWEST_KEPT = 2  # checkpoints


class CheckpointSettings(Settings):
    every: Duration = Field(120, gt=0)
    """The longest time between checkpoints."""
    early: Duration = Field(5, gt=0)
    """A new run saves this often, and then whenever it is a third older."""
    parts: int = Field(0, ge=0, le=1000)
    """It also saves after each of this many equal parts of its limit. 0 is off."""
    keep: int = Field(16, ge=NEWEST_KEPT + 1)
    """Checkpoints kept: the first, the newest two, and others spread over the run."""

    def interval(self, age: float) -> float:
        return min(self.every, max(self.early, age / 3))
