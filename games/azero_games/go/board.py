"""Points, and the stones on them."""

import numpy as np

from azero.game import State

COLUMNS = "ABCDEFGHJKLMNOPQRST"


def vertex(action: int, size: int) -> str:
    """As in GTP: A1 is the bottom left, and there is no column I."""
    return "pass" if action == size * size else f"{COLUMNS[action % size]}{action // size + 1}"


def board_of(state: State) -> np.ndarray:
    """[N, N] int8, bottom row first: 0 for empty, 1 for Black, 2 for White."""
    black, white, *_ = np.reshape(
        state.observation_tensor(0), state.get_game().observation_tensor_shape()
    )
    return (black + 2 * white).astype(np.int8)
