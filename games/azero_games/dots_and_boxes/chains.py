"""Captures and chains: what the opponents go by, and what the networks are shown.

Axes: B positions, L lines, X boxes. `strings` [L] tells which lines are open, and `degrees` [X + 1]
counts those of each box. A chain is a longest path of boxes with two open lines each.
"""

import numpy as np

from azero.base.kernels import kernel

BOARD_FEATURES = 18
_GROUND = 100_000  # its degree, which no play can lower to a box's


@kernel
def degrees_of(strings: np.ndarray, sides: np.ndarray) -> np.ndarray:
    degrees = np.full(len(sides) + 1, _GROUND, np.int32)
    for box in range(len(sides)):
        degrees[box] = 0
        for k in range(4):
            degrees[box] += strings[sides[box, k]]
    return degrees


@kernel
def _cut(line: int, strings: np.ndarray, degrees: np.ndarray, ends: np.ndarray) -> None:
    strings[line] = False
    degrees[ends[line, 0]] -= 1
    degrees[ends[line, 1]] -= 1


@kernel
def _other_string(box: int, came_by: int, strings: np.ndarray, sides: np.ndarray) -> int:
    for k in range(4):
        if strings[sides[box, k]] and sides[box, k] != came_by:
            return sides[box, k]
    return -1


@kernel
def _take_run(
    box: int, strings: np.ndarray, degrees: np.ndarray, ends: np.ndarray, sides: np.ndarray
) -> tuple[int, int]:
    """Captures from that box onwards, while it can. Returns the boxes and the lines."""
    lines = 0
    while degrees[box] == 1:
        line = _other_string(box, -1, strings, sides)
        _cut(line, strings, degrees, ends)
        box, lines = ends[line, 0] + ends[line, 1] - box, lines + 1
    return lines + (lines > 0 and degrees[box] == 0), lines


@kernel
def take_all(
    strings: np.ndarray, degrees: np.ndarray, ends: np.ndarray, sides: np.ndarray
) -> tuple[int, int, int]:
    """Captures greedily, in place.

    Returns the boxes taken, the last of them that could have been declined instead (2, 4 or 0), and
    the line that declines them once they alone are left.
    """
    boxes, offered, declining = 0, 0, -1
    strings_before, before = strings.copy(), degrees.copy()
    for box in range(len(sides)):
        if degrees[box] == 1:
            boxes += _take_run(box, strings, degrees, ends, sides)[0]
    for line in range(len(strings) if boxes else 0):
        one, other = ends[line, 0], ends[line, 1]
        if strings_before[line] and not strings[line] and min(before[one], before[other]) > 1:
            if degrees[one] or degrees[other]:
                return boxes, 2, line
            offered, declining = 4, line
    return boxes, offered, declining


@kernel
def chains_of(
    strings: np.ndarray, degrees: np.ndarray, ends: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """[X + 1, 3] for each box: its chain's length, whether it is a loop, and its grounded ends."""
    chains, members = np.zeros((len(degrees), 3), np.int32), np.empty(len(sides), np.int32)
    for first in range(len(sides)):
        if degrees[first] != 2 or chains[first, 0]:
            continue
        members[0], length, loop, grounded, way = first, 1, False, 0, -1
        for _ in range(2):
            box = first
            line = way = _other_string(first, way, strings, sides)
            while not loop:
                box = ends[line, 0] + ends[line, 1] - box
                loop = box == first
                if loop or degrees[box] != 2:
                    grounded += box == len(sides)
                    break
                members[length], length = box, length + 1
                line = _other_string(box, line, strings, sides)
        for box in members[:length]:
            chains[box, 0], chains[box, 1], chains[box, 2] = length, loop, grounded
    return chains


@kernel
def run_lengths(
    strings: np.ndarray, degrees: np.ndarray, ends: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """[L] the boxes in the run of captures that starts with each line; 0 if it captures none."""
    lengths = np.zeros(len(strings), np.int32)
    for box in range(len(sides)):
        if degrees[box] == 1:
            taken, _ = _take_run(box, strings.copy(), degrees.copy(), ends, sides)
            lengths[_other_string(box, -1, strings, sides)] = taken
    return lengths


@kernel
def opening_costs(
    strings: np.ndarray, degrees: np.ndarray, ends: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """[L] the lines that greedy capturing draws after each open line, if none captures now."""
    costs = np.zeros(len(strings), np.int32)
    for line in range(len(strings)):
        if not strings[line]:
            continue
        left, counts = strings.copy(), degrees.copy()
        _cut(line, left, counts, ends)
        for box in ends[line]:
            costs[line] += _take_run(box, left, counts, ends, sides)[1]
    return costs


def box_features() -> np.ndarray:
    """By a box's first code: its open lines, as one of four; its owner; whether it is on offer."""
    degree, owner, goes = np.indices((5, 3, 2)).reshape(3, -1)
    return np.column_stack([np.eye(5)[degree, 1:], owner - 1, goes & (degree > 0)])


def chain_features(boxes: int) -> np.ndarray:
    """By its second: its chain's length, as one of four and in eighths; a loop; grounded ends."""
    length, loop, grounded = np.indices((boxes + 1, 2, 3)).reshape(3, -1)
    return np.column_stack([np.eye(5)[np.minimum(length, 4), 1:], length / 8, loop, grounded / 2])


@kernel
def describe(
    positions: np.ndarray, ends: np.ndarray, sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two codes for each box [B, 2, X], one for each line [B, L], and the board's features [B, .].

    A box's codes index `box_features` and `chain_features`. A line has a bit for each feature.
    Chains are those that remain once everything on offer is captured. docs/dots-and-boxes.md lists
    the features.
    """
    count, lines, size = len(positions), len(ends), len(sides)
    of_boxes, of_lines = np.zeros((count, 2, size), np.uint16), np.zeros((count, lines), np.uint8)
    of_board = np.zeros((count, BOARD_FEATURES), np.float32)
    for b in range(count):
        strings = positions[b, :lines] == 0
        degrees = degrees_of(strings, sides)
        now = degrees.copy()
        on_offer, offered, declining = take_all(strings, degrees, ends, sides)
        chains = chains_of(strings, degrees, ends, sides)

        lead = left = control = 0
        members = np.zeros(4)  # the chains of one box, of two, of more, and the loops
        for box in range(size):
            owner, length, loop = positions[b, lines + box], chains[box, 0], chains[box, 1]
            lead, left = lead + owner, left + (degrees[box] > 0)
            of_boxes[b, 0, box] = 6 * now[box] + 2 * (owner + 1) + (degrees[box] == 0)
            of_boxes[b, 1, box] = 6 * length + 3 * loop + chains[box, 2]
            if length:
                members[min(length, 3) - 1 + loop] += 1 / length
                control += length > 2
        ones, twos, longs, loops = np.rint(members).astype(np.int64)

        safe = remaining = 0
        for line in range(lines):
            one, other = ends[line, 0], ends[line, 1]
            if positions[b, line]:
                continue
            captures = min(now[one], now[other]) == 1
            of_lines[b, line] = 1 + 2 * captures + 4 * (line == declining and on_offer == offered)
            if strings[line]:
                length = max(chains[one, 0], chains[other, 0])
                middle = length == 2 and chains[one, 0] == chains[other, 0]
                of_lines[b, line] += 8 << (length if length < 2 or middle else 3)
                safe, remaining = safe + (length == 0), remaining + 1

        x, ahead = of_board[b], lead + on_offer
        x[0], x[1], x[2] = ahead / size, np.tanh(ahead / 6), np.tanh(ahead / (left + 1))
        x[3], x[4], x[5] = left / size, np.tanh(left / 24), on_offer > 0
        x[6], x[7], x[8] = offered == 2, offered == 4, offered > 0 and on_offer == offered
        x[9], x[10], x[11] = safe == 0, safe % 2, np.tanh(safe / 12)
        x[12], x[13] = (remaining - left) % 2, (remaining - left + longs) % 2
        x[14], x[15] = (ones + twos) % 2, np.tanh((longs + loops) / 3)
        x[16], x[17] = np.tanh((control - 4 * longs - 8 * loops) / 8), 1
    return of_boxes, of_lines, of_board
