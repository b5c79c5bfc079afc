"""Ultimate tic-tac-toe, whose observation is flat, and whose nine actions change their meaning.

Axes: B positions; a board of the nine, and a cell of its nine.
"""

from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries, stones
from azero.rules.game import Game, State

_SQUARE = np.arange(9).reshape(3, 3)
_LINES = np.vstack([_SQUARE, _SQUARE.T, _SQUARE.diagonal(), _SQUARE[::-1].diagonal()])
_IN_LINE = (_LINES[:, :, None] == np.arange(9)).any(1).astype(np.float32)  # [line, cell]
_CELLS = np.arange(81).reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)  # on the whole grid
_ON_GRID = np.argsort(_CELLS.ravel())
_WORTH = _IN_LINE.sum(0) - 3  # 1 for the middle, 0 for a corner and -1 for an edge
_SIDES = np.array([1, -1], np.int8)[:, None, None, None]


def _symmetries() -> Symmetries:
    turns = grid_symmetries(3, 3)
    cells = (9 * turns[:, :, None] + turns[:, None]).reshape(-1, 81)
    images = np.argsort(grid_symmetries(9, 9))
    slots = (2 * images[..., None] + np.arange(2)).reshape(len(turns), -1)
    return Symmetries(np.hstack([cells, 81 + turns]).astype(np.int32), slots.astype(np.int32))


class Boards(Encoder):
    """The 9x9 grid. Five pairs of planes, the mover's first: its marks; its boards; the cells that
    win it a board; the boards that win it the game; and the cells that send to a board where it can
    win. Then the board in play, the open boards, the cells that send to one, and the lines through
    a cell, and through its board, less 3."""

    name = "boards"
    layout = Layout((9, 9, 15), cell_slots=2)
    symmetries = _symmetries()

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """The marks, board by board, and then 1 for the board in play."""
        tensors, movers = self.tensors(states)
        marks = stones(tensors[:, 162:243], tensors[:, 81:162], movers)
        return np.hstack([marks, tensors[:, 244:253].astype(np.int8)])

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        marks, in_play = positions[:, :81].reshape(-1, 9, 9), positions[:, 81:]
        own = (marks == _SIDES).astype(np.float32)  # [side, B, board, cell]
        lines = own @ _IN_LINE.T
        won = (lines == 3).any(-1)
        is_open = ~won.any(0) & (marks == 0).any(-1)
        wins = ((lines == 2) @ _IN_LINE > 0) & (marks == 0) & is_open[..., None]
        decides = ((won @ _IN_LINE.T == 2) @ _IN_LINE > 0) & is_open
        planes = (
            *(*own, *won[..., None], *wins, *decides[..., None], *wins.any(-1)[:, :, None]),
            *(in_play[..., None], is_open[..., None], is_open[:, None], _WORTH, _WORTH[:, None]),
        )
        inputs = np.stack(np.broadcast_arrays(*planes), -1, dtype=np.float32)
        return inputs.reshape(len(marks), 81, -1)[:, _ON_GRID].reshape(-1, *self.layout.shape)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """A mark has its cell's first slot. The choice of a board has its middle's second."""
        in_play = positions[legal.rows, 81:]
        marks, boards = _CELLS[in_play.argmax(1), legal.items], _CELLS[legal.items, 4]
        return np.where(in_play.any(1), 2 * marks, 2 * boards + 1).astype(np.int32)


class Ultimate(Game):
    encoders = (Boards,)
