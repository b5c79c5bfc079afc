"""`azero bench`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from azero.base.arguments import check_range, seconds_of
from azero.base.errors import UserError
from azero.base.settings import flatten
from azero.cluster import open_pool
from azero.inference.evaluator import NetworkEvaluator
from azero.networks.model import Model
from azero.networks.runtime import limit_resources
from azero.networks.settings import NetworkSettings
from azero.players.names import load_model
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.search import SearchSettings, UniformEvaluator
from azero.search.settings import MAX_SIMULATIONS
from azero.selfplay.actor import Actor
from azero.selfplay.actors import Actors
from azero.training.capacity import learner_rate, network_rate, selfplay_work
from azero.training.config import Config, assign, resolve
from azero.training.hardware import choose_hardware, learner_threads

_WARM_UP_STEPS = 20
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
    asked = {"search.simulations": sims, "selfplay.games": games, "selfplay.first_games": games}
    asked |= {"selfplay.full_search_share": 1, "selfplay.backward_versions": 0}
    asked |= flatten(settings or {})
    if fixed := [key for key in asked if key.startswith(("network.", "game"))]:
        raise UserError(f"bench cannot --set {fixed[0]}: it takes that from GAME and --net")
    config = resolve({**asked, "game": rules.name})
    model = None if net == "none" else bench_model(rules, net, rng)
    if workers is None and gpus is None:
        measured = _one_process(rules, config, model, duration, rng)
    elif model is None:
        raise UserError("--workers and --gpus measure a network: drop them, or --net none")
    else:
        measured = _machine(config, model, duration, *choose_hardware(workers, None, gpus))
    return BenchResult(
        rules.name, net, config.search.simulations, config.selfplay.games, **measured
    )


def _one_process(
    game: Game, config: Config, model: Model | None, duration: float, rng: np.random.Generator
) -> dict[str, Any]:
    selfplay, network = config.selfplay, None
    if model:
        network = NetworkEvaluator(game, model, selfplay.cache_entries, selfplay.precision)
        network.network.compile()
    actor = Actor(game, network or UniformEvaluator(), config.search, selfplay, rng)

    # Short searches reach every stage of a move, and so load every kernel.
    brief = config.search.model_copy(update={"simulations": 2})
    Actor(game, UniformEvaluator(), brief, selfplay, rng).play(_WARM_UP_STEPS)
    actor.play(2)
    started, before = perf_counter(), work_done(actor, network)
    actor.play(1)
    while perf_counter() < started + duration:
        actor.play(1)
    seconds = perf_counter() - started
    simulations, inside, evaluations, requests = (work_done(actor, network) - before).tolist()
    return {
        "seconds": seconds,
        "sims_per_second": simulations / seconds,
        "network_share": inside / seconds,
        "evaluations_per_second": evaluations / seconds,
        "cache_hit_share": 1 - evaluations / requests if requests else 0.0,
        "microseconds_outside_network": 1e6 * (seconds - inside) / max(simulations, 1),
    }


def work_done(actor: Actor, network: NetworkEvaluator | None) -> np.ndarray:
    """Simulations, seconds in the network, evaluations, and positions asked about, so far."""
    used = (network.network_seconds, network.evaluations, network.requests) if network else (0,) * 3
    return np.array([actor.search.simulations, *used])


def _machine(
    config: Config, model: Model, duration: float, workers: int | None, gpus: int | None
) -> dict[str, Any]:
    limit_resources(learner_threads(config, workers, None))
    assignment = assign(config, model, 0)
    with open_pool(workers, None, gpus, config.recovery.job_timeout) as pool:
        actors = Actors(pool, assignment, [0])
        # The first rounds start the workers and compile.
        *_, (harvest, seconds) = (selfplay_work(actors, duration / n) for n in (4, 4, 4, 1))
        job = pool.submit(network_rate, assignment, duration / 2)
        while not job.done():
            pool.wait(0.2)
        census = pool.census()
    bare = job.result() * (census["devices"] or census["workers"] or 1)
    return {
        "seconds": seconds,
        "sims_per_second": harvest.simulations / seconds,
        "network_share": harvest.evaluations / seconds / bare,
        "evaluations_per_second": harvest.evaluations / seconds,
        "workers": census["workers"],
        "gpus": gpus,
        "bare_evaluations_per_second": bare,
        "learner_samples_per_second": learner_rate(config, model, duration / 2),
    }


def bench_model(game: Game, net: str, rng: np.random.Generator) -> Model:
    size = re.fullmatch(r"(\d+)x(\d+)", net.lower())
    if not size:
        try:
            return load_model(net, game)
        except UserError as error:
            raise UserError(f"--net takes a size like 32x3, none, or a model: {error}") from None
    settings = NetworkSettings.parse({"channels": size[1], "blocks": size[2]}, "--net")
    model = Model.untrained(game, settings, SearchSettings(), rng)
    # A new network's output is uniform, which would flatter the cache.
    return model.with_weights(model.bind(game)[1].initial_weights(rng, last_layers=0.5))
