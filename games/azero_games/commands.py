"""The games' own commands. They lie outside their packages, so that `--help` imports no game."""

import contextlib
import gc
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

from typer import Option

from azero.cli import options
from azero.cli.output import only_results_on_stdout

Seed = Annotated[int | None, Option(help="Makes a player's random choices repeat.")]

# The modules whose kernels a search calls. They are interpreted until they have been compiled.
GO_KERNELS = ("go.encoders", "go.fate_graph", "go.groups", "go.superko", "go.tactics")
CHESS_KERNELS = (
    "codes",
    "chess.encoder",
    "chess.graph",
    "chess.moves",
    "chess.tactics",
    "chess.lines",
)


@contextlib.contextmanager
def _starting(kernels: Sequence[str]) -> Iterator[None]:
    gc.disable()  # searching the new modules for garbage would take a good part of the start
    from azero.players.quick import start_quickly

    start_quickly(*(f"azero_games.{module}" for module in kernels))
    yield
    gc.freeze()
    gc.enable()


def gtp(
    player: options.Player,
    seed: Seed = None,
    plugins: options.Plugins = None,
    name: Annotated[str, Option(help="Its answer to `name`. Lizzie wants KataGo.")] = "azero",
) -> None:
    """Play Go over GTP on standard input and output, for Sabaki, GoGui or a server bridge."""
    with _starting(GO_KERNELS):
        from azero_games.go.gtp.engine import Engine
        from azero_games.go.gtp.protocol import serve

    replies = sys.stdout
    with only_results_on_stdout(), Engine(player, seed) as engine:
        serve(
            engine.commands() | {"name": lambda: " ".join(name.split())}, sys.stdin.buffer, replies
        )


def uci(
    player: options.Player,
    seed: Seed = None,
    plugins: options.Plugins = None,
) -> None:
    """Play chess over UCI on standard input and output, for any chess GUI or match runner."""
    with _starting(CHESS_KERNELS):
        from azero_games.chess.uci.engine import Engine

    replies = sys.stdout
    with only_results_on_stdout(), Engine(player, seed, replies) as engine:
        engine.serve(sys.stdin.buffer)
