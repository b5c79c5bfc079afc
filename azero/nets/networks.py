"""The ResNet and the MLP.

Axes: B positions, H rows, W columns, C channels, P policy slots.

Neither has a normalisation layer. Each residual branch starts at zero instead, as in Fixup (Zhang
et al., 2019). So inference pays for none, and no position's output depends on its batch.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from azero.encoder import Layout
from azero.errors import UserError
from azero.nets.convolution import MAX_SIDE, convolve, transform_kernel
from azero.nets.settings import NetworkSettings, Precision

POLICIES = 2  # this move's, and the next move's as an auxiliary target


class Outputs(NamedTuple):
    logits: jax.Array  # [B, P], legal or not
    next_logits: jax.Array  # [B, P] for the move after this one
    value_logit: jax.Array  # [B]; the mover's value is its tanh


class Dense(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.kernel = nnx.Param(jnp.zeros((inputs, outputs)))
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: jax.Array) -> jax.Array:
        return x @ self.kernel[...] + self.bias[...]


class Conv(nnx.Module):
    """3x3, on [H, W, B, C]."""

    def __init__(self, inputs: int, outputs: int) -> None:
        self.kernel = nnx.Param(jnp.zeros((3, 3, inputs, outputs)))
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: jax.Array) -> jax.Array:
        return convolve(x, self.kernel[...]) + self.bias[...]


def _conv(inputs: int, outputs: int, size: int) -> Conv | Dense:
    return Dense(inputs, outputs) if size == 1 else Conv(inputs, outputs)


def _pool(x: jax.Array) -> jax.Array:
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
            y += self.pool(_pool(nnx.relu(y)))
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
        hidden, kernel, bias = nnx.relu(self.hidden(x)), self.out.kernel, self.out.bias
        logits = (hidden @ kernel[:, n::POLICIES] + bias[n::POLICIES] for n in range(POLICIES))
        return [each.reshape(len(x), -1) for each in logits]


class ResNet(nnx.Module):
    """Works on any board size, provided that the encoder gives its moves a place on the board."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        height, width, planes = layout.shape
        channels, every = settings.channels, settings.pool_every
        self.stem = Conv(planes, channels)
        self.blocks = nnx.List(
            [
                Block(channels, settings.block == "bottleneck", bool(every and n % every == 0))
                for n in range(1, settings.blocks + 1)
            ]
        )
        self.value = Head(2 * channels, 2 * channels, 1)
        cells, rest = POLICIES * layout.cell_slots, POLICIES * layout.global_slots
        self.cell_policy = Head(channels, channels, cells) if cells else None
        # Where no move has a cell, the policy must read the whole board, which fixes its size.
        seen = 2 * channels if cells else height * width * channels
        self.global_policy = Head(seen, 2 * channels, rest) if rest else None

    def __call__(self, planes: jax.Array) -> Outputs:
        """`planes` is [B, H, W, C]. Inside, the board's axes come first."""
        x = self.stem(jnp.moveaxis(planes, 0, 2))
        for block in self.blocks:
            x = block(x)
        x = nnx.relu(x)
        pooled, cells = _pool(x), jnp.moveaxis(x, 2, 0)
        parts = []
        if self.cell_policy is not None:
            parts.append(self.cell_policy.policies(cells))
        if self.global_policy is not None:
            seen = pooled if parts else cells.reshape(len(cells), -1)
            parts.append(self.global_policy.policies(seen))
        logits, next_logits = (jnp.concatenate(policy, 1) for policy in zip(*parts, strict=True))
        return Outputs(logits, next_logits, self.value(pooled)[:, 0])


class MLP(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        width = 4 * settings.channels
        self.stem = Dense(int(np.prod(layout.shape)), width)
        self.blocks = nnx.List([Head(width, width, width) for _ in range(settings.blocks)])
        self.value = Head(width, width // 2, 1)
        self.policy = Head(width, width, POLICIES * layout.slots)

    def __call__(self, features: jax.Array) -> Outputs:
        x = self.stem(features.reshape(len(features), -1))
        for block in self.blocks:
            x += block(nnx.relu(x))
        x = nnx.relu(x)
        logits = self.policy(x).reshape(len(x), -1, POLICIES)
        return Outputs(logits[..., 0], logits[..., 1], self.value(x)[:, 0])


Weights = dict[str, np.ndarray]  # by path, such as "blocks.0.out.kernel"


class Network:
    """An architecture as a pure function of its weights."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        flat = len(layout.shape) == 1
        if flat and settings.architecture == "resnet":
            raise UserError("this game's observation is flat: use network.architecture = 'mlp'")
        self._board = layout.shape[:-1]
        cls = MLP if flat or settings.architecture == "mlp" else ResNet
        self._graph, state = nnx.split(nnx.eval_shape(lambda: cls(settings, layout)))
        leaves, self._structure = jax.tree.flatten_with_path(state)
        self.shapes: dict[str, tuple[int, ...]] = {
            jax.tree_util.keystr(path[:-1], simple=True, separator="."): leaf.shape
            for path, leaf in leaves
        }

    def prepare(self, weights: Any, precision: Precision = "float32") -> Weights:
        """The weights in the form that runs fastest here. It changes no output beyond rounding."""
        if precision != "float32":  # too coarse for Winograd's transform
            return jax.tree.map(lambda w: w.astype(precision), weights)
        if jax.default_backend() != "cpu" or max(self._board, default=0) > MAX_SIDE:
            return weights
        return jax.tree.map(
            lambda w: transform_kernel(w, *self._board) if w.ndim == 4 else w, weights
        )

    def __call__(self, weights: Weights, inputs: jax.Array) -> Outputs:
        """With plain or prepared weights, and at their precision. The outputs are float32."""
        leaves = [weights[name] for name in self.shapes]
        module = nnx.merge(self._graph, jax.tree.unflatten(self._structure, leaves))
        return jax.tree.map(jnp.float32, module(inputs.astype(leaves[0].dtype)))

    def initial_weights(self, rng: np.random.Generator, last_layers: float = 0.0) -> Weights:
        """He initialisation, scaled by `last_layers` at the end of each branch and head."""
        weights = {}
        for name, shape in self.shapes.items():
            scale = last_layers if name.endswith(".out.kernel") else name.endswith(".kernel")
            deviation = scale * np.sqrt(2 / np.prod(shape[:-1]))
            weights[name] = rng.normal(0, deviation, shape).astype(np.float32)
        return weights
