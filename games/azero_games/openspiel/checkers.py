"""Checkers and Chinese checkers, whose observations do not show a jump that is under way."""

import itertools

import numpy as np

from azero.rules.game import Game, State
from azero_games.openspiel.draws import Decisive
from azero_games.openspiel.extended import ExtendedEncoder

_QUIET_MOVES = 40  # without a capture, for a draw
_HOLES, _DIRECTIONS = 121, 6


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


class ChineseCheckersEncoder(ExtendedEncoder):
    """With the holes of this turn's hops: 1 for where the piece is, and -1 for those it left."""

    added = _HOLES

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        if "hopping" not in str(state):
            return
        extra[state.legal_actions()[0] // _DIRECTIONS] = 1
        for move in reversed(state.full_history()):
            if move.player != state.current_player():
                break
            extra[move.action // _DIRECTIONS] = -1


class ChineseCheckers(Decisive):
    encoders = (ChineseCheckersEncoder,)
