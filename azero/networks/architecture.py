"""What an architecture is. azero's own and a plug-in's are written in the same way.

Axes: B positions, H rows, W columns, C channels.
"""

from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
from flax import nnx
from pydantic import Field

from azero.base.errors import UserError
from azero.base.parts import Part
from azero.base.settings import Settings
from azero.networks.layers import (
    POLICIES,
    Block,
    Head,
    Outputs,
    ScoreHeads,
    policy_head,
    pool_board,
)
from azero.rules.encoder import Layout


class Size(Settings):
    """Every architecture's `Options` have these two, from `[network]`."""

    channels: int = 32
    blocks: int = 3


class Architecture(Part, nnx.Module):
    """A whole network: a Flax module from an encoder's inputs to `Outputs`.

    It is made as `cls(options, layout, rngs)`. `options` has `channels`, `blocks`, and the
    settings of its own class `Options`.
    """

    kind = "architecture"
    reserved = ("auto",)
    Options: ClassVar[Any] = Size
    reads_graph = False  # it is given `Graphs`, rather than their planes

    @classmethod
    def suits(cls, layout: Layout) -> bool:
        """Whether it can read such inputs, and give all of their policy's slots."""
        return layout.graph is not None if cls.reads_graph else has_planes(layout)

    @classmethod
    def build(cls, options: Any, layout: Layout, rngs: nnx.Rngs) -> nnx.Module:
        make: Any = cls
        return make(options, layout, rngs)


class Trunk(Architecture):
    """A network without heads, which azero adds. It turns a board's planes into
    [B, H, W, channels], or any input into [B, channels]."""

    @classmethod
    def build(cls, options: Any, layout: Layout, rngs: nnx.Rngs) -> nnx.Module:
        return _WithHeads(super().build(options, layout, rngs), options.channels, layout)


def has_planes(layout: Layout) -> bool:
    """Whether there is an array to read, and no move needs a graph."""
    graph = layout.graph
    return bool(layout.shape) and not (graph and (graph.node_slots or graph.edge_slots))


def has_board(layout: Layout) -> bool:
    return has_planes(layout) and len(layout.shape) == 3


class BoardHeads(nnx.Module):
    """They suit any board size, provided that the encoder gives its moves a place on the board."""

    def add_heads(self, channels: int, layout: Layout) -> None:
        self.value = Head(2 * channels, 2 * channels, layout.values)
        self.cell_policy = policy_head(channels, channels, layout.cell_slots)
        # Where no move has a cell, the policy must read the whole board, which fixes its size.
        seen = 2 * channels if layout.cell_slots else layout.cells * channels
        self.global_policy = policy_head(seen, 2 * channels, layout.global_slots)
        self.scores = ScoreHeads(channels, channels) if layout.scored else None

    def heads(self, x: jax.Array) -> Outputs:
        """From [H, W, B, C]."""
        pooled, cells = pool_board(x), jnp.moveaxis(x, 2, 0)
        parts = []
        if self.cell_policy is not None:
            parts.append(self.cell_policy.policies(cells))
        if self.global_policy is not None:
            seen = pooled if parts else cells.reshape(len(cells), -1)
            parts.append(self.global_policy.policies(seen))
        scores = () if self.scores is None else self.scores(pooled, cells)
        return Outputs.of(parts, self.value, pooled, *scores)


class FlatHeads(nnx.Module):
    def add_heads(self, width: int, layout: Layout) -> None:
        self.value = Head(width, width // 2, layout.values)
        self.policy = Head(width, width, POLICIES * layout.slots)

    def heads(self, x: jax.Array) -> Outputs:
        """From [B, C]."""
        logits = self.policy(x).reshape(len(x), -1, POLICIES)
        return Outputs(logits[..., 0], self.value.values(x), logits[..., 1], features=x)


class _WithHeads(nnx.Module):
    def __init__(self, trunk: Any, channels: int, layout: Layout) -> None:
        self.trunk = trunk
        inputs = layout.blank(1)
        inputs = inputs if trunk.reads_graph else getattr(inputs, "planes", inputs)
        shape = nnx.eval_shape(lambda trunk, x: trunk(x), nnx.clone(trunk), inputs).shape[1:]
        self.on_board = len(layout.shape) == 3 and shape == (*layout.shape[:2], channels)
        if not self.on_board and shape != (channels,):
            raise UserError(
                f"the trunk {trunk.name!r} gives each position an array of shape {shape}: it must "
                f"be (height, width, {channels}) or ({channels},), by network.channels"
            )
        self.top = BoardHeads() if self.on_board else FlatHeads()
        self.top.add_heads(channels, layout)

    def __call__(self, inputs: Any) -> Outputs:
        x = self.trunk(inputs)
        return self.top.heads(jnp.moveaxis(x, 0, 2) if self.on_board else x)


class Pooling(Size):
    pool_every: int = Field(2, ge=0)
    """Every n-th block adds a bias pooled from the whole board or graph. 0 is never."""

    def pooling(self) -> list[bool]:
        """Whether each block pools."""
        every = self.pool_every
        return [bool(every and n % every == 0) for n in range(1, self.blocks + 1)]


class BoardBlocks(Pooling):
    block: Literal["basic", "bottleneck"] = "basic"
    """Two 3x3 convolutions at full width, or at half width between two 1x1 convolutions."""

    def board_blocks(self) -> nnx.List:
        bottleneck = self.block == "bottleneck"
        return nnx.List([Block(self.channels, bottleneck, pooled) for pooled in self.pooling()])
