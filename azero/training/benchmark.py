"""How fast each part of a run goes on the hardware at hand, when it has it to itself."""

import dataclasses
import functools
import re
from collections.abc import Callable
from time import perf_counter
from typing import Any

import jax
import numpy as np

from azero.base.errors import UserError
from azero.cluster import open_pool
from azero.cluster.pool import Memory
from azero.inference.accelerator import BUCKETS, Accelerator
from azero.inference.backends import local_backend
from azero.inference.evaluator import NetworkEvaluator
from azero.learning.learner import Learner
from azero.learning.replay import ReplayBuffer
from azero.networks.model import Model
from azero.networks.runtime import prepare_to_learn
from azero.networks.settings import NetworkSettings
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.search import SearchSettings, UniformEvaluator
from azero.selfplay.actor import Actor, warm_up
from azero.selfplay.actors import Actors
from azero.selfplay.assignment import Assignment, Harvest
from azero.selfplay.settings import SelfPlaySettings
from azero.storage.library import load_model
from azero.training.config import assign
from azero.training.hardware import learner_threads
from azero.training.settings import Config


def rate(work: Callable[[], object], seconds: float) -> float:
    """Calls a second, after a first one that may compile."""
    work()
    started, calls = perf_counter(), 0
    while not calls or perf_counter() < started + seconds:
        work()
        calls += 1
    return calls / (perf_counter() - started)


def selfplay_work(actors: Actors, seconds: float) -> tuple[Harvest, float]:
    """What the actors get done in about that many seconds, and the time that it took."""
    started, harvests = perf_counter(), []
    actors.request()
    while actors.busy:
        harvests.append(dataclasses.replace(actors.collect(wait=True), games=[], samples=[]))
        if perf_counter() < started + seconds:
            actors.request()
    return Harvest.total(harvests), perf_counter() - started


def network_rate(memory: Memory, assignment: Assignment, seconds: float) -> float:
    """A job: positions a second through the bare network where self-play's runs, at its best."""
    if memory.device:
        return memory.device(network_rate, assignment, seconds)
    game, rng = load_game(assignment.game), np.random.default_rng(0)
    encoder = assignment.model.bind(game)[0]
    backend = local_backend(game, assignment.model, assignment.selfplay.precision)
    positions = encoder.observe([game.random_opening(moves, rng) for moves in range(64)])
    if not isinstance(backend, Accelerator):
        run = functools.partial(backend.run, backend.prepare(positions), np.zeros(1, np.int32))
        return len(positions) * rate(run, seconds)
    packed, picks = backend.blank(BUCKETS[-1])
    packed[:] = np.resize(backend.prepare(positions), packed.shape)
    batch = jax.device_put((packed, picks))  # no transfer counts, and the device never waits
    launches = rate(lambda: [backend.launch(*batch) for _ in range(32)][-1].item(0), seconds)
    return 32 * len(packed) * launches


def learner_rate(config: Config, model: Model, seconds: float) -> float:
    """Samples a second, drawn from a replay buffer."""
    game, rng = load_game(config.game), np.random.default_rng(0)
    encoder, network = model.bind(game)
    brief = SelfPlaySettings(games=16, max_moves=16)
    actor = Actor(game, UniformEvaluator(), SearchSettings(simulations=2), brief, rng)
    replay = ReplayBuffer(game, encoder, config.replay)
    replay.add(actor.play(200))
    learner, size = Learner(network, model.weights, config.learner), config.learner.batch_size
    batches = replay.batches(size, rng)
    return size * rate(lambda: learner.step(next(batches)), seconds)


def one_process(
    game: Game, config: Config, model: Model | None, duration: float, rng: np.random.Generator
) -> dict[str, Any]:
    selfplay, network = config.selfplay, None
    if model:
        backend = local_backend(game, model, selfplay.precision)
        backend.compile()
        network = NetworkEvaluator(game, model, selfplay.cache_entries, backend)
    actor = Actor(game, network or UniformEvaluator(), config.search, selfplay, rng)

    warm_up(game, config.search)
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


def whole_machine(
    config: Config, model: Model, duration: float, workers: int | None, gpus: int | None
) -> dict[str, Any]:
    prepare_to_learn(learner_threads(config, workers, None))
    assignment = assign(config, model, 0)
    with open_pool(workers, None, gpus, config.recovery.job_timeout) as pool:
        actors = Actors(pool, assignment, [0])
        for _ in range(3):  # these rounds start the workers and compile
            selfplay_work(actors, duration / 4)
        harvest, seconds = selfplay_work(actors, duration)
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
