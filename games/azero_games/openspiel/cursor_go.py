"""Go by cursor, whose observation has neither the opponent's cursor nor its pass."""

import numpy as np

from azero.rules.game import Game, State
from azero_games.openspiel.extended import ExtendedEncoder

_STONE, _PASS = 4, 5  # the actions that end a turn; those before are up, down, left and right


class CursorGoEncoder(ExtendedEncoder):
    added = 2

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        size, actions = self.layout.shape[0], np.array(state.history(), int)
        ends = actions >= _STONE
        theirs = (ends.sum() - ends.cumsum()) % 2 == 1
        steps = np.array([size, -size, -1, 1, 0, 0])[actions[theirs]]
        extra[0, size // 2 * (size + 1) + steps.sum()] = 1
        extra[1] = _PASS in actions[ends][-1:]


class CursorGo(Game):
    encoders = (CursorGoEncoder,)
