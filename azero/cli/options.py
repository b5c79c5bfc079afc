"""Arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

import azero

PLAYER_HELP = (
    "NAME or NAME:key=value,...: a run, a model file or pretrained (sims=N); random, mcts:sims=N, "
    "alphabeta:depth=N or perfect; or one of the game's own."
)


def _load_plugins(plugins: list[str] | None) -> list[str] | None:
    for plugin in plugins or []:
        azero.load_plugin(plugin)
    return plugins


Game = Annotated[str, Argument(help='An OpenSpiel game string, such as "go(board_size=9)".')]
Player = Annotated[str, Argument(help=PLAYER_HELP)]
Seed = Annotated[int, Option(help="All randomness comes from it.")]
Opening = Annotated[
    int | None, Option(help="Random moves in each opening.  [default: the game's own]")
]
Workers = Annotated[int | None, Option(help="Spread the games over this many Ray workers.")]
Address = Annotated[str | None, Option(help="Use the Ray cluster at this address.")]
Gpus = Annotated[int | None, Option(help="GPUs for self-play.  [default: all that there are]")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Plugins = Annotated[
    list[str] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_load_plugins,
        help="A Python file or package with your own game or encoder. Repeatable.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
