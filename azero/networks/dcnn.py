"""The network of "New Hybrid Graph Convolution Neural Network with Applications in Game Strategy".

It is a plain stack of convolutions I, and optionally a graph branch G. Its last layers read
I joined with μG. That is computed as a sum of two products, so that a DCNN can gain the branch
later and give the same outputs at first.

Axes: B positions, H rows, W columns, C channels.
"""

from typing import Annotated, Literal, Self

import jax
import jax.numpy as jnp
from flax import nnx
from pydantic import Field, model_validator

from azero.base.errors import UserError
from azero.networks.architecture import Architecture, has_board
from azero.networks.graph_layers import Fusion, GraphLayers, batched, on_cells, pool_nodes
from azero.networks.layers import POLICIES, Conv, Dense, Head, Outputs, policy_head
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs

Count = Annotated[int, Field(ge=1, le=80)]
Filters = Annotated[int, Field(ge=1, le=1024)]
Side = Literal[1, 3, 5, 7, 9]


class _Options(Fusion, GraphLayers):
    layers: tuple[tuple[Count, Filters, Side], ...] = Field(
        ((8, 32, 3),), min_length=1, max_length=32
    )
    """The convolutions, as runs of [count, filters, size]. `blocks` are the graph's layers."""
    head: Literal["points", "pooled"] = "points"
    """A move is predicted from its own cell, or from both branches after pooling."""
    stride: int = Field(1, ge=1, le=2)
    """The stride of every convolution. Only a pooled head allows 2."""

    @model_validator(mode="after")
    def _stride_fits(self) -> Self:
        if self.stride > 1 and self.head != "pooled":
            raise ValueError('a stride of 2 needs head = "pooled"')
        return self


class _Branch(nnx.Module):
    def __init__(self, options: _Options, layout: Layout, outputs: int) -> None:
        assert layout.graph
        self.relations, self.pooled = layout.graph.relations, options.head == "pooled"
        self.stem = Dense(layout.graph.node_features, options.channels)
        self.layers = nnx.List([options.layer(layout.graph) for _ in range(options.blocks)])
        self.out = Dense(options.channels, outputs, last=True)

    def __call__(self, graphs: Graphs) -> jax.Array:
        """[B, outputs] from the maximum over the nodes, or [B, H, W, outputs] from each cell's."""
        graph, real = batched(graphs, self.relations)
        nodes = self.stem(graph.nodes)
        for layer in self.layers:
            nodes = nnx.relu(layer(graph._replace(nodes=nodes)))
        if self.pooled:
            return self.out(pool_nodes(nodes, real)[:, nodes.shape[-1] :])
        return self.out(on_cells(nodes, graphs)[0])


class DCNN(Architecture):
    name = "dcnn"
    Options = _Options

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return has_board(layout)

    def __init__(self, options: _Options, layout: Layout, rngs: nnx.Rngs) -> None:
        self.fusion, self.pooled = options.fusion, options.head == "pooled"
        if not (layout.cell_slots or self.pooled):
            raise UserError(
                'this encoder gives moves no cell: a dcnn needs network.head = "pooled"'
            )
        layers, width = [], layout.shape[-1]
        for count, filters, size in options.layers:
            for _ in range(count):
                layers.append(Conv(width, filters, size, options.stride))
                width = filters
        self.layers = nnx.List(layers)
        fused = POLICIES * layout.slots if self.pooled else width
        self.fuse = Dense(width, fused)
        self.graph = _Branch(options, layout, fused) if layout.graph and options.blocks else None
        self.cell_policy = None if self.pooled else policy_head(width, width, layout.cell_slots)
        self.global_policy = None if self.pooled else policy_head(width, width, layout.global_slots)
        self.value = Head(width, width, layout.values)  # the paper has none
        self.reads_graph = self.graph is not None

    def __call__(self, inputs: Graphs | jax.Array) -> Outputs:
        planes = inputs.planes if isinstance(inputs, Graphs) else inputs
        assert planes is not None
        x = jnp.moveaxis(planes, 0, 2)
        for layer in self.layers:
            x = nnx.relu(layer(x))
        x = x.mean((0, 1)) if self.pooled else jnp.moveaxis(x, 2, 0)
        fused = self.fuse(x)
        if self.graph is not None and isinstance(inputs, Graphs):
            fused += self.fusion * self.graph(inputs)
        if self.pooled:
            return Outputs.of([[fused[:, ::POLICIES], fused[:, 1::POLICIES]]], self.value, x)
        cells = nnx.relu(fused)
        mean = cells.mean((1, 2))
        heads = (self.cell_policy, cells), (self.global_policy, mean)
        return Outputs.of(
            [h.policies(seen) for h, seen in heads if h is not None], self.value, mean
        )
