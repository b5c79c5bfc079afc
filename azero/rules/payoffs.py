"""What a game pays, and so what a value is. Axes: B positions, Q players.

A value has an entry for each player: the return that it can expect when the game is over. Each
mover maximises its own. A network gives those entries from the mover's on, and without what the
players have been paid already. In a duel it gives the mover's alone, since the other is its
negative.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyspiel

from azero.base.points import points

Returns: TypeAlias = tuple[float, ...]  # by player

_Type = pyspiel.GameType


@dataclass(frozen=True)
class Payoffs:
    players: int
    is_duel: bool  # two players, whose returns sum to zero
    is_scored: bool  # returns are points, in the game's own units; or else results, from -1 to 1
    is_shared: bool  # nobody has an opponent: it is a puzzle, or all are paid alike

    @classmethod
    def of(cls, spiel: pyspiel.Game) -> "Payoffs":
        """With more than two players, a result is what the losers pay the winner at the end."""
        kind, players = spiel.get_type(), spiel.num_players()
        zero_sum = players > 1 and kind.utility == _Type.Utility.ZERO_SUM
        small = max(spiel.max_utility(), -spiel.min_utility()) <= players
        at_the_end = kind.reward_model == _Type.RewardModel.TERMINAL
        is_scored = not (zero_sum and (players == 2 or (small and at_the_end)))
        is_shared = players == 1 or kind.utility == _Type.Utility.IDENTICAL
        return cls(players, zero_sum and players == 2, is_scored, is_shared)

    @property
    def outputs(self) -> int:
        """The values that a network gives. An array of single ones has no axis for them."""
        return 1 if self.is_duel else self.players

    def by_player(self, outputs: np.ndarray, movers: np.ndarray) -> np.ndarray:
        """[B, Q] from a network's values."""
        outputs = outputs.reshape(len(movers), self.outputs)
        entries = np.hstack([outputs, -outputs]) if self.is_duel else outputs
        return np.take_along_axis(entries, self._seats(-movers), 1)

    def as_outputs(self, values: np.ndarray, movers: np.ndarray) -> np.ndarray:
        """The inverse of `by_player`."""
        entries = np.take_along_axis(values, self._seats(movers), 1)
        return entries[:, 0] if self.outputs == 1 else entries

    def score(self, value: float) -> float:
        """A value for people: points as they are, and a result as a share of the wins."""
        return value if self.is_scored else (1 + (self.players - 1) * value) / self.players

    def written(self, score: float) -> str:
        return points(score) if self.is_scored else f"{score:.0%}"

    def _seats(self, first: np.ndarray) -> np.ndarray:
        return (first[:, None] + np.arange(self.players)) % self.players


def zero_sum(value: float | None) -> Returns | None:
    """Both players' returns in a duel, from player 0's."""
    return None if value is None else (0.0 + value, 0.0 - value)


def winners(returns: Returns) -> list[int]:
    """The players with the highest return."""
    return [player for player, own in enumerate(returns) if own == max(returns)]
