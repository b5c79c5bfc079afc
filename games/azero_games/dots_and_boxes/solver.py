"""An exact solver: null-window search with a transposition table, on strings and coins.

A position is a bit for each open line, and its value is the mover's margin on the boxes that are
left. Three facts about chains (Berlekamp, 2000; Barker and Korf, 2012) keep the search small:

- Whoever may capture takes everything, or all but the last two boxes of a chain or four of a loop.
  Either way the same quiet position remains, so only quiet positions are searched and stored.
- The lines of a chain are all as good as each other, except in a chain of two,
- where the middle one is best.
"""

from typing import Any

import numpy as np

from azero.base.kernels import kernel
from azero_games.dots_and_boxes.board import Board

MAX_LINES = 62  # that are open
_UNKNOWN = -1
_SLICE = 1 << 20  # positions between two chances for Ctrl-C

ENTRY = np.dtype([("strings", "i8"), ("low", "i1"), ("high", "i1"), ("line", "i1")], align=True)
MOVE = np.dtype(
    [("rest", "i8"), ("taken", "i2"), ("offered", "i2"), ("line", "i2"), ("rank", "i2")]
)
FRAME = np.dtype([(name, "i8") for name in ("strings", "bar", "boxes", "moves", "at", "stage")])


class OutOfNodes(Exception):
    """The solver has visited as many positions as it was allowed."""


class Solver:
    """For one position and those that follow from it."""

    def __init__(self, board: Board, strings: np.ndarray, max_nodes: float = np.inf) -> None:
        """`strings` [L] tells which lines are open: at most MAX_LINES."""
        self._lines = np.flatnonzero(strings)
        boxes = np.union1d(board.ends[self._lines], [board.boxes])  # the ground comes last
        self._ends = np.searchsorted(boxes, board.ends[self._lines])  # [lines, 2]
        self._sides = np.zeros(len(boxes), np.int64)  # a bit for each line; none for the ground
        np.bitwise_or.at(self._sides, self._ends, 1 << np.arange(len(self._lines))[:, None])
        self._sides[-1] = 0
        bits = min(np.log2(max_nodes) + 1, 0.6 * len(self._lines) + 3, 24)  # 512 MB at most
        self._table = np.zeros(2 << int(bits), ENTRY)
        self._history = np.zeros(len(self._lines), np.int64)  # of cut-offs, for each line
        self._frames = np.zeros(len(self._lines) + 1, FRAME)
        self._moves = np.zeros((len(self._lines) + 1, len(self._lines)), MOVE)
        self._max_nodes, self.nodes = max_nodes, 0

    def margins(self) -> dict[int, int]:
        """For each open line, the mover's margin on the boxes that are left, if it draws that."""
        return {int(line): self._margin(n) for n, line in enumerate(self._lines)}

    def best_moves(self) -> list[int]:
        """The lines with the best margin. It spares itself the exact margins of the others."""
        return self.moves_reaching(self._value((1 << len(self._lines)) - 1))

    def moves_reaching(self, margin: int) -> list[int]:
        """The lines with at least that margin on the boxes that are left."""
        return [int(line) for n, line in enumerate(self._lines) if self._reaches(n, margin)]

    def _after(self, line: int) -> tuple[int, int]:
        """The boxes that the line completes, and the position that it leaves."""
        strings = (1 << len(self._lines)) - 1
        return int((self._sides[self._ends[line]] == 1 << line).sum()), strings ^ 1 << line

    def _margin(self, line: int) -> int:
        boxes, strings = self._after(line)
        return boxes + self._value(strings) if boxes else -self._value(strings)

    def _reaches(self, line: int, margin: int) -> bool:
        boxes, strings = self._after(line)
        if boxes:
            return self._at_least(strings, margin - boxes)
        return not self._at_least(strings, 1 - margin)

    def _value(self, strings: int) -> int:
        """Found two points at a time from an even game: a margin is as odd as the boxes left."""
        value = int(np.count_nonzero(self._sides & strings)) % 2
        while not self._at_least(strings, value):
            value -= 2
        while self._at_least(strings, value + 2):
            value += 2
        return value

    def _at_least(self, strings: int, bar: int) -> bool:
        """Of any position, quiet or not."""
        rest, taken, offered = _take_all(strings, self._ends, self._sides)
        if self._quietly_at_least(rest, bar - taken):
            return True
        return bool(offered) and not self._quietly_at_least(rest, taken - 2 * offered - bar + 1)

    def _quietly_at_least(self, strings: int, bar: int) -> bool:
        tables = self._ends, self._sides, self._table, self._history, self._frames, self._moves
        frame, depth = self._frames[0], 0
        frame["strings"], frame["bar"], frame["moves"] = strings, bar, _UNKNOWN
        frame["boxes"] = np.count_nonzero(self._sides & strings)
        while depth >= 0:
            if self.nodes >= self._max_nodes:
                raise OutOfNodes
            allowed = int(min(_SLICE, self._max_nodes - self.nodes))
            depth, answer, nodes = _search(*tables, depth, allowed)
            self.nodes += nodes
        return answer


@kernel
def _count(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def _lowest(bits: int) -> int:
    return _count((bits & -bits) - 1)


@kernel
def _take_run(strings: int, box: int, ends: np.ndarray, sides: np.ndarray) -> tuple[int, int]:
    """Captures from that box onwards. Returns what is left, and the boxes."""
    taken = 0
    while _count(strings & sides[box]) == 1:
        line = _lowest(strings & sides[box])
        strings ^= 1 << line
        box, taken = ends[line, 0] + ends[line, 1] - box, taken + 1
    return strings, taken + (taken > 0 and sides[box] != 0 and strings & sides[box] == 0)


@kernel
def _offer(before: int, after: int, ends: np.ndarray, sides: np.ndarray) -> int:
    """The boxes that could have been declined in going from one to the other: 2, 4 or 0."""
    offered, gone = 0, before ^ after
    while gone:
        line = _lowest(gone)
        gone &= gone - 1
        one, other = sides[ends[line, 0]], sides[ends[line, 1]]
        if _count(before & one) != 1 and _count(before & other) != 1:  # it captured nothing then
            if not one or not other or after & (one | other):
                return 2
            offered = 4
    return offered


@kernel
def _take_all(strings: int, ends: np.ndarray, sides: np.ndarray) -> tuple[int, int, int]:
    rest, taken = strings, 0
    for box in range(len(sides)):
        rest, run = _take_run(rest, box, ends, sides)
        taken += run
    return rest, taken, _offer(strings, rest, ends, sides)


@kernel
def _place(strings: int, table: np.ndarray) -> int:
    """The first of the two entries that may hold the position."""
    mixed = np.uint64(strings) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64(mixed >> np.uint64(32))) & len(table) - 2


@kernel
def _bounds(strings: int, boxes: int, table: np.ndarray) -> tuple[int, int, int]:
    """The least and the most that the position is worth, and its best line so far."""
    place = _place(strings, table)
    for at in range(place, place + 2 if strings else place):
        if table[at].strings == strings:
            return table[at].low, table[at].high, table[at].line
    return -boxes, boxes, _UNKNOWN


@kernel
def _remember(frame: Any, reached: bool, line: int, table: np.ndarray) -> None:
    """The first entry keeps the position with more lines, and the second the newer one."""
    low, high, best = _bounds(frame.strings, frame.boxes, table)
    place = _place(frame.strings, table)
    if table[place + 1].strings == frame.strings or (
        _count(table[place].strings) > _count(frame.strings)
    ):
        place += 1
    odd, entry = (frame.bar + frame.boxes) & 1, table[place]
    entry.strings, entry.line = frame.strings, line if reached else best
    entry.low = frame.bar + odd if reached else low
    entry.high = high if reached else frame.bar - 2 + odd


@kernel
def _list_moves(
    frame: Any,
    best: int,
    ends: np.ndarray,
    sides: np.ndarray,
    history: np.ndarray,
    moves: np.ndarray,
) -> int:
    """One for each set of equal lines that could reach the bar, the likeliest first."""
    strings, count = frame.strings, 0
    waiting, most = strings, history.max() + 1
    while waiting:
        line = _lowest(waiting)
        waiting &= waiting - 1
        one, other, opened = ends[line, 0], ends[line, 1], strings ^ 1 << line
        rest, taken = _take_run(opened, one, ends, sides)
        rest, more = _take_run(rest, other, ends, sides)
        taken, offered = taken + more, 0
        if taken:
            offered = _offer(opened, rest, ends, sides)
            length, chain = _chain(strings, line, ends, sides)
            if length == 2 and _count(strings & sides[one]) != _count(strings & sides[other]):
                continue  # not its middle
            waiting &= ~chain
            if offered and offered - taken < frame.bar:
                continue  # whatever the rest is worth, the opponent picks the better side of it
        elif not sides[one] or not sides[other]:  # a box's other lines to the ground are as good
            twins = waiting & (sides[one] | sides[other])
            while twins:
                twin = _lowest(twins)
                twins &= twins - 1
                if ends[twin, 0] + ends[twin, 1] == one + other:
                    waiting ^= 1 << twin
        rank = 100 * (min(taken, 40) + 40 * (offered > 0)) - 99 * history[line] // most
        rank, at = -1000 if line == best else rank, count
        while at and moves[at - 1].rank > rank:
            moves[at] = moves[at - 1]
            at -= 1
        move, count = moves[at], count + 1
        move.rest, move.taken, move.offered, move.line, move.rank = rest, taken, offered, line, rank
    return count


@kernel
def _chain(strings: int, line: int, ends: np.ndarray, sides: np.ndarray) -> tuple[int, int]:
    """The boxes in the chain that the line belongs to, and its lines."""
    length, chain = 0, 1 << line
    for end in range(2):
        box = ends[line, end]
        while _count(strings & sides[box]) == 2 and strings & sides[box] & ~chain:
            onward = _lowest(strings & sides[box] & ~chain)
            length, chain = length + 1, chain | 1 << onward
            box = ends[onward, 0] + ends[onward, 1] - box
    return length, chain


@kernel
def _search(
    ends: np.ndarray,
    sides: np.ndarray,
    table: np.ndarray,
    history: np.ndarray,
    frames: np.ndarray,
    all_moves: np.ndarray,
    depth: int,
    allowed: int,
) -> tuple[int, bool, int]:
    """Whether the quiet position in the first frame is worth its bar.

    Returns the depth to go on from, or -1 with the answer; and the positions that it visited. The
    stack is explicit, so that the search can pause, and because Numba cannot cache recursion.
    """
    nodes, answer = 0, False
    while depth >= 0:
        frame, moves = frames[depth], all_moves[depth]
        reached = False
        if frame.moves == _UNKNOWN:
            if nodes == allowed:
                break
            low, high, best = _bounds(frame.strings, frame.boxes, table)
            if low >= frame.bar or high < frame.bar:
                depth, answer = depth - 1, low >= frame.bar
                continue
            nodes += 1
            frame.moves = _list_moves(frame, best, ends, sides, history, moves)
            frame.at = frame.stage = 0
            for at in range(frame.moves):  # the table may hold a good enough move already
                move = moves[at]
                if not move.offered:
                    _, high, _ = _bounds(move.rest, frame.boxes - move.taken, table)
                    if -move.taken - high >= frame.bar:
                        frame.at, reached = at, True
                        break
        elif frame.stage == 0 and not answer and moves[frame.at].offered:
            frame.stage = 1  # taking everything falls short: so must declining
        elif answer == (frame.stage == 1):
            reached = True
        else:
            frame.at, frame.stage = frame.at + 1, 0

        if reached or frame.at == frame.moves:
            line = moves[frame.at].line if reached else _UNKNOWN
            if reached:
                history[line] += 1 << _count(frame.strings) // 3
            _remember(frame, reached, line, table)
            depth, answer = depth - 1, reached
            continue
        move, child = moves[frame.at], frames[depth + 1]
        child.strings, child.boxes, child.moves = move.rest, frame.boxes - move.taken, _UNKNOWN
        child.bar = 1 - frame.bar - move.taken
        if frame.stage:
            child.bar = frame.bar + move.taken - 2 * move.offered
        depth += 1
    return depth, answer, nodes
