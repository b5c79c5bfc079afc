"""Squava: on a 5x5 board, four of your marks in a row win, but three in a row lose.

azero games check squava --plugin examples/squava.py
azero train squava --plugin examples/squava.py --time 2m
"""

import numpy as np

import azero


class Squava(azero.GridGame):
    name = "squava"
    rows = columns = 5
    marks = ".XO"  # the board holds 0 for an empty cell, and 1 or 2 for a mark of player 0 or 1

    def moves(self) -> np.ndarray:
        return np.argwhere(self.board == 0)

    def play(self, row: int, column: int) -> None:
        self.board[row, column] = self.mover + 1
        longest = max(
            1 + self.run(row, column, down, right) + self.run(row, column, -down, -right)
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        )
        if longest >= 4:
            self.end(winner=self.mover)
        elif longest == 3:
            self.end(winner=1 - self.mover)

    def run(self, row: int, column: int, down: int, right: int) -> int:
        """The number of the mover's marks that follow a cell in one direction."""
        row, column = row + down, column + right
        if 0 <= row < 5 and 0 <= column < 5 and self.board[row, column] == self.mover + 1:
            return 1 + self.run(row, column, down, right)
        return 0
