"""Minimax with alpha-beta pruning and a transposition table; expectimax at chance nodes.

Scores are player 0's. A finished game outweighs any heuristic, and a sooner win scores higher.
Games other than duels have `MaxN`.
"""

import math
from collections.abc import Hashable

import numpy as np

from azero.rules.game import Game, Heuristic, State, side

WIN = 1e12


class TooLarge(Exception):
    """The search passed its limit of nodes."""


class Minimax:
    def __init__(
        self,
        game: Game,
        heuristic: Heuristic = lambda state: 0.0,
        *,
        prune: bool = True,
        remember: bool = True,
        max_nodes: float = math.inf,
    ) -> None:
        self._game, self._heuristic = game, heuristic
        self._prune, self._remember = prune, remember
        self._bounds: dict[tuple[Hashable, float], tuple[float, float]] = {}
        self.max_nodes = max_nodes
        self.nodes = 0  # states visited so far

    def choose(self, state: State, depth: float, rng: np.random.Generator) -> int:
        """One of the best moves, uniformly: the first in a random order."""
        actions = rng.permutation(self._game.legal_actions(state)).tolist()
        sign, best, best_action = side(state.current_player()), -math.inf, actions[0]
        for action in actions:
            window = (best, math.inf) if sign > 0 else (-math.inf, -best)
            score = sign * self.value(state.child(action), depth - 1, *window)
            if score > best:
                best, best_action = score, action
        return best_action

    def best_moves(self, state: State, depth: float) -> list[int]:
        scores = self.scores(state, depth)
        best = max(scores.values())
        return [action for action, score in scores.items() if score == best]

    def scores(self, state: State, depth: float) -> dict[int, float]:
        """The exact score of each move, for the mover."""
        sign, actions = side(state.current_player()), self._game.legal_actions(state)
        return {action: sign * self.value(state.child(action), depth - 1) for action in actions}

    def value(
        self, state: State, depth: float, alpha: float = -math.inf, beta: float = math.inf
    ) -> float:
        """The score, looking `depth` moves ahead. Outside (alpha, beta) it is only a bound."""
        self.nodes += 1
        if self.nodes > self.max_nodes:
            raise TooLarge
        if state.is_terminal():
            return self._game.value(state) * (WIN - state.move_number())
        if state.is_chance_node():
            outcomes = state.chance_outcomes()
            return sum(odds * self.value(state.child(action), depth) for action, odds in outcomes)
        if depth <= 0:
            return self._heuristic(state)
        if not self._remember:
            return self._best(state, depth, alpha, beta)
        key = self._game.key(state), depth
        low, high = self._bounds.get(key, (-math.inf, math.inf))
        if low >= beta or low == high:
            return low
        if high <= alpha:
            return high
        score = self._best(state, depth, alpha, beta)
        self._bounds[key] = (score if score > alpha else low, score if score < beta else high)
        return score

    def _best(self, state: State, depth: float, alpha: float, beta: float) -> float:
        maximising = state.current_player() == 0
        best = -math.inf if maximising else math.inf
        for action in self._game.legal_actions(state):
            score = self.value(state.child(action), depth - 1, alpha, beta)
            if maximising:
                best, alpha = max(best, score), max(alpha, score)
            else:
                best, beta = min(best, score), min(beta, score)
            if self._prune and alpha >= beta:
                break
        return best


class MaxN:
    """Each mover takes the first of the moves that are best for itself."""

    def __init__(self, game: Game, *, max_nodes: float = math.inf) -> None:
        self._game, self.max_nodes, self.nodes = game, max_nodes, 0
        self._known: dict[tuple[Hashable, float], np.ndarray] = {}

    def choose(self, state: State, depth: float, rng: np.random.Generator) -> int:
        return int(rng.choice(self.best_moves(state, depth)))

    def best_moves(self, state: State, depth: float) -> list[int]:
        actions, mover = self._game.legal_actions(state), state.current_player()
        own = np.array([self.value(state.child(action), depth - 1)[mover] for action in actions])
        return np.array(actions)[np.isclose(own, own.max(), 1e-9, 1e-12)].tolist()

    def value(self, state: State, depth: float) -> np.ndarray:
        """[players] the returns, looking `depth` moves ahead."""
        game = self._game
        self.nodes += 1
        if self.nodes > self.max_nodes:
            raise TooLarge
        if state.is_terminal():
            return np.array(game.returns(state))
        if depth <= 0:
            return game.paid([state])[0]
        if state.is_chance_node():
            outcomes = game.searched_outcomes(state)
            return np.sum([odds * self.value(state.child(a), depth) for a, odds in outcomes], 0)
        if (key := (game.key(state), depth)) not in self._known:
            values = (self.value(state.child(a), depth - 1) for a in game.legal_actions(state))
            self._known[key] = max(values, key=lambda value: value[state.current_player()])
        return self._known[key]
