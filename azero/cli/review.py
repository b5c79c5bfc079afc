"""The `review` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import azero
from azero.base.points import points
from azero.cli import options
from azero.cli.output import counting, print_json, print_table, printable

if TYPE_CHECKING:
    from azero.api.reviews import ReviewResult

_WORST = 3  # moves of each side
_KINDS = {"?!": "inaccuracies", "?": "mistakes", "??": "blunders"}


def review(
    file: Annotated[Path, Argument(help="A game as PGN or SGF, or as azero saves it.")],
    model: Annotated[
        str | None,
        Argument(help="A run, a model file or a listed model, with any :sims=N (128 by default)."),
    ] = None,
    number: Annotated[int, Option(help="Which game of the file.")] = 1,
    out: Annotated[
        Path | None, Option(help="A new file for the annotated game.  [default: NAME-review here]")
    ] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Find what each move of a game cost, and write an annotated copy of it."""
    with counting("moves") as report:
        result = azero.review(file, model, number=number, out=out, report=report)
    if as_json:
        return print_json(result)
    _print_moves(result)
    _print_sides(result)
    if result.unplayed:
        print(printable(f"The review stops at a move that cannot be played: {result.unplayed}."))
    searcher = result.model or "a search without a network"
    print(printable(f"Wrote {result.file}, by {searcher} at {result.simulations} simulations."))
    return None


def _written(result: "ReviewResult", score: float, decimals: int = 0) -> str:
    return points(score) if result.scored else f"{score:.{decimals}%}"


def _print_moves(result: "ReviewResult") -> None:
    rows = [
        (
            move.number,
            result.sides[move.player],
            move.move + move.mark,
            _written(result, move.score),
            _written(result, move.loss) if move.loss >= 0.005 else "",
            " ".join(move.line[:6]) if move.mark else "",
        )
        for move in result.moves
    ]
    print_table(["move", "side", "played", "score", "loss", "better"], rows, text=(0, 1, 2, 5))
    print()


def _print_sides(result: "ReviewResult") -> None:
    rows = []
    for player in dict.fromkeys(move.player for move in result.moves):
        own = [move for move in result.moves if move.player == player]
        worst = sorted((move for move in own if move.mark), key=lambda move: -move.loss)[:_WORST]
        rows.append(
            (
                result.sides[player],
                result.players[player],
                _written(result, sum(move.loss for move in own) / len(own), 1),
                *(sum(move.mark == mark for move in own) for mark in _KINDS),
                ", ".join(f"{move.number} {move.move}" for move in worst),
            )
        )
    print_table(["side", "player", "mean loss", *_KINDS.values(), "worst"], rows, text=(0, 1, 6))
    print()
