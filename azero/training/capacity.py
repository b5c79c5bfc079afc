"""How fast each part of a run goes on the hardware at hand, when it has it to itself."""

import functools
from collections.abc import Callable
from time import perf_counter

import numpy as np

from azero.cluster.pool import DEVICE, Memory
from azero.inference.predictor import Predictor
from azero.learning.learner import Learner
from azero.learning.replay import ReplayBuffer
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.search import SearchSettings, UniformEvaluator
from azero.selfplay.actor import Actor, SelfPlaySettings
from azero.selfplay.actors import Actors
from azero.selfplay.jobs import Assignment, Harvest
from azero.training.config import Config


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
        harvests.append(actors.collect(wait=True)._replace(records=[], samples=[]))
        if perf_counter() < started + seconds:
            actors.request()
    return Harvest.total(harvests), perf_counter() - started


def network_rate(memory: Memory, assignment: Assignment, seconds: float) -> float:
    """A job: positions a second through the bare network where self-play's runs, at its best."""
    if DEVICE in memory:
        return memory[DEVICE](network_rate, assignment, seconds)
    model = assignment.model
    layout = model.bind(load_game(assignment.game))[0].layout
    network = Predictor(model.network, layout, model.weights, assignment.selfplay.precision)
    batches = [layout.blank(size) for size in network.buckets[-2:]]
    return max(len(b) * rate(functools.partial(network, b), seconds / 2) for b in batches)


def learner_rate(config: Config, model: Model, seconds: float) -> float:
    """Samples a second, drawn from a replay buffer."""
    game, rng = load_game(config.game), np.random.default_rng(0)
    encoder, network = model.bind(game)
    brief = SelfPlaySettings(games=16, max_moves=16)
    actor = Actor(game, UniformEvaluator(), SearchSettings(simulations=2), brief, rng)
    replay = ReplayBuffer(game, encoder, config.replay)
    replay.add(actor.play(200))
    learner, size = Learner(network, model.weights, config.learner), config.learner.batch_size
    return size * rate(lambda: learner.step(lambda: replay.sample(size, rng)), seconds)
