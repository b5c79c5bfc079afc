"""Results go to standard output, and progress to standard error."""

import contextlib
import dataclasses
import json
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

PLAIN_SECONDS = 10.0  # between lines of progress when there is no terminal

status = Console(stderr=True, markup=False, highlight=False, emoji=False)


def print_json(result: Any) -> None:
    print(json.dumps(dataclasses.asdict(result), default=str, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text: Sequence[int] = (0,)
) -> None:
    """Those columns are text, and the rest are numbers. Nothing is ever cut short."""
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{cell:{'<' if n in text else '>'}{widths[n]}}" for n, cell in enumerate(row))
        print("  ".join(padded).rstrip())


def print_facts(facts: Mapping[str, object]) -> None:
    """Leaves out those that are None or empty."""
    rows = [(k.replace("_", " "), fact) for k, fact in facts.items() if fact not in (None, "")]
    print_table(list(map(str, rows[0])), rows[1:], text=(0, 1))


def print_next(commands: Iterable[Sequence[object]], plugins: Sequence[str] | None) -> None:
    """Commands to go on with, as a shell takes them."""
    flags = [word for plugin in plugins or () for word in ("--plugin", plugin)]
    print("\nNext:")
    for words in commands:
        print(printable(f"  azero {shlex.join(map(str, [*words, *flags]))}"))


def as_path(path: Path) -> str:
    """So that it cannot be taken for a player's name."""
    return str(path) if path.parent != Path() else f"./{path}"


def printable(text: str) -> str:
    """Keeps text from users' files from sending control codes to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def plainly() -> Callable[[str], None]:
    """A printer of progress lines, which drops those that come too soon after the last."""
    due = time.monotonic() + PLAIN_SECONDS

    def show(line: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PLAIN_SECONDS
            status.print(line, soft_wrap=True)

    return show


def only_results_on_stdout() -> contextlib.AbstractContextManager[object]:
    """Ray prints its warnings on standard output, where they would spoil the JSON."""
    return contextlib.redirect_stdout(sys.stderr)


@contextlib.contextmanager
def counting(things: str) -> Iterator[Callable[[int, int], None]]:
    if not status.is_terminal:
        show = plainly()
        yield lambda done, total: show(f"{done:,} of {total:,} {things}")
        return
    columns = BarColumn(), MofNCompleteColumn(), things, TimeRemainingColumn()
    with Progress(*columns, console=status, transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(things, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
