"""The `bench` command."""

from typing import Annotated

from typer import Option

import azero
from azero.cli import options
from azero.cli.output import only_results_on_stdout, print_json, print_table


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
    workers: Annotated[
        int | None, Option(help="Run as in training, and time the bare network and learner too.")
    ] = None,
    gpus: options.Gpus = None,
    overrides: options.Overrides = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Measure the speed of self-play: in one process, or with --workers on the whole machine."""
    settings = options.settings(overrides)
    with only_results_on_stdout():
        result = azero.bench(
            game,
            net=net,
            sims=sims,
            games=games,
            time=time,
            seed=seed,
            workers=workers,
            gpus=gpus,
            settings=settings,
        )
    if as_json:
        return print_json(result)
    share = "time in the network" if result.workers is None else "share of the bare rate"
    figures = [
        ("simulations a second", result.sims_per_second, ",.0f"),
        ("network evaluations a second", result.evaluations_per_second, ",.0f"),
        ("the bare network's", result.bare_evaluations_per_second, ",.0f"),
        (share, result.network_share, ".0%"),
        ("µs a simulation outside it", result.microseconds_outside_network, ".1f"),
        ("cache hits", result.cache_hit_share, ".0%"),
        ("learner samples a second", result.learner_samples_per_second, ",.0f"),
        ("workers", result.workers, ""),
        ("GPUs", result.gpus, ""),
    ]
    rows = [(name, format(value, style)) for name, value, style in figures if value is not None]
    size = f"{result.sims} simulations, {result.games_at_once} games at once"
    print(f"{result.game}: network {net}, {size}")
    return print_table(rows[0], rows[1:])
