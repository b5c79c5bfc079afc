"""Checkers, whose observation does not show a jump that is under way."""

import itertools

import numpy as np

from azero.rules.game import Game, State
from azero_games.openspiel.extended import ExtendedEncoder

_QUIET_MOVES = 40  # without a capture, for a draw


class CheckersEncoder(ExtendedEncoder):
    """With the pieces that may move, and the count towards a draw."""

    added = 2

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        # An action is (cell * 4 + direction) * 2, and 1 more for a capture.
        extra[0, [action // 8 for action in state.legal_actions()]] = 1
        quiet = itertools.takewhile(lambda action: action % 2 == 0, reversed(state.history()))
        extra[1] = len(list(quiet)) / _QUIET_MOVES


class Checkers(Game):
    encoders = (CheckersEncoder,)
