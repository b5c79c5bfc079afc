"""The `tune` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import azero
from azero.cli import options
from azero.cli.output import (
    only_results_on_stdout,
    print_json,
    print_next,
    print_table,
    printable,
    status,
)

if TYPE_CHECKING:
    from azero.training.tuning import Trial


def tune(
    config: Annotated[Path, Argument(help="A TOML file of settings, with a [tune] table.")],
    out: Annotated[Path, Option(help="The search's folder; an existing search resumes.")],
    dataset: Annotated[Path | None, Option(help="Fit to this, instead of self-play.")] = None,
    trials: Annotated[int, Option(help="Stop when the folder holds this many.")] = 10,
    time: Annotated[str | None, Option(help="For each trial: 90s, 10m or 2h.")] = None,
    steps: Annotated[int | None, Option(help="For each trial.")] = None,
    init: options.Init = None,
    metric: Annotated[
        str | None,
        Option(help="Of a fit: loss, policy_loss, value_mse, top1 or in_target.  [default: loss]"),
    ] = None,
    opponent: Annotated[
        str | None, Option(help="Judges self-play.  [default: the middle of the game's ladder]")
    ] = None,
    games: Annotated[int, Option(help="Against that opponent.")] = 100,
    workers: Annotated[
        int | None,
        Option(help="Ray workers for each trial's self-play.  [default: 0, or a whole cluster]"),
    ] = None,
    address: options.Address = None,
    overrides: options.Overrides = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Search for the best settings of a fit or of self-play. Ctrl-C keeps the trials so far."""

    def report(trial: "Trial") -> None:
        settings = " ".join(f"{key}={value}" for key, value in trial.settings.items())
        line = f"trial {trial.number}: {trial.failure or _score(trial)} with {settings}"
        status.print(printable(line), soft_wrap=True)

    with only_results_on_stdout():
        result = azero.tune(
            config,
            out,
            dataset=dataset,
            trials=trials,
            time=time,
            steps=steps,
            init=init,
            metric=metric,
            opponent=opponent,
            games=games,
            workers=workers,
            address=address,
            settings=options.settings(overrides),
            report=report,
        )
    if as_json:
        print_json(result)
    else:
        rows = [(t.number, _score(t), *t.settings.values()) for t in result.trials]
        print_table(["trial", result.metric, *result.trials[0].settings], rows, text=())
        print(f"\nThe best config is {result.best}, and its run {result.trials[0].run}")
        again = ["fit", dataset, "--config"] if dataset else ["train"]
        again += [result.best, *(["--init", init] if init else [])]
        print_next([again], plugins)
    if result.interrupted:
        raise typer.Exit(130)


def _score(trial: "Trial") -> str:
    return "failed" if trial.score is None else f"{trial.score:.4f}"
