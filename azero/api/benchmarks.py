"""`azero bench`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from azero.base.arguments import check_range, seconds_of
from azero.base.errors import UserError
from azero.base.settings import flatten
from azero.plugins.registry import load_game
from azero.search.settings import MAX_SIMULATIONS
from azero.training.benchmark import bench_model, one_process, whole_machine
from azero.training.config import resolve
from azero.training.hardware import choose_hardware

_MAX_NODES = 200_000  # over all games at once, which bounds memory


@dataclass(frozen=True)
class BenchResult:
    game: str
    net: str
    sims: int
    games_at_once: int
    seconds: float
    sims_per_second: float
    network_share: float  # of the time, or else of the bare rate
    evaluations_per_second: float  # positions that reached the network
    # In one process:
    cache_hit_share: float | None = None  # of the positions that the search asked about
    microseconds_outside_network: float | None = None  # for each simulation
    # With workers or GPUs:
    workers: int | None = None
    gpus: int | None = None
    bare_evaluations_per_second: float | None = None  # of one network, times their number
    learner_samples_per_second: float | None = None


def bench(
    game: str,
    *,
    net: str = "32x3",
    sims: int = 200,
    games: int = 128,
    time: str | float = 10,
    seed: int = 0,
    workers: int | None = None,
    gpus: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> BenchResult:
    """Times self-play with the game's recipe in this process, leaving out compilation.

    `net` is CHANNELSxBLOCKS with random weights, `none` for uniform output, or a model. With
    `workers` or `gpus`, self-play runs as in training, and the bare network and the learner are
    timed too.
    """
    rules, duration = load_game(game), seconds_of(time)
    check_range("sims", sims, 1, MAX_SIMULATIONS)
    check_range("games", games, 1, 16_384)
    check_range("seed", seed, 0)
    rng, games = np.random.default_rng(seed), min(games, max(1, _MAX_NODES // sims))
    hardware = None if workers is None and gpus is None else choose_hardware(workers, None, gpus)
    asked = {"search.simulations": sims, "selfplay.games": games, "selfplay.first_games": games}
    asked |= {"selfplay.full_search_share": 1, "selfplay.backward_versions": 0}
    asked |= flatten(settings or {})
    if fixed := [key for key in asked if key.startswith(("network.", "game"))]:
        raise UserError(f"bench cannot --set {fixed[0]}: it takes that from GAME and --net")
    config = resolve({**asked, "game": rules.name}, gpu=bool(hardware and hardware[1]))
    model = None if net == "none" else bench_model(rules, net, rng)
    if hardware is None:
        measured = one_process(rules, config, model, duration, rng)
    elif model is None:
        raise UserError("--workers and --gpus measure a network: drop them, or --net none")
    else:
        measured = whole_machine(config, model, duration, *hardware)
    return BenchResult(
        rules.name, net, config.search.simulations, config.selfplay.games, **measured
    )
