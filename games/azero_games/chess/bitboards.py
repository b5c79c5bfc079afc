"""The record on which chess' kernels work. A set of squares is the bits of a uint64.

Squares run rank by rank from the mover's side. A piece is its kind times its side, which is 1 for
the mover and -1 for the opponent.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import numpy as np

from azero.base.kernels import kernel

KING, QUEEN, ROOK, BISHOP, KNIGHT, PAWN = range(1, 7)
LONGEST_LINE = 10  # plies that a kernel may play after a move

Board: TypeAlias = Any
_BOARD = np.dtype(
    [
        # A position.
        ("kinds", np.uint64, 7),  # the empty squares, and then those of each kind of piece
        ("sides", np.uint64, 3),  # [1 + side]
        ("pieces", np.int8, 64),
        ("changes", np.int64),  # since it was laid
        ("changed", np.int64, (3 * (LONGEST_LINE + 2), 2)),  # each square and its old piece
        # A reading of forcing lines.
        ("lists", np.int32, (LONGEST_LINE, 128)),  # the moves left to try, at each ply
        ("budget", np.int64),  # the positions left to visit
        ("best", np.int64, 2),  # a source and a target
        # The empty board.
        ("rays", np.uint64, (64, 8)),  # [square, direction]; the even ones lead to higher squares
        ("reach", np.uint64, (13, 64)),  # [6 + piece, square] what it attacks
        ("ahead", np.uint64, (3, 64)),  # [1 + side, square] where a pawn could stop that side's
        ("directions", np.int8, (64, 64)),  # from one square to another
        ("order", np.int8, (13, 64, 28)),  # as `reach`, but listed; and then a pawn's steps
    ],
    align=True,
)

# Files and ranks: straight, diagonal, and a knight's. Direction d ^ 1 is the opposite of d.
_STEPS = [(0, 1), (1, 0), (1, 1), (-1, 1), (1, 2), (2, 1), (-1, 2), (-2, 1)]
_STEPS = [(sign * files, sign * ranks) for files, ranks in _STEPS for sign in (1, -1)]
_WAYS = {  # directions, and the most steps
    KING: (range(8), 1),
    QUEEN: (range(8), 7),
    ROOK: (range(4), 7),
    BISHOP: (range(4, 8), 7),
    KNIGHT: (range(8, 16), 1),
}

P = ParamSpec("P")
R = TypeVar("R")


def board_kernel(function: Callable[Concatenate[Board, P], R]) -> Callable[P, R]:
    """A kernel for Python to call, which gets a board of its own as its first argument."""
    compiled = kernel(function)

    def call(*args: P.args, **named: P.kwargs) -> R:
        return compiled(_empty_board().view(np.uint8).copy().view(_BOARD)[0], *args, **named)

    return call


def _ray(square: int, direction: int) -> list[int]:
    (rank, file), (files, ranks) = divmod(square, 8), _STEPS[direction]
    places = [(file + n * files, rank + n * ranks) for n in range(1, 8 if direction < 8 else 2)]
    return [8 * rank + file for file, rank in places if 0 <= file < 8 and 0 <= rank < 8]


def _bits(squares: Iterable[int]) -> int:
    return sum(1 << square for square in squares)


@functools.cache
def _empty_board() -> np.ndarray:
    boards = np.zeros(1, _BOARD)
    board = boards[0]
    board["kinds"][0] = board["sides"][1] = _bits(range(64))
    for square in range(64):
        rays = [_ray(square, direction) for direction in range(16)]
        board["rays"][square] = list(map(_bits, rays[:8]))
        for direction, ray in enumerate(rays):
            board["directions"][square, ray] = direction
        for side, forward in ((1, 0), (-1, 1)):
            for kind, (ways, steps) in (_WAYS | {PAWN: (range(4 + forward, 8, 2), 1)}).items():
                targets = [target for direction in ways for target in rays[direction][:steps]]
                board["reach"][6 + side * kind, square] = _bits(targets)
                targets += rays[forward][:2] if kind == PAWN else []
                board["order"][6 + side * kind, square, : len(targets)] = targets
            files = [files for files in (-1, 0, 1) if 0 <= square % 8 + files < 8]
            ahead = (other + beside for other in rays[forward][:-1] for beside in files)
            board["ahead"][1 + side, square] = _bits(ahead)
    return boards
