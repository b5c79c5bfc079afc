"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import azero

PLAYER_HELP = (
    "NAME or NAME:key=value,...: a run, a model file, a URL, a listed model or pretrained "
    "(sims=N); random, mcts:sims=N, alphabeta:depth=N or perfect; one of the game's own; or "
    "remote:address=HOST:PORT,model=NAME."
)


def settings(overrides: list[str] | None) -> dict[str, Any]:
    from azero.base.settings import parse_overrides  # Pydantic would slow --help

    return parse_overrides(overrides or [])


def run_settings(overrides: list[str] | None) -> dict[str, Any]:
    """Checked as far as they can be before the slow imports."""
    from azero.training.settings import check_early

    check_early(values := settings(overrides))
    return values


def _load_plugins(plugins: list[str] | None) -> list[str] | None:
    for plugin in plugins or []:
        azero.load_plugin(plugin)
    return plugins


Game = Annotated[str, Argument(help='A name from azero games, or "NAME(key=value,...)".')]
Player = Annotated[str, Argument(help=PLAYER_HELP)]
Model = Annotated[str, Argument(help="A run, a model file, a URL, a listed model, or pretrained.")]
Dataset = Annotated[Path, Argument(help="A data set's folder.")]
Time = Annotated[str | None, Option(help="Stop this call after, say, 90s, 10m or 2h.")]
Steps = Annotated[int | None, Option(help="Stop this call after this many steps.")]
Init = Annotated[str | None, Option(help="Start from the weights of this model or run.")]
Seed = Annotated[int, Option(help="All randomness comes from it.")]
Opening = Annotated[
    int | None, Option(help="Random moves in each opening.  [default: the game's own]")
]
Workers = Annotated[int | None, Option(help="Spread the games over this many Ray workers.")]
Address = Annotated[str | None, Option(help="Use the Ray cluster at this address.")]
Gpus = Annotated[int | None, Option(help="GPUs to use.  [default: all that there are]")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Plugins = Annotated[
    list[str] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_load_plugins,
        help="A Python file or package with your own game, network, loss or search. Repeatable.",
    ),
]
Unfinished = Annotated[
    bool, Option("--unfinished", help="Accept a data set whose making was cut short.")
]
Track = Annotated[
    list[str] | None,
    Option(metavar="wandb|mlflow", help="Log the settings, metrics and final model there."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
