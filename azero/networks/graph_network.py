"""The graph network, alone or fused with a convolutional trunk.

Axes: B positions, N nodes and E edges of each, H rows, W columns, C channels.
"""

from typing import Any

import jax
import jax.numpy as jnp
import jraph
from flax import nnx

from azero.networks.architecture import Architecture, BoardBlocks, Pooling
from azero.networks.graph_layers import (
    Fusion,
    GraphLayers,
    batched,
    describe_edges,
    on_cells,
    pool_nodes,
)
from azero.networks.layers import (
    Conv,
    Dense,
    Head,
    Outputs,
    ScoreHeads,
    policy_head,
    pool_board,
    tower,
)
from azero.rules.encoder import Layout
from azero.rules.graphs import GraphLayout, Graphs


class GraphBlocks(GraphLayers, Pooling):
    """The options of a stack of `GraphBlock`."""


class _HybridOptions(Fusion, GraphBlocks, BoardBlocks):
    pass


class GraphBlock(nnx.Module):
    """A pre-activation residual block, with one round of messages."""

    def __init__(self, options: GraphBlocks, layout: GraphLayout, pooled: bool) -> None:
        channels = options.channels
        self.layer = options.layer(layout)
        self.pool = Dense(2 * channels, channels) if pooled else None
        self.out = Dense(channels, channels, last=True)

    def __call__(self, graph: jraph.GraphsTuple, real: jax.Array) -> jraph.GraphsTuple:
        y = self.layer(graph._replace(nodes=nnx.relu(graph.nodes)))
        if self.pool is not None:
            y += jnp.repeat(self.pool(pool_nodes(nnx.relu(y), real)), real.shape[1], 0)
        return graph._replace(nodes=graph.nodes + self.out(nnx.relu(y)))


class GraphNetwork(Architecture):
    """No weight depends on the size of the graph or of the board."""

    name = "gnn"
    Options = GraphBlocks
    reads_graph = True

    def __init__(self, options: Any, layout: Layout, rngs: nnx.Rngs) -> None:
        assert layout.graph
        hybrid = isinstance(self, Hybrid)
        channels, graph = options.channels, layout.graph
        self.room, self.relations = (graph.nodes, graph.edges), graph.relations
        self.fusion = options.fusion if hybrid else 1.0
        self.graph_stem = Dense(graph.node_features, channels)
        self.graph_blocks = nnx.List([GraphBlock(options, graph, p) for p in options.pooling()])
        self.stem = Conv(layout.shape[-1], channels) if hybrid else None
        self.blocks = options.board_blocks() if hybrid else None
        fused = 2 * channels if hybrid else channels
        self.value = Head(2 * fused, 2 * channels, layout.values)
        self.cell_policy = policy_head(fused, channels, layout.cell_slots)
        self.node_policy = policy_head(fused, channels, graph.node_slots)
        edge_inputs = 2 * fused + graph.edge_features + graph.relations
        self.edge_policy = policy_head(edge_inputs, channels, graph.edge_slots)
        self.global_policy = policy_head(2 * fused, 2 * channels, layout.global_slots)
        self.scores = ScoreHeads(fused, channels) if layout.scored else None

    def __call__(self, graphs: Graphs) -> Outputs:
        graph, real = batched(graphs, self.relations)
        graph = graph._replace(nodes=self.graph_stem(graph.nodes))
        for block in self.graph_blocks:
            graph = block(graph, real)
        nodes = nnx.relu(graph.nodes)
        pooled, parts, cells = pool_nodes(nodes, real), [], None
        if graphs.cell_nodes is not None:
            cells, nodes, pooled = self._with_board(graphs, nodes, pooled)
            if self.cell_policy is not None:
                parts.append(self.cell_policy.policies(cells))
        own = nodes.reshape(*real.shape, -1)[:, :-1]
        if self.node_policy is not None:
            parts.append(_filled(self.node_policy.policies(own), own.shape[1], self.room[0]))
        if self.edge_policy is not None:
            hidden = self._on_edges(self.edge_policy.hidden, graph, nodes)
            policies = self.edge_policy.policies_from(hidden.reshape(*graphs.senders.shape, -1))
            parts.append(_filled(policies, graphs.senders.shape[1], self.room[1]))
        if self.global_policy is not None:
            parts.append(self.global_policy.policies(pooled))
        scores = () if self.scores is None else self.scores(pooled, own if cells is None else cells)
        return Outputs.of(parts, self.value, pooled, *scores)

    def _on_edges(self, layer: Dense, graph: jraph.GraphsTuple, nodes: jax.Array) -> jax.Array:
        """The layer on each edge's sender, receiver and description. Nodes are multiplied once."""
        width = nodes.shape[-1]
        sender, receiver, edge = jnp.split(layer.kernel[...], [width, 2 * width])
        ends = (nodes @ sender)[graph.senders] + (nodes @ receiver)[graph.receivers]
        return ends + describe_edges(graph, self.relations) @ edge + layer.bias[...]

    def _with_board(
        self, graphs: Graphs, nodes: jax.Array, pooled: jax.Array
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Cells [B, H, W, C], nodes and the pooled vector, each joined with its counterpart.

        A cell's counterpart is its node, and a node's is the mean of its cells.
        """
        assert graphs.planes is not None
        from_nodes, owners = on_cells(nodes, graphs)
        if self.stem is None or self.blocks is None:
            return from_nodes, nodes, pooled

        def fuse(board: jax.Array, graph: jax.Array) -> jax.Array:
            return jnp.concatenate([board, self.fusion * graph], -1)

        x = tower(self.stem, self.blocks, graphs.planes)
        cells = jnp.moveaxis(x, 2, 0)
        from_cells = jraph.segment_mean(cells.reshape(owners.size, -1), owners.ravel(), len(nodes))
        return fuse(cells, from_nodes), fuse(from_cells, nodes), fuse(pool_board(x), pooled)


class Hybrid(GraphNetwork):
    """The same, with a convolutional trunk beside it."""

    name = "hybrid"
    Options = _HybridOptions

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return layout.graph is not None and len(layout.shape) == 3


def _filled(policies: list[jax.Array], size: int, room: int) -> list[jax.Array]:
    """Policies on `size` nodes or edges, with zeros for the slots of the padding that was cut."""
    missing = policies[0].shape[1] // size * (room - size)
    return [jnp.pad(policy, ((0, 0), (0, missing))) for policy in policies]
