from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero.ragged import Ragged


class DotsAndBoxesEncoder(Encoder):
    """One cell for each dot, which owns the line to its right, the line below, and the box between.

    A position is the drawn lines, in the order of the actions, and then the mover's lead in boxes.
    Who owns which box cannot affect the rest of the game, and is left out.

    Planes:
      0, 1   the line to the right, and the line below, is open
      2-6    the box has 0, 1, 2, 3 or 4 sides
      7      the mover's lead, in fours of boxes
      8      ones if the number of open lines is odd
      9      ones
    """

    name = "dots"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        parameters = spiel.get_parameters()
        rows, columns = self._boxes = parameters["num_rows"], parameters["num_cols"]
        self.layout = Layout((rows + 1, columns + 1, 10), cell_slots=2, global_slots=0)
        dots = np.arange((rows + 1) * (columns + 1)).reshape(rows + 1, columns + 1)
        slots = np.concatenate([2 * dots[:, :-1].ravel(), 2 * dots[:-1].ravel() + 1])
        self._slots = slots.astype(np.int32)  # by action

        # In a picture with a pixel for each dot, line and box, the symmetries are a grid's.
        height, width = 2 * rows + 1, 2 * columns + 1
        (row, column), down = np.divmod(slots // 2, columns + 1), slots % 2
        pixels = (2 * row + down) * width + 2 * column + 1 - down
        action_at = np.zeros(height * width, np.int32)
        action_at[pixels] = np.arange(len(slots))
        sources = action_at[grid_symmetries(height, width)[:, pixels]]
        by_action = Symmetries.of_board(sources, len(slots) + 1, len(slots))
        images = np.tile(np.arange(self.layout.slots, dtype=np.int32), (len(sources), 1))
        images[:, slots] = slots[by_action.slots]
        self.symmetries = Symmetries(by_action.sources, images)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.tensors(states)
        # (empty, player 0, player 1) x dot x (line right, line down, box)
        planes = tensors.reshape(len(states), 3, -1, 3)
        drawn = planes[:, 1:, :, :2].sum(1).reshape(len(states), -1)[:, self._slots]
        lead = (planes[:, 1, :, 2] - planes[:, 2, :, 2]).sum(1) * (1 - 2 * movers)
        return np.column_stack([drawn, lead]).astype(np.int16)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        rows, columns = self._boxes
        lines, lead = positions[:, :-1], positions[:, -1]
        across = lines[:, : (rows + 1) * columns].reshape(-1, rows + 1, columns)
        down = lines[:, (rows + 1) * columns :].reshape(-1, rows, columns + 1)
        sides = across[:, :-1] + across[:, 1:] + down[:, :, :-1] + down[:, :, 1:]
        planes = np.zeros((len(positions), *self.layout.shape), np.float32)
        planes[:, :, :-1, 0] = 1 - across
        planes[:, :-1, :, 1] = 1 - down
        planes[:, :-1, :-1, 2:7] = sides[..., None] == np.arange(5)
        planes[..., 7] = lead[:, None, None] / 4
        planes[..., 8] = (1 - lines).sum(1)[:, None, None] % 2
        planes[..., 9] = 1
        return planes

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return self._slots[legal.items]
