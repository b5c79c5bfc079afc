"""The live display of `train` and `fit`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from azero.cli.output import plainly, status

if TYPE_CHECKING:
    from azero.training.progress import Progress


@contextlib.contextmanager
def display() -> Iterator[Callable[["Progress"], None]]:
    introduced = {""}
    with _live() as show:

        def report(progress: "Progress") -> None:
            if (preface := progress.preface()) not in introduced:
                introduced.add(preface)
                status.print(Text(preface), soft_wrap=True)
            show(progress)

        yield report


@contextlib.contextmanager
def _live() -> Iterator[Callable[["Progress"], None]]:
    if not status.is_terminal:
        show = plainly()
        yield lambda progress: show(str(progress))
        return
    with Live(Text("Starting..."), console=status, auto_refresh=False) as live:

        def report(progress: "Progress") -> None:
            table = Table.grid(padding=(0, 2))
            for name, fact in progress.facts().items():
                table.add_row(Text(name, style="bold"), Text(fact))
            bar = ProgressBar(total=1, completed=progress.done or 0, width=60)
            live.update(Group(table, bar) if progress.done else table, refresh=True)

        live.refresh()
        yield report
