"""The `study` command."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import azero
from azero.cli import options
from azero.cli.output import counting, only_results_on_stdout, print_json, print_table, printable

if TYPE_CHECKING:
    from azero.studies.summary import Finding


def study(
    file: Annotated[Path, Argument(help="A TOML file of settings, with [variants] or a [grid].")],
    out: Annotated[
        Path | None, Option(help="The study's folder; it resumes.  [default: runs/FILE]")
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="cpu_time|steps|simulations", help="The plot's axis.  [default: the limit]"),
    ] = None,
    workers: Annotated[
        int | None, Option(help="Runs side by side; 0 needs no Ray.  [default: one for each core]")
    ] = None,
    address: options.Address = None,
    overrides: options.Overrides = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Compare variants of a run over several seeds. After Ctrl-C, the same command resumes."""
    with only_results_on_stdout(), contextlib.ExitStack() as bar:
        counters: dict[str, Callable[[int, int], None]] = {}

        def report(done: int, total: int, things: str) -> None:
            if things not in counters:
                bar.close()
                counters[things] = bar.enter_context(counting(things))
            counters[things](done, total)

        result = azero.study(
            file,
            out,
            against=against,
            workers=workers,
            address=address,
            settings=options.settings(overrides),
            report=report,
        )
    if as_json:
        return print_json(result)
    header = "variant", "seeds", "CPU s", "steps", "Elo", "difference", "p", "verdict"
    print_table(header, map(_row, result.variants), text=(0, 7))
    for variant in result.variants:
        for failure in variant.failures:
            print(printable(f"Left out: {variant.name}, {failure}"))
    base = result.variants[0].name
    print(printable(f"Elo is above {result.anchor}, and differences are from {base}."))
    print("Intervals are at 95%, across seeds. p is corrected for the number of variants.")
    print(f"The plot is {result.files['png']}")
    return None


def _row(variant: "Finding") -> list[object]:
    if not variant.points:
        return [variant.name, 0, *[""] * 5, "failed"]
    end, gap = variant.points[-1], variant.difference
    row = [variant.name, len(end.elos), f"{end.cpu_time:,.0f}", f"{end.steps:,.0f}"]
    row.append(f"{end.elo:.0f}{_margin(end.elo_interval)}")
    if not gap:
        return [*row, "", "", ""]
    p = "" if gap.p is None else f"{gap.p:.3f}"
    return [*row, f"{gap.elo:+.0f}{_margin(gap.interval)}", p, gap.verdict]


def _margin(interval: tuple[float, float] | None) -> str:
    return f" ± {(interval[1] - interval[0]) / 2:.0f}" if interval else ""
