"""Alwer's network, whose policy lies on a graph's edges.

A trunk embeds the nodes. A move's embedding comes from those of its source and its target, and the
moves may attend to one another before each gives its logit. The moves are the edges of relation 0.

Axes: B positions, N nodes, E edges, C channels.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from azero.networks.graph_layers import batched, pool_nodes
from azero.networks.graph_network import GraphBlock
from azero.networks.layers import POLICIES, Conv, Dense, Head, Outputs, board_blocks
from azero.networks.settings import NetworkSettings
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs


class _GraphTrunk(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        graph = layout.graph
        assert graph
        self.relations = graph.relations
        self.stem = Dense(graph.node_features, settings.channels)
        self.blocks = nnx.List([GraphBlock(settings, graph, p) for p in settings.pooling()])

    def __call__(self, graphs: Graphs) -> jax.Array:
        """[B, N, C], never negative."""
        graph, real = batched(graphs, self.relations)
        graph = graph._replace(nodes=self.stem(graph.nodes))
        for block in self.blocks:
            graph = block(graph, real)
        return nnx.relu(graph.nodes).reshape(*real.shape, -1)[:, :-1]


class _BoardTrunk(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        self.stem, self.blocks = Conv(layout.shape[-1], settings.channels), board_blocks(settings)

    def __call__(self, graphs: Graphs) -> jax.Array:
        assert graphs.planes is not None
        x = self.stem(jnp.moveaxis(graphs.planes, 0, 2))
        for block in self.blocks:
            x = block(x)
        return jnp.moveaxis(nnx.relu(x), 2, 0).reshape(len(graphs), -1, x.shape[-1])


class _SelfAttention(nnx.Module):
    def __init__(self, channels: int, heads: int) -> None:
        self.heads = heads
        self.parts, self.out = Dense(channels, 3 * channels), Dense(channels, channels)

    def __call__(self, x: jax.Array, moves: jax.Array) -> jax.Array:
        """[B, E, C], of which only the [B, E] moves are attended to."""
        parts = self.parts(nnx.relu(x)).reshape(*moves.shape, 3, self.heads, -1)
        query, key, value = parts.transpose(2, 0, 3, 1, 4)
        scores = query @ key.mT * query.shape[-1] ** -0.5
        shares = jax.nn.softmax(jnp.where(moves[:, None, None], scores, -1e9))
        return x + self.out(jnp.moveaxis(shares @ value, 1, 2).reshape(x.shape))


class MoveNetwork(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        graph = layout.graph
        assert graph
        channels, self.room = settings.channels, graph.edges * graph.edge_slots
        trunk = _BoardTrunk if settings.trunk == "board" else _GraphTrunk
        self.trunk = trunk(settings, layout)
        self.value_trunk = trunk(settings, layout) if settings.trunk == "two graphs" else None
        self.embed = Dense(2 * channels + graph.edge_features, channels)
        self.attention_blocks = nnx.List(
            [_SelfAttention(channels, settings.heads) for _ in range(settings.move_attention)]
        )
        self.policy = Head(channels, channels, POLICIES * graph.edge_slots)
        self.value_from_moves = settings.value_from_moves
        self.value = Head((4 if self.value_from_moves else 2) * channels, 2 * channels, 1)

    def __call__(self, graphs: Graphs) -> Outputs:
        nodes, rows = self.trunk(graphs), jnp.arange(len(graphs))[:, None]
        real = jnp.arange(graphs.senders.shape[1]) < graphs.n_edge[:, None]
        moves = real & (graphs.relations == 0)
        ends = [nodes[rows, jnp.where(moves, end, 0)] for end in (graphs.senders, graphs.receivers)]
        x = self.embed(jnp.concatenate([*ends, jnp.where(moves[..., None], graphs.edges, 0)], -1))
        for block in self.attention_blocks:
            x = block(x, moves)
        x = nnx.relu(x)
        policies = [
            jnp.pad(p, ((0, 0), (0, self.room - p.shape[1]))) for p in self.policy.policies(x)
        ]

        nodes = nodes if self.value_trunk is None else self.value_trunk(graphs)
        pooled = [pool_nodes(nodes, jnp.ones(nodes.shape[:2], bool))]
        pooled += [pool_nodes(x, moves)] if self.value_from_moves else []
        return Outputs.of([policies], self.value(jnp.concatenate(pooled, -1)))
