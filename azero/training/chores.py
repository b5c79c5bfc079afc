"""Work that would hold up the learner."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent import futures
from typing import Any

log = logging.getLogger(__name__)

_MOST_WAITING = 16


class Chores:
    """Does them in order, on a thread of its own. Their errors are raised by `results`."""

    def __init__(self, name: str, check: Callable[[], None] = lambda: None) -> None:
        """`check` precedes each chore, and may raise to prevent it."""
        self._check = check
        self._thread = futures.ThreadPoolExecutor(1, name)
        self._futures: deque[futures.Future[Any]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._futures)

    def add(self, chore: Callable[..., object], *arguments: Any) -> None:
        """Waits if many are undone already, so that a slow disk builds up no queue."""
        if len(self._futures) >= _MOST_WAITING:
            futures.wait([self._futures[-_MOST_WAITING]])
        self._futures.append(self._thread.submit(self._do, chore, *arguments))

    def _do(self, chore: Callable[..., object], *arguments: Any) -> object:
        self._check()
        return chore(*arguments)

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
