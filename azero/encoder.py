"""How a network sees a game.

Axes: B states, D numbers in a position, P policy slots, S symmetries, T legal actions in a batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from azero.ragged import Ragged


class Layout(NamedTuple):
    """The shapes of a network's input and policy.

    Slot `(row * width + column) * cell_slots + k` is the k-th output of a cell. The global slots,
    for moves that have no place on the board, follow.
    """

    shape: tuple[int, ...]  # (height, width, planes), or (features,)
    cell_slots: int
    global_slots: int

    @property
    def slots(self) -> int:
        return int(np.prod(self.shape[:-1])) * self.cell_slots + self.global_slots


class Symmetries(NamedTuple):
    """Symmetry s turns `position` into `position[sources[s]]`, and slot p into `slots[s, p]`."""

    sources: np.ndarray  # [S, D] int32; the identity comes first
    slots: np.ndarray  # [S, P] int32

    @classmethod
    def of_board(cls, sources: np.ndarray, size: int, slots: int) -> "Symmetries":
        """For positions and slots that both start with the board's cells; the rest stays put."""

        def extend(cells: np.ndarray, length: int) -> np.ndarray:
            rest = np.tile(np.arange(cells.shape[1], length), (len(cells), 1))
            return np.hstack([cells, rest]).astype(np.int32)

        return cls(extend(sources, size), extend(np.argsort(sources, axis=1), slots))

    @classmethod
    def none(cls, size: int, slots: int) -> "Symmetries":
        return cls.of_board(np.zeros((1, 0), np.int32), size, slots)


def grid_symmetries(height: int, width: int) -> np.ndarray:
    """[S, height * width] source cells: 8 symmetries of a square, or 4 of a rectangle."""
    grid = np.arange(height * width).reshape(height, width)
    images = [grid, grid[:, ::-1], grid[::-1], grid[::-1, ::-1]]
    if height == width:
        images += [image.T for image in images]
    return np.stack([image.ravel() for image in images])


class Encoder(ABC):
    """Turns states into network inputs, seen from the mover's side, in two stages.

    `observe` gives compact positions, which the replay buffer stores, symmetries permute and the
    cache uses as keys. `inputs` expands them, and sees nothing else: so a cache key cannot omit
    anything that the network sees.

    A model records its encoder's name and version. Any change to the output needs a new version,
    and the old one stays in `Game.encoders` for the models that use it.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    layout: Layout
    symmetries: Symmetries

    def __init__(self, spiel: pyspiel.Game) -> None:
        self._observer = make_observation(spiel)

    @abstractmethod
    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        """[B, D] positions, in any one dtype of at most 4 bytes."""

    @abstractmethod
    def inputs(self, positions: np.ndarray) -> np.ndarray:
        """[B, *layout.shape] float32."""

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """[T] int32: the policy slot of each legal action."""
        return legal.items

    def tensors(self, states: Sequence[pyspiel.State]) -> tuple[np.ndarray, np.ndarray]:
        """OpenSpiel's flat observations for the movers [B, F], and the movers [B]."""
        set_from, buffer = self._observer.set_from, self._observer.tensor
        tensors = np.empty((len(states), buffer.size), np.float32)
        movers = list(map(pyspiel.State.current_player, states))
        for row, state in enumerate(states):
            set_from(state, movers[row])
            tensors[row] = buffer
        return tensors, np.array(movers, np.int8)


def stones(first: np.ndarray, second: np.ndarray, movers: np.ndarray) -> np.ndarray:
    """[B, cells] int8 from the two players' planes: 1 for the mover, -1 for the opponent."""
    return (first - second).astype(np.int8) * (1 - 2 * movers)[:, None]


class GenericEncoder(Encoder):
    """OpenSpiel's own observation, and who is to move. It fits any game, and knows no symmetry."""

    name = "generic"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._shape = tuple(spiel.observation_tensor_shape())
        size, actions = int(np.prod(self._shape)), spiel.num_distinct_actions()
        if len(self._shape) == 3:
            planes, height, width = self._shape
            # With one action for each cell, and perhaps a pass or a swap, actions are cells.
            per_cell = int(0 <= actions - height * width <= 1)
            shape = (height, width, planes + 2)
            self.layout = Layout(shape, per_cell, actions - per_cell * height * width)
        else:
            self.layout = Layout((size + 2,), 0, actions)
        self.symmetries = Symmetries.none(size + 1, actions)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        return np.column_stack(self.tensors(states)).astype(np.float16)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        tensors, mover = positions[:, :-1], positions[:, -1:]
        turn = np.hstack([1 - mover, mover])
        inputs = np.empty((len(positions), *self.layout.shape), np.float32)
        if len(self._shape) == 3:
            inputs[..., :-2] = tensors.reshape(-1, *self._shape).transpose(0, 2, 3, 1)
            inputs[..., -2:] = turn[:, None, None]
        else:
            inputs[:, :-2], inputs[:, -2:] = tensors, turn
        return inputs
