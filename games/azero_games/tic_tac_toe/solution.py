"""The solved game: its suite, and openings that leave it drawn."""

import functools
from collections.abc import Iterator

import numpy as np

from azero.players.minimax import Minimax
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.records import Problem


@functools.cache
def _solver(game: Game) -> Minimax:
    return Minimax(game)


def good_moves(game: Game, state: State) -> tuple[int, ...]:
    """Those that keep the game-theoretic result."""
    results = {a: np.sign(score) for a, score in _solver(game).scores(state, np.inf).items()}
    return tuple(action for action in results if results[action] == max(results.values()))


def every_position() -> Iterator[Problem]:
    """All 4,520 reachable positions that are not over, grouped by the marks on the board."""
    game = load_game("tic_tac_toe")
    states = [game.initial_state()]
    for marks in range(9):
        for state in states:
            name, actions = str(state).replace("\n", "/"), tuple(state.history())
            yield Problem(name, f"move-{marks + 1}", game.name, actions, good_moves(game, state))
        children = {str(c): c for s in states for c in map(s.child, s.legal_actions())}
        states = [child for child in children.values() if not child.is_terminal()]
