"""The `play` and `bench` commands."""

from typing import Annotated

from typer import Option

import azero
from azero.cli import options
from azero.cli.output import print_json, print_table


def play(
    game: options.Game,
    player: options.Player,
    second: Annotated[bool, Option("--second", help="Let the opponent move first.")] = False,
    hints: Annotated[
        str | None, Option(help="The player that gives hints.  [default: the opponent]")
    ] = None,
    seed: Annotated[int | None, Option(help="Makes the opponent and the dice repeat.")] = None,
) -> None:
    """Play a game in the terminal, with undo and hints."""
    azero.play(game, player, second=second, hints=hints, seed=seed)


def bench(
    game: options.Game,
    net: Annotated[
        str,
        Option(help="CHANNELSxBLOCKS with random weights, none for uniform output, or a model."),
    ] = "32x3",
    sims: Annotated[int, Option(help="Simulations for each move.")] = 200,
    games: Annotated[int, Option(help="Games at once.")] = 128,
    time: Annotated[str, Option(help="How long to measure.")] = "10s",
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Measure the speed of self-play in one process."""
    result = azero.bench(game, net=net, sims=sims, games=games, time=time, seed=seed)
    if as_json:
        return print_json(result)
    rows = [
        ("simulations a second", f"{result.sims_per_second:,.0f}"),
        ("network evaluations a second", f"{result.evaluations_per_second:,.0f}"),
        ("cache hits", f"{result.cache_hit_share:.0%}"),
        ("time in the network", f"{result.network_share:.0%}"),
        ("µs a simulation outside it", f"{result.microseconds_outside_network:.1f}"),
    ]
    print(f"{result.game}: network {net}, {sims} simulations, {result.games_at_once} games at once")
    return print_table(rows[0], rows[1:])
