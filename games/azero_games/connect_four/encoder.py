from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries, stones
from azero_games.connect_four.lines import winning_lines

PLANES = 12


class ConnectFourEncoder(Encoder):
    """A move's slot is the cell where its stone lands. Row 0 is the bottom.

    Planes, in pairs for the mover and the opponent:
      0, 1   stones
      2, 3   empty cells that would complete a line
      4, 5   at empty cells, open lines that lack two stones (in halves)
      6, 7   at empty cells, other open lines (in quarters)
    And singly:
      8      empty cells
      9      cells that can be played now
      10     rows that fall to the mover if both players fill the board in turn
      11     ones if the mover went first
    """

    name = "lines"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        parameters = spiel.get_parameters()
        rows, columns = self._board = parameters["rows"], parameters["columns"]
        self._egocentric = parameters["egocentric_obs_tensor"]
        self._lines = winning_lines(rows, columns, parameters["x_in_row"])
        self.layout = Layout((rows, columns, PLANES), cell_slots=1, global_slots=0)
        cells = rows * columns
        self.symmetries = Symmetries.of_board(grid_symmetries(rows, columns)[:2], cells, cells)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.tensors(states)
        planes = tensors.reshape(len(states), 3, -1)  # player 0, player 1, empty
        # OpenSpiel's egocentric view has the opponent first.
        return stones(planes[:, 0], planes[:, 1], movers | self._egocentric)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        return _planes(positions, self._lines, self._board[1]).reshape(-1, *self.layout.shape)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return _landing_cells(positions, *legal, self._board[1])


@kernel
def _landing_cells(
    positions: np.ndarray, actions: np.ndarray, offsets: np.ndarray, columns: int
) -> np.ndarray:
    cells = actions.copy()
    for b in range(len(positions)):
        for i in range(offsets[b], offsets[b + 1]):
            while positions[b, cells[i]]:
                cells[i] += columns
    return cells


@kernel
def _planes(positions: np.ndarray, lines: np.ndarray, columns: int) -> np.ndarray:
    batch, cells = positions.shape
    length = lines.shape[1]
    planes = np.zeros((batch, cells, PLANES), np.float32)
    for b in range(batch):
        went_second = np.count_nonzero(positions[b]) % 2
        for cell in range(cells):
            stone = positions[b, cell]
            planes[b, cell, 0], planes[b, cell, 1] = stone == 1, stone == -1
            planes[b, cell, 8] = stone == 0
            planes[b, cell, 9] = stone == 0 and (
                cell < columns or positions[b, cell - columns] != 0
            )
            planes[b, cell, 10] = cell // columns % 2 == went_second
            planes[b, cell, 11] = 1 - went_second
        for line in range(len(lines)):
            own = other = 0
            for i in range(length):
                own += positions[b, lines[line, i]] == 1
                other += positions[b, lines[line, i]] == -1
            for side, (friends, blockers) in enumerate(((own, other), (other, own))):
                if blockers:
                    continue
                for i in range(length):
                    cell = lines[line, i]
                    if positions[b, cell]:
                        continue
                    if friends == length - 1:
                        planes[b, cell, 2 + side] = 1
                    elif friends == length - 2:
                        planes[b, cell, 4 + side] += 0.5
                    else:
                        planes[b, cell, 6 + side] += 0.25
    return planes
