"""Work that would hold up the learner."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

log = logging.getLogger(__name__)


class Chores:
    """Does them in order, on a thread of its own. Their errors are raised by `results`."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._futures: deque[Future[Any]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._futures)

    def add(self, chore: Callable[..., object], *arguments: Any) -> None:
        self._futures.append(self._thread.submit(chore, *arguments))

    def results(self, wait: bool = False) -> list[Any]:
        """Of those that have been done since the last call."""
        results = []
        while self._futures and (wait or self._futures[0].done()):
            results.append(self._futures.popleft().result())
        return results

    def close(self) -> None:
        """Waits for the rest. Their errors are only logged: another may be on its way up."""
        self._thread.shutdown()
        for error in filter(None, (future.exception() for future in self._futures)):
            log.warning("%s", error)
