"""The two evaluation functions of Tian, Min and Wu (2018), for X.

The search scores finished games itself, as the paper does: infinite for a win, and 0 for a draw.
docs/tic-tac-toe.md says how the paper was read.
"""

import functools

from azero.rules.game import State

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def weighted_lines(state: State) -> float:
    """h: lines with one mark count 1 and with two count 4, and a mover who can block gains 2."""
    x, o = _open_lines(str(state))
    block = 2 * bool(o[2]) if state.current_player() == 0 else -2 * bool(x[2])
    return x[1] - o[1] + 4 * (x[2] - o[2]) + block


def open_lines(state: State) -> float:
    """h1: the lines still open to X, less those still open to O."""
    x, o = _open_lines(str(state))
    return sum(x) - sum(o)


@functools.cache
def _open_lines(board: str) -> tuple[list[int], list[int]]:
    """For X and for O: the lines without the other's marks, by how many of its own they hold."""
    cells = board.replace("\n", "")
    x, o = [0] * 4, [0] * 4
    for line in LINES:
        marks = [cells[cell] for cell in line]
        x[marks.count("x")] += "o" not in marks
        o[marks.count("o")] += "x" not in marks
    return x, o
