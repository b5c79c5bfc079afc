"""The legal moves, less those that would repeat an earlier board.

OpenSpiel allows such a move and calls the game a draw, which a losing player would learn to use.
It does not expose its earlier boards, so a kernel replays the game with Zobrist hashes. That also
finds suicides and kos, sooner than OpenSpiel can list its own legal moves.
"""

from typing import Any, TypeAlias

import numpy as np

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero_games.integers import signed, unsigned

EMPTY, EDGE = 0, 3  # Black is 1 and White is 2
_WIDTH = 21  # a board of any size lies in a corner of the largest one, within a frame
_AREA = _WIDTH * (_WIDTH + 2)  # two rows at each end, so that even the frame has neighbours
_ZOBRIST = np.random.default_rng(0).integers(2**63, size=(3, _AREA))

Board: TypeAlias = Any
_BOARD = np.dtype(
    [
        ("colours", np.int8, _AREA),
        ("captured", np.int8, _AREA),  # a bit for each colour that has ever been captured there
        ("chain", np.uint16, _AREA),  # the last move's captures
    ],
    align=True,
)


def legal_moves(
    setup: np.ndarray, first_mover: int, moves: Ragged, over: np.ndarray
) -> tuple[Ragged, np.ndarray]:
    """After each row of `moves` from the `setup` board [N, N], and those boards as [B, N * N].

    A game that is over has no moves, and no stones.
    """
    legal, ends, boards = _legal_moves(np.zeros(1, _BOARD)[0], setup, first_mover, *moves, over)
    return Ragged(legal, ends), boards


@kernel
def _legal_moves(
    board: Board,
    setup: np.ndarray,
    first_mover: int,
    moves: np.ndarray,
    offsets: np.ndarray,
    over: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, passing = len(setup), setup.size
    places, start = np.empty(passing, np.int64), np.full(_AREA, EDGE, np.int8)
    for point in range(passing):
        row, column = divmod(point, size)
        places[point] = (row + 2) * _WIDTH + column + 1
        start[places[point]] = setup[row, column]
    legal, ends, count = np.empty(len(over) * (passing + 1), np.int32), np.zeros_like(offsets), 0
    hashes = np.zeros(len(moves) + 1, np.int64)  # of one game, relative to the set-up board
    boards = np.zeros((len(over), passing), np.int8)
    for b in range(len(over)):
        if not over[b]:
            for at in range(_AREA):
                board.colours[at], board.captured[at] = start[at], 0
            colour, turns = first_mover + 1, offsets[b + 1] - offsets[b]
            for turn in range(turns):
                move = moves[offsets[b] + turn]
                change = _replay(board, places[move], colour) if move < passing else 0
                hashes[turn + 1], colour = hashes[turn] ^ change, 3 - colour
            for point in range(passing):
                at = places[point]
                boards[b, point], allowed = board.colours[at], board.colours[at] == EMPTY
                # A repeated board has the new stone too, so one like it was once captured there.
                if allowed & (_is_shut_in(board, at) | (board.captured[at] & colour != 0)):
                    change = _try(board, at, colour)
                    allowed = change != 0
                    for turn in range(turns):
                        allowed &= hashes[turn] != hashes[turns] ^ change
                legal[count], count = point, count + allowed
            legal[count], count = passing, count + 1
        ends[b + 1] = count
    return legal[:count], ends, boards


@kernel
def without_moves(
    legal: np.ndarray,
    offsets: np.ndarray,
    passing: int,
    must_pass: np.ndarray,
    may_pass: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Ragged rows, less the points of those that must pass, and the pass of those that may not."""
    kept, ends, count = np.empty_like(legal), np.zeros_like(offsets), 0
    for b in range(len(must_pass)):
        for i in range(offsets[b], offsets[b + 1]):
            kept[count] = legal[i]
            count += may_pass[b] if legal[i] == passing else not must_pass[b]
        ends[b + 1] = count
    return kept[:count], ends


@kernel
def _is_shut_in(board: Board, at: int) -> bool:
    """Whether no point beside it is empty."""
    shut = True
    for step in (-1, 1, -_WIDTH, _WIDTH):
        shut &= board.colours[unsigned(at + step)] != EMPTY
    return shut


@kernel
def _lift_if_dead(board: Board, first: int, taken: int) -> int:
    """Adds a group with no liberty to the `taken` in the chain, and leaves it marked as edge."""
    colour, done, end, alive = board.colours[first], taken, taken + 1, False
    board.chain[taken], board.colours[first] = first, EDGE
    while done < end and not alive:
        stone, done = board.chain[done], done + 1
        for step in (-1, 1, -_WIDTH, _WIDTH):
            near = unsigned(stone + step)
            found = board.colours[near]
            board.chain[unsigned(end)], end = near, end + (found == colour)
            board.colours[near] = EDGE if found == colour else found
            alive |= found == EMPTY
    for i in range(taken, end if alive else 0):
        board.colours[board.chain[i]] = colour
    return taken if alive else end


@kernel
def _play(board: Board, at: int, colour: int) -> tuple[int, int]:
    """Places a stone. Returns the change of hash, and how many captures it left in the chain."""
    board.colours[at], taken, change = colour, signed(0), _ZOBRIST[colour, at]
    for near in (at - 1, at + 1, at - _WIDTH, at + _WIDTH):
        if (board.colours[unsigned(near)] == 3 - colour) & _is_shut_in(board, near):
            taken = _lift_if_dead(board, near, taken)
    for i in range(taken):
        board.colours[board.chain[i]] = EMPTY
        change ^= _ZOBRIST[3 - colour, board.chain[i]]
    return change, taken


@kernel
def _replay(board: Board, at: int, colour: int) -> int:
    """Plays a move for good. Returns the change of hash."""
    change, taken = _play(board, at, colour)
    for i in range(taken):
        board.captured[board.chain[i]] |= 3 - colour
    return change


@kernel
def _try(board: Board, at: int, colour: int) -> int:
    """The change of hash that a move would make, or 0 for suicide."""
    change, taken = _play(board, at, colour)
    lost = _lift_if_dead(board, at, signed(0)) if not taken and _is_shut_in(board, at) else 0
    for i in range(taken + lost):
        board.colours[board.chain[i]] = colour if lost else 3 - colour
    board.colours[at] = EMPTY
    return 0 if lost else change
