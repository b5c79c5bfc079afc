"""Losses that are added by name, with training targets of their own.

Axes: N positions of a game that are trained on, K legal actions (padded), S a loss's `size`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from azero.base.errors import UserError
from azero.base.parts import Part
from azero.base.settings import Settings
from azero.rules.game import State

LossSettings = Mapping[str, Mapping[str, Any]]  # by name: its weight, and its options

_TAKEN = "policy", "value", "next_policy", "margin", "ownership", "fresh_policy", "fresh_value"


class Played(NamedTuple):
    """One game, for `Loss.targets`. Each value is the final return of the position's mover."""

    states: list[State]  # [N]
    values: np.ndarray  # [N] the search's; NaN where none ran
    results: np.ndarray  # [N] the game's; NaN if it has none
    end: State  # not terminal if the game was resigned or cut off


class Sample(NamedTuple):
    """One position in training, as JAX arrays. Values are the mover's."""

    logits: Any  # [K] the network's; -1e9 in the padding
    legal: Any  # [K] False in the padding
    policy: Any  # [K] the policy target; 0 in the padding
    value_logit: Any  # the network's value is its tanh; for a score, see `values_of`
    value: Any  # the value target, or 0
    has_value: Any  # whether there is one
    prediction: Any  # [S] the network's, for this loss
    target: Any  # [S] from `Loss.targets`


class _Weighted(Settings):
    weight: float = Field(1.0, ge=0)


class Loss(Part):
    """A further term of the training loss. `learner.losses.NAME.weight` switches it on.

    If it has a `size`, the network learns to predict that many numbers with a head of their own.
    """

    kind = "loss"
    reserved = _TAKEN
    size: ClassVar[int] = 0

    def __init__(self, options: Any) -> None:
        self.options = options

    def targets(self, game: Played) -> Any:
        """[N, S] in NumPy. A position with a NaN among its targets is left out of this loss."""
        raise UserError(f"the loss {self.name!r} has a size, so it must define `targets`")

    def __call__(self, sample: Sample) -> Any:
        """The loss of one position, in JAX."""
        raise UserError(f"the loss {self.name!r} must define `__call__`")


class _Share(Loss):
    """The cross-entropy of a logit, for a target from 0 to 1."""

    size = 1

    def __call__(self, sample: Sample) -> Any:
        logit, xp = sample.prediction, sample.prediction.__array_namespace__()
        return (xp.logaddexp(0, logit) - logit * sample.target).sum()


class Length(_Share):
    """The moves left in a game that is played to a win, as in Lc0. See `network.hurry`."""

    name = "length"
    _HALF = 30  # moves, for a target of one half

    def targets(self, game: Played) -> np.ndarray:
        numbers = np.array([state.move_number() for state in (*game.states, game.end)])
        is_won = game.end.is_terminal() and any(game.end.returns())
        if not is_won or (np.diff(numbers) <= 0).any():  # a reopened game counts from 0 again
            return np.full(len(game.states), np.nan)
        left = numbers[-1] - numbers[:-1]
        return left / (left + self._HALF)


class Drawn(_Share):
    """Whether the game ends in a draw. See `network.draws`."""

    name = "drawn"

    def targets(self, game: Played) -> np.ndarray:
        return np.where(np.isnan(game.results), np.nan, game.results == 0)


def losses_of(settings: LossSettings) -> list[Loss]:
    """In the order of their targets' columns."""
    classes = [Loss.named(name) for name in sorted(settings)]
    return [
        cls(cls.parse_options(settings[cls.name], f"learner.losses.{cls.name}", _Weighted))
        for cls in classes
    ]


def targets_of(losses: Sequence[Loss], game: Played) -> np.ndarray:
    """[N, the sum of their sizes] float32."""
    count = len(game.states)
    columns = [np.zeros((count, 0), np.float32)]
    for loss in losses:
        if loss.size:
            targets = np.asarray(loss.targets(game), np.float32)
            columns.append(targets[:, None] if targets.ndim == 1 else targets)
            if columns[-1].shape != (count, loss.size):
                raise UserError(
                    f"the loss {loss.name!r} gave targets of shape {targets.shape} for {count} "
                    f"positions: it must give ({count}, {loss.size}), by its size"
                )
    return np.hstack(columns)
