"""The `games` commands."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import azero
from azero.base.errors import UserError
from azero.cli import options
from azero.cli.output import only_results_on_stdout, print_json, print_table, printable

if TYPE_CHECKING:
    from azero.plugins.contract import Finding

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def games(
    context: typer.Context, plugins: options.Plugins = None, as_json: options.Json = False
) -> None:
    """List the games that azero can play, and why it cannot play the rest."""
    if context.invoked_subcommand:
        return None
    with only_results_on_stdout():
        result = azero.games()
    if as_json:
        return print_json(result)
    rows = []
    for game in result.playable:
        seats = {1: "puzzle", 2: ""}.get(game.players, f"{game.players} players")
        notes = [seats, "dice" * game.chance, "pretrained" * game.pretrained, game.plugin]
        own = ", ".join(game.encoders)
        rows.append((game.name, f"{game.actions:,}", own, ", ".join(filter(None, notes))))
    print_table(["game", "actions", "encoders", ""], rows, text=(0, 2, 3))
    by_reason = defaultdict(list)
    for other in result.unplayable:
        by_reason[other.reason].append(other.name)
    print("\nNot playable with their default parameters:")
    for reason, names in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        print(f"\n{printable(reason)}")
        print(textwrap.indent(textwrap.fill(printable(", ".join(names)), 96), "  "))
    return None


@app.command()
def check(
    context: typer.Context,
    game: options.Game,
    encoder: Annotated[str, Option(help="The encoder to check.  [default: the game's first]")] = "",
    moves: Annotated[int, Option(help="Random moves to play.")] = 4000,
    seed: options.Seed = 0,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Test a game by random play and a token training run, and say what to fix."""
    as_json = as_json or bool(context.parent and context.parent.params["as_json"])
    out = typer.get_text_stream("stdout")

    def show(finding: "Finding") -> None:
        if not as_json:
            line = f"{finding.status:<8} {finding.check:<15} {printable(finding.detail)}"
            print(line, file=out, flush=True)

    with only_results_on_stdout():
        result = azero.check_game(game, encoder=encoder, moves=moves, seed=seed, report=show)
    if as_json:
        print_json(result)
    if result.error:
        raise UserError(result.error)
