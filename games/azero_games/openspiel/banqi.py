"""Banqi, whose observation shows only the board and who moves."""

import numpy as np

from azero.rules.game import Game, State
from azero_games.openspiel.extended import ExtendedEncoder

_SQUARES, _KINDS = 32, 14  # red's seven kinds of piece, and then black's


class BanqiEncoder(ExtendedEncoder):
    """With the pieces turned up so far, the mover's colour, and the count towards a draw."""

    added = _KINDS + 2

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        actions, turned, quiet, empty = iter(state.history()), [], 0, set[int]()
        for action in actions:
            if action < _SQUARES:  # a flip, whose piece chance then names
                turned.append(next(actions))
                quiet = 0
            else:
                source, target = divmod(action - _SQUARES, _SQUARES)
                quiet = quiet + 1 if target in empty else 0
                empty.discard(target)
                empty.add(source)
        if turned:  # the first piece is player 0's
            extra[:_KINDS, 0] = np.bincount(turned, minlength=_KINDS)
            extra[-2] = 1 if 2 * turned[0] // _KINDS == state.current_player() else -1
        extra[-1] = quiet / self.spiel.get_parameters()["max_no_progress"]


class Banqi(Game):
    encoders = (BanqiEncoder,)
