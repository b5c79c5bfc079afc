"""Self-play on a pool: keeps actors busy, hands them weights, and collects their games."""

import itertools
import time
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from azero.nets.inference import NetworkEvaluator
from azero.nets.model import Model
from azero.pool import Memory, Pool
from azero.records import GameRecord
from azero.registry import load_game
from azero.search import SearchSettings
from azero.selfplay import Actor, SelfPlaySettings

_JOB_SECONDS = 0.2  # long enough to hide Ray's cost for a call


class Assignment(NamedTuple):
    """All that a new actor needs, so that one which replaces a dead actor needs nothing else."""

    game: str
    search: SearchSettings
    selfplay: SelfPlaySettings
    model: Model
    version: int


class Harvest(NamedTuple):
    records: list[GameRecord]
    simulations: int


class Actors:
    """Actors play only when asked to, so they cannot outrun the learner."""

    def __init__(self, pool: Pool, assignment: Assignment, seed: list[int]) -> None:
        self._pool, self._assignment = pool, assignment
        self._shared = pool.share(assignment)
        self._seeds = ([*seed, job] for job in itertools.count())
        self._jobs: list[Future[Harvest]] = []

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def publish(self, model: Model, version: int) -> None:
        self._assignment = self._assignment._replace(model=model, version=version)
        self._shared = self._pool.share(self._assignment)

    def request(self) -> None:
        """Keeps every actor at work."""
        # In one process, a job is one step: so that nothing depends on the clock.
        seconds = _JOB_SECONDS if self._pool.workers else 0.0
        while len(self._jobs) < self._pool.capacity:
            self._jobs.append(self._pool.submit(_play, self._shared, next(self._seeds), seconds))

    def collect(self, wait: bool) -> Harvest:
        self._pool.wait(_JOB_SECONDS if wait else 0)
        harvests = [job.result() for job in self._jobs if job.done()]
        self._jobs = [job for job in self._jobs if not job.done()]
        records = [record for harvest in harvests for record in harvest.records]
        return Harvest(records, sum(harvest.simulations for harvest in harvests))


def _play(memory: Memory, assignment: Assignment, seed: list[int], seconds: float) -> Harvest:
    name, search, selfplay, model, version = assignment
    if "actor" not in memory:
        game, rng = load_game(name), np.random.default_rng(seed)
        memory["evaluator"] = NetworkEvaluator(game, model, selfplay.cache_entries)
        memory["actor"] = Actor(game, memory["evaluator"], search, selfplay, rng, version)
    actor: Actor = memory["actor"]
    if actor.version != version:
        memory["evaluator"].set_weights(model.weights)
        actor.version = version
    simulations, deadline = actor.search.simulations, time.monotonic() + seconds
    records = actor.play(1)
    while time.monotonic() < deadline:
        records += actor.play(1)
    return Harvest(records, actor.search.simulations - simulations)
