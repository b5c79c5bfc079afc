from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero_games.codes import Array
from azero_games.connect_four.lines import winning_lines
from azero_games.integers import unsigned

PLANES = 12
_FIRST, _SECOND = b"xo"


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
        self._lines = winning_lines(rows, columns, parameters["x_in_row"])
        self.layout = Layout((rows, columns, PLANES), cell_slots=1, global_slots=0)
        cells = rows * columns
        self.symmetries = Symmetries.of_board(grid_symmetries(rows, columns)[:2], cells, cells)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        """From their text, which OpenSpiel gives in half the time of a tensor."""
        text = "".join(map(pyspiel.State.to_string, states)).encode()
        rows, columns = self._board
        return _stones(np.frombuffer(text, np.uint8).reshape(len(states), rows, columns + 1))

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        return _planes(positions, self._lines, self._board[1]).reshape(-1, *self.layout.shape)

    def pack(self, positions: np.ndarray) -> np.ndarray:
        """The stones alone: an accelerator counts lines for next to nothing."""
        return positions.view(np.uint8)

    def unpack(self, packed: Array) -> Array:
        xp, board = packed.__array_namespace__(), packed.view(np.int8)
        (rows, columns), length = self._board, self._lines.shape[1]
        crossed = np.zeros((len(self._lines), rows * columns), np.float32)  # [lines, cells]
        np.put_along_axis(crossed, self._lines, 1, 1)
        sides, empty = xp.stack([board > 0, board < 0]), board == 0  # [2, B, cells], [B, cells]
        friends = sides.astype(np.float32) @ crossed.T  # [2, B, lines]
        lacking = (length - friends) * (friends[::-1] == 0)  # 0 if the line is blocked
        ones, twos, more = (
            (lines.astype(np.float32) @ crossed) * empty
            for lines in (lacking == 1, lacking == 2, lacking > 2)
        )
        playable = empty & ~xp.pad(empty, ((0, 0), (columns, 0)))[:, :-columns]
        went_second = (~empty).sum(1, keepdims=True) % 2
        falls = np.arange(rows * columns) // columns % 2 == went_second
        planes = *sides, *(ones > 0), *twos / 2, *more / 4, empty, playable, falls, 1 - went_second
        stacked = xp.stack(xp.broadcast_arrays(*planes), -1).astype(np.float32)
        return stacked.reshape(-1, *self.layout.shape)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return _landing_cells(positions, *legal, self._board[1])


@kernel
def _stones(text: np.ndarray) -> np.ndarray:
    """[B, cells] int8, with 1 for the mover. The text has the top row first, and line breaks."""
    batch, rows, columns = len(text), text.shape[1], text.shape[2] - 1
    positions = np.empty((batch, rows * columns), np.int8)
    for b in range(batch):
        lead = 0
        for row in range(rows):
            for column in range(columns):
                mark = text[b, unsigned(rows - 1 - row), column]
                stone = int(mark == _FIRST) - int(mark == _SECOND)
                positions[b, unsigned(row * columns + column)], lead = stone, lead + stone
        for cell in range(rows * columns if lead else 0):
            positions[b, cell] = -positions[b, cell]
    return positions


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
    (batch, cells), length = positions.shape, lines.shape[1]
    # A cell's tally has a byte for each of planes 2 to 7. This is what an open line adds to it.
    marks = np.zeros((length + 1, length + 1), np.int64)  # [the mover's stones, the opponent's]
    for friends in range(length):
        byte = 2 * min(length - 1 - friends, 2)
        marks[friends, 0] += 1 << 8 * byte
        marks[0, friends] += 1 << 8 * (byte + 1)
    planes, tallies = np.empty((batch, cells, PLANES), np.float32), np.empty(cells, np.int64)
    for b in range(batch):
        went_second = 0
        for cell in range(cells):
            tallies[cell], went_second = 0, went_second ^ positions[b, cell] & 1
        for line in range(len(lines)):
            own = other = 0
            for i in range(length):
                stone = positions[b, unsigned(lines[line, i])]
                own, other = own + (stone > 0), other + (stone < 0)
            mark = marks[unsigned(own), unsigned(other)]
            for i in range(length):
                tallies[unsigned(lines[line, i])] += mark
        for row in range(cells // columns):
            for cell in range(row * columns, (row + 1) * columns):
                stone, at = positions[b, unsigned(cell)], unsigned(cell)
                tally = tallies[at] * (stone == 0)
                for side in range(2):
                    planes[b, at, side] = stone == 1 - 2 * side
                    planes[b, at, 2 + side] = tally >> 8 * side & 255 > 0
                    planes[b, at, 4 + side] = (tally >> 8 * (2 + side) & 255) / 2
                    planes[b, at, 6 + side] = (tally >> 8 * (4 + side) & 255) / 4
                planes[b, at, 8] = stone == 0
                planes[b, at, 9] = (stone == 0) & (row == 0 or positions[b, cell - columns] != 0)
                planes[b, at, 10], planes[b, at, 11] = row % 2 == went_second, 1 - went_second
    return planes
