"""What each node of a run is doing, and what holds the run up."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from azero.cluster.pool import Node, Pool
from azero.selfplay.actors import Actors

_FIRST_SECONDS, _LONGEST_SECONDS = 4.0, 60.0  # between two overviews; the time doubles
_STARVED = 0.1  # the share of its time for which the learner waits for games
_SATURATED = 0.9  # the share of their time for which the GPUs of self-play are busy


def limit_of(waiting: float, intake: float, gpus_busy: float) -> str:
    """From shares of the trainer's time. What it spends on neither goes on learning."""
    if waiting > _STARVED:
        return "inference" if gpus_busy > _SATURATED else "self-play"
    return "intake" if intake > 1 - waiting - intake else "the learner"


class Overview:
    def __init__(self, pool: Pool, actors: Actors) -> None:
        self.limit = ""  # as of the last reading
        self._pool, self._actors = pool, actors
        self._interval = _FIRST_SECONDS
        self._begin()

    @contextlib.contextmanager
    def taking_in(self) -> Iterator[None]:
        """Around the trainer's asking for games, its waiting for them, and its storing them."""
        started = time.monotonic()
        yield
        self._taking_in += time.monotonic() - started

    def read(self) -> dict[str, Any] | None:
        """A row of the metrics on the time since the last one, if another is due."""
        seconds = time.monotonic() - self._since
        if not self._pool.workers or seconds < self._interval:
            return None
        nodes = [self._row(key, node, seconds) for key, node in self._pool.nodes().items()]
        waiting = (self._pool.idle_seconds - self._idle) / seconds
        intake = max(0.0, self._taking_in / seconds - waiting)
        busy = [node["gpu_busy"] for node in nodes if node["gpus"]]
        self.limit = limit_of(waiting, intake, sum(busy) / len(busy) if busy else 0.0)
        self._interval = min(2 * self._interval, _LONGEST_SECONDS)
        self._begin()
        shares = {"waiting_share": round(waiting, 3), "intake_share": round(intake, 3)}
        return {"limit": self.limit, **shares, "nodes": sorted(nodes, key=lambda n: n["name"])}

    def _begin(self) -> None:
        self._since, self._taking_in, self._idle = time.monotonic(), 0.0, self._pool.idle_seconds
        self._simulations = Counter(self._actors.simulations)
        self._busy = {key: node.busy_seconds for key, node in self._pool.nodes().items()}

    def _row(self, key: str, node: Node, seconds: float) -> dict[str, Any]:
        simulations = self._actors.simulations[key] - self._simulations[key]
        busy = (node.busy_seconds - self._busy.get(key, 0.0)) / seconds
        return {
            "name": node.name,
            "workers": node.workers,
            "gpus": node.devices,
            "simulations_per_second": round(simulations / seconds, 1),
            "gpu_busy": round(min(1.0, busy / node.devices), 3) if node.devices else None,
        }
