"""The parts that the architectures share.

Axes: B positions, H rows, W columns, C channels, P policy slots.

There is no normalisation layer. Each residual branch starts at zero instead, as in Fixup (Zhang et
al., 2019). So inference pays for none, and no position's output depends on its batch.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from azero.networks.convolution import convolve
from azero.networks.settings import NetworkSettings

POLICIES = 2  # this move's, and the next move's as an auxiliary target


class Outputs(NamedTuple):
    logits: jax.Array  # [B, P], legal or not
    next_logits: jax.Array  # [B, P] for the move after this one
    value_logit: jax.Array  # [B]; the mover's value is its tanh
    # If the layout is scored; likewise for the mover, and before a tanh:
    margin_logit: jax.Array | None = None  # [B]
    ownership_logits: jax.Array | None = None  # [B, H * W], or [B, nodes] if there is no board

    @classmethod
    def of(
        cls, parts: Sequence[Sequence[jax.Array]], value_logit: jax.Array, *scores: jax.Array
    ) -> "Outputs":
        """From the `Head.policies` of each run of slots, and the value head's [B, 1]."""
        logits, next_logits = (jnp.concatenate(policy, 1) for policy in zip(*parts, strict=True))
        return cls(logits, next_logits, value_logit[:, 0], *scores)


# Each of these two is one step of a trace, which `export` knows by its name.
@jax.jit
def dense_layer(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    return x @ kernel + bias


@functools.partial(jax.jit, static_argnums=3)
def conv_layer(x: jax.Array, kernel: jax.Array, bias: jax.Array, stride: int) -> jax.Array:
    return convolve(x, kernel, stride) + bias


class Dense(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.kernel = nnx.Param(jnp.zeros((inputs, outputs)))
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: jax.Array) -> jax.Array:
        return dense_layer(x, self.kernel[...], self.bias[...])


class Conv(nnx.Module):
    """On [H, W, B, C]."""

    def __init__(self, inputs: int, outputs: int, size: int = 3) -> None:
        self.kernel = nnx.Param(jnp.zeros((size, size, inputs, outputs)))
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: jax.Array, stride: int = 1) -> jax.Array:
        return conv_layer(x, self.kernel[...], self.bias[...], stride)


def _conv(inputs: int, outputs: int, size: int) -> Conv | Dense:
    return Dense(inputs, outputs) if size == 1 else Conv(inputs, outputs)


def pool_board(x: jax.Array) -> jax.Array:
    """[H, W, B, C] -> [B, 2C]: the mean and the maximum, whatever the board's size."""
    return jnp.concatenate([x.mean((0, 1)), x.max((0, 1))], -1)


class Block(nnx.Module):
    """A pre-activation residual block, with global pooling as in KataGo (Wu, 2019)."""

    def __init__(self, channels: int, bottleneck: bool, pooled: bool) -> None:
        inner = channels // 2 if bottleneck else channels
        layers = [(inner, inner, 3), (inner, inner, 3)]
        if bottleneck:
            layers = [(channels, inner, 1), *layers, (inner, channels, 1)]
        self.hidden = nnx.List([_conv(*layer) for layer in layers[:-1]])
        self.pool = Dense(2 * inner, inner) if pooled else None
        self.out = _conv(*layers[-1])

    def __call__(self, x: jax.Array) -> jax.Array:
        y = x
        for layer in self.hidden:
            y = layer(nnx.relu(y))
        if self.pool is not None:
            y += self.pool(pool_board(nnx.relu(y)))
        return x + self.out(nnx.relu(y))


class Head(nnx.Module):
    """One hidden layer."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        self.hidden = Dense(inputs, hidden)
        self.out = Dense(hidden, outputs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.out(nnx.relu(self.hidden(x)))

    def policies(self, x: jax.Array) -> list[jax.Array]:
        """[B, ..., C] -> [B, slots] for each policy: apart, so that one not used costs nothing."""
        return self.policies_from(self.hidden(x))

    def policies_from(self, x: jax.Array) -> list[jax.Array]:
        """The same, from the output of `hidden`."""
        hidden, kernel, bias = nnx.relu(x), self.out.kernel, self.out.bias
        logits = (
            dense_layer(hidden, kernel[:, n::POLICIES], bias[n::POLICIES]) for n in range(POLICIES)
        )
        return [each.reshape(len(x), -1) for each in logits]


class ScoreHeads(nnx.Module):
    """KataGo's auxiliary targets. Self-play never reads them, so they cost it nothing."""

    def __init__(self, inputs: int, hidden: int) -> None:
        self.margin = Head(2 * inputs, 2 * hidden, 1)
        self.ownership = Head(inputs, hidden // 2, 1)

    def __call__(self, pooled: jax.Array, places: jax.Array) -> tuple[jax.Array, jax.Array]:
        """From [B, 2C] and [B, ..., C]."""
        return self.margin(pooled)[:, 0], self.ownership(places).reshape(len(places), -1)


def policy_head(inputs: int, hidden: int, slots: int) -> Head | None:
    return Head(inputs, hidden, POLICIES * slots) if slots else None


def board_blocks(settings: NetworkSettings) -> nnx.List:
    bottleneck = settings.block == "bottleneck"
    return nnx.List([Block(settings.channels, bottleneck, pooled) for pooled in settings.pooling()])
