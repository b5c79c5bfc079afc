"""Quick games from a position to its very end, which show who keeps each point.

A move answers the last one if it can: by a capture or an escape, at the vital point of an eye, or
by a shape in `replies`. Otherwise it is random. Nobody fills an eye or gives up a seki.

Axes: P points. The colours are 1 and 2. Inside, a board lies in a corner of the largest one, within
a frame.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from azero.base.compiling import compile_ahead
from azero.base.kernels import kernel
from azero_games.go.replies import reply_table
from azero_games.integers import signed

_EMPTY, _EDGE = 0, 3
_WIDTH = 21
_AREA = _WIDTH * _WIDTH
_SIDES = -_WIDTH, -1, 1, _WIDTH
_CORNERS = -_WIDTH - 1, -_WIDTH + 1, _WIDTH - 1, _WIDTH + 1
_AROUND = -_WIDTH - 1, -_WIDTH, -_WIDTH + 1, -1, 1, _WIDTH - 1, _WIDTH, _WIDTH + 1
_SEVERAL = -1
_LARGEST_EYE = 6  # points: a larger one cannot be killed from inside
_ANSWERED = 0.95  # the share of moves that look for an answer to the last one

Board: TypeAlias = Any
_BOARD = np.dtype(
    [
        ("colours", np.int8, _AREA),
        # A chain is a ring of stones, and its head holds what is known of it.
        ("head", np.int64, _AREA),
        ("next", np.int64, _AREA),
        ("stones", np.int64, _AREA),
        # Its liberties, each counted once for every stone beside it: how many, their sum, and the
        # sum of their squares. So it is in atari just when they have no variance.
        ("count", np.int64, _AREA),
        ("sum", np.int64, _AREA),
        ("squares", np.int64, _AREA),
        ("ko", np.int64),
        # Room for the empty points, and for a few points that form a shape.
        ("empty", np.int64, _AREA),
        ("shape", np.int64, _LARGEST_EYE + 4),
    ],
    align=True,
)


class Outlook(NamedTuple):
    ownership: np.ndarray  # [P] from 1 if the first colour always gets a point, to -1
    seki: np.ndarray  # [P] the share of games that end with a stone there in a seki


def play_out(board: np.ndarray, games: int) -> Outlook:
    """From a board [N, N], with each colour first in half of the games. It always says the same."""
    return Outlook(*_play_out(*_arguments(board, games)) / games)


def compile_playouts() -> None:
    """In the background, so that an engine's first pass does not wait for it on the clock."""
    compile_ahead(_play_out, *_arguments(np.zeros((2, 2), np.int8), 1))


def _arguments(board: np.ndarray, games: int) -> tuple[Any, ...]:
    rows, columns = np.divmod(np.arange(board.size), len(board))
    places, rng = (rows + 1) * _WIDTH + columns + 1, np.random.default_rng(0)
    return np.zeros(2, _BOARD), board.ravel(), places, games, reply_table(), rng


@kernel
def _add_liberty(board: Board, head: int, at: int, times: int) -> None:
    board.count[head] += times
    board.sum[head] += times * at
    board.squares[head] += times * at * at


@kernel
def _only_liberty(board: Board, head: int) -> int:
    """Of a chain in atari, or else 0."""
    count, total = board.count[head], board.sum[head]
    return total // count if count and count * board.squares[head] == total * total else 0


@kernel
def _join(board: Board, head: int, other: int) -> None:
    if board.stones[head] < board.stones[other]:
        head, other = other, head
    stone = other
    for _ in range(board.stones[other]):
        board.head[stone], stone = head, board.next[stone]
    board.next[head], board.next[other] = board.next[other], board.next[head]
    board.stones[head] += board.stones[other]
    board.count[head] += board.count[other]
    board.sum[head] += board.sum[other]
    board.squares[head] += board.squares[other]


@kernel
def _capture(board: Board, head: int) -> None:
    stone, captor = head, 3 - board.colours[head]
    for _ in range(board.stones[head]):
        board.colours[stone] = _EMPTY
        for step in _SIDES:
            if board.colours[stone + step] == captor:
                _add_liberty(board, board.head[stone + step], stone, signed(1))
        stone = board.next[stone]


@kernel
def _play(board: Board, at: int, colour: int) -> None:
    board.colours[at], board.head[at], board.next[at], board.stones[at] = colour, at, at, 1
    board.count[at] = board.sum[at] = board.squares[at] = 0
    for step in _SIDES:
        if board.colours[at + step] == _EMPTY:
            _add_liberty(board, at, at + step, signed(1))
        elif board.colours[at + step] != _EDGE:
            _add_liberty(board, board.head[at + step], at, signed(-1))
    taken = 0
    for step in _SIDES:
        head = board.head[at + step]
        if board.colours[at + step] == colour and head != board.head[at]:
            _join(board, board.head[at], head)
        elif board.colours[at + step] == 3 - colour and not board.count[head]:
            taken += board.stones[head]
            _capture(board, head)
    alone = taken == 1 and board.stones[board.head[at]] == 1
    board.ko = _only_liberty(board, at) if alone else 0


@kernel
def _other_liberty(board: Board, stone: int, at: int) -> int:
    """The one liberty of a stone's chain apart from `at`; 0 for none, or `_SEVERAL`."""
    head, times = board.head[stone], 0
    for step in _SIDES:
        times += board.colours[at + step] == board.colours[stone] and board.head[at + step] == head
    _add_liberty(board, head, at, -times)
    liberty = (_only_liberty(board, head) or _SEVERAL) if board.count[head] else 0
    _add_liberty(board, head, at, times)
    return liberty


@kernel
def _liberty_after(board: Board, at: int, colour: int) -> int:
    """The one liberty that a move would have; 0 for suicide; or `_SEVERAL`, as for any capture."""
    found = 0
    for step in _SIDES:
        near = at + step
        liberty = near if board.colours[near] == _EMPTY else 0
        if board.colours[near] == colour:
            liberty = _other_liberty(board, near, at)
        elif board.colours[near] == 3 - colour and _only_liberty(board, board.head[near]):
            return _SEVERAL
        if liberty == _SEVERAL or (liberty and found and liberty != found):
            return _SEVERAL
        found = liberty or found
    return found


@kernel
def _gather(board: Board, first: int, colour: int) -> tuple[int, int]:
    """Lists in `shape` a point and those of a colour that are joined to it.

    Returns how many they are, or 0 if they are more than an eye's; and a bit for each other colour
    that they touch.
    """
    board.shape[0], done, size, touched = first, 0, 1, 0
    while done < size:
        for step in _SIDES:
            near = board.shape[done] + step
            new = board.colours[near] == colour
            touched |= 0 if new else 1 << board.colours[near]
            for i in range(size):
                new &= board.shape[i] != near
            board.shape[size], size = near, size + new
        if size > _LARGEST_EYE:
            return 0, 0
        done += 1
    return size, touched


@kernel
def _centre(board: Board, size: int) -> tuple[int, bool]:
    """The point of `shape` with most neighbours in it, and whether that shape is one eye only."""
    centre, most, ends = 0, -1, 0
    for i in range(size):
        beside = 0
        for j in range(size):
            apart = abs(board.shape[i] - board.shape[j])
            beside += (apart == 1) | (apart == _WIDTH)
        if beside > most:
            centre, most = board.shape[i], beside
        ends += beside
    has_square = ends >= 2 * size
    return centre, most + has_square >= size - 1


@kernel
def _vital_point(board: Board, at: int) -> int:
    """Of the eye of three to six points that an empty point is in, or else 0."""
    size, touched = _gather(board, at, signed(_EMPTY))
    return _centre(board, size)[0] if size > 2 and touched & 0b110 != 0b110 else 0


@kernel
def _is_eye(board: Board, at: int, colour: int) -> bool:
    for step in _SIDES:
        near = at + step
        if board.colours[near] != _EDGE and (
            board.colours[near] != colour or _only_liberty(board, board.head[near])
        ):
            return False
    hostile, on_edge = 0, False
    for step in _CORNERS:
        hostile += board.colours[at + step] == 3 - colour
        on_edge |= board.colours[at + step] == _EDGE
    return hostile + on_edge < 2


@kernel
def _is_sacrifice(board: Board, at: int, colour: int, liberty: int) -> bool:
    """Whether a move into atari has a purpose: a throw-in, or a shape that kills from inside."""
    size = _gather(board, at, colour)[0]
    if size <= 1 or not _centre(board, size)[1]:
        return size == 1
    for i in range(size):
        for step in _SIDES:
            near = board.shape[i] + step
            if board.colours[near] == 3 - colour and _other_liberty(board, near, at) == liberty:
                return True
    return False


@kernel
def _is_safe(board: Board, at: int, colour: int) -> bool:
    free = at != 0 and at != board.ko and board.colours[at] == _EMPTY
    return free and _liberty_after(board, at, colour) == _SEVERAL


@kernel
def _rescue(board: Board, head: int, colour: int) -> int:
    """For a chain in atari: the capture of a neighbour, or else an extension, or else 0."""
    stone = head
    for _ in range(board.stones[head]):
        for step in _SIDES:
            if board.colours[stone + step] == 3 - colour:
                capture = _only_liberty(board, board.head[stone + step])
                if capture and capture != board.ko:
                    return capture
        stone = board.next[stone]
    extension = _only_liberty(board, head)
    return extension if _is_safe(board, extension, colour) else 0


@kernel
def _answer(board: Board, last: int, colour: int, replies: np.ndarray, lot: int) -> int:
    """A move in answer to the last one, or 0. `lot` chooses among equals."""
    for step in _SIDES:
        head = board.head[last + step]
        in_atari = board.colours[last + step] == colour and _only_liberty(board, head) != 0
        rescue = _rescue(board, head, colour) if in_atari else 0
        if rescue:
            return rescue
    capture = _only_liberty(board, board.head[last])
    if _is_safe(board, capture, colour):
        return capture
    for step in _SIDES:
        vital = _vital_point(board, last + step) if board.colours[last + step] == _EMPTY else 0
        if _is_safe(board, vital, colour):
            return vital
    for turn in range(8):
        at = last + _AROUND[(lot + turn * (lot >> 3 | 1)) % 8]
        if board.colours[at] == _EMPTY:
            code = 0
            for step in _AROUND:
                code = 4 * code + board.colours[at + step]
            if replies[code] and _is_safe(board, at, colour):
                return at
    return 0


@kernel
def _random_move(board: Board, places: np.ndarray, colour: int, rng: np.random.Generator) -> int:
    """Its point, or 0 to pass."""
    count = 0
    for at in places:
        board.empty[count], count = at, count + (board.colours[at] == _EMPTY)
    for left in range(count, 0, -1):
        drawn = int(rng.random() * left)
        at, board.empty[drawn] = board.empty[drawn], board.empty[left - 1]
        if at == board.ko or _is_eye(board, at, colour):
            continue
        vital = _vital_point(board, at)
        if _is_safe(board, vital, colour):
            return vital
        liberty = _liberty_after(board, at, colour)
        if liberty == _SEVERAL or (liberty and _is_sacrifice(board, at, colour, liberty)):
            return at
    return 0


@kernel
def _tally(board: Board, places: np.ndarray, totals: np.ndarray) -> None:
    """Adds a finished game to the two rows of an `Outlook`."""
    shares_a_liberty = np.zeros(_AREA, np.bool_)  # by a chain's head
    for point, at in enumerate(places):
        owners = board.colours[at]
        if owners == _EMPTY:
            for step in _SIDES:
                owners |= board.colours[at + step] % _EDGE
            for step in _SIDES:
                if owners == 3 and board.colours[at + step] % _EDGE:
                    shares_a_liberty[board.head[at + step]] = True
        totals[0, point] += (owners == 1) - (owners == 2)
    for point, at in enumerate(places):
        totals[1, point] += board.colours[at] != _EMPTY and shares_a_liberty[board.head[at]]


@kernel
def _play_out(
    boards: np.ndarray,
    colours: np.ndarray,
    places: np.ndarray,
    games: int,
    replies: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    start, board, totals = boards[0], boards[1], np.zeros((2, len(places)))
    for at in range(_AREA):
        start.colours[at] = _EDGE
    for at in places:
        start.colours[at] = _EMPTY
    for point, at in enumerate(places):
        if colours[point]:
            _play(start, at, signed(colours[point]))
    for game in range(games):
        boards[1], last, passes = start, signed(0), 0
        for turn in range(game, game + 3 * len(places)):
            colour, at = 1 + turn % 2, signed(0)
            if last and rng.random() < _ANSWERED:
                at = _answer(board, last, colour, replies, int(64 * rng.random()))
            last = at or _random_move(board, places, colour, rng)
            if last:
                _play(board, last, colour)
                passes = 0
            else:
                board.ko, passes = 0, passes + (not board.ko)
            if passes == 2:
                break
        _tally(board, places, totals)
    return totals
