"""The network of "New Hybrid Graph Convolution Neural Network with Applications in Game Strategy".

It is a plain stack of convolutions I, and optionally a graph branch G. Its last layers read
I joined with μG. That is computed as a sum of two products, so that a DCNN can gain the branch
later and give the same outputs at first.

Axes: B positions, H rows, W columns, C channels.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from azero.networks.graph_layers import batched, graph_layer, on_cells, pool_nodes
from azero.networks.layers import POLICIES, Conv, Dense, Head, Outputs, policy_head
from azero.networks.settings import NetworkSettings
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs


class _Branch(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout, outputs: int) -> None:
        assert layout.graph
        self.relations, self.pooled = layout.graph.relations, settings.head == "pooled"
        self.stem = Dense(layout.graph.node_features, settings.channels)
        self.layers = nnx.List(
            [graph_layer(settings, layout.graph) for _ in range(settings.blocks)]
        )
        self.out = Dense(settings.channels, outputs)

    def __call__(self, graphs: Graphs) -> jax.Array:
        """[B, outputs] from the maximum over the nodes, or [B, H, W, outputs] from each cell's."""
        graph, real = batched(graphs, self.relations)
        nodes = self.stem(graph.nodes)
        for layer in self.layers:
            nodes = nnx.relu(layer(graph._replace(nodes=nodes)))
        if self.pooled:
            return self.out(pool_nodes(nodes, real)[:, nodes.shape[-1] :])
        return self.out(on_cells(nodes, graphs)[0])


class DCNN(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        self.stride, self.fusion, self.pooled = (
            settings.stride,
            settings.fusion,
            settings.head == "pooled",
        )
        layers, width = [], layout.shape[-1]
        for count, filters, size in settings.layers:
            for _ in range(count):
                layers.append(Conv(width, filters, size))
                width = filters
        self.layers = nnx.List(layers)
        fused = POLICIES * layout.slots if self.pooled else width
        self.fuse = Dense(width, fused)
        self.graph = _Branch(settings, layout, fused) if layout.graph and settings.blocks else None
        self.cell_policy = None if self.pooled else policy_head(width, width, layout.cell_slots)
        self.global_policy = None if self.pooled else policy_head(width, width, layout.global_slots)
        self.value = Head(width, width, 1)  # the paper has none

    def __call__(self, inputs: Graphs | jax.Array) -> Outputs:
        planes = inputs.planes if isinstance(inputs, Graphs) else inputs
        assert planes is not None
        x = jnp.moveaxis(planes, 0, 2)
        for layer in self.layers:
            x = nnx.relu(layer(x, self.stride))
        x = x.mean((0, 1)) if self.pooled else jnp.moveaxis(x, 2, 0)
        fused = self.fuse(x)
        if self.graph is not None and isinstance(inputs, Graphs):
            fused += self.fusion * self.graph(inputs)
        if self.pooled:
            return Outputs(fused[:, ::POLICIES], fused[:, 1::POLICIES], self.value(x)[:, 0])
        cells = nnx.relu(fused)
        mean = cells.mean((1, 2))
        heads = (self.cell_policy, cells), (self.global_policy, mean)
        return Outputs.of(
            [h.policies(seen) for h, seen in heads if h is not None], self.value(mean)
        )
