"""The board as strings and coins: a box is a coin, and an open line is a string.

Axes: L lines, numbered as OpenSpiel's actions; X boxes, row by row; S symmetries. Box number X is
the ground: all that lies outside the board.
"""

import functools

import numpy as np
import pyspiel

from azero.rules.encoder import grid_symmetries


class Board:
    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns, self.boxes = rows, columns, rows * columns
        # In a picture with a pixel for each dot, line and box, the symmetries are a grid's.
        height, width = 2 * rows + 1, 2 * columns + 1
        picture = np.arange(height * width).reshape(height, width)
        lines = np.concatenate([picture[::2, 1::2].ravel(), picture[1::2, ::2].ravel()])
        boxes = picture[1::2, 1::2].ravel()
        self.lines = len(lines)
        pixels = np.concatenate([lines, boxes])
        self.pixels = np.column_stack(np.divmod(pixels, width))  # [L + X, 2] row and column
        number = np.zeros(picture.size, np.int32)
        number[pixels] = np.arange(len(pixels))
        self.sources = number[grid_symmetries(height, width)[:, pixels]]  # [S, L + X]
        self.images = np.argsort(self.sources, axis=1)  # [S, L + X] where each symmetry takes each

        self.sides = number[np.add.outer(boxes, [-width, -1, 1, width])]  # [X, 4] a box's lines
        self.ends = np.full((self.lines, 2), self.boxes, np.int32)  # [L, 2] a line's boxes
        own = np.arange(self.boxes)[:, None]
        self.ends[self.sides[:, :2], 1], self.ends[self.sides[:, 2:], 0] = own, own

    def open_lines(self, state: pyspiel.State) -> np.ndarray:
        """[L] bool."""
        strings = np.zeros(self.lines, bool)
        strings[state.legal_actions()] = True
        return strings

    def owners(self, state: pyspiel.State) -> np.ndarray:
        """[X] int8: 1 for a box of player 0's, -1 for one of player 1's, or 0."""
        planes = np.reshape(state.observation_tensor(0), (3, self.rows + 1, self.columns + 1, 3))
        return (planes[1] - planes[2])[:-1, :-1, 2].ravel().astype(np.int8)


def board_of(spiel: pyspiel.Game) -> Board:
    parameters = spiel.get_parameters()
    return _board(parameters["num_rows"], parameters["num_cols"])


_board = functools.cache(Board)
