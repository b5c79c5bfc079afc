"""As much of Ray as the pool uses, with workers that play nothing and send prepared replies."""

import heapq
import itertools
import pickle
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from types import SimpleNamespace
from typing import Any

from azero.cluster.remote import Place

_CPUS_A_NODE = 20


class SimulatedRay:
    """A job lasts as long as it asks to, times `pace`. A worker does one job after another."""

    exceptions = SimpleNamespace(RayError=OSError, RayTaskError=ValueError)

    def __init__(self, workers: int, replies: Sequence[bytes], pace: float) -> None:
        self._workers, self._replies, self._pace = workers, itertools.cycle(replies), pace
        self._numbers, self._started = itertools.count(), itertools.count()
        self._due: list[tuple[float, int, Future[Any]]] = []  # a heap
        self._changed, self._open = threading.Condition(), True
        self.unanswered = 0  # jobs
        threading.Thread(target=self._deliver, daemon=True).start()

    def nodes(self) -> list[dict[str, Any]]:
        offer = {"Alive": True, "Resources": {"CPU": _CPUS_A_NODE}}
        names = map(str, range(-(-self._workers // _CPUS_A_NODE)))
        return [{"NodeID": name, "NodeManagerHostname": name, **offer} for name in names]

    def remote(self, **_: Any) -> Any:
        starter = SimpleNamespace(remote=self._start_worker)
        return lambda _: SimpleNamespace(options=lambda **_: starter)

    def put(self, value: Any) -> Any:
        return value

    def kill(self, actor: Any) -> None:
        pass

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify()

    def _start_worker(self) -> Any:
        number, greeting = next(self._started), Future[Place]()
        greeting.set_result(Place(str(number // _CPUS_A_NODE), number, 0.0))
        free_at, first = 0.0, (number + 1) / self._workers  # so that they are out of step

        def run(*arguments: Any) -> Any:
            nonlocal free_at, first
            free_at = max(free_at, time.monotonic()) + self._pace * arguments[-1] * first
            first, reply = 1.0, Future[Any]()
            with self._changed:
                self.unanswered += 1
                heapq.heappush(self._due, (free_at, next(self._numbers), reply))
                self._changed.notify()
            return SimpleNamespace(future=lambda: reply)

        greet = SimpleNamespace(remote=lambda _: SimpleNamespace(future=lambda: greeting))
        return SimpleNamespace(greet=greet, run=SimpleNamespace(remote=run))

    def _deliver(self) -> None:
        """Replies are unpickled on a thread of their own, as Ray's are."""
        while self._open:
            with self._changed:
                if (wait := self._due[0][0] - time.monotonic() if self._due else 1) > 0:
                    self._changed.wait(wait)
                    continue
                reply = heapq.heappop(self._due)[2]
                self.unanswered -= 1
            reply.set_result((pickle.loads(next(self._replies)), 0.0))
