"""A transformer with a token for each cell. It uses nothing that a plug-in could not.

A token knows no place of its own. Each head of attention has a learned bias for every offset
between two cells instead (Shaw et al., 2018; Raffel et al., 2020), so no weight depends on the size
of the board. azero's heads read the logits of a cell's moves from that cell's token.

Axes: B positions, H rows, W columns, T = H * W tokens, A heads, C channels.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from pydantic import Field, model_validator

from azero.networks.architecture import Size, Trunk, has_board
from azero.rules.encoder import Layout


class Transformer(Trunk):
    name = "transformer"

    class Options(Size):
        heads: int = Field(4, ge=1)
        """The heads of attention, which share out the channels."""
        reach: int = Field(7, ge=1, le=32)
        """Offsets between cells are told apart up to this many rows and columns."""
        expansion: int = Field(2, ge=1, le=8)
        """The feed-forward layers are this many times as wide as the trunk."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """The share of each branch's output that is dropped in training."""

        @model_validator(mode="after")
        def _heads_fit(self) -> Self:
            if self.channels % self.heads:
                raise ValueError("channels must be a multiple of heads")
            return self

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return has_board(layout)

    def __init__(self, options: Options, layout: Layout, rngs: nnx.Rngs) -> None:
        self.reach = options.reach
        self.stem = nnx.Linear(layout.shape[-1], options.channels, rngs=rngs)
        self.blocks = nnx.List([_Block(options, rngs) for _ in range(options.blocks)])
        self.norm = nnx.LayerNorm(options.channels, rngs=rngs)

    def __call__(self, planes: jax.Array) -> jax.Array:
        count, height, width, _ = planes.shape
        x = self.stem(planes.reshape(count, height * width, -1))
        offsets = _offsets(height, width, self.reach)
        for block in self.blocks:
            x = block(x, offsets)
        return self.norm(x).reshape(count, height, width, -1)


class _Block(nnx.Module):
    """Attention and then a feed-forward layer. Both branches start at zero."""

    def __init__(self, options: Transformer.Options, rngs: nnx.Rngs) -> None:
        channels, wide, self.heads = options.channels, options.expansion, options.heads
        last: dict[str, Any] = {"kernel_init": nnx.initializers.zeros, "rngs": rngs}
        self.attention_norm = nnx.LayerNorm(channels, rngs=rngs)
        self.parts = nnx.Linear(channels, 3 * channels, rngs=rngs)
        self.merge = nnx.Linear(channels, channels, **last)
        self.norm = nnx.LayerNorm(channels, rngs=rngs)
        self.hidden = nnx.Linear(channels, wide * channels, rngs=rngs)
        self.out = nnx.Linear(wide * channels, channels, **last)
        self.dropout = nnx.Dropout(options.dropout, rngs=rngs)
        # At first each head favours a few nearby cells, as the taps of a convolution do.
        steps = np.abs(np.arange(-options.reach, options.reach + 1))
        distances = np.maximum(steps[:, None], steps).reshape(-1, 1)
        noise = jax.random.normal(rngs.params(), (len(distances), self.heads))
        self.offset_bias = nnx.Param(2 * noise - 2 * distances)

    def __call__(self, x: jax.Array, offsets: np.ndarray) -> jax.Array:
        """[B, T, C], and [T, T] from `_offsets`."""
        parts = self.parts(self.attention_norm(x)).reshape(*x.shape[:2], 3, self.heads, -1)
        query, key, value = parts.transpose(2, 0, 3, 1, 4)  # each [B, A, T, C / A]
        bias = jnp.moveaxis(self.offset_bias[...][offsets], 2, 0)
        shares = jax.nn.softmax(query @ key.mT * query.shape[-1] ** -0.5 + bias)
        x += self.dropout(self.merge(jnp.moveaxis(shares @ value, 1, 2).reshape(x.shape)))
        return x + self.dropout(self.out(nnx.relu(self.hidden(self.norm(x)))))


def _offsets(height: int, width: int, reach: int) -> np.ndarray:
    """[T, T] int32: the number of the offset from each cell to each other."""
    cells = np.indices((height, width), np.int32).reshape(2, -1)
    down, across = np.clip(cells[:, None] - cells[:, :, None], -reach, reach) + reach
    return down * (2 * reach + 1) + across
