"""The residual networks: of convolutions for a board, and of dense layers for a flat input.

Axes: B positions, H rows, W columns, C channels.
"""

import math
from typing import cast

import jax
import jax.numpy as jnp
from flax import nnx

from azero.base.errors import UserError
from azero.networks.architecture import (
    Architecture,
    BoardBlocks,
    BoardHeads,
    FlatHeads,
    Size,
    has_board,
)
from azero.networks.layers import Conv, Dense, Head, Outputs, tower
from azero.rules.encoder import Layout

_SURENESS = 4  # a typical ratio of the value's logit to the margin's


class ResNet(Architecture, BoardHeads):
    name = "resnet"

    class Options(BoardBlocks):
        value_from_count: bool = False
        """The margin and the value also read the sum of the predicted ownership, as in Go."""

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return has_board(layout)

    def __init__(self, options: Options, layout: Layout, rngs: nnx.Rngs) -> None:
        self.stem = Conv(layout.shape[-1], options.channels)
        self.blocks = options.board_blocks()
        self.add_heads(options.channels, layout)
        if options.value_from_count and not (layout.scored and layout.values == 1):
            raise UserError("network.value_from_count needs an encoder that teaches ownership")
        self.count = Count(2 * options.channels) if options.value_from_count else None

    def __call__(self, planes: jax.Array) -> Outputs:
        outputs = self.heads(tower(self.stem, self.blocks, planes))
        return outputs if self.count is None else self.count(outputs)


class Count(nnx.Module):
    """Adds up who owns what. Pooled features do that too roughly to tell who wins a close game."""

    def __init__(self, features: int) -> None:
        self.slopes = Head(features, features // 2, 2)

    def __call__(self, outputs: Outputs) -> Outputs:
        owners = jnp.tanh(cast(jax.Array, outputs.ownership_logits))
        slopes = self.slopes(cast(jax.Array, outputs.features))
        lead = owners.sum(1) / (2 * math.sqrt(owners.shape[1]))
        margin = cast(jax.Array, outputs.margin_logit) + slopes[:, 0] * lead
        value = outputs.value_logit + _SURENESS * slopes[:, 1] * margin
        return outputs._replace(value_logit=value, margin_logit=margin)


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
