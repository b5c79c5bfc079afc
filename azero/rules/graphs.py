"""Graphs as a network's input.

Axes: B graphs, N nodes, E edges, F and G features of a node and of an edge; H, W and C are a
board's rows, columns and planes.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

BUCKETS = (1 / 4, 1 / 2, 1)  # the only sizes that are ever compiled, as shares of the largest


class GraphLayout(NamedTuple):
    """The room for the largest graph of a game, and what its nodes and edges carry."""

    nodes: int
    edges: int
    node_features: int
    edge_features: int = 0
    relations: int = 1  # kinds of edge
    node_slots: int = 0  # policy outputs of each node
    edge_slots: int = 0
    fixed_nodes: bool = False  # every graph has all the nodes, so only edges are ever padding


@dataclass(frozen=True)
class Graphs:
    """Directed graphs, each padded to its layout's size. What the padding holds has no effect.

    Build them with `of`. Like an array of planes, they have a length and can be sliced.
    """

    nodes: np.ndarray  # [B, N, F] float32
    edges: np.ndarray  # [B, E, G] float32
    senders: np.ndarray  # [B, E] int32: messages go from these nodes
    receivers: np.ndarray  # [B, E] int32: to these
    relations: np.ndarray  # [B, E] int32
    n_node: np.ndarray  # [B] int32: the nodes past these are padding
    n_edge: np.ndarray  # [B] int32
    planes: np.ndarray | None  # [B, H, W, C] float32, if there is a board as well
    cell_nodes: np.ndarray | None  # [B, H, W] int32: the node of each of its cells, or -1

    @classmethod
    def of(
        cls,
        nodes: np.ndarray,
        senders: ArrayLike,
        receivers: ArrayLike,
        relations: ArrayLike = 0,
        *,
        edges: ArrayLike | None = None,
        n_node: ArrayLike | None = None,
        n_edge: ArrayLike | None = None,
        planes: np.ndarray | None = None,
        cell_nodes: ArrayLike = -1,
    ) -> "Graphs":
        """What all the graphs share may come without the axis B. No count means no padding."""

        def each(array: ArrayLike, *shape: int, dtype: type = np.int32) -> np.ndarray:
            array, shape = np.asarray(array, dtype), (len(nodes), *shape)
            if array.shape != shape[len(shape) - array.ndim :]:
                raise ValueError(f"Graphs.of wants an array {shape} here, not {array.shape}")
            return np.broadcast_to(array, shape)

        size = np.shape(senders)[-1]
        edges = np.zeros(0) if edges is None else edges
        return cls(
            np.asarray(nodes, np.float32),
            each(edges, size, np.shape(edges)[-1], dtype=np.float32),
            each(senders, size),
            each(receivers, size),
            each(relations, size),
            each(np.shape(nodes)[1] if n_node is None else n_node),
            each(size if n_edge is None else n_edge),
            None if planes is None else np.asarray(planes, np.float32),
            None if planes is None else each(cell_nodes, *planes.shape[1:3]),
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Any) -> "Graphs":
        parts: Any = (None if part is None else part[rows] for part in vars(self).values())
        return Graphs(*parts)


Inputs: TypeAlias = np.ndarray | Graphs


def arrays_of(inputs: Inputs) -> list[np.ndarray]:
    if not isinstance(inputs, Graphs):
        return [inputs]
    return [part for part in vars(inputs).values() if part is not None]


def trimmed(inputs: Inputs, room: GraphLayout | None, bucket: float | None = None) -> Inputs:
    """Graphs with only the padding of that bucket, or of the smallest one that holds them."""
    if room is None or not isinstance(inputs, Graphs):
        return inputs
    if bucket is None:
        share = 0 if room.fixed_nodes else inputs.n_node.max() / room.nodes
        share = max(share, inputs.n_edge.max() / max(room.edges, 1))
        bucket = next(bucket for bucket in BUCKETS if bucket >= share)
    nodes, edges = (int(np.ceil(bucket * size)) for size in (room.nodes, room.edges))
    nodes = room.nodes if room.fixed_nodes else nodes
    names = "edges", "senders", "receivers", "relations"
    cut = {name: getattr(inputs, name)[:, :edges] for name in names}
    return dataclasses.replace(inputs, nodes=inputs.nodes[:, :nodes], **cut)
