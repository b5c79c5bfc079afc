"""An evaluator for analysis in a game that has no model."""

import math
from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.game import Game, State

_ROLLOUT_MOVES = 300
_HEURISTIC_SCALE = 5.0  # a lead of so much is worth a value of 0.76
_GREED = 5.0  # logits for each unit of the value just after a move


class Guesswork:
    """Stands in for a network: by the game's heuristic, or else by even odds and a random game."""

    def __init__(self, game: Game) -> None:
        self._game = game
        heuristics = game.heuristics() if game.payoffs.is_duel else {}
        self._heuristic = next(iter(heuristics.values()), None)

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        logits = np.zeros(len(legal.items), np.float32)
        if self._heuristic:
            moves = zip(map(states.__getitem__, legal.rows), legal.items.tolist(), strict=True)
            logits[:] = [self._returns(s.child(action))[s.current_player()] for s, action in moves]
        returns = np.array(list(map(self._returns, states)), np.float32)
        return _GREED * logits, self._game.to_come(states, returns)

    def _returns(self, state: State) -> Sequence[float]:
        if self._heuristic and not state.is_terminal():
            value = math.tanh(self._heuristic(state) / _HEURISTIC_SCALE)
            return value, -value
        # Seeded by the position, so that its value does not depend on what else is searched.
        state, rng = state.clone(), np.random.default_rng(state.history())
        for _ in range(_ROLLOUT_MOVES):
            if state.is_terminal():
                return self._game.returns(state)
            state.apply_action(self._game.random_action(state, rng))
        return self._game.paid([state])[0].tolist()
