from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.encoder import Encoder, Layout, Symmetries, grid_symmetries, stones


class GoEncoder(Encoder):
    """A move's slot is its point, and the pass has the one global slot.

    A position is the points (1 for the mover, -1 for the opponent, -2 for the stone just played),
    then whether the last move was a pass, then the mover's sign for komi.

    Planes:
      0-2   the mover's stones, the opponent's, and empty points
      3     the last move, which also locates a ko
      4     ones if the last move was a pass, so that another would end the game
      5     komi from the mover's side, in tens of points
    """

    name = "stones"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        parameters = spiel.get_parameters()
        size, self._komi = parameters["board_size"], parameters["komi"]
        points = self._points = size * size
        self.layout = Layout((size, size, 6), cell_slots=1, global_slots=1)
        self.symmetries = Symmetries.of_board(grid_symmetries(size, size), points + 2, points + 1)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        points = self._points
        tensors, movers = self.tensors(states)  # black, white, empty, white to play
        positions = np.zeros((len(states), points + 2), np.int8)
        positions[:, :points] = stones(tensors[:, :points], tensors[:, points : 2 * points], movers)
        # A pass marks the entry after the points. With no last move, the mark is overwritten below.
        last = [(state.history() or [points + 1])[-1] for state in states]
        positions[np.arange(len(states)), last] = -2
        positions[:, -1] = 2 * movers - 1
        return positions

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        points = positions[:, : self._points]
        planes = np.empty((*points.shape, 6), np.float32)
        planes[..., 0], planes[..., 1], planes[..., 2] = points > 0, points < 0, points == 0
        planes[..., 3] = points == -2
        planes[..., 4] = positions[:, -2:-1] != 0
        planes[..., 5] = positions[:, -1:] * (self._komi / 10)
        return planes.reshape(-1, *self.layout.shape)
