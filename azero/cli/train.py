"""The `train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import azero
from azero.base.durations import clock
from azero.base.points import points
from azero.cli import options
from azero.cli.display import display
from azero.cli.output import as_path, only_results_on_stdout, print_json, print_next

if TYPE_CHECKING:
    from azero.training.supervisor import TrainResult


def train(
    game: Annotated[str, Argument(help="An OpenSpiel game string, or a TOML config file.")],
    out: Annotated[
        Path | None,
        Option(help="The run's folder; an existing run resumes.  [default: under runs/]"),
    ] = None,
    time: options.Time = None,
    steps: options.Steps = None,
    seed: Annotated[
        int | None, Option(help="With --workers 0, a run on CPUs repeats exactly.")
    ] = None,
    workers: Annotated[
        int | None, Option(help="Ray actors; 0 runs without Ray.  [default: one for each core]")
    ] = None,
    address: options.Address = None,
    gpus: options.Gpus = None,
    init: options.Init = None,
    fork: Annotated[
        str | None,
        Option(metavar="RUN@STEP", help="Go on from this checkpoint as a new run."),
    ] = None,
    mirror: Annotated[
        str | None,
        Option(metavar="URL", help="Keep a copy in this store. Resume from it if --out is empty."),
    ] = None,
    restarts: Annotated[
        int, Option(help="If the learner's process dies, resume up to this many times.")
    ] = 0,
    track: options.Track = None,
    overrides: options.Overrides = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Train a network by self-play. Ctrl-C saves and stops."""
    settings = options.run_settings(overrides)
    with only_results_on_stdout(), display() as report:
        result = azero.train(
            game,
            out,
            time=time,
            steps=steps,
            seed=seed,
            workers=workers,
            address=address,
            gpus=gpus,
            init=init,
            fork=fork,
            mirror=mirror,
            restarts=restarts,
            track=track or (),
            settings=settings,
            report=report,
        )
    print_json(result) if as_json else _print_farewell(result, plugins)
    if result.interrupted:
        raise typer.Exit(130)


def _print_farewell(result: "TrainResult", plugins: list[str] | None) -> None:
    from azero.plugins.registry import load_game

    game, run = result.game, as_path(result.run)
    ending = "Interrupted and saved" if result.interrupted else "Done"
    work = f"{result.games:,} games and {result.steps:,} steps"
    print(f"\n{ending}: {work} in {clock(result.seconds)}.\nThe model is {result.model}")
    if result.best_return is not None:
        print(f"Its best game scored {points(result.best_return)}, and is in {result.solution}")
    rivals = ["mcts:sims=1000"] * (load_game(game).payoffs.players - 1)
    commands = [
        ["play", game, run],
        ["match", game, run, *rivals],
        ["rate", game, f"{run}:sims=32"],
        ["train", game, "--out", run, "--time", "10m"],
    ]
    print_next(commands, plugins)
