"""Alwer's network, whose policy lies on a graph's edges.

A trunk embeds the nodes. A move's embedding comes from those of its source and its target, and the
moves may attend to one another before each gives its logit. The moves are the edges of relation 0.

Axes: B positions, N nodes, E edges, C channels.
"""

from typing import Literal, Self

import jax
import jax.numpy as jnp
from flax import nnx
from pydantic import Field, model_validator

from azero.base.errors import UserError
from azero.networks.architecture import Architecture, BoardBlocks
from azero.networks.graph_layers import batched, pool_nodes
from azero.networks.graph_network import GraphBlock, GraphBlocks
from azero.networks.layers import POLICIES, Conv, Dense, Head, Outputs, dense_layer, tower
from azero.networks.transformer import Transformer
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs


class _Options(GraphBlocks, BoardBlocks):
    trunk: Literal["graph", "two graphs", "board", "transformer"] = "graph"
    """What embeds the nodes. `two graphs` gives the value a stack of its own."""
    move_attention: int = Field(0, ge=0, le=16)
    """Layers of self-attention among the legal moves."""
    value_from_moves: bool = False
    """The value head reads the moves' embeddings as well as the nodes'."""
    hurry: float = Field(0, ge=0, le=0.2)
    """A distant win is worth up to this much less than one at hand. It needs the loss `length`."""
    draws: bool = False
    """Predict draws, which splits a value into win, draw and loss. It needs the loss `drawn`."""

    @model_validator(mode="after")
    def _attention_fits(self) -> Self:
        if (self.move_attention or self.trunk == "transformer") and self.channels % self.heads:
            raise ValueError("channels must be a multiple of heads")
        return self


class _GraphTrunk(nnx.Module):
    def __init__(self, options: _Options, layout: Layout, rngs: nnx.Rngs) -> None:
        graph = layout.graph
        assert graph
        self.relations = graph.relations
        self.stem = Dense(graph.node_features, options.channels)
        self.blocks = nnx.List([GraphBlock(options, graph, p) for p in options.pooling()])

    def __call__(self, graphs: Graphs) -> jax.Array:
        """[B, N, C], never negative."""
        graph, real = batched(graphs, self.relations)
        graph = graph._replace(nodes=self.stem(graph.nodes))
        for block in self.blocks:
            graph = block(graph, real)
        return nnx.relu(graph.nodes).reshape(*real.shape, -1)[:, :-1]


class _BoardTrunk(nnx.Module):
    def __init__(self, options: _Options, layout: Layout, rngs: nnx.Rngs) -> None:
        self.stem, self.blocks = Conv(layout.shape[-1], options.channels), options.board_blocks()

    def __call__(self, graphs: Graphs) -> jax.Array:
        assert graphs.planes is not None
        x = tower(self.stem, self.blocks, graphs.planes)
        return jnp.moveaxis(x, 2, 0).reshape(len(graphs), -1, x.shape[-1])


class _TransformerTrunk(nnx.Module):
    def __init__(self, options: _Options, layout: Layout, rngs: nnx.Rngs) -> None:
        size = options.model_dump(include={"channels", "blocks", "heads"})
        self.transformer = Transformer(Transformer.Options(**size), layout, rngs)

    def __call__(self, graphs: Graphs) -> jax.Array:
        assert graphs.planes is not None
        x = self.transformer(jnp.asarray(graphs.planes))
        return x.reshape(len(graphs), -1, x.shape[-1])


_CELL_TRUNKS = {"board": _BoardTrunk, "transformer": _TransformerTrunk}


class _SelfAttention(nnx.Module):
    def __init__(self, channels: int, heads: int) -> None:
        self.heads = heads
        self.parts = Dense(channels, 3 * channels)
        self.out = Dense(channels, channels, last=True)

    def __call__(self, x: jax.Array, moves: jax.Array) -> jax.Array:
        """[B, E, C], of which only the [B, E] moves are attended to."""
        parts = self.parts(nnx.relu(x)).reshape(*moves.shape, 3, self.heads, -1)
        query, key, value = parts.transpose(2, 0, 3, 1, 4)
        scores = query @ key.mT * query.shape[-1] ** -0.5
        shares = jax.nn.softmax(jnp.where(moves[:, None, None], scores, -1e9))
        return x + self.out(jnp.moveaxis(shares @ value, 1, 2).reshape(x.shape))


class MoveNetwork(Architecture):
    name = "moves"
    Options = _Options
    reads_graph = True

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        if not (graph := layout.graph) or layout.scored:
            return False
        return graph.fixed_nodes and layout.slots == graph.edges * graph.edge_slots

    def __init__(self, options: _Options, layout: Layout, rngs: nnx.Rngs) -> None:
        graph = layout.graph
        assert graph
        if options.trunk in _CELL_TRUNKS and layout.cells != graph.nodes:
            raise UserError(
                f'network.trunk = "{options.trunk}" needs an encoder whose nodes are its cells'
            )
        if (options.hurry or options.draws) and (layout.values > 1 or layout.unit):
            raise UserError("network.hurry and network.draws are for zero-sum games of two players")
        channels, self.room = options.channels, graph.edges * graph.edge_slots
        trunk = _CELL_TRUNKS.get(options.trunk, _GraphTrunk)
        self.trunk = trunk(options, layout, rngs)
        self.value_trunk = trunk(options, layout, rngs) if options.trunk == "two graphs" else None
        self.embed = Dense(2 * channels + graph.edge_features, channels)
        self.attention_blocks = nnx.List(
            [_SelfAttention(channels, options.heads) for _ in range(options.move_attention)]
        )
        self.policy = Head(channels, channels, POLICIES * graph.edge_slots)
        self.value_from_moves = options.value_from_moves
        features = (4 if self.value_from_moves else 2) * channels
        self.value = Head(features, 2 * channels, layout.values)
        self.hurry = options.hurry
        self.length = Head(features, channels, 1) if options.hurry else None
        self.drawn = Head(features, channels, 1) if options.draws else None

    def __call__(self, graphs: Graphs) -> Outputs:
        nodes = self.trunk(graphs)
        real = jnp.arange(graphs.senders.shape[1]) < graphs.n_edge[:, None]
        moves = real & (graphs.relations == 0)
        x = self._embedded(nodes, graphs, moves)
        for block in self.attention_blocks:
            x = block(x, moves)
        x = nnx.relu(x)
        policies = [
            jnp.pad(p, ((0, 0), (0, self.room - p.shape[1]))) for p in self.policy.policies(x)
        ]

        nodes = nodes if self.value_trunk is None else self.value_trunk(graphs)
        pooled = [pool_nodes(nodes, jnp.ones(nodes.shape[:2], bool))]
        pooled += [pool_nodes(x, moves)] if self.value_from_moves else []
        outputs = Outputs.of([policies], self.value, features := jnp.concatenate(pooled, -1))
        heads = {"length": self.length, "drawn": self.drawn}
        predictions = {name: head(features) for name, head in heads.items() if head is not None}
        discount = self.hurry * nnx.sigmoid(predictions["length"][:, 0]) if self.hurry else None
        return outputs._replace(predictions=predictions or None, discount=discount)

    def _embedded(self, nodes: jax.Array, graphs: Graphs, moves: jax.Array) -> jax.Array:
        """[B, E, C]: `embed` of each move's source, target and features, side by side.

        It is cheaper to apply its first two parts to the nodes, and to pick afterwards.
        """
        rows, channels = jnp.arange(len(graphs))[:, None], nodes.shape[-1]
        kernel, features = self.embed.kernel, jnp.where(moves[..., None], graphs.edges, 0)
        x = dense_layer(features, kernel[2 * channels :], self.embed.bias[...])
        for number, end in enumerate((graphs.senders, graphs.receivers)):
            part = nodes @ kernel[number * channels : (number + 1) * channels]
            x += part[rows, jnp.where(moves, end, 0)]
        return x
