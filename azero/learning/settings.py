from typing import Any

from pydantic import Field

from azero.base.settings import Settings
from azero.networks.settings import PrecisionSetting


class LearnerSettings(Settings):
    samples_per_position: float = Field(4.0, gt=0, le=10_000)
    """Training samples for each new position. Whichever side is ahead waits for the other."""
    batch_size: int = Field(128, ge=1, le=65_536)
    """Samples in a step."""
    optimizer: str = "muon"
    """`muon`, which leaves all but hidden layers to AdamW; `adamw`; `sgd`; optax's; or your own."""
    optimizer_options: dict[str, Any] = {}
    """The arguments of one of optax's, such as `lion`, or the options of your own."""
    learning_rate: float = Field(3e-3, gt=0, le=10)
    """The peak rate, on AdamW's scale for Muon too."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """SGD's."""
    frozen: tuple[str, ...] = ()
    """Weights whose names start with one of these stay as they are."""
    warmup_steps: int = Field(50, ge=0)
    """The rate rises linearly over these steps."""
    decay_steps: int = Field(2000, ge=0)
    """The rate falls as 1 / sqrt(1 + step / decay_steps), with no end in view. 0 is off."""
    final_step: int = Field(0, ge=0)
    """Over the last third of the steps up to this one, the rate also falls to a tenth. 0 is off."""
    weight_decay: float = Field(0.02, ge=0, le=1)
    """Decoupled as in AdamW, except for SGD. Biases are exempt, and for Muon the last layers."""
    gradient_clip: float = Field(5.0, gt=0)
    """The largest global norm of a gradient."""
    policy_weight: float = Field(1.0, ge=0)
    """The weight of the policy loss."""
    value_weight: float = Field(1.0, ge=0)
    """The weight of the value loss."""
    next_policy_weight: float = Field(0.0, ge=0)
    """The weight of predicting the next policy, as in KataGo. Each move needs a fixed slot."""
    ownership_weight: float = Field(1.0, ge=0)
    """The weight of predicting who will own each place, if the encoder has places."""
    margin_weight: float = Field(1.0, ge=0)
    """The weight of predicting the final margin, likewise."""
    losses: dict[str, dict[str, Any]] = {}
    """Losses of your own: for each name, a table with its `weight` and its options."""
    average_steps: int = Field(200, ge=1)
    """The published weights are a moving average over about this many steps. 1 is off."""
    publish_steps: int = Field(50, ge=1)
    """Steps between one version of the weights and the next."""
    threads: int = Field(0, ge=0, le=1024)
    """XLA's CPU threads for the learner. 0 is all cores, or half if local workers share them."""
    devices: int = Field(0, ge=0)
    """The GPUs over which a batch is split. 0 is all that divide it, or one beside self-play's."""
    precision: PrecisionSetting = "auto"
    """Of both passes; `auto` is bfloat16 where that is faster. The weights stay float32."""


class ReplaySettings(Settings):
    capacity: int = Field(1_000_000, ge=1, le=1_000_000_000)
    """The most positions that the window ever holds."""
    initial_window: int = Field(10_000, ge=1)
    """The window holds every position up to this many, and then grows more slowly than the run."""
    window_growth: float = Field(0.4, ge=0, le=1)
    """Positions that the window gains for each new one, at first."""
    window_exponent: float = Field(0.75, gt=0, le=1)
    """In the long run, the window grows as this power of the run's positions."""
    td_lambda: float = Field(0.8, ge=0, le=1)
    """The value target, from 0 (this move's search value) to 1 (the game's result)."""
    augment: bool = True
    """Show each sample under a random symmetry."""

    def window(self, positions: int) -> int:
        """KataGo's growing window (Wu, 2019, appendix C)."""
        start, power = self.initial_window, self.window_exponent
        grown = start * (1 + self.window_growth * ((positions / start) ** power - 1) / power)
        return min(positions, self.capacity, max(start, int(grown)))
