"""Connect Four on its encoder's positions: [B, cells] int8, with 1 for the mover's stones."""

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder
from azero.rules.position_rules import Children

_TERMINAL = int(pyspiel.PlayerId.TERMINAL)


class ConnectFourRules:
    def __init__(self, encoder: Encoder, columns: int, in_a_row: int) -> None:
        self.encoder, self._columns, self._in_a_row = encoder, columns, in_a_row

    def children(self, positions: np.ndarray, actions: np.ndarray) -> Children:
        return Children(*_children(positions, actions, self._columns, self._in_a_row))

    def legal_actions(self, positions: np.ndarray) -> Ragged:
        return Ragged(*_open_columns(positions, self._columns))


@kernel
def _children(
    positions: np.ndarray, actions: np.ndarray, columns: int, in_a_row: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    children, cells = -positions, positions.shape[1]  # the other side is to move
    players, returns = np.empty(len(actions), np.int64), np.zeros((len(actions), 2), np.float32)
    for b, column in enumerate(actions):
        board, row = children[b], 0
        while board[row * columns + column]:
            row += 1
        board[row * columns + column] = -1
        stones = np.count_nonzero(board)
        players[b] = _TERMINAL if stones == cells else stones % 2
        if _longest_line(board, columns, row, column) >= in_a_row:
            players[b], returns[b, stones % 2], returns[b, 1 - stones % 2] = _TERMINAL, -1, 1
    return children, players, returns


@kernel
def _longest_line(board: np.ndarray, columns: int, row: int, column: int) -> int:
    """Of the stones like the one in that cell, and through it."""
    rows, stone, longest = len(board) // columns, board[row * columns + column], 0
    for up, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        length = 1
        for way in (1, -1):
            y, x = row + way * up, column + way * right
            while 0 <= y < rows and 0 <= x < columns and board[y * columns + x] == stone:
                length, y, x = length + 1, y + way * up, x + way * right
        longest = max(longest, length)
    return longest


@kernel
def _open_columns(positions: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    actions = np.empty(len(positions) * columns, np.int32)
    offsets, count = np.zeros(len(positions) + 1, np.int64), 0
    for b in range(len(positions)):
        for column in range(columns):
            actions[count] = column
            count += positions[b, column - columns] == 0  # in the top row
        offsets[b + 1] = count
    return actions[:count], offsets
