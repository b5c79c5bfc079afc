"""The parts that the architectures share.

Axes: B positions, H rows, W columns, C channels, P policy slots.

They have no normalisation. Each residual branch starts at zero instead, as in Fixup (Zhang et
al., 2019). So inference pays for none, and no position's output depends on its batch.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import ArrayLike

from azero.networks.bfloat16 import convolve_in_bfloat16
from azero.networks.convolution import convolve

POLICIES = 2  # this move's, and the next move's as an auxiliary target


class Outputs(NamedTuple):
    """What a network gives for a batch. Only the first two are required."""

    logits: jax.Array  # [B, P], legal or not
    value_logit: jax.Array  # [B, *layout.value_shape]; see `values_of`
    next_logits: jax.Array | None = None  # [B, P] for the move after this one
    # If the layout is scored; likewise for the mover, and before a tanh:
    margin_logit: jax.Array | None = None  # [B]
    ownership_logits: jax.Array | None = None  # [B, H * W], or [B, nodes] if there is no board
    features: jax.Array | None = None  # [B, F] of the whole position, for the head of a `Loss`
    predictions: dict[str, jax.Array] | None = None  # [B, size] by `Loss`, in place of that head
    discount: jax.Array | None = None  # [B] the share that the search takes off a sure result

    @classmethod
    def of(
        cls,
        parts: Sequence[Sequence[jax.Array]],
        value: "Head",
        features: jax.Array,
        margin: jax.Array | None = None,
        ownership: jax.Array | None = None,
    ) -> "Outputs":
        """From the `Head.policies` of each run of slots, and the value head with its input."""
        logits, next_logits = (jnp.concatenate(policy, 1) for policy in zip(*parts, strict=True))
        return cls(logits, value.values(features), next_logits, margin, ownership, features)


def values_of(outputs: Outputs, unit: float) -> jax.Array:
    """A result is the logit's tanh. A score is its sinh, in that unit, which has no bound."""
    logit = outputs.value_logit
    if unit:
        return unit / 2 * (jnp.exp(logit) - jnp.exp(-logit))
    value = jnp.tanh(logit)
    if outputs.discount is None:
        return value
    sureness = (value * value) ** 2  # in an open game, its length is no guide
    return value * (1 - sureness * outputs.discount)


class Weight(nnx.Param):
    """A parameter of azero's layers. NumPy draws it, which spares a new run a compilation."""

    @classmethod
    def of(cls, *shape: int, start: Literal["he", "last", "zero"]) -> "Weight":
        """`last` is for the kernel that ends a branch or a head."""
        return cls(jnp.zeros(shape), start=start)

    def draw(self, rng: np.random.Generator, last_layers: float = 0.0) -> np.ndarray:
        """He's initialisation, which `last_layers` scales for those kernels."""
        scale = {"he": 1.0, "last": last_layers, "zero": 0.0}[self.start]
        deviation = scale * np.sqrt(2 / np.prod(self.shape[:-1]))
        return rng.normal(0, deviation, self.shape).astype(np.float32)


# Each of these three is one step of a trace, which `export` knows by its name.
@jax.jit
def dense_layer(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    return x @ kernel + bias


@functools.partial(jax.jit, static_argnums=3)
def conv_layer(x: jax.Array, kernel: jax.Array, bias: jax.Array, stride: int) -> jax.Array:
    if kernel.dtype == jnp.bfloat16 != x.dtype:  # see `Network.prepare`
        return convolve_in_bfloat16(x, kernel, bias)
    return convolve(x, kernel, stride) + bias


@jax.jit
def end_of_tower(x: jax.Array) -> jax.Array:
    return x


class Dense(nnx.Module):
    def __init__(self, inputs: int, outputs: int, last: bool = False) -> None:
        self.kernel = Weight.of(inputs, outputs, start="last" if last else "he")
        self.bias = Weight.of(outputs, start="zero")

    def __call__(self, x: jax.Array) -> jax.Array:
        return dense_layer(x, self.kernel[...], self.bias[...])


class Conv(nnx.Module):
    """On [H, W, B, C]."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, stride: int = 1, last: bool = False
    ) -> None:
        self.stride = stride
        self.kernel = Weight.of(size, size, inputs, outputs, start="last" if last else "he")
        self.bias = Weight.of(outputs, start="zero")

    def __call__(self, x: jax.Array) -> jax.Array:
        return conv_layer(x, self.kernel[...], self.bias[...], self.stride)


def _conv(inputs: int, outputs: int, size: int, last: bool = False) -> Conv | Dense:
    return Dense(inputs, outputs, last) if size == 1 else Conv(inputs, outputs, last=last)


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
        self.out = _conv(*layers[-1], last=True)

    def __call__(self, x: jax.Array) -> jax.Array:
        y = x
        for layer in self.hidden:
            y = layer(nnx.relu(y))
        if self.pool is not None:
            y += self.pool(pool_board(nnx.relu(y)))
        return x + self.out(nnx.relu(y))


def tower(stem: Conv, blocks: Iterable[Block], planes: ArrayLike) -> jax.Array:
    """[B, H, W, planes] -> [H, W, B, C], never negative. `inference.tower` must do the same."""
    x = stem(jnp.moveaxis(planes, 0, 2))
    for block in blocks:
        x = block(x)
    return end_of_tower(nnx.relu(x))


class Head(nnx.Module):
    """One hidden layer."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        self.hidden = Dense(inputs, hidden)
        self.out = Dense(hidden, outputs, last=True)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.out(nnx.relu(self.hidden(x)))

    def values(self, x: jax.Array) -> jax.Array:
        """[B, C] -> [B, outputs], or [B] if there is one."""
        return y[:, 0] if (y := self(x)).shape[1] == 1 else y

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
