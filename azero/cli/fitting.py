"""The `fit` and `validate` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import azero
from azero.base.durations import clock
from azero.cli import options
from azero.cli.display import display
from azero.cli.output import (
    as_path,
    counting,
    only_results_on_stdout,
    print_json,
    print_next,
    print_table,
)

if TYPE_CHECKING:
    from azero.data.accuracy import Accuracy

_Games = Annotated[Path, Argument(help="A data set's folder, or a run's.")]


def fit(
    dataset: _Games,
    out: Annotated[
        Path | None,
        Option(help="The fit's folder; an existing fit resumes.  [default: under runs/]"),
    ] = None,
    init: options.Init = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    epochs: Annotated[
        float | None, Option(help="The length of the whole fit.  [default: 4]")
    ] = None,
    time: options.Time = None,
    steps: options.Steps = None,
    seed: Annotated[int | None, Option(help="All randomness comes from it.")] = None,
    overrides: options.Overrides = None,
    track: options.Track = None,
    unfinished: options.Unfinished = False,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Train a network on a data set, or on a run's games. Ctrl-C saves and stops."""
    settings = options.run_settings(overrides)
    with only_results_on_stdout(), display() as report:
        result = azero.fit(
            dataset,
            out,
            init=init,
            config=config,
            epochs=epochs,
            time=time,
            steps=steps,
            seed=seed,
            track=track or (),
            settings=settings,
            unfinished=unfinished,
            report=report,
        )
    if as_json:
        print_json(result)
    else:
        data, run = str(dataset), as_path(result.run)
        flags = ["--unfinished"] * unfinished
        commands = [["validate", data, run], ["train", result.game, "--init", run]]
        commands += [] if result.finished else [["fit", data, "--out", run, *flags]]
        ending = "Done" if result.finished else "Saved before the last epoch's end"
        score = f", {result.validation.top1:.1%} top-1 in validation" if result.validation else ""
        print(f"\n{ending}: {result.steps:,} steps in {clock(result.seconds)}{score}.")
        print(f"The model is {result.model}")
        print_next(commands, plugins)
    if result.interrupted:
        raise typer.Exit(130)


def validate(
    dataset: _Games,
    model: options.Model,
    split: Annotated[str, Option(metavar="train|validation|test|all", help="The games.")] = "test",
    positions: Annotated[int | None, Option(help="Stop after about this many.")] = None,
    plot: Annotated[
        Path | None, Option(help="A new PNG file: accuracy by stage, and top-n.")
    ] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Measure how well a model predicts a data set's moves and values."""
    with only_results_on_stdout(), counting("positions") as report:
        result = azero.validate(
            dataset, model, split=split, positions=positions, plot=plot, report=report
        )
    if as_json:
        return print_json(result)
    print(f"{result.positions:,} positions of {result.games:,} games ({result.split})")
    columns = {"model": result, **result.origins}
    figures = zip(*map(_figures, columns.values()), strict=True)
    mse = result.constant_mse
    baselines = {
        "top-1 (Best Acc)": f"{result.uniform_top1:.1%} at random",
        "top-3": "",
        "top-5": "",
        "in the target (Acc)": f"{result.uniform_in_target:.1%} at random",
        "policy loss": "",
        "value MSE": "" if mse is None else f"{mse:.3f} if constant",
    }
    rows = [(name, *row, baselines[name]) for name, row in zip(baselines, figures, strict=True)]
    return print_table(["", *columns, "baseline"], rows, text=range(len(columns) + 2))


def _figures(result: "Accuracy") -> list[str]:
    error = "" if result.top1_error is None else f" ± {result.top1_error:.1%}"
    shares = [f"{share:.1%}" for share in (result.top_n[2], result.top_n[4], result.in_target)]
    value = "no targets" if result.value_mse is None else f"{result.value_mse:.3f}"
    return [f"{result.top1:.1%}{error}", *shares, f"{result.policy_loss:.3f}", value]
