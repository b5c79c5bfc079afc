"""The games' own commands. They lie outside their packages, so that `--help` imports no game."""

import sys
from typing import Annotated

from typer import Option

from azero.cli import options
from azero.cli.output import only_results_on_stdout

Seed = Annotated[int | None, Option(help="Makes a player's random choices repeat.")]


def gtp(
    player: options.Player,
    seed: Seed = None,
    plugins: options.Plugins = None,
) -> None:
    """Play Go over GTP on standard input and output, for Sabaki, GoGui or a server bridge."""
    from azero_games.go.gtp.engine import Engine
    from azero_games.go.gtp.protocol import serve

    replies = sys.stdout
    with only_results_on_stdout(), Engine(player, seed) as engine:
        serve(engine.commands(), sys.stdin.buffer, replies)


def uci(
    player: options.Player,
    seed: Seed = None,
    plugins: options.Plugins = None,
) -> None:
    """Play chess over UCI on standard input and output, for any chess GUI or match runner."""
    from azero_games.chess.uci.engine import Engine

    replies = sys.stdout
    with only_results_on_stdout(), Engine(player, seed, replies) as engine:
        engine.serve(sys.stdin.buffer)
