"""TwixT, whose observation turns each player's pegs another way and drops two border lines."""

from collections.abc import Sequence

import numpy as np

from azero.rules.game import Game, State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.placement import Placement, by_number


class TwixtEncoder(GenericEncoder):
    """Both players' pegs on one whole board, with a cell for each action."""

    version = 2

    def shape(self) -> Sequence[int]:
        planes, size, _ = super().shape()
        return planes, size, size

    def placement(self, rows: int, columns: int) -> Placement:
        return by_number(self.spiel)

    def features(self, states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
        (tensors, movers), size = self.tensors(states), self.layout.shape[0]
        pegs = tensors.reshape(len(states), 2, -1, size, size - 2)
        board = np.zeros((*pegs.shape[:-1], size), np.float32)
        board[:, 0, :, 1:-1] = pegs[:, 0, :, ::-1].swapaxes(-1, -2)
        board[:, 1, :, :, 1:-1] = pegs[:, 1, :, ::-1, ::-1]
        return board.reshape(len(states), -1), movers


class Twixt(Game):
    encoders = (TwixtEncoder,)
