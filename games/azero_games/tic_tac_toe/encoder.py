from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries, stones


class TicTacToeEncoder(Encoder):
    """Planes: the mover's marks, the opponent's, and empty cells. A move's slot is its cell."""

    name = "planes"
    layout = Layout((3, 3, 3), cell_slots=1, global_slots=0)
    symmetries = Symmetries.of_board(grid_symmetries(3, 3), 9, 9)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.tensors(states)  # empty, player 1, player 0
        return stones(tensors[:, 18:], tensors[:, 9:18], movers)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        return (positions.reshape(-1, 3, 3, 1) == (1, -1, 0)).astype(np.float32)
