"""Points, and the stones on them."""

import re
from collections.abc import Sequence

import numpy as np

from azero.base.errors import UserError
from azero.rules.game import State

COLUMNS = "ABCDEFGHJKLMNOPQRST"
EMPTY, BLACK, WHITE = 0, 1, 2


def vertex(action: int, size: int) -> str:
    """As in GTP: A1 is the bottom left, and there is no column I."""
    return "pass" if action == size * size else f"{COLUMNS[action % size]}{action // size + 1}"


def action_at(text: str, size: int) -> int:
    """The inverse of `vertex`, in either case."""
    if text.lower() == "pass":
        return size * size
    found = re.fullmatch(f"([{COLUMNS[:size]}])([0-9]{{1,2}})", text.upper())
    if not found or not 1 <= int(found[2]) <= size:
        raise UserError(f"{text[:20]!r} is not a point of a {size}x{size} board")
    return (int(found[2]) - 1) * size + COLUMNS.index(found[1])


def rectangle(corners: Sequence[int], size: int) -> list[int]:
    """The points between two corners, or the one that is given."""
    places = (divmod(corner, size) for corner in corners)
    rows, columns = (range(min(ends), max(ends) + 1) for ends in zip(*places, strict=True))
    return [row * size + column for row in rows for column in columns]


def board_of(state: State) -> np.ndarray:
    """[N, N] int8, bottom row first: EMPTY, BLACK or WHITE."""
    black, white, *_ = np.reshape(
        state.observation_tensor(0), state.get_game().observation_tensor_shape()
    )
    return (black + 2 * white).astype(np.int8)


def most_fixed_stones(size: int) -> int:
    return 0 if size < 7 else 4 if size == 7 or size % 2 == 0 else 9


def fixed_handicap(stones: int, size: int) -> list[int]:
    """GTP's points for from 2 to `most_fixed_stones`."""
    low = 2 if size < 13 else 3
    mid, high = size // 2, size - 1 - low
    corners = [(low, low), (high, high), (high, low), (low, high)]
    sides = [(mid, low), (mid, high), (low, mid), (high, mid)]
    centre = [(mid, mid)] * (stones > 4 and stones % 2)
    places = (corners + sides)[: stones - len(centre)] + centre
    return [row * size + column for row, column in places]
