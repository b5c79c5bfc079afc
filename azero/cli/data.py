"""The `data` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import azero
from azero.cli import options
from azero.cli.output import (
    counting,
    only_results_on_stdout,
    plainly,
    print_facts,
    print_json,
    print_table,
    printable,
)

if TYPE_CHECKING:
    from azero.api.data import DataInfo

app = typer.Typer(rich_markup_mode=None, help="Make, inspect and export data sets for azero fit.")

Out = Annotated[Path, Option(help="A new or empty folder.")]
Resumable = Annotated[Path, Option(help="The new data set; an unfinished one resumes.")]


@app.command()
def generate(
    game: options.Game,
    teacher: Annotated[str, Argument(help=f"Who labels the positions. {options.PLAYER_HELP}")],
    out: Resumable,
    games: Annotated[int, Option(help="Games to play.")] = 1000,
    player: Annotated[str | None, Option(help="Who makes the moves.  [default: teacher]")] = None,
    random_share: Annotated[float, Option(help="The share of moves made at random.")] = 0.1,
    target: Annotated[
        str, Option(metavar="one|all", help="The teacher's move, or all that it finds good.")
    ] = "all",
    stage: Annotated[
        str | None,
        Option(
            metavar="MEAN,SD",
            help="Label one position of each game, this far through it: 0.5,0.2 is about half-way.",
        ),
    ] = None,
    value: Annotated[
        str, Option(metavar="outcome|margin|search", help="The value target.")
    ] = "outcome",
    boards: Annotated[
        list[str] | None, Option("--board", metavar="GAME", help="A further board. Repeatable.")
    ] = None,
    opening: Annotated[
        int | None, Option(help="Up to this many random first moves.  [default: the game's own]")
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    address: options.Address = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Play games, with a teacher's moves as targets. Ctrl-C keeps those so far."""
    with only_results_on_stdout(), counting("games") as report:
        result = azero.generate_data(
            game,
            teacher,
            out,
            games=games,
            player=player,
            random_share=random_share,
            target=target,
            stage=stage,
            value=value,
            boards=boards or (),
            opening=opening,
            seed=seed,
            workers=workers,
            address=address,
            report=report,
        )
    print_json(result) if as_json else _print_info(result)
    if result.interrupted:
        raise typer.Exit(130)


@app.command("import")
def import_(
    files: Annotated[list[Path], Argument(help="Game records, or folders or archives of them.")],
    out: Resumable,
    players: Annotated[
        list[str] | None,
        Option("--player", metavar="NAME", help="Learn only this player's moves. Repeatable."),
    ] = None,
    min_rating: Annotated[int, Option(help="Of that player, or else of both sides.")] = 0,
    workers: Annotated[
        int | None,
        Option(help="Ray workers to read with.  [default: every core, for a large file]"),
    ] = None,
    address: options.Address = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Make a data set of recorded games, and name each one that cannot be represented."""
    show = plainly()
    with only_results_on_stdout():
        result = azero.import_data(
            files,
            out,
            players=players or (),
            min_rating=min_rating,
            workers=workers,
            address=address,
            report=lambda games: show(f"{games:,} games"),
        )
    if as_json:
        print_json(result)
    else:
        for skipped in result.skipped:
            print(f"skipped {printable(str(skipped))}")
        if others := result.ignored:
            print(f"ignored {len(others):,} other files, such as {printable(others[0])}")
        verb = "Interrupted, after importing" if result.interrupted else "Imported"
        print(
            f"{verb} {result.games:,} games with {result.moves:,} moves into {result.dataset}. "
            f"{result.without_result:,} have no usable result."
            + (f" {result.filtered:,} others were filtered out." if result.filtered else "")
            + " The same command finishes the data set." * result.interrupted
        )
    if result.interrupted:
        raise typer.Exit(130)


@app.command()
def label(
    dataset: options.Dataset,
    teacher: Annotated[str, Argument(help="A player with values: a UCI engine, a model or mcts.")],
    out: Resumable,
    games: Annotated[int | None, Option(help="About this many games.  [default: all]")] = None,
    per_game: Annotated[int, Option(help="Positions to label in each game.")] = 8,
    random_share: Annotated[
        float, Option(help="The share of games that random play replaces.")
    ] = 0.5,
    stray_share: Annotated[
        float, Option(help="The share that leave the record for a line of their own.")
    ] = 0.0,
    finish_share: Annotated[
        float, Option(help="The share that the teacher plays on to their end.")
    ] = 0.0,
    finish_moves: Annotated[int, Option(help="The most moves that it plays on for.")] = 200,
    keep_moves: Annotated[
        bool,
        Option("--keep-moves", help="Positions without a label keep the move that was played."),
    ] = False,
    played_share: Annotated[
        float, Option(help="The share of a label's policy that goes to the move that was played.")
    ] = 0.0,
    split: Annotated[str, Option(metavar="train|validation|test|all", help="The games.")] = "all",
    unfinished: options.Unfinished = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    address: options.Address = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Give game positions and random positions a teacher's policy and value."""
    with only_results_on_stdout(), counting("games") as report:
        result = azero.label_data(
            dataset,
            teacher,
            out,
            games=games,
            per_game=per_game,
            random_share=random_share,
            stray_share=stray_share,
            finish_share=finish_share,
            finish_moves=finish_moves,
            keep_moves=keep_moves,
            played_share=played_share,
            split=split,
            unfinished=unfinished,
            seed=seed,
            workers=workers,
            address=address,
            report=report,
        )
    print_json(result) if as_json else _print_info(result)
    if result.interrupted:
        raise typer.Exit(130)


@app.command()
def join(
    datasets: Annotated[list[Path], Argument(help="Data sets of one game and one kind of value.")],
    out: Resumable,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Make one data set of several, such as those of different teachers."""
    result = azero.join_data(datasets, out)
    print_json(result) if as_json else _print_info(result)


@app.command()
def info(
    dataset: options.Dataset, plugins: options.Plugins = None, as_json: options.Json = False
) -> None:
    """Check every file of a data set, and say what it holds."""
    result = azero.data_info(dataset)
    print_json(result) if as_json else _print_info(result)


@app.command()
def export(
    dataset: options.Dataset,
    out: Out,
    encoder: Annotated[str, Option(help="For the inputs.  [default: the game's first]")] = "",
    unfinished: options.Unfinished = False,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Write a data set's inputs and targets as NumPy arrays."""
    with only_results_on_stdout(), counting("positions") as report:
        result = azero.export_data(
            dataset, out, encoder=encoder, unfinished=unfinished, report=report
        )
    if as_json:
        return print_json(result)
    rows = [(result.out / name, shape) for name, shape in result.arrays.items()]
    return print_table(["file", "shape"], rows, text=(0, 1))


def _print_info(info: "DataInfo") -> None:
    head = {"data set": f"{info.dataset} ({info.bytes / 1e6:,.2f} MB)", "game": info.game}
    source = dict(info.source)
    for number, part in enumerate(source.pop("joined", []), 1):
        source[f"part {number}"] = f"{part['sha256'][:12]} {part.get('teacher', '')}".strip()
    print_facts(head | {"value": info.value} | source)
    sizes = {**(info.boards if len(info.boards) > 1 else {}), **info.splits, "total": info}
    rows = [(k, f"{s.games:,}", f"{s.moves:,}", f"{s.positions:,}") for k, s in sizes.items()]
    print()
    print_table(["", "games", "moves", "positions"], rows)
    if not info.finished:
        print("\nUnfinished: these are the games so far. The command that began it finishes it.")
