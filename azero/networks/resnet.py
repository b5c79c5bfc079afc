"""The residual networks: of convolutions for a board, and of dense layers for a flat input.

Axes: B positions, H rows, W columns, C channels.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from azero.networks.layers import (
    POLICIES,
    Conv,
    Dense,
    Head,
    Outputs,
    ScoreHeads,
    board_blocks,
    policy_head,
    pool_board,
)
from azero.networks.settings import NetworkSettings
from azero.rules.encoder import Layout


class ResNet(nnx.Module):
    """Works on any board size, provided that the encoder gives its moves a place on the board."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        (height, width, planes), channels = layout.shape, settings.channels
        self.stem = Conv(planes, channels)
        self.blocks = board_blocks(settings)
        self.value = Head(2 * channels, 2 * channels, 1)
        self.cell_policy = policy_head(channels, channels, layout.cell_slots)
        # Where no move has a cell, the policy must read the whole board, which fixes its size.
        seen = 2 * channels if layout.cell_slots else height * width * channels
        self.global_policy = policy_head(seen, 2 * channels, layout.global_slots)
        self.scores = ScoreHeads(channels, channels) if layout.scored else None

    def __call__(self, planes: jax.Array) -> Outputs:
        """`planes` is [B, H, W, C]. Inside, the board's axes come first."""
        x = self.stem(jnp.moveaxis(planes, 0, 2))
        for block in self.blocks:
            x = block(x)
        x = nnx.relu(x)
        pooled, cells = pool_board(x), jnp.moveaxis(x, 2, 0)
        parts = []
        if self.cell_policy is not None:
            parts.append(self.cell_policy.policies(cells))
        if self.global_policy is not None:
            seen = pooled if parts else cells.reshape(len(cells), -1)
            parts.append(self.global_policy.policies(seen))
        scores = () if self.scores is None else self.scores(pooled, cells)
        return Outputs.of(parts, self.value(pooled), *scores)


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
