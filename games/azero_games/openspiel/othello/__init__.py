"""Othello, whose observation leaves out the moves that each side has, and its score."""

from collections.abc import Sequence

import numpy as np

from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero.rules.game import Game, State

_SIDE, _CELLS = 8, 64
_INNER = np.uint64(0x7E7E7E7E7E7E7E7E)  # only a run along a column can lie in the first or last
_SHIFTS = np.array([1, 7, 8, 9], np.uint64)[:, None, None]
_RUNS = np.where(_SHIFTS == _SIDE, ~np.uint64(0), _INNER)
_DEPTHS = np.minimum(np.arange(_SIDE), np.arange(_SIDE)[::-1])  # from the nearest edge
_RINGS = np.stack([(_DEPTHS[:, None] == n) * 1.0 + (n == _DEPTHS) for n in range(2)]).reshape(2, -1)


def _moves(discs: np.ndarray) -> np.ndarray:
    """[B, 2, cells] where each side could play, from the same of its discs."""
    own = np.packbits(discs, 2, bitorder="little").view("<u8")[..., 0]
    theirs, found = own[:, ::-1] & _RUNS, np.zeros_like(own)
    for shift in (np.left_shift, np.right_shift):
        run = shift(own, _SHIFTS) & theirs
        for _ in range(_SIDE - 3):
            run |= shift(run, _SHIFTS) & theirs
        found |= np.bitwise_or.reduce(shift(run, _SHIFTS))
    found &= ~(own | own[:, ::-1])
    return np.unpackbits(found[..., None].view(np.uint8), 2, bitorder="little")


class Mobility(Encoder):
    """The mover's discs and the opponent's; the cells where each could play; the empty cells; and
    how many of a cell's row and column are at an edge, and next to one."""

    name = "mobility"
    layout = Layout((_SIDE, _SIDE, 7), cell_slots=1, global_slots=1, scored=True)
    symmetries = Symmetries.of_board(grid_symmetries(_SIDE, _SIDE), _CELLS, _CELLS + 1)
    places = symmetries.slots[:, :_CELLS]

    def observe(self, states: Sequence[State]) -> np.ndarray:
        _, own, theirs = np.split(self.tensors(states)[0], 3, 1)
        return (own - theirs).astype(np.int8)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        discs = positions[:, None] == np.array([[1], [-1]])
        planes = np.empty((len(positions), _CELLS, 7), np.float32)
        planes[..., :2], planes[..., 2:4] = discs.mT, _moves(discs).mT
        planes[..., 4], planes[..., 5:] = positions == 0, _RINGS.T
        return planes.reshape(-1, *self.layout.shape)


class Othello(Game):
    encoders = (Mobility,)

    def ownership(self, state: State) -> np.ndarray:
        _, first, second = np.reshape(state.observation_tensor(0), (3, _CELLS))
        return (first - second).astype(np.int8)

    def margin(self, state: State) -> float:
        return float(self.ownership(state).sum() / _CELLS)
