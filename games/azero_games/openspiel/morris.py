"""Nine men's morris, whose observation shows only the board."""

import numpy as np

from azero.rules.game import State
from azero_games.openspiel.draws import Decisive
from azero_games.openspiel.extended import ExtendedEncoder

_MEN = 9


class MorrisEncoder(ExtendedEncoder):
    """With each player's men in hand, and whether a mill has just been closed."""

    added = 3

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        text = str(state)
        first, second, *_ = text.partition("Men to deploy:")[2].split()
        extra[0], extra[1], extra[2] = int(first) / _MEN, int(second) / _MEN, "Capture" in text


class Morris(Decisive):
    encoders = (MorrisEncoder,)
