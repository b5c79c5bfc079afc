"""The winning lines of a board."""

import numpy as np

from azero.base.kernels import kernel


def winning_lines(rows: int, columns: int, length: int) -> np.ndarray:
    """[lines, length] cells, numbered `row * columns + column` from the bottom left."""
    lines = [
        [(row + i * up) * columns + column + i * right for i in range(length)]
        for up, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        for row in range(rows - up * (length - 1))
        for column in range(columns)
        if 0 <= column + right * (length - 1) < columns
    ]
    return np.array(lines, np.int32).reshape(-1, length)


@kernel
def open_lines(text: np.ndarray, lines: np.ndarray) -> float:
    """X's lead in lines that the other has not blocked; each further stone is worth four times."""
    lead = 0.0
    for line in lines:
        x = o = 0
        for offset in line:
            x += text[offset] == ord("x")
            o += text[offset] == ord("o")
        if (x == 0) != (o == 0):
            lead += 4.0 ** (x - 1) if x else -(4.0 ** (o - 1))
    return lead
