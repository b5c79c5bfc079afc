"""AlphaZero self-play on Ray, JAX and OpenSpiel.

The names in `__all__` are the public interface. They load on first use, so that importing azero
costs nothing.
"""

import gc
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from azero.api.benchmarks import bench
    from azero.api.matches import match
    from azero.api.suites import suite
    from azero.api.terminal import play
    from azero.api.tournaments import rate
    from azero.api.training import train
    from azero.errors import RunError, UserError
    from azero.records import load_games

_HOMES = {
    "RunError": "errors",
    "UserError": "errors",
    "bench": "api.benchmarks",
    "load_games": "records",
    "match": "api.matches",
    "play": "api.terminal",
    "rate": "api.tournaments",
    "suite": "api.suites",
    "train": "api.training",
}
__all__ = [
    "RunError",
    "UserError",
    "bench",
    "load_games",
    "match",
    "play",
    "rate",
    "suite",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'azero' has no attribute {name!r}")
    collecting = gc.isenabled()
    gc.disable()  # it would spend a second searching the new modules for garbage
    try:
        return getattr(importlib.import_module(f"azero.{_HOMES[name]}"), name)
    finally:
        if collecting:
            gc.enable()
