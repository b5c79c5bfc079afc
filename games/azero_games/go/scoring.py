"""Area scoring: as the board stands, or after the dead stones are taken off."""

import numpy as np

from azero.rules.game import State
from azero_games.go.board import board_of
from azero_games.go.groups import areas_of, groups_of
from azero_games.go.setup import terms_of
from azero_games.go.tactics import survival_of

_GAMES = 400


def area_of(state: State, dead: np.ndarray | None = None) -> np.ndarray:
    """[P] 1 for Black's points, -1 for White's, or 0."""
    board = board_of(state)
    stones = board.ravel() if dead is None else board.ravel() * ~dead
    return areas_of(stones[None], len(board))[0]


def black_lead(state: State, dead: np.ndarray | None = None) -> float:
    return float(area_of(state, dead).sum()) - terms_of(state).komi


def dead_stones(state: State) -> np.ndarray:
    """[P] bool: the groups that are lost in most casual games from here, at a game's end."""
    board = board_of(state)
    stones, size = board.ravel(), len(board)
    survival = survival_of(stones, size, _GAMES, np.random.default_rng(0))
    labels = groups_of(stones[None], size)[0][0] + 1
    means = np.bincount(labels, survival) / np.maximum(np.bincount(labels), 1)
    return (stones > 0) & (means[labels] < 1 / 2)
