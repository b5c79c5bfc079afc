"""Quoridor, whose observation has no walls.

Its grid has the pawns' squares where both coordinates are even, and the walls' grooves between. A
wall's action is its first cell. A pawn's is where the step would lead from the cell (2, 2).
"""

from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.game import State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.placement import Placement, by_number
from azero_games.openspiel.draws import Decisive


class QuoridorEncoder(GenericEncoder):
    """With a plane for the walls, and each move on the cell that it goes to."""

    version = 2

    def shape(self) -> Sequence[int]:
        planes, *board = super().shape()
        return planes + 1, *board

    def placement(self, rows: int, columns: int) -> Placement:
        return by_number(rows * columns)

    def features(self, states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
        (tensors, movers), width = self.tensors(states), self.layout.shape[1]
        moves = Ragged.of(list(map(State.history, states)))
        is_wall = moves.items % 2 == 1  # as the width is odd
        rows, firsts = moves.rows[is_wall, None], moves.items[is_wall, None]
        steps = np.where(firsts // width % 2, 1, width)
        walls = np.zeros((len(states), self.layout.cells), np.float32)
        walls[rows, firsts + steps * np.arange(3)] = 1
        return np.hstack([tensors, walls]), movers

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        cells, width = self.layout.cells, self.layout.shape[1]
        pawns = positions[:, : 2 * cells].reshape(-1, 2, cells).argmax(2)
        own = pawns[np.arange(len(pawns)), positions[:, -1].astype(int)]
        targets = (own[legal.rows] + legal.items - 2 * (width + 1)) % cells
        return np.where(legal.items % 2, legal.items, targets).astype(np.int32)


class Quoridor(Decisive):
    encoders = (QuoridorEncoder,)
