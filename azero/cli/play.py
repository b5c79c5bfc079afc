"""The `play` command."""

from typing import Annotated

from typer import Option

import azero
from azero.cli import options


def play(
    game: options.Game,
    player: options.Player,
    second: Annotated[bool, Option("--second", help="Let the opponent move first.")] = False,
    seat: Annotated[int | None, Option(help="Play as OpenSpiel's player of this number.")] = None,
    hints: Annotated[
        str | None, Option(help="The player that gives hints.  [default: the opponent]")
    ] = None,
    seed: Annotated[int | None, Option(help="Makes the opponent and the dice repeat.")] = None,
    plugins: options.Plugins = None,
) -> None:
    """Play a game in the terminal, with undo and hints."""
    azero.play(game, player, second=second, seat=seat, hints=hints, seed=seed)
