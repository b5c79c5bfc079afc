"""Groups, their liberties, and area.

Axes: B boards, P points. On a board, 0 is empty, and the two colours are 1 and 2.
"""

import numpy as np

from azero.base.kernels import kernel


@kernel
def neighbours_of(size: int) -> np.ndarray:
    """[P, 4], with the point itself where the board ends."""
    near = np.empty((size * size, 4), np.int32)
    for point in range(size * size):
        row, column = divmod(point, size)
        near[point, 0], near[point, 1] = point - (column > 0), point + (column < size - 1)
        near[point, 2], near[point, 3] = point - size * (row > 0), point + size * (row < size - 1)
    return near


@kernel
def _flood(
    board: np.ndarray, near: np.ndarray, first: int, labels: np.ndarray, members: np.ndarray
) -> int:
    """Labels the points that are joined to `first` by its colour. Returns how many there are."""
    members[0], labels[first], done, count = first, first, 0, 1
    while done < count:
        for k in range(4):
            other = near[members[done], k]
            if labels[other] < 0 and board[other] == board[first]:
                members[count], labels[other], count = other, first, count + 1
        done += 1
    return count


@kernel
def groups_of(boards: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[B, P] each: the first point, liberties and size of a stone's group; or -1, 0 and 0."""
    labels, near = np.full(boards.shape, -1, np.int32), neighbours_of(size)
    liberties, stones = np.zeros(boards.shape, np.int32), np.zeros(boards.shape, np.int32)
    members, counted_for = np.empty(size * size, np.int32), np.empty(size * size, np.int32)
    for b, board in enumerate(boards):
        counted_for[:] = -1
        for first in range(size * size):
            if board[first] == 0 or labels[b, first] >= 0:
                continue
            count, free = _flood(board, near, first, labels[b], members), 0
            for i in range(count):
                for k in range(4):
                    other = near[members[i], k]
                    if board[other] == 0 and counted_for[other] != first:
                        counted_for[other], free = first, free + 1
            for i in range(count):
                liberties[b, members[i]], stones[b, members[i]] = free, count
    return labels, liberties, stones


@kernel
def areas_of(boards: np.ndarray, size: int) -> np.ndarray:
    """[B, P] int8 by Tromp and Taylor's rule: 1 for the first colour, -1 for the second, or 0."""
    areas, near = np.zeros(boards.shape, np.int8), neighbours_of(size)
    members, labels = np.empty(size * size, np.int32), np.empty(size * size, np.int32)
    for b, board in enumerate(boards):
        labels[:] = -1
        for first in range(size * size):
            if board[first]:
                areas[b, first] = 3 - 2 * board[first]
            elif labels[first] < 0:
                count, reached = _flood(board, near, first, labels, members), 0
                for i in range(count):
                    for k in range(4):
                        reached |= board[near[members[i], k]]
                for i in range(count):
                    areas[b, members[i]] = (reached == 1) - (reached == 2)
    return areas
