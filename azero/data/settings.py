from pydantic import Field

from azero.base.settings import Settings


class FitSettings(Settings):
    """For `azero fit` alone."""

    epochs: float = Field(4, gt=0, le=100_000)
    """Passes over the training games. The learning rate falls towards their end."""
    buffer: int = Field(200_000, ge=1, le=100_000_000)
    """Positions that are in memory and shuffled together, from up to eight times as many."""
    validation_positions: int = Field(2000, ge=0)
    """About this many measure each checkpoint. 0 is off."""
