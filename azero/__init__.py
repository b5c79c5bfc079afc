"""AlphaZero self-play on Ray, JAX and OpenSpiel.

The names in `__all__` are the public interface. They load on first use, so that importing azero
costs nothing.
"""

import gc
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from azero.api.benchmarks import bench
    from azero.api.games import check_game, games
    from azero.api.matches import match
    from azero.api.suites import suite
    from azero.api.terminal import play
    from azero.api.tournaments import rate
    from azero.api.training import train
    from azero.encoder import Encoder, Layout, Symmetries, grid_symmetries
    from azero.errors import RunError, UserError
    from azero.game import Game
    from azero.graphs import GraphLayout, Graphs
    from azero.plugins.catalogue import load_plugin
    from azero.records import load_games

_HOMES = {
    "Encoder": "encoder",
    "Game": "game",
    "GraphLayout": "graphs",
    "Graphs": "graphs",
    "Layout": "encoder",
    "RunError": "errors",
    "Symmetries": "encoder",
    "UserError": "errors",
    "bench": "api.benchmarks",
    "check_game": "api.games",
    "games": "api.games",
    "grid_symmetries": "encoder",
    "load_games": "records",
    "load_plugin": "plugins.catalogue",
    "match": "api.matches",
    "play": "api.terminal",
    "rate": "api.tournaments",
    "suite": "api.suites",
    "train": "api.training",
}
__all__ = [
    "Encoder",
    "Game",
    "GraphLayout",
    "Graphs",
    "Layout",
    "RunError",
    "Symmetries",
    "UserError",
    "bench",
    "check_game",
    "games",
    "grid_symmetries",
    "load_games",
    "load_plugin",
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
