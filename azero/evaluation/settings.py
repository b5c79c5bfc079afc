from pydantic import Field

from azero.base.settings import Settings
from azero.search.settings import MAX_SIMULATIONS


class EvaluationSettings(Settings):
    share: float = Field(0.03, ge=0, le=0.9)
    """The share of the learner's wall time spent on rating checkpoints. 0 is off."""
    early_share: float = Field(0.15, ge=0, le=0.9)
    """The share in a call's first two minutes, so that a short run has several ratings."""
    games: int = Field(20, ge=2, le=100_000)
    """Games against each opponent."""
    simulations: int = Field(16, ge=0, le=MAX_SIMULATIONS)
    """The checkpoint's simulations, here and at the gate."""
    ladder: tuple[str, ...] = ()
    """Fixed opponents, weakest first. Empty for the game's own ladder."""
    gate_steps: int = Field(0, ge=0)
    """Gating: steps between matches of new weights against the published ones. 0 is off."""
    gate_games: int = Field(100, ge=2, le=100_000)
    """Gating: the games of that match. They come on top of `share`."""
    gate_score: float = Field(0.55, ge=0, le=1)
    """Gating: the score that new weights need in order to be published."""
