"""An evaluator for analysis in a game that has no model."""

import math
from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.game import Game, State, side

_ROLLOUT_MOVES = 300
_HEURISTIC_SCALE = 5.0  # a lead of so much is worth a value of 0.76
_GREED = 5.0  # logits for each unit of the value just after a move


class Guesswork:
    """Stands in for a network: by the game's heuristic, or else by even odds and a random game."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._heuristic = next(iter(game.heuristics().values()), None)

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        signs = np.array([side(state.current_player()) for state in states], np.float32)
        logits = np.zeros(len(legal.items), np.float32)
        if self._heuristic:
            moves = zip(legal.rows.tolist(), legal.items.tolist(), strict=True)
            logits[:] = [self._value(states[row].child(action)) for row, action in moves]
            logits *= _GREED * signs[legal.rows]
        return logits, signs * np.array(list(map(self._value, states)), np.float32)

    def _value(self, state: State) -> float:
        """For player 0."""
        if self._heuristic and not state.is_terminal():
            return math.tanh(self._heuristic(state) / _HEURISTIC_SCALE)
        # Seeded by the position, so that its value does not depend on what else is searched.
        state, rng = state.clone(), np.random.default_rng(state.history())
        for _ in range(_ROLLOUT_MOVES):
            if state.is_terminal():
                return self._game.value(state)
            state.apply_action(self._game.random_action(state, rng))
        return 0.0
