"""OpenSpiel's numbers for moves. Squares run rank by rank, from the mover's side."""

import numpy as np

MOVE_KINDS = 73
CASTLE_LONG, CASTLE_SHORT = 64 * MOVE_KINDS, 64 * MOVE_KINDS + 1

_LINES = (0, 1), (1, 0), (1, 1), (1, -1)
_JUMPS = (-2, -1), (-2, 1), (-1, -2), (-1, 2), (2, -1), (2, 1), (1, -2), (1, 2)
# For each kind: the files and ranks that it crosses, and what it under-promotes to.
KINDS = [
    *((files, 1, piece) for piece in "rbn" for files in (0, 1, -1)),
    *((n * files, n * ranks, "") for files, ranks in _LINES for n in range(-7, 8) if n),
    *((files, ranks, "") for files, ranks in _JUMPS),
]


def _actions() -> np.ndarray:
    actions = np.full((64, 64, 4), -1, np.int32)
    for file, rank, kind in np.ndindex(8, 8, MOVE_KINDS):
        files, ranks, piece = KINDS[kind]
        if 0 <= file + files < 8 and 0 <= rank + ranks < 8:
            source, target = 8 * rank + file, 8 * (rank + ranks) + file + files
            actions[source, target, "qrbn".index(piece)] = (8 * file + rank) * MOVE_KINDS + kind
    return actions


ACTIONS = _actions()
"""[source, target, promotion], or -1. Promotion 0 is none or a queen; then rook, bishop, knight."""
