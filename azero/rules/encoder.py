"""How a network sees a game.

Axes: B states, D numbers in a position, P policy slots, S symmetries, T legal actions in a batch,
O places that can be owned.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from azero.base.errors import BrokenRule
from azero.base.ragged import Ragged
from azero.rules.graphs import GraphLayout, Graphs, Inputs, arrays_of


class Layout(NamedTuple):
    """The shapes of a network's input and policy.

    The slots come in four runs: those of the cells, of the nodes, of the edges, and the global
    ones, for moves that have no place. Within the first, `(row * width + column) * cell_slots + k`
    is the k-th output of a cell; and likewise for a node or an edge.
    """

    shape: tuple[int, ...] = ()  # (height, width, planes), (features,), or () for a graph alone
    cell_slots: int = 0
    global_slots: int = 0
    graph: GraphLayout | None = None
    scored: bool = False  # the network also learns the final margin, and who will own each place
    frames: int = 1  # the planes are those of so many positions, the oldest first
    # `Game.encoder` sets these two:
    values: int = 1  # that the network gives: the mover's, and any of the players after it
    unit: float = 0.0  # the size of a typical score; 0 where values are results, from -1 to 1

    @property
    def cells(self) -> int:
        return self.shape[0] * self.shape[1] if len(self.shape) == 3 else 0

    @property
    def first_node_slot(self) -> int:
        return self.cells * self.cell_slots

    @property
    def first_edge_slot(self) -> int:
        graph = self.graph
        return self.first_node_slot + (graph.nodes * graph.node_slots if graph else 0)

    @property
    def first_global_slot(self) -> int:
        graph = self.graph
        return self.first_edge_slot + (graph.edges * graph.edge_slots if graph else 0)

    @property
    def slots(self) -> int:
        return self.first_global_slot + self.global_slots

    @property
    def outputs(self) -> int:
        """The numbers that a search gets from the network: every logit, and then the values."""
        return self.slots + self.values

    @property
    def value_shape(self) -> tuple[int, ...]:
        """Of one position's values. A single one has no axis."""
        return (self.values,) if self.values > 1 else ()

    def blank(self, count: int) -> Inputs:
        """That many inputs of the right shape."""
        planes, graph = np.zeros((count, *self.shape), np.float32), self.graph
        if graph is None:
            return planes
        nodes, ends = np.zeros((count, graph.nodes, graph.node_features)), np.zeros(graph.edges)
        edges = np.zeros(graph.edge_features)
        return Graphs.of(nodes, ends, ends, edges=edges, planes=planes if self.shape else None)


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
    places: np.ndarray
    """[S, O] if the layout is scored: the cell to which each symmetry takes each of the places of
    `Game.ownership`. Where there is no board, the node."""

    def __init_subclass__(cls) -> None:
        """A way of packing holds only for the `inputs` that it was written for."""
        owners = (base for base in cls.__mro__ if {"inputs", "pack"} & vars(base).keys())
        if "pack" not in vars(next(owners)):
            cls.pack, cls.unpack = Encoder.pack, Encoder.unpack  # type: ignore[method-assign]

    def __init__(self, spiel: pyspiel.Game) -> None:
        self.spiel = spiel

    @functools.cached_property
    def symmetries(self) -> Symmetries:
        """The identity alone, unless the encoder sets this."""
        state = self.spiel.new_initial_state()
        while state.is_chance_node():
            state.apply_action(state.chance_outcomes()[0][0])
        return Symmetries.none(self.observe([state]).shape[1], self.layout.slots)

    @functools.cached_property
    def _observer(self) -> Any:
        return make_observation(self.spiel)

    @abstractmethod
    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        """[B, D] positions, in any one dtype of at most 4 bytes."""

    @abstractmethod
    def inputs(self, positions: np.ndarray) -> Inputs:
        """[B, *layout.shape] float32, or `Graphs` if the layout has a graph."""

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """[T] int32: the policy slot of each legal action. By default, its own number."""
        return legal.items

    def pack(self, positions: np.ndarray) -> np.ndarray:
        """[B, C] uint8, for a fixed C: the inputs as they travel to an accelerator.

        By default they are the inputs' own bytes. An encoder may send far fewer, if it overrides
        `unpack` to match.
        """
        parts = (np.ascontiguousarray(part) for part in arrays_of(self.inputs(positions)))
        return np.hstack([part.reshape(len(positions), -1).view(np.uint8) for part in parts])

    def unpack(self, packed: Any) -> Inputs:
        """`inputs` again, from a JAX array of `pack`'s bytes. It is compiled with the network."""
        blank, parts, start = self.layout.blank(1), [], 0
        for like in arrays_of(blank):
            part = packed[:, start : start + like.nbytes].view(like.dtype)
            parts.append(part.reshape(len(packed), *like.shape[1:]))
            start += like.nbytes
        if not isinstance(blank, Graphs):
            return parts[0]
        no_board: list[Any] = [] if self.layout.shape else [None, None]
        return Graphs(*parts, *no_board)

    def encode(
        self, states: Sequence[pyspiel.State], legal: Ragged
    ) -> tuple[np.ndarray, np.ndarray]:
        """Positions and slots, checked: kernels index with both, and test no bounds."""
        positions, name = self.observe(states), type(self).__name__
        if positions.shape != (len(states), self.symmetries.sources.shape[1]):
            raise BrokenRule(f"{name}.observe must give every state as many numbers")
        slots, end = self.slots(positions, legal), self.symmetries.slots.shape[1]
        if slots.shape != legal.items.shape or slots.min() < 0 or slots.max() >= end:
            raise BrokenRule(f"{name}.slots must give each action one of the layout's {end} slots")
        return positions, slots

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
