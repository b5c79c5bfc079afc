"""Hex, whose observation is declared with its rows and columns swapped."""

from collections.abc import Sequence

import numpy as np

from azero.rules.game import Game, State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.placement import Placement, by_number

_STONES = ("xXyz", "oOpq", ".")  # in the text: Black's, White's and none


class HexEncoder(GenericEncoder):
    version = 2

    def shape(self) -> Sequence[int]:
        planes, columns, rows = super().shape()
        return planes, rows, columns

    def placement(self, rows: int, columns: int) -> Placement:
        return by_number(self.spiel)

    def plane_orders(self) -> list[Sequence[int]]:
        """A stone's plane says which edge it is joined to, and a half turn swaps the edges."""
        (own,) = super().plane_orders()
        return [own, (0, 2, 1, 3, 4, 5, 7, 6, 8)] if len(own) == 9 else [own]

    def features(self, states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
        if self.layout.shape[-1] > len(_STONES) + 2:
            return self.tensors(states)
        # With `plain_obs_tensor`, OpenSpiel also fills the planes by the wrong shape.
        cells = np.array([str(state).split() for state in states])
        planes = np.hstack([np.isin(cells, list(marks)) for marks in _STONES])
        return planes.astype(np.float32), np.array([s.current_player() for s in states], np.int8)


class Hex(Game):
    encoders = (HexEncoder,)
