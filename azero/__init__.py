"""AlphaZero self-play on Ray, JAX and OpenSpiel.

The names in `__all__` are the public interface. They load on first use, so that importing azero
costs nothing.
"""

import gc
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from azero.api.benchmarks import bench
    from azero.api.data import data_info, export_data
    from azero.api.fitting import fit, validate
    from azero.api.games import check_game, games
    from azero.api.generating import generate_data
    from azero.api.importing import import_data
    from azero.api.labelling import label_data
    from azero.api.matches import match
    from azero.api.models import create_model, list_models, show_model
    from azero.api.positions import Position, gallery, load_suite
    from azero.api.reports import report
    from azero.api.serving import serve, ui
    from azero.api.stored_games import load_games
    from azero.api.suites import suite
    from azero.api.terminal import play
    from azero.api.tournaments import rate
    from azero.api.training import train
    from azero.api.tuning import tune
    from azero.base.errors import RunError, UserError
    from azero.plugins.catalogue import load_plugin
    from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
    from azero.rules.game import Game
    from azero.rules.graphs import GraphLayout, Graphs
    from azero.rules.picture import Picture, svg
    from azero.wire.client import Client

_HOMES = {
    "Client": "wire.client",
    "Encoder": "rules.encoder",
    "Game": "rules.game",
    "GraphLayout": "rules.graphs",
    "Graphs": "rules.graphs",
    "Layout": "rules.encoder",
    "Picture": "rules.picture",
    "Position": "api.positions",
    "RunError": "base.errors",
    "Symmetries": "rules.encoder",
    "UserError": "base.errors",
    "bench": "api.benchmarks",
    "check_game": "api.games",
    "create_model": "api.models",
    "data_info": "api.data",
    "export_data": "api.data",
    "fit": "api.fitting",
    "gallery": "api.positions",
    "games": "api.games",
    "generate_data": "api.generating",
    "grid_symmetries": "rules.encoder",
    "import_data": "api.importing",
    "label_data": "api.labelling",
    "list_models": "api.models",
    "load_games": "api.stored_games",
    "load_plugin": "plugins.catalogue",
    "load_suite": "api.positions",
    "match": "api.matches",
    "play": "api.terminal",
    "rate": "api.tournaments",
    "report": "api.reports",
    "serve": "api.serving",
    "show_model": "api.models",
    "suite": "api.suites",
    "svg": "rules.picture",
    "train": "api.training",
    "tune": "api.tuning",
    "ui": "api.serving",
    "validate": "api.fitting",
}
__all__ = [
    "Client",
    "Encoder",
    "Game",
    "GraphLayout",
    "Graphs",
    "Layout",
    "Picture",
    "Position",
    "RunError",
    "Symmetries",
    "UserError",
    "bench",
    "check_game",
    "create_model",
    "data_info",
    "export_data",
    "fit",
    "gallery",
    "games",
    "generate_data",
    "grid_symmetries",
    "import_data",
    "label_data",
    "list_models",
    "load_games",
    "load_plugin",
    "load_suite",
    "match",
    "play",
    "rate",
    "report",
    "serve",
    "show_model",
    "suite",
    "svg",
    "train",
    "tune",
    "ui",
    "validate",
]


def __dir__() -> list[str]:
    return __all__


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
