"""What a move would leave, ladders, and which stones are dead: all found by playing moves out.

Axes: B boards, P points. The colours are 1 and 2, and 1 is to move. Inside, a board has a frame.
"""

import numpy as np

from azero.base.kernels import kernel

_EDGE = 3
_LADDER_DEPTH, _LADDER_NODES = 128, 400  # past either, the stones count as safe
_OPTIONS = 6  # for one side at one step of a ladder


@kernel
def _framed(board: np.ndarray, size: int) -> np.ndarray:
    framed = np.full((size + 2, size + 2), _EDGE, np.int8)
    framed[1:-1, 1:-1] = board.reshape(size, size)
    return framed.ravel()


@kernel
def _liberties(
    board: np.ndarray, width: int, first: int, enough: int, scratch: np.ndarray
) -> tuple[int, int]:
    """Counts a group's liberties, up to `enough`. Returns them, and the stones met on the way.

    `scratch` [3, points] gets marks, those liberties, and those stones.
    """
    scratch[0, 0] += 1
    stamp, colour, found, done, count = scratch[0, 0], board[first], 0, 0, 1
    scratch[0, first], scratch[2, 0] = stamp, first
    while done < count:
        stone, done = scratch[2, done], done + 1
        for near in (stone - 1, stone + 1, stone - width, stone + width):
            if scratch[0, near] != stamp:
                scratch[0, near] = stamp
                if board[near] == colour:
                    scratch[2, count], count = near, count + 1
                elif board[near] == 0:
                    scratch[1, found], found = near, found + 1
                    if found == enough:
                        return found, count
    return found, count


@kernel
def _play(board: np.ndarray, width: int, point: int, colour: int, scratch: np.ndarray) -> int:
    """Returns the stones that it captures; or -1 for suicide, and leaves the board as it was."""
    board[point], captured = colour, 0
    for near in (point - 1, point + 1, point - width, point + width):
        if board[near] == 3 - colour:
            free, count = _liberties(board, width, near, 1, scratch)
            for i in range(0 if free else count):
                board[scratch[2, i]], captured = 0, captured + 1
    if not captured and not _liberties(board, width, point, 1, scratch)[0]:
        board[point] = 0
        return -1
    return captured


@kernel
def _escapes(
    board: np.ndarray, width: int, prey: int, scratch: np.ndarray, options: np.ndarray
) -> int:
    """Lists the ways out of atari: to capture a neighbour, or to extend."""
    _, count = _liberties(board, width, prey, 2, scratch)
    options[0], listed = scratch[1, 0], 1
    for stone in scratch[2, :count].copy():
        for near in (stone - 1, stone + 1, stone - width, stone + width):
            if (
                board[near] == 3 - board[prey]
                and _liberties(board, width, near, 2, scratch)[0] == 1
            ):
                new = listed < _OPTIONS
                for i in range(listed):
                    new &= options[i] != scratch[1, 0]
                if new:
                    options[listed], listed = scratch[1, 0], listed + 1
    return listed


@kernel
def _is_caught(
    boards: np.ndarray, width: int, prey: int, scratch: np.ndarray, options: np.ndarray
) -> bool:
    """Whether the group in atari on `boards[0]` dies in a ladder, though it moves first.

    It moves at the even depths. `options` [depth, 1 + _OPTIONS] has the moves left to try at each.
    """
    colour, depth, entering, caught = boards[0, prey], 0, True, False
    for _ in range(_LADDER_NODES):
        hunting = depth % 2 == 1
        settled = not entering and caught == hunting
        if entering:
            free, _ = _liberties(boards[depth], width, prey, 3, scratch)
            if depth == _LADDER_DEPTH - 1 or free > 1 + hunting or (hunting and free == 1):
                settled, caught = True, hunting and free == 1
            elif hunting:
                options[depth, 0], options[depth, 1:3] = 2, scratch[1, :2]
            else:
                options[depth, 0] = _escapes(
                    boards[depth], width, prey, scratch, options[depth, 1:]
                )
        entering = False
        while not settled and not entering and options[depth, 0]:
            boards[depth + 1] = boards[depth]
            point, mover = options[depth, options[depth, 0]], 3 - colour if hunting else colour
            options[depth, 0] -= 1
            entering = _play(boards[depth + 1], width, point, mover, scratch) >= 0
        if not settled and not entering:
            caught = not hunting
        depth += 1 if entering else -1
        if depth < 0:
            return caught
    return False


@kernel
def ladders_of(
    boards: np.ndarray, labels: np.ndarray, liberties: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """[B, P] bool each: the stones that a ladder catches, and the moves that start one.

    A group in atari moves first. One with two liberties is put in atari.
    """
    width = size + 2
    caught, starts = np.zeros(boards.shape, np.bool_), np.zeros(boards.shape, np.bool_)
    stack = np.empty((_LADDER_DEPTH, width * width), np.int8)
    options = np.zeros((_LADDER_DEPTH, 1 + _OPTIONS), np.int64)
    scratch = np.zeros((3, width * width), np.int64)
    for b in range(len(boards)):
        board = _framed(boards[b], size)
        for point in range(size * size):
            prey = (point // size + 1) * width + point % size + 1
            if labels[b, point] != point:
                caught[b, point] = labels[b, point] >= 0 and caught[b, labels[b, point]]
            elif liberties[b, point] == 1:
                stack[0] = board
                caught[b, point] = _is_caught(stack, width, prey, scratch, options)
            elif liberties[b, point] == 2:
                _liberties(board, width, prey, 2, scratch)
                for atari in (scratch[1, 0], scratch[1, 1]):
                    stack[0] = board
                    legal = _play(stack[0], width, atari, 3 - board[prey], scratch) >= 0
                    if legal and _is_caught(stack, width, prey, scratch, options):
                        caught[b, point] = True
                        starts[b, (atari // width - 1) * size + atari % width - 1] |= (
                            board[prey] == 2
                        )
    return caught, starts


@kernel
def outcomes_of(boards: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """[B, P] each, for a move there: its liberties up to 4, or 0 if illegal; and its captures."""
    width = size + 2
    liberties, captures = np.zeros(boards.shape, np.int8), np.zeros(boards.shape, np.int16)
    scratch = np.zeros((3, width * width), np.int64)
    for b in range(len(boards)):
        before = _framed(boards[b], size)
        board = before.copy()
        for point in range(size * size):
            at = (point // size + 1) * width + point % size + 1
            if board[at]:
                continue
            if not board[at - 1] | board[at + 1] | board[at - width] | board[at + width]:
                liberties[b, point] = 4
                continue
            taken = _play(board, width, at, 1, scratch)
            if taken >= 0:
                liberties[b, point] = _liberties(board, width, at, 4, scratch)[0]
                captures[b, point], board[at] = taken, 0
                if taken:
                    board[:] = before
    return liberties, captures


@kernel
def _is_eye(board: np.ndarray, width: int, at: int, colour: int) -> bool:
    for near in (at - 1, at + 1, at - width, at + width):
        if board[near] != colour and board[near] != _EDGE:
            return False
    hostile, on_edge = 0, False
    for near in (at - width - 1, at - width + 1, at + width - 1, at + width + 1):
        hostile, on_edge = hostile + (board[near] == 3 - colour), on_edge or board[near] == _EDGE
    return hostile + on_edge < 2


@kernel
def eyes_of(board: np.ndarray, size: int, colour: int) -> np.ndarray:
    """[P] bool: the colour's real one-point eyes."""
    framed, eyes = _framed(board, size), np.zeros(size * size, np.bool_)
    for point in range(size * size):
        at = (point // size + 1) * (size + 2) + point % size + 1
        eyes[point] = board[point] == 0 and _is_eye(framed, size + 2, at, colour)
    return eyes


@kernel
def _play_casually(
    board: np.ndarray,
    width: int,
    colour: int,
    last: int,
    scratch: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """A random move, after any capture or escape beside the last. Returns its point, or 0 to pass.

    It fills no eye, and puts no large group of its own in atari, so that a seki stays one.
    """
    points, before, urgent = np.flatnonzero(board == 0), board.copy(), 0
    for near in (last - width, last + width, last - 1, last + 1, last):
        stone = last and 0 < board[near] < _EDGE
        if stone and _liberties(board, width, near, 2, scratch)[0] == 1:
            urgent = scratch[1, 0]
    for tried in range(-1 if urgent and rng.random() < 0.9 else 0, len(points)):
        at = urgent
        if tried >= 0:
            other = tried + int(rng.random() * (len(points) - tried))
            at, points[other] = points[other], points[tried]
        if not _is_eye(board, width, at, colour) and _play(board, width, at, colour, scratch) >= 0:
            free, stones = _liberties(board, width, at, 2, scratch)
            if free > 1 or stones < 4:
                return at
            board[:] = before
    return 0


@kernel
def survival_of(board: np.ndarray, size: int, games: int, rng: np.random.Generator) -> np.ndarray:
    """[P] the share of casual games from here in which a stone's point is not lost."""
    width, start = size + 2, _framed(board, size)
    scratch, lost = np.zeros((3, width * width), np.int64), np.zeros(width * width)
    for game in range(games):
        now, last, passes = start.copy(), 0, 0
        for turn in range(game, game + 3 * size * size):
            last = _play_casually(now, width, 1 + turn % 2, last, scratch, rng)
            passes = 0 if last else passes + 1
            if passes == 2:
                break
        for at in np.flatnonzero((start == 1) | (start == 2)):
            around = now[at - 1], now[at + 1], now[at - width], now[at + width]
            lost[at] += now[at] == 3 - start[at] or (now[at] == 0 and start[at] not in around)
    return 1 - lost.reshape(width, width)[1:-1, 1:-1].flatten() / games
