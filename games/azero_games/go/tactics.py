"""What a move would leave, ladders and eyes: found by playing moves out.

Axes: B boards, P points. The colours are 1 and 2, and 1 is to move. Inside, a board of any size
lies in a corner of the largest one, within a frame.
"""

from typing import Any, TypeAlias

import numpy as np

from azero.base.kernels import kernel
from azero_games.integers import signed, unsigned

_EDGE = 3
_WIDTH = 21
_AREA = _WIDTH * (_WIDTH + 2)  # two rows at each end, so that even the frame has neighbours
_LADDER_DEPTH, _LADDER_NODES = 128, 400  # past either, the stones count as safe
_OPTIONS = 6  # for one side at one step of a ladder
_ROOM, _UNKNOWN = _LADDER_NODES + 1, -2
_ZOBRIST = np.random.default_rng(0).integers(2**63, size=(3, _AREA))
_TURN = _ZOBRIST[0, 0]

# One record, because Numba counts the references to every array that a kernel is given.
Board: TypeAlias = Any
_BOARD = np.dtype(
    [
        ("colours", np.int8, _AREA),
        # The last flood of a group: what it found, and the stamp that it left on all that it met.
        ("stones", np.uint16, _AREA),
        ("free", np.uint16, 9),
        ("marks", np.uint32, _AREA),
        ("stamp", np.uint32),
        # The stones that moves have captured, the latest last.
        ("prisoners", np.uint16, 2 * _AREA),
        ("taken", np.int64),
        # The positions met in one ladder, and the way to the current one.
        ("nodes", np.int64),
        ("keys", np.int64, _ROOM),
        ("saved", np.int8, (_ROOM, _AREA)),
        ("choices", np.int8, _ROOM),  # 0 if the ladder ends here
        ("lost", np.int8, _ROOM),  # and if so, whether with a capture
        ("options", np.uint16, (_ROOM, _OPTIONS)),
        ("children", np.int16, (_ROOM, _OPTIONS)),
        ("path", np.int64, _LADDER_DEPTH),
        ("untried", np.int64, _LADDER_DEPTH),
        # The stones of one group, kept through other floods.
        ("prey", np.uint16, _AREA),
        # At each stone, before any move: its group's liberties up to 5. Elsewhere, 0.
        ("liberties", np.int8, _AREA),
        ("ladders", np.uint8, _AREA),
    ],
    align=True,
)


def tactics_of(boards: np.ndarray, size: int) -> np.ndarray:
    """[3, B, P] uint8: liberties up to 4, captures up to 8, and ladders.

    A stone has its group's liberties, and 1 if a ladder catches it: a group in atari moves first,
    and one with two liberties is put in atari. An empty point has the liberties and captures of a
    move there, or 0 for suicide, and 1 if that move starts a ladder that works.
    """
    return _tactics(_new_board(), boards, size)


def eyes_of(board: np.ndarray, size: int, colour: int) -> np.ndarray:
    """[P] bool: the colour's real one-point eyes."""
    return _eyes(_new_board(), board, size, colour)


def _new_board() -> Board:
    return np.zeros(1, _BOARD)[0]


@kernel
def _places(size: int) -> np.ndarray:
    """[P] where each point lies in the frame."""
    places = np.empty(size * size, np.int64)
    for point in range(size * size):
        places[point] = (point // size + 2) * _WIDTH + point % size + 1
    return places


@kernel
def _lay(board: Board, colours: np.ndarray, places: np.ndarray) -> None:
    for at in range(_AREA):
        board.colours[at], board.liberties[at], board.ladders[at] = _EDGE, 0, False
    for point in range(len(places)):
        board.colours[places[point]] = colours[point]
    board.taken = 0


@kernel
def _flood(board: Board, first: int, enough: int) -> tuple[int, int]:
    """Counts a group's liberties, up to `enough`. Returns them, and the stones met on the way."""
    board.stamp += 1
    stamp, colour, found, done, count = board.stamp, board.colours[first], 0, 0, 1
    board.marks[first], board.stones[0] = stamp, first
    while done < count and found < enough:
        stone, done = board.stones[unsigned(done)], done + 1
        for step in (-1, 1, -_WIDTH, _WIDTH):
            # No branches: a processor could not predict them.
            near = unsigned(stone + step)
            new, board.marks[near] = board.marks[near] != stamp, stamp
            board.stones[unsigned(count)] = board.free[unsigned(found)] = near
            count += new & (board.colours[near] == colour)
            found += new & (board.colours[near] == 0)
    return min(found, enough), count


@kernel
def _empty_beside(board: Board, at: int) -> int:
    count = 0
    for step in (-1, 1, -_WIDTH, _WIDTH):
        count += board.colours[unsigned(at + step)] == 0
    return count


@kernel
def _play(board: Board, at: int, colour: int) -> int:
    """Returns the stones that it captures; or -1 for suicide, and leaves the board as it was."""
    board.colours[at], before = colour, board.taken
    for near in (at - 1, at + 1, at - _WIDTH, at + _WIDTH):
        if (board.colours[near] == 3 - colour) & (_empty_beside(board, near) == 0):
            free, count = _flood(board, near, signed(1))
            for i in range(0 if free else count):
                board.colours[board.stones[i]], board.prisoners[board.taken] = 0, board.stones[i]
                board.taken += 1
    if not _empty_beside(board, at) and not _flood(board, at, signed(1))[0]:
        board.colours[at] = 0
        return -1
    return board.taken - before


@kernel
def _take_back(board: Board, at: int, captures: int) -> None:
    for _ in range(captures):
        board.taken -= 1
        board.colours[board.prisoners[board.taken]] = 3 - board.colours[at]
    board.colours[at] = 0


@kernel
def _list_escapes(board: Board, node: int, stones: int) -> int:
    """Adds to the first way out of atari, which is to extend: the captures of a neighbour."""
    options, listed, hunter = board.options[node], 1, 3 - board.colours[board.stones[0]]
    for i in range(stones):
        board.prey[i] = board.stones[i]
    for i in range(stones):
        for step in (-1, 1, -_WIDTH, _WIDTH):
            near = board.prey[i] + step
            weak = board.colours[near] == hunter and _empty_beside(board, near) < 2
            if weak and _flood(board, near, signed(2))[0] == 1:
                new = listed < _OPTIONS
                for k in range(listed):
                    new &= options[k] != board.free[0]
                if new:
                    options[listed], listed = board.free[0], listed + 1
    return listed


@kernel
def _node_of(board: Board, prey: int, key: int, hunting: bool) -> int:
    """The node for the board as it stands. A ko brings a ladder back to the same few for long."""
    for node in range(board.nodes):
        if board.keys[node] == key:
            return node
    node, board.nodes = board.nodes, board.nodes + 1
    free, stones = _flood(board, prey, 2 + hunting)
    board.keys[node], board.lost[node], board.choices[node] = key, hunting and free == 1, 0
    if free == 1 + hunting:
        board.options[node, 0], board.options[node, 1] = board.free[0], board.free[1]
        board.choices[node] = 2 if hunting else _list_escapes(board, node, stones)
        for k in range(_OPTIONS):
            board.children[node, k] = _UNKNOWN
        for at in range(_AREA):
            board.saved[node, at] = board.colours[at]
    return node


@kernel
def _restore(board: Board, node: int) -> None:
    for at in range(_AREA):
        board.colours[at] = board.saved[unsigned(node), at]


@kernel
def _child_of(board: Board, prey: int, node: int, option: int, hunting: bool) -> int:
    """The node after a move, or -1 for suicide."""
    if board.children[node, option] == _UNKNOWN:
        _restore(board, node)
        at, colour = signed(board.options[node, option]), signed(board.colours[prey])
        mover = 3 - colour if hunting else colour
        captures, key = _play(board, at, mover), board.keys[node] ^ _TURN ^ _ZOBRIST[mover, at]
        for _ in range(captures):
            board.taken -= 1
            key ^= _ZOBRIST[3 - mover, board.prisoners[board.taken]]
        child = _node_of(board, prey, key, not hunting) if captures >= 0 else -1
        board.children[node, option] = child
    return board.children[node, option]


@kernel
def _is_caught(board: Board, prey: int) -> bool:
    """Whether the group dies in a ladder, though it moves first: at the even depths."""
    if _flood(board, prey, signed(2))[0] > 1 or _empty_beside(board, signed(board.free[0])) > 2:
        return False
    board.nodes, depth, entering, caught = 0, 0, True, False
    board.path[0] = _node_of(board, prey, signed(0), depth > 0)
    for _ in range(_LADDER_NODES):
        node, hunting = board.path[depth], depth % 2 == 1
        settled = not entering and caught == hunting
        if entering:
            board.untried[depth] = board.choices[node]
            if depth == _LADDER_DEPTH - 1 or not board.choices[node]:
                settled, caught = True, board.lost[node] > 0
        entering = False
        while not settled and not entering and board.untried[depth]:
            board.untried[depth] -= 1
            board.path[depth + 1] = _child_of(board, prey, node, board.untried[depth], hunting)
            entering = board.path[depth + 1] >= 0
        if not settled and not entering:
            caught = not hunting
        depth += 1 if entering else -1
        if depth < 0:
            break
    _restore(board, signed(0))
    return caught and depth < 0


@kernel
def _study_group(board: Board, first: int) -> None:
    """Notes its liberties, whether a ladder catches it, and the mover's ataris that start one."""
    free, stones = _flood(board, first, signed(5))
    for i in range(stones):
        board.liberties[board.stones[i]] = free
    caught, hunter = free == 1 and _is_caught(board, first), 3 - board.colours[first]
    if free == 2:
        for atari in (signed(board.free[0]), signed(board.free[1])):
            captures = _play(board, atari, hunter)
            if captures >= 0:
                if _is_caught(board, first):
                    caught = True
                    board.ladders[atari] |= hunter == 1
                _take_back(board, atari, captures)
    if caught:
        for i in range(_flood(board, first, signed(3))[1]):
            board.ladders[board.stones[i]] = True


@kernel
def _outcome(board: Board, at: int) -> tuple[int, int]:
    """The liberties up to 4 and the captures of a move, once every group has been studied."""
    joined, captures = 0, False  # the most liberties of a group that it joins
    for step in (-1, 1, -_WIDTH, _WIDTH):
        near = unsigned(at + step)
        joined = max(joined, board.liberties[near] * (board.colours[near] == 1))
        captures |= (board.liberties[near] == 1) & (board.colours[near] == 2)
    if not captures and (joined < 2 or joined == 5):
        return 4 if joined == 5 else _empty_beside(board, at), 0
    taken = _play(board, at, signed(1))
    free = _flood(board, at, signed(4))[0]
    _take_back(board, at, taken)
    return free, taken


@kernel
def _tactics(board: Board, boards: np.ndarray, size: int) -> np.ndarray:
    places, found = _places(size), np.zeros((3, len(boards), size * size), np.uint8)
    for b in range(len(boards)):
        _lay(board, boards[b], places)
        for at in places:
            if (board.colours[at] != 0) & (board.liberties[at] == 0):
                _study_group(board, at)
        for point, at in enumerate(places):
            free, taken = (board.liberties[at], 0) if board.colours[at] else _outcome(board, at)
            found[0, b, point], found[1, b, point] = min(free, 4), min(taken, 8)
            found[2, b, point] = board.ladders[at]
    return found


@kernel
def _is_eye(board: Board, at: int, colour: int) -> bool:
    for near in (at - 1, at + 1, at - _WIDTH, at + _WIDTH):
        if board.colours[near] != colour and board.colours[near] != _EDGE:
            return False
    hostile, on_edge = 0, False
    for near in (at - _WIDTH - 1, at - _WIDTH + 1, at + _WIDTH - 1, at + _WIDTH + 1):
        hostile += board.colours[near] == 3 - colour
        on_edge |= board.colours[near] == _EDGE
    return hostile + on_edge < 2


@kernel
def _eyes(board: Board, colours: np.ndarray, size: int, colour: int) -> np.ndarray:
    places, eyes = _places(size), np.zeros(size * size, np.bool_)
    _lay(board, colours, places)
    for point, at in enumerate(places):
        eyes[point] = colours[point] == 0 and _is_eye(board, at, colour)
    return eyes
