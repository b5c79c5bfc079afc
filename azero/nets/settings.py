from typing import Literal

from pydantic import Field

from azero.settings import Settings

Precision = Literal["float32", "bfloat16"]


class NetworkSettings(Settings):
    architecture: Literal["auto", "resnet", "mlp"] = "auto"
    """`auto` is a ResNet for boards, and an MLP for flat observations."""
    encoder: str = ""
    """The name of one of the game's encoders; empty for its default."""
    channels: int = Field(32, ge=4, le=1024)
    """The width of the trunk. An MLP's layers are four times as wide."""
    blocks: int = Field(3, ge=0, le=80)
    """Residual blocks."""
    block: Literal["basic", "bottleneck"] = "basic"
    """Two 3x3 convolutions at full width, or at half width between two 1x1 convolutions."""
    pool_every: int = Field(2, ge=0)
    """Every n-th block adds a bias pooled from the whole board. 0 is never."""
