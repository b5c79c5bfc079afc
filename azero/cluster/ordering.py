"""Results in order, which no stopped worker can hold up for long."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from azero.cluster.pool import Pool

log = logging.getLogger(__name__)

R = TypeVar("R")

_AHEAD = 8  # times the pool's capacity: the results that may wait behind an unfinished one
_PATIENCE_SECONDS, _PATIENCE_JOBS = 20.0, 3  # the least; and in times the longest job so far


@dataclass(eq=False)
class _Task:
    arguments: tuple[Any, ...]
    copies: list[Future[Any]]


def in_order(
    pool: "Pool", job: Callable[..., R], arguments: Iterable[tuple[Any, ...]]
) -> Iterator[R]:
    """A job may take any time, so one that is overdue is not ended: an idle worker runs it too."""
    waiting, tasks = iter(arguments), deque[_Task]()
    running: dict[Future[R], float] = {}  # with the time of submission
    longest = 0.0

    def submit(task: _Task) -> None:
        task.copies.append(pool.submit(job, *task.arguments))
        running[task.copies[-1]] = monotonic()

    while True:
        for future in [future for future in running if future.done()]:
            longest = max(longest, monotonic() - running.pop(future))
        done = next((copy for copy in tasks[0].copies if copy.done()), None) if tasks else None
        most = pool.capacity * (1 if done else _AHEAD)
        if len(running) < pool.capacity and len(tasks) < most and (each := next(waiting, None)):
            tasks.append(_Task(each, []))
            submit(tasks[-1])
        elif done:
            tasks.popleft()
            yield done.result()
        elif not tasks and len(running) < pool.capacity:
            return
        else:
            if tasks and len(running) < pool.census()["workers"]:
                age = monotonic() - running[tasks[0].copies[-1]]
                if age > max(_PATIENCE_SECONDS, _PATIENCE_JOBS * longest) * len(tasks[0].copies):
                    log.warning("a worker has been silent for %.0f s: another repeats its job", age)
                    submit(tasks[0])
            pool.wait(0.2)
