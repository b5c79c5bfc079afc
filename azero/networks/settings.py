from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field

from azero.base.errors import UserError
from azero.base.settings import Settings

Precision = Literal["float32", "bfloat16"]
PrecisionSetting = Literal["auto", "float32", "bfloat16"]

# Those of azero's architectures, whose modules are slow to import. A test keeps this complete.
BUILT_IN_KEYS = (
    *("block", "draws", "dropout", "expansion", "fusion", "graph_layer", "head"),
    *("heads", "hurry", "layers", "move_attention", "pool_every", "reach", "stride"),
    *("trunk", "value_from_count", "value_from_moves"),
)


class UnknownSetting(UserError):
    """The architecture has no such key."""


class NetworkSettings(Settings):
    """Any further keys are the architecture's own, and its `Options` check them."""

    model_config = ConfigDict(extra="allow")

    architecture: str = "auto"
    """`auto` follows the encoder: a board, its past, a flat input, a graph, or one with a board."""
    encoder: str = ""
    """The name of one of the game's encoders; empty for its default."""
    channels: int = Field(32, ge=4, le=1024)
    """The width of the trunk. An MLP's layers are four times as wide."""
    blocks: int = Field(3, ge=0, le=80)
    """Residual blocks, or the layers of a `convlstm`. `plain` always has seven layers."""

    @property
    def own(self) -> Mapping[str, Any]:
        """The architecture's."""
        return self.model_extra or {}
