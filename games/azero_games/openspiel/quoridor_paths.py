"""Quoridor for three or four players, on a grid of its squares alone.

Axes: B positions, Q players, N squares a side.
"""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout
from azero.rules.game import State

_PAWN, _ACROSS, _DOWN = range(3)  # a square's slots
_STEPS = (-1, 0), (1, 0), (0, -1), (0, 1)


@kernel
def _distances(below: np.ndarray, beside: np.ndarray, players: int) -> np.ndarray:
    """[B, Q, N, N] the steps to each player's goal, past the walls below and right of squares."""
    count, size = below.shape[:2]
    steps = np.full((count, players, size, size), size * size, np.int32)
    for b in range(count):
        for player in range(players):
            own, line = steps[b, player], size - 1 if player in (1, 2) else 0
            queue = [(line, n) if player < 2 else (n, line) for n in range(size)]
            for row, column in queue:
                own[row, column] = 0
            done = 0
            while done < len(queue):
                row, column = queue[done]
                done += 1
                for down, right in _STEPS:
                    r, c = row + down, column + right
                    if min(r, c) < 0 or max(r, c) >= size or own[r, c] <= own[row, column] + 1:
                        continue
                    walls = below if c == column else beside
                    if not walls[b, min(r, row), min(c, column)]:
                        own[r, c] = own[row, column] + 1
                        queue.append((r, c))
    return steps


class Paths(Encoder):
    """For each player from the mover's number on, five planes: its pawn; each square's steps to its
    goal, over the board's side; its pawn's steps, likewise; the squares that are nearer than its
    pawn; and its walls in hand, over 4. Then the walls below squares, and right of them, and
    a plane for each player that may be to move."""

    name = "paths"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._players, self._size = spiel.num_players(), spiel.get_parameters()["board_size"]
        self.layout = Layout((self._size, self._size, 6 * self._players + 2), cell_slots=3)

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """The mover, each pawn's square, each player's walls in hand, and the walls."""
        (tensors, movers), players, width = self.tensors(states), self._players, 2 * self._size - 1
        planes = tensors.reshape(len(states), -1, width, width)
        pawns = planes[:, :players, ::2, ::2].reshape(len(states), players, -1).argmax(2)
        walls = np.pad(walls_of(states, width).reshape(-1, width, width), ((0, 0), (0, 1), (0, 1)))
        grooves = (w.reshape(len(states), -1) for w in (walls[:, 1::2, ::2], walls[:, ::2, 1::2]))
        in_hand = planes[:, -players:, 0, 0]
        return np.column_stack([movers, pawns, in_hand, *grooves]).astype(np.int16)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        count, players, size = len(positions), self._players, self._size
        movers, pawns, in_hand, walls = np.split(positions, [1, 1 + players, 1 + 2 * players], 1)
        below, beside = np.ascontiguousarray(walls.reshape(count, 2, size, size).swapaxes(0, 1))
        steps = _distances(below, beside, players).reshape(count, players, -1).clip(0, 3 * size)
        left = np.take_along_axis(steps, pawns[..., None], 2)
        kinds = pawns[..., None] == np.arange(size**2), steps / size, left / size, steps < left
        own = np.stack(np.broadcast_arrays(*kinds, in_hand[..., None] / 4), 2)  # [B, Q, 5, squares]
        seats = (movers + np.arange(players)) % players
        turns = np.repeat((movers == np.arange(players))[..., None], size**2, 2)
        parts = own[np.arange(count)[:, None], seats], walls, turns
        planes = np.hstack([p.reshape(count, -1, size**2) for p in parts], dtype=np.float32)
        return np.ascontiguousarray(planes.mT).reshape(count, *self.layout.shape)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """A square's three slots are a pawn's step towards it, and the walls that start below it
        and right of it."""
        size, (rows, columns) = self._size, np.divmod(legal.items, 2 * self._size - 1)
        kinds = np.where(rows % 2, _ACROSS, np.where(columns % 2, _DOWN, _PAWN))
        pawns = positions[legal.rows, 1 + positions[legal.rows, 0]]
        squares = rows // 2 * size + columns // 2 + (kinds == _PAWN) * (pawns - size - 1)
        return (squares % size**2 * 3 + kinds).astype(np.int32)


def walls_of(states: Sequence[State], width: int) -> np.ndarray:
    """[B, width * width] float32, on OpenSpiel's grid of squares and grooves."""
    moves = Ragged.of(list(map(State.history, states)))
    is_wall = moves.items % 2 == 1  # as the width is odd
    rows, firsts = moves.rows[is_wall, None], moves.items[is_wall, None]
    steps = np.where(firsts // width % 2, 1, width)
    walls = np.zeros((len(states), width**2), np.float32)
    walls[rows, firsts + steps * np.arange(3)] = 1
    return walls
