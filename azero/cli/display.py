"""The live display of `train` and `fit`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from azero.cli.output import clock, plainly, status

if TYPE_CHECKING:
    from azero.training.progress import Progress


@contextlib.contextmanager
def display() -> Iterator[Callable[["Progress"], None]]:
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
    if "epochs" in recent:
        facts["steps"] += (
            f" ({recent['epochs']:.2f} epochs, {recent['steps_per_second']:.1f} a second)"
        )
    if "games_per_second" in recent:
        games, simulations = recent["games_per_second"], recent["simulations_per_second"]
        facts["speed"] = f"{games:,.1f} games/s, {simulations:,.0f} sims/s"
    if recent.get("nodes", 0) > 1 or recent.get("devices") or recent.get("worker_restarts"):
        facts["actors"] = (
            "{workers} on {nodes} nodes with {devices} GPUs, {worker_restarts} replaced"
        ).format_map(recent)
    if "policy_loss" in recent:
        facts["loss"] = f"policy {recent['policy_loss']:.3f}, value {recent['value_loss']:.3f}"
    if "top1" in recent:
        facts["validation"] = f"{recent['top1']:.1%} top-1"
    if rated:
        elo = f"Elo {rated.elo:.0f} ± {rated.elo_high - rated.elo:.0f}"
        facts["score"] = (
            f"{rated.score:.0%} against {rated.opponent} ({elo} at step {rated.steps:,})"
        )
    return facts
