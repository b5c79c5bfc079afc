"""Y, whose observation leaves a network to trace groups across the whole board by itself."""

import itertools
from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.game import Game, State

_STEPS = (0, -1), (1, -1), (1, 0), (0, 1), (-1, 1), (-1, 0)
_PLANES = 11


@kernel
def _planes(stones: np.ndarray, size: int) -> np.ndarray:
    """[B, size, size, planes] from [B, size * size]."""
    planes = np.zeros((len(stones), size, size, _PLANES), np.float32)
    sides = np.zeros((2, size, size), np.int64)  # for each colour, a bit for each side
    for b in range(len(stones)):
        sides[:] = 0
        for colour in range(2):
            for side in range(3):
                _flood(stones[b], 1 - 2 * colour, side, sides[colour])
        for row in range(size):
            for column in range(size - row):
                cell = planes[b, row, column]
                cell[1 + stones[b, row * size + column]] = 1
                for colour in range(2):
                    for side in range(3):
                        cell[3 + 4 * colour + side] = sides[colour, row, column] >> side & 1
                    cell[6 + 4 * colour] = sides[colour, row, column] == 7
    return planes


@kernel
def _flood(stones: np.ndarray, own: int, side: int, sides: np.ndarray) -> None:
    """Sets that side's bit wherever an `own` stone is or would be joined to it."""
    size = len(sides)
    waiting = [(0, n) if side == 0 else (n, 0 if side == 1 else size - 1 - n) for n in range(size)]
    while waiting:
        row, column = waiting.pop()
        if min(row, column) < 0 or row + column >= size or sides[row, column] >> side & 1:
            continue
        stone = stones[row * size + column]
        if stone != -own:
            sides[row, column] |= 1 << side
        if stone == own:
            for down, right in _STEPS:
                waiting.append((row + down, column + right))


class Sides(Encoder):
    """The triangle lies where row + column < size. Its planes are the opponent's stones, the empty
    cells and the mover's stones. Then, for the mover and for the opponent, the cells where a stone
    is or would be joined to the top side, to the left, to the third, and to all three."""

    name = "sides"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._size = size = spiel.get_parameters()["board_size"]
        self.layout = Layout((size, size, _PLANES), cell_slots=1)
        rows, columns = np.divmod(cells := np.arange(size**2), size)
        distances = rows, columns, size - 1 - rows - columns
        turns = [a * size + b for a, b, _ in itertools.permutations(distances)]
        self.symmetries = Symmetries.of_board(
            np.where(distances[2] < 0, cells, turns), size**2, size**2
        )

    def observe(self, states: Sequence[State]) -> np.ndarray:
        own, theirs, _ = np.split(self.tensors(states)[0], 3, 1)
        return (own - theirs).astype(np.int8)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        return _planes(np.ascontiguousarray(positions), self._size)


class Y(Game):
    encoders = (Sides,)
