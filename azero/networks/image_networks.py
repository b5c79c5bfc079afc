"""The three architectures of AlphaDots, which read a board as a picture of any size.

Each ends in a convolution with a logit for every pixel, of which only those of legal moves are ever
read: its line filter. The value is the mean of another convolution's one plane.

Axes: H rows, W columns, B positions, C channels.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from azero.networks.layers import POLICIES, Conv, Outputs
from azero.networks.settings import NetworkSettings
from azero.rules.encoder import Layout

_PLAIN_LAYERS = 7  # with the policy's


class _LastLayer(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.out = Conv(inputs, outputs)


class _ImageNetwork(nnx.Module):
    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        self.policy = _LastLayer(settings.channels, POLICIES * layout.cell_slots)
        self.value = _LastLayer(settings.channels, 1)

    def trunk(self, x: jax.Array) -> jax.Array:
        """[H, W, B, planes] -> [H, W, B, C]."""
        raise NotImplementedError

    def __call__(self, planes: jax.Array) -> Outputs:
        x = self.trunk(jnp.moveaxis(planes, 0, 2))
        logits = jnp.moveaxis(self.policy.out(x), 2, 0).reshape(len(planes), -1, POLICIES)
        return Outputs(logits[..., 0], logits[..., 1], self.value.out(x).mean((0, 1, 3)))


class Plain(_ImageNetwork):
    """Seven convolutions in a row."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        super().__init__(settings, layout)
        inputs = [layout.shape[-1], *[settings.channels] * (_PLAIN_LAYERS - 2)]
        self.layers = nnx.List([Conv(width, settings.channels) for width in inputs])

    def trunk(self, x: jax.Array) -> jax.Array:
        for layer in self.layers:
            x = nnx.relu(layer(x))
        return x


class _Residual(nnx.Module):
    def __init__(self, channels: int) -> None:
        self.hidden, self.out = Conv(channels, channels), Conv(channels, channels)

    def __call__(self, x: jax.Array) -> jax.Array:
        return nnx.relu(x + self.out(nnx.relu(self.hidden(x))))


class Tower(_ImageNetwork):
    """AlphaZero's residual tower, with no dense layer."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        super().__init__(settings, layout)
        self.stem = Conv(layout.shape[-1], settings.channels)
        self.blocks = nnx.List([_Residual(settings.channels) for _ in range(settings.blocks)])

    def trunk(self, x: jax.Array) -> jax.Array:
        x = nnx.relu(self.stem(x))
        for block in self.blocks:
            x = block(x)
        return x


class ConvLSTM(_ImageNetwork):
    """Layers of convolutional LSTM (Shi et al., 2015), which read the frames from the oldest on."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        super().__init__(settings, layout)
        self.frames, self.channels = layout.frames, settings.channels
        inputs = [layout.shape[-1] // layout.frames, *[self.channels] * (settings.blocks - 1)]
        self.gates = nnx.List([Conv(width + self.channels, 4 * self.channels) for width in inputs])

    def trunk(self, x: jax.Array) -> jax.Array:
        sequence = jnp.split(x, self.frames, -1)
        for gates in self.gates:
            hidden = cell = jnp.zeros((*x.shape[:-1], self.channels), x.dtype)
            for time, frame in enumerate(sequence):
                both = jnp.concatenate([frame, hidden], -1)
                admit, forget, show, new = jnp.split(gates(both), 4, -1)
                cell = nnx.sigmoid(forget + 1) * cell + nnx.sigmoid(admit) * jnp.tanh(new)
                sequence[time] = hidden = nnx.sigmoid(show) * jnp.tanh(cell)
        return sequence[-1]
