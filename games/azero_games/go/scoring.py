"""Area scoring: as the board stands, or after the dead stones are taken off."""

import numpy as np

from azero.rules.game import State
from azero_games.go.board import board_of
from azero_games.go.groups import areas_of
from azero_games.go.setup import terms_of


def area_of(state: State, dead: np.ndarray | None = None) -> np.ndarray:
    """[P] 1 for Black's points, -1 for White's, or 0."""
    board = board_of(state)
    stones = board.ravel() if dead is None else board.ravel() * ~dead
    return areas_of(stones[None], len(board))[0]


def black_lead(state: State) -> float:
    return float(area_of(state).sum()) - terms_of(state).komi


def margin_of(lead: float, size: int) -> float:
    """A lead in points, on the scale from -1 to 1 that networks learn."""
    return float(np.tanh(lead / (2 * size)))


def result_text(lead: float) -> str:
    """Black's lead as GTP and SGF write it, such as W+3.5."""
    return f"{'B' if lead > 0 else 'W'}+{abs(round(lead, 2)):g}" if lead else "0"
