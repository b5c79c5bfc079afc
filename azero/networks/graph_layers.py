"""Message passing, on jraph.

Axes: B graphs, N nodes and E edges of each, C channels. Inside a `jraph.GraphsTuple`, the nodes of
all graphs lie along one axis, and so do the edges.
"""

from typing import Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import jraph
from flax import nnx
from pydantic import Field, model_validator

from azero.base.settings import Settings
from azero.networks.architecture import Size
from azero.networks.layers import Dense, Weight
from azero.rules.graphs import GraphLayout, Graphs


class Edges(NamedTuple):
    features: jax.Array  # [B * E, G]
    relations: jax.Array  # [B * E]
    shares: jax.Array  # [B * E, 1]: one over the receiver's edges of this relation


def batched(graphs: Graphs, relations: int) -> tuple[jraph.GraphsTuple, jax.Array]:
    """The graphs as one, and [B, N + 1] which nodes are real.

    Each graph gains a spare node, and its padding edges become loops on that. So no message passes
    between padding and a real node.
    """
    (count, nodes), edges = graphs.nodes.shape[:2], graphs.senders.shape[1]
    real_nodes = jnp.arange(nodes + 1) < graphs.n_node[:, None]
    real_edges = jnp.arange(edges) < graphs.n_edge[:, None]
    first = (nodes + 1) * jnp.arange(count)[:, None]
    senders, receivers = (
        (first + jnp.where(real_edges, ends, nodes)).ravel()
        for ends in (graphs.senders, graphs.receivers)
    )
    kinds = jnp.where(real_edges, graphs.relations, 0).ravel()
    inboxes = receivers * relations + kinds
    sizes = jraph.segment_sum(jnp.ones(len(kinds)), inboxes, real_nodes.size * relations)
    shares = (1 / sizes[inboxes, None]).astype(graphs.nodes.dtype)

    def flat(features: Any, real: jax.Array) -> jax.Array:
        return jnp.where(real[..., None], features, 0).reshape(real.size, features.shape[-1])

    graph = jraph.GraphsTuple(
        nodes=flat(jnp.pad(graphs.nodes, ((0, 0), (0, 1), (0, 0))), real_nodes),
        edges=Edges(flat(graphs.edges, real_edges), kinds, shares),
        senders=senders,
        receivers=receivers,
        globals=None,
        n_node=jnp.full(count, nodes + 1),
        n_edge=jnp.full(count, edges),
    )
    return graph, real_nodes


def pool_nodes(x: jax.Array, real: jax.Array) -> jax.Array:
    """[B * N, C], never negative -> [B, 2C]: the mean and the maximum over the real nodes."""
    x = jnp.where(real[..., None], x.reshape(*real.shape, -1), 0)
    count = jnp.maximum(real.sum(1, keepdims=True), 1).astype(x.dtype)
    return jnp.concatenate([x.sum(1) / count, x.max(1)], -1)


def on_cells(nodes: jax.Array, graphs: Graphs) -> tuple[jax.Array, jax.Array]:
    """[B * N, C] -> each cell's node's features [B, H, W, C], and that node or the spare one."""
    assert graphs.cell_nodes is not None
    size, placed = len(nodes) // len(graphs), graphs.cell_nodes >= 0
    first = size * jnp.arange(len(graphs))[:, None, None]
    owners = first + jnp.where(placed, graphs.cell_nodes, size - 1)
    return jnp.where(placed[..., None], nodes[owners], 0), owners


def describe_edges(graph: jraph.GraphsTuple, relations: int) -> jax.Array:
    """[B * E, G + relations]: each edge's features, and its relation as one of so many."""
    features, kinds, _ = graph.edges
    return jnp.concatenate([features, jax.nn.one_hot(kinds, relations, dtype=features.dtype)], -1)


class Convolution(nnx.Module):
    """GCN (Kipf and Welling, 2017), which sees neither the edges' relations nor their features."""

    def __init__(self, channels: int) -> None:
        self.messages = Dense(channels, channels)

    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        convolve = jraph.GraphConvolution(self.messages, add_self_edges=True)
        return convolve(graph).nodes.astype(graph.nodes.dtype)


class RelationalConvolution(nnx.Module):
    """R-GCN (Schlichtkrull et al., 2018): each relation's mean message, with weights of its own."""

    def __init__(self, channels: int, layout: GraphLayout) -> None:
        self.own = Dense(channels, channels)
        self.messages = Dense(channels, layout.relations * channels)
        self.edge = Dense(layout.edge_features, channels) if layout.edge_features else None

    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        x, (features, relations, shares) = graph.nodes, graph.edges
        offered = self.messages(x).reshape(len(x), -1, x.shape[-1])

        def received(messages: jax.Array) -> jax.Array:
            return jraph.segment_sum(shares * messages, graph.receivers, len(x))

        total = self.own(x) + received(offered[graph.senders, relations])
        if self.edge is None:
            return total
        # The layer is linear, so it can come after the sum, which is then the same in every block.
        described = received(jnp.pad(features, ((0, 0), (0, 1)), constant_values=1))
        return total + described @ jnp.vstack([self.edge.kernel[...], self.edge.bias[...]])


class GATv2(nnx.Module):
    """Attention over a node's incoming edges (Brody et al., 2022), which sees their features."""

    def __init__(self, channels: int, heads: int, layout: GraphLayout) -> None:
        self.heads, self.relations = heads, layout.relations
        self.own = Dense(channels, channels)
        self.sender, self.receiver = Dense(channels, channels), Dense(channels, channels)
        self.edge = Dense(layout.edge_features + layout.relations, channels)
        self.attention = Weight.of(heads, channels // heads, start="he")

    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        def by_head(x: jax.Array) -> jax.Array:
            return x.reshape(len(x), self.heads, -1)

        def score(messages: Any, sent: Any, received: Any, _: None) -> jax.Array:
            hidden = nnx.leaky_relu(messages + received["query"], 0.2)
            return (hidden * self.attention[...]).sum(-1, keepdims=True)

        attend = jraph.GraphNetwork(
            update_edge_fn=lambda edges, sent, *_: edges + sent["message"],
            update_node_fn=lambda nodes, sent, received, _: received,
            attention_logit_fn=score,
            attention_reduce_fn=jnp.multiply,
        )
        x = graph.nodes
        nodes = {"message": by_head(self.sender(x)), "query": by_head(self.receiver(x))}
        edges = by_head(self.edge(describe_edges(graph, self.relations)))
        received = attend(graph._replace(nodes=nodes, edges=edges)).nodes
        return self.own(x) + received.reshape(x.shape)


class GraphLayers(Size):
    graph_layer: Literal["rgcn", "gcn", "gatv2"] = "rgcn"
    """How messages pass in a graph: by convolution with or without relations, or attention."""
    heads: int = Field(4, ge=1)
    """The heads of attention, which share out the channels."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.graph_layer == "gatv2" and self.channels % self.heads:
            raise ValueError("channels must be a multiple of heads")
        return self

    def layer(self, layout: GraphLayout) -> Convolution | RelationalConvolution | GATv2:
        if self.graph_layer == "gatv2":
            return GATv2(self.channels, self.heads, layout)
        if self.graph_layer == "gcn":
            return Convolution(self.channels)
        return RelationalConvolution(self.channels, layout)


class Fusion(Settings):
    fusion: float = Field(0.7, ge=0, le=1)
    """μ: the graph's features are scaled by this before they are joined with the board's."""
