from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from azero.base.settings import Settings

Precision = Literal["float32", "bfloat16"]
PrecisionSetting = Literal["auto", "float32", "bfloat16"]
Architecture = Literal[
    "auto", "resnet", "mlp", "gnn", "hybrid", "moves", "dcnn", "tower", "plain", "convlstm"
]
Count = Annotated[int, Field(ge=1, le=80)]
Filters = Annotated[int, Field(ge=1, le=1024)]
Size = Literal[1, 3, 5, 7, 9]


class NetworkSettings(Settings):
    architecture: Architecture = "auto"
    """`auto` follows the encoder: a board, its past, a flat input, a graph, or one with a board."""
    encoder: str = ""
    """The name of one of the game's encoders; empty for its default."""
    channels: int = Field(32, ge=4, le=1024)
    """The width of the trunk. An MLP's layers are four times as wide."""
    blocks: int = Field(3, ge=0, le=80)
    """Residual blocks, or the layers of a `convlstm`. `plain` always has seven layers."""
    block: Literal["basic", "bottleneck"] = "basic"
    """Two 3x3 convolutions at full width, or at half width between two 1x1 convolutions."""
    pool_every: int = Field(2, ge=0)
    """Every n-th block adds a bias pooled from the whole board or graph. 0 is never."""
    graph_layer: Literal["rgcn", "gcn", "gatv2"] = "rgcn"
    """How messages pass in a graph: by convolution with or without relations, or attention."""
    heads: int = Field(4, ge=1)
    """The heads of GATv2 and of `move_attention`, which share out the channels."""
    fusion: float = Field(0.7, ge=0, le=1)
    """μ: the graph's features are scaled by this before they are joined with the board's."""
    layers: tuple[tuple[Count, Filters, Size], ...] = Field(
        ((8, 32, 3),), min_length=1, max_length=32
    )
    """DCNN: its convolutions, as runs of [count, filters, size]. `blocks` are its graph layers."""
    head: Literal["points", "pooled"] = "points"
    """DCNN: a move is predicted from its own cell, or from both branches after pooling."""
    stride: int = Field(1, ge=1, le=2)
    """DCNN: of every convolution. Only a pooled head allows 2."""
    trunk: Literal["graph", "two graphs", "board"] = "graph"
    """Moves: what embeds the nodes. `two graphs` gives the value a stack of its own."""
    move_attention: int = Field(0, ge=0, le=16)
    """Moves: layers of self-attention among the legal moves."""
    value_from_moves: bool = False
    """Moves: the value head reads the moves' embeddings as well as the nodes'."""

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if (self.graph_layer == "gatv2" or self.move_attention) and self.channels % self.heads:
            raise ValueError("channels must be a multiple of heads")
        if self.architecture == "convlstm" and not self.blocks:
            raise ValueError("a convlstm needs at least one block")
        if self.stride > 1 and self.head != "pooled":
            raise ValueError('a stride of 2 needs head = "pooled"')
        return self

    def pooling(self) -> list[bool]:
        """Whether each block pools."""
        every = self.pool_every
        return [bool(every and n % every == 0) for n in range(1, self.blocks + 1)]
