"""The three architectures of AlphaDots, which read a board as a picture of any size.

Each ends in a convolution with a logit for every pixel, of which only those of legal moves are ever
read: its line filter. The value is the mean of another convolution's one plane.

Axes: H rows, W columns, B positions, C channels.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from azero.base.errors import UserError
from azero.networks.architecture import Architecture, Size, has_board
from azero.networks.layers import POLICIES, Conv, Outputs
from azero.rules.encoder import Layout

_PLAIN_LAYERS = 7  # with the policy's


class _LastLayer(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.out = Conv(inputs, outputs, last=True)


class _ImageNetwork(Architecture):
    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return has_board(layout) and not layout.global_slots

    def __init__(self, options: Size, layout: Layout, rngs: nnx.Rngs) -> None:
        self.policy = _LastLayer(options.channels, POLICIES * layout.cell_slots)
        self.value = _LastLayer(options.channels, layout.values)

    def trunk(self, x: jax.Array) -> jax.Array:
        """[H, W, B, planes] -> [H, W, B, C]."""
        raise NotImplementedError

    def __call__(self, planes: jax.Array) -> Outputs:
        x = self.trunk(jnp.moveaxis(planes, 0, 2))
        logits = jnp.moveaxis(self.policy.out(x), 2, 0).reshape(len(planes), -1, POLICIES)
        planes = self.value.out(x)
        value = planes.mean((0, 1, 3) if planes.shape[3] == 1 else (0, 1))
        return Outputs(logits[..., 0], value, logits[..., 1], features=x.mean((0, 1)))


class Plain(_ImageNetwork):
    """Seven convolutions in a row."""

    name = "plain"

    def __init__(self, options: Size, layout: Layout, rngs: nnx.Rngs) -> None:
        super().__init__(options, layout, rngs)
        inputs = [layout.shape[-1], *[options.channels] * (_PLAIN_LAYERS - 2)]
        self.layers = nnx.List([Conv(width, options.channels) for width in inputs])

    def trunk(self, x: jax.Array) -> jax.Array:
        for layer in self.layers:
            x = nnx.relu(layer(x))
        return x


class _Residual(nnx.Module):
    def __init__(self, channels: int) -> None:
        self.hidden, self.out = Conv(channels, channels), Conv(channels, channels, last=True)

    def __call__(self, x: jax.Array) -> jax.Array:
        return nnx.relu(x + self.out(nnx.relu(self.hidden(x))))


class Tower(_ImageNetwork):
    """AlphaZero's residual tower, with no dense layer."""

    name = "tower"

    def __init__(self, options: Size, layout: Layout, rngs: nnx.Rngs) -> None:
        super().__init__(options, layout, rngs)
        self.stem = Conv(layout.shape[-1], options.channels)
        self.blocks = nnx.List([_Residual(options.channels) for _ in range(options.blocks)])

    def trunk(self, x: jax.Array) -> jax.Array:
        x = nnx.relu(self.stem(x))
        for block in self.blocks:
            x = block(x)
        return x


class ConvLSTM(_ImageNetwork):
    """Layers of convolutional LSTM (Shi et al., 2015), which read the frames from the oldest on."""

    name = "convlstm"

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        return super().suits(layout) and layout.frames > 1

    def __init__(self, options: Size, layout: Layout, rngs: nnx.Rngs) -> None:
        super().__init__(options, layout, rngs)
        if not options.blocks:
            raise UserError("a convlstm needs at least one block: raise network.blocks")
        self.frames, self.channels = layout.frames, options.channels
        inputs = [layout.shape[-1] // layout.frames, *[self.channels] * (options.blocks - 1)]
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
