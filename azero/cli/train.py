"""The `train` command and its live display."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

import azero
from azero.cli import options
from azero.cli.output import clock, only_results_on_stdout, plainly, print_json, status

if TYPE_CHECKING:
    from azero.api.training_call import TrainResult
    from azero.training.progress import Progress


def train(
    game: Annotated[str, Argument(help="An OpenSpiel game string, or a TOML config file.")],
    out: Annotated[
        Path | None,
        Option(help="The run's folder; an existing run resumes.  [default: under runs/]"),
    ] = None,
    time: Annotated[str | None, Option(help="Stop this call after, say, 90s, 10m or 2h.")] = None,
    steps: Annotated[int | None, Option(help="Stop this call after this many steps.")] = None,
    seed: Annotated[int | None, Option(help="With --workers 0, a run repeats exactly.")] = None,
    workers: Annotated[
        int | None, Option(help="Ray actors; 0 runs without Ray.  [default: one for each core]")
    ] = None,
    address: options.Address = None,
    gpus: options.Gpus = None,
    init: Annotated[str | None, Option(help="Start from the weights of this model or run.")] = None,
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
    overrides: options.Overrides = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Train a network by self-play. Ctrl-C saves and stops."""
    from azero.settings import parse_overrides

    settings = parse_overrides(overrides or [])
    with only_results_on_stdout(), _display() as report:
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
            settings=settings,
            report=report,
        )
    print_json(result) if as_json else print(_farewell(result, plugins or []))
    if result.interrupted:
        raise typer.Exit(130)


@contextlib.contextmanager
def _display() -> Iterator[Callable[["Progress"], None]]:
    if not status.is_terminal:
        show = plainly()
        yield lambda progress: show(" | ".join(f"{k}: {v}" for k, v in _facts(progress).items()))
        return
    with Live(Text("Starting..."), console=status, auto_refresh=False) as live:

        def report(progress: "Progress") -> None:
            table = Table.grid(padding=(0, 2))
            for name, fact in _facts(progress).items():
                table.add_row(Text(name, style="bold"), Text(fact))
            bar = ProgressBar(total=1, completed=progress.done or 0, width=60)
            live.update(Group(table, bar) if progress.done else table, refresh=True)

        live.refresh()
        yield report


def _facts(progress: "Progress") -> dict[str, str]:
    totals, recent, rated = progress.counters, progress.recent, progress.evaluation
    left = "" if progress.left is None else f", {clock(progress.left)} left"
    facts = {
        "time": clock(progress.elapsed) + left,
        "games": f"{totals.games:,} ({totals.positions:,} positions)",
        "steps": f"{totals.steps:,}",
    }
    if recent:
        games, simulations = recent["games_per_second"], recent["simulations_per_second"]
        facts["speed"] = f"{games:,.1f} games/s, {simulations:,.0f} sims/s"
    if recent.get("nodes", 0) > 1 or recent.get("devices") or recent.get("worker_restarts"):
        facts["actors"] = (
            "{workers} on {nodes} nodes with {devices} GPUs, {worker_restarts} replaced"
        ).format_map(recent)
    if "policy_loss" in recent:
        facts["loss"] = f"policy {recent['policy_loss']:.3f}, value {recent['value_loss']:.3f}"
    if rated:
        elo = f"Elo {rated.elo:.0f} ± {rated.elo_high - rated.elo:.0f}"
        facts["score"] = (
            f"{rated.score:.0%} against {rated.opponent} ({elo} at step {rated.steps:,})"
        )
    return facts


def _farewell(result: "TrainResult", plugins: list[str]) -> str:
    game = shlex.join([result.game, *(word for name in plugins for word in ("--plugin", name))])
    run = str(result.run if result.run.parent != Path() else f"./{result.run}")
    return f"""
{"Interrupted and saved" if result.interrupted else "Done"}: {result.games:,} games and \
{result.steps:,} steps in {clock(result.seconds)}.
The model is {result.model}

Next:
  azero play {game} {shlex.quote(run)}
  azero match {game} {shlex.quote(run)} mcts:sims=1000
  azero rate {game} {shlex.quote(run + ":sims=32")}
  azero train {game} --out {shlex.quote(run)} --time 10m"""
