"""Gomoku, whose cells are declared as one row, however many dimensions the board has."""

from collections.abc import Sequence

from azero.rules.game import Game
from azero.rules.generic_encoder import GenericEncoder


class GomokuEncoder(GenericEncoder):
    """The last two dimensions are the board, and any others are stacked as planes."""

    version = 2

    def shape(self) -> Sequence[int]:
        planes, cells = super().shape()
        size = self.spiel.get_parameters()["size"]
        return (planes * cells // size**2, size, size) if cells > size else (planes * cells,)


class Gomoku(Game):
    encoders = (GomokuEncoder,)
