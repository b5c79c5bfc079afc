"""Pig, whose observation has an input for every score, and so shows none as near another."""

from collections.abc import Sequence

import numpy as np
import pyspiel
from pydantic import Field

from azero.base.settings import Settings
from azero.rules.encoder import Encoder, Layout
from azero.rules.game import Game, State
from azero.rules.player import RulePlayer

_ROLL, _STOP = 0, 1


def _totals(tensors: np.ndarray, players: int) -> np.ndarray:
    """[B, 1 + players]: the turn's total, and each player's score."""
    return tensors.reshape(len(tensors), 1 + players, -1).argmax(2)


class Totals(Encoder):
    """The turn's total, the scores from the mover's on, and the mover's if it stops. Each is given
    as 4 times its share of the goal, and then again as ln((1 + what it lacks) / (1 + the goal))."""

    name = "totals"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._players, self._goal = spiel.num_players(), spiel.get_parameters()["winscore"]
        self.layout = Layout((2 * (self._players + 2),), global_slots=2)

    def observe(self, states: Sequence[State]) -> np.ndarray:
        tensors, movers = self.tensors(states)
        totals, seats = _totals(tensors, self._players), movers[:, None] + np.arange(self._players)
        scores = np.take_along_axis(totals[:, 1:], seats % self._players, 1)
        return np.hstack([totals[:, :1], scores], dtype=np.int32)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        totals = np.column_stack([positions, positions[:, :2].sum(1)])
        lacking = np.log1p(np.maximum(self._goal - totals, 0))
        return np.hstack(
            [4 * totals / self._goal, lacking - np.log1p(self._goal)], dtype=np.float32
        )


class Hold(RulePlayer):
    """Rolls until the turn's total is `at` or more, or wins the game."""

    class Options(Settings):
        at: int = Field(20, ge=1)

    def best_moves(self, state: State) -> Sequence[int]:
        total = _totals(np.array([state.observation_tensor()]), self.game.payoffs.players)[0, 0]
        return [_ROLL if total < self.options.at and _ROLL in state.legal_actions() else _STOP]


class Pig(Game):
    encoders = (Totals,)
    players = {"hold": Hold}
    limits = {"players": (2, 10)}
    boards = {f"{count} players": f"pig(players={count})" for count in (2, 3, 4)}
    extra_opponents = ("hold",)
