"""The residual networks: of convolutions for a board, and of dense layers for a flat input.

Axes: B positions, H rows, W columns, C channels.
"""

import math

import jax
import jax.numpy as jnp
from flax import nnx

from azero.networks.architecture import (
    Architecture,
    BoardBlocks,
    BoardHeads,
    FlatHeads,
    Size,
    has_board,
)
from azero.networks.layers import Conv, Dense, Head, Outputs
from azero.rules.encoder import Layout


class ResNet(Architecture, BoardHeads):
    name = "resnet"
    Options = BoardBlocks

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return has_board(layout)

    def __init__(self, options: BoardBlocks, layout: Layout, rngs: nnx.Rngs) -> None:
        self.stem = Conv(layout.shape[-1], options.channels)
        self.blocks = options.board_blocks()
        self.add_heads(options.channels, layout)

    def __call__(self, planes: jax.Array) -> Outputs:
        """`planes` is [B, H, W, C]. Inside, the board's axes come first."""
        x = self.stem(jnp.moveaxis(planes, 0, 2))
        for block in self.blocks:
            x = block(x)
        return self.heads(nnx.relu(x))


class MLP(Architecture, FlatHeads):
    name = "mlp"

    def __init__(self, options: Size, layout: Layout, rngs: nnx.Rngs) -> None:
        width = 4 * options.channels
        self.stem = Dense(math.prod(layout.shape), width)
        self.blocks = nnx.List([Head(width, width, width) for _ in range(options.blocks)])
        self.add_heads(width, layout)

    def __call__(self, features: jax.Array) -> Outputs:
        x = self.stem(features.reshape(len(features), -1))
        for block in self.blocks:
            x += block(nnx.relu(x))
        return self.heads(nnx.relu(x))
