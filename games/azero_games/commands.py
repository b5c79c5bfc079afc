"""The games' own commands. They lie outside their packages, so that `--help` imports no game."""

import sys
from typing import Annotated

from typer import Option

from azero.cli import options
from azero.cli.output import only_results_on_stdout


def gtp(
    player: options.Player,
    seed: Annotated[int | None, Option(help="Makes a player's random choices repeat.")] = None,
    plugins: options.Plugins = None,
) -> None:
    """Play Go over GTP on standard input and output, for Sabaki, GoGui or a server bridge."""
    from azero_games.go.gtp.engine import Engine
    from azero_games.go.gtp.protocol import serve

    replies = sys.stdout
    with only_results_on_stdout(), Engine(player, seed) as engine:
        serve(engine.commands(), sys.stdin.buffer, replies)
