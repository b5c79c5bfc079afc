"""Self-play on a pool: keeps actors busy, hands them weights, and collects their games."""

import itertools
import math
import time
from collections import Counter
from typing import Any

from azero.base.errors import RunError
from azero.cluster.pool import Pool
from azero.networks.model import Model
from azero.selfplay.assignment import Assignment, Harvest
from azero.selfplay.jobs import load_network, play

_JOB_SECONDS = 0.2  # long enough to hide Ray's cost for a call
_JOBS_PER_SECOND = 100  # over all workers: with many of them, jobs get longer


class Actors:
    """Actors play only when asked to, so they cannot outrun the learner."""

    def __init__(
        self, pool: Pool, assignment: Assignment, seed: list[int], stall: float = math.inf
    ) -> None:
        """It is an error if no job finishes for `stall` seconds."""
        self._pool, self._assignment, self._stall = pool, assignment, stall
        self._seeds = ([*seed, job] for job in itertools.count())
        self._jobs = 0  # that have not been collected
        self._finished: list[Any] = []  # their futures
        self.simulations = Counter[str]()  # so far, by node
        self._heard = time.monotonic()
        self.publish(assignment.model, assignment.version)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def publish(self, model: Model, version: int) -> None:
        self._assignment = self._assignment._replace(model=model, version=version)
        self._shared = self._pool.share(self._assignment)
        self._pool.prepare_devices(load_network, self._shared)

    def request(self) -> None:
        """Keeps every actor at work."""
        pool = self._pool
        if not self._jobs:
            self._heard = time.monotonic()
        # In one process, a job is one step: so that nothing depends on the clock.
        seconds = max(_JOB_SECONDS, pool.workers / _JOBS_PER_SECOND) if pool.workers else 0.0
        for _ in range(pool.capacity - self._jobs):
            job = pool.submit(play, self._shared, next(self._seeds), seconds)
            job.add_done_callback(self._finished.append)
            self._jobs += 1

    def collect(self, wait: bool) -> Harvest:
        now = time.monotonic()
        self._pool.wait(_JOB_SECONDS if wait else 0)
        harvests = [job.result() for job in self._finished]
        for job, harvest in zip(self._finished, harvests, strict=True):
            self.simulations[job.node] += harvest.simulations
        self._finished.clear()
        if harvests:
            self._jobs, self._heard = self._jobs - len(harvests), now
        elif self._jobs and now > self._heard + self._stall:
            raise RunError(
                f"self-play has stopped: no actor has answered for {self._stall:g} s "
                f"(recovery.stall), and {self._pool.census()['workers']} are running"
            )
        return Harvest.total(harvests)
