"""The encoder for a game that has none of its own."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.legend import Legend
from azero.rules.placement import Placement, find_placement, no_placement
from azero.rules.symmetry import find_symmetries


class GenericEncoder(Encoder):
    """OpenSpiel's observation for the mover, and who that is.

    An observation that is a stack of planes is a board, whose moves get their cells where
    `find_placement` can tell them. Counts above 1 become 1 + ln(count).

    Where OpenSpiel's observation is wrong, a game has a version 2 of this, which overrides
    `shape`, `features` or `placement`. Version 3 is `with_symmetries`.
    """

    name = "generic"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        shape, actions = self.shape(), spiel.num_distinct_actions()
        board, size = _board_of(shape, actions), math.prod(shape)
        kinds, self.slot_of_action = self.placement(*board) if board else no_placement(spiel)
        cells, self.players = math.prod(board), spiel.num_players()
        self.planes = size // cells  # of features; then comes one for each player
        self.layout = Layout((*board, self.planes + self.players), kinds, actions - kinds * cells)

    def shape(self) -> Sequence[int]:
        """That of a state's features, with the planes first."""
        return self.spiel.observation_tensor_shape()

    def features(self, states: Sequence[pyspiel.State]) -> tuple[np.ndarray, np.ndarray]:
        """[B, F] flat, and the movers [B]."""
        return self.tensors(states)

    def placement(self, rows: int, columns: int) -> Placement:
        return find_placement(self.spiel, rows, columns)

    def legend(self) -> Legend:
        return Legend(
            f"OpenSpiel's observation tensor for the player to move, read in the shape "
            f"{tuple(self.shape())}, with its planes moved to the last axis if it is a board. A "
            "number x beyond -1 to 1 becomes sign(x) * (1 + ln|x|). All are rounded to float16.",
            "The slot of OpenSpiel's action a for player p is slot_of_action[p][a].",
            [
                *(f"Feature {n} of the observation" for n in range(self.planes)),
                *(f"1 everywhere if player {n} is to move" for n in range(self.players)),
            ],
        )

    def plane_orders(self) -> list[Sequence[int]]:
        """Their own order, and any other that turning the board may give the features' planes."""
        return [range(self.planes)]

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.features(states)
        if (large := (np.abs(tensors) > 1)).any():
            counts = tensors[large]
            tensors[large] = np.sign(counts) * (1 + np.log(np.abs(counts)))
        positions = np.empty((len(states), tensors.shape[1] + 1), np.float16)
        positions[:, :-1], positions[:, -1] = tensors, movers
        return positions

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        count, planes = len(positions), self.planes
        inputs = np.empty((count, self.layout.cells or 1, planes + self.players), np.float32)
        inputs[..., :planes] = positions[:, :-1].reshape(count, planes, -1).transpose(0, 2, 1)
        inputs[..., planes:] = positions[:, -1, None, None] == np.arange(self.players)
        return inputs.reshape(count, *self.layout.shape)

    def pack(self, positions: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(positions).view(np.uint8)

    def unpack(self, packed: Any) -> Any:
        xp, positions = packed.__array_namespace__(), packed.view(np.float16).astype(np.float32)
        count, cells = len(packed), self.layout.cells or 1
        planes = positions[:, :-1].reshape(count, -1, cells).transpose(0, 2, 1)
        movers = positions[:, -1, None, None] == xp.arange(self.players)
        movers = xp.broadcast_to(movers, (count, cells, self.players))
        return xp.concat([planes, movers], axis=-1).reshape(count, *self.layout.shape)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return self.slot_of_action[
            np.repeat(positions[:, -1].astype(int), legal.lengths), legal.items
        ]


@functools.cache
def with_symmetries(plain: type[GenericEncoder]) -> type[GenericEncoder]:
    """The same inputs, with the symmetries that play shows the game to have.

    It is a new version because the cache then turns positions, which changes a model's answers.
    """
    found: dict[int, tuple[pyspiel.Game, Symmetries]] = {}  # by id, as games have no hash

    def symmetries(encoder: GenericEncoder) -> Symmetries:
        if id(spiel := encoder.spiel) not in found:
            found[id(spiel)] = spiel, find_symmetries(encoder, encoder.plane_orders())
        return found[id(spiel)][1]

    members = {"version": 3, "symmetries": property(symmetries), "__module__": plain.__module__}
    return type(plain.__name__, (plain,), members)


def _board_of(shape: Sequence[int], actions: int) -> tuple[int, ...]:
    """The rows and columns in an observation of this shape, if it has any."""
    if len(shape) >= 3:
        return tuple(shape[-2:]) if min(shape[-2:]) > 1 else ()
    side = math.isqrt(shape[-1])
    flattened = len(shape) == 2 and 4 < side**2 == shape[-1] <= actions
    return (side, side) if flattened else ()
