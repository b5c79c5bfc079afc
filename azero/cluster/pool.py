"""Where jobs run: here, or on workers. Nothing above this interface knows which."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from azero.cluster.ordering import in_order

R = TypeVar("R")

_WORKER_BYTES = 750 * 2**20


class Node(NamedTuple):
    """A machine of the cluster, with what is running on it."""

    name: str
    workers: int
    devices: int
    busy_seconds: float  # of its devices, so far


class Memory:
    """What a process keeps from one job to the next. It is lost if the process dies."""

    def __init__(self, device: Callable[..., Any] | None = None) -> None:
        self.device = device
        """If a worker's node has a GPU: `device(job, *arguments)` runs a job there."""
        self._kept: dict[type, Any] = {}
        self._making = threading.Lock()  # a device runs several jobs at once

    def keep(self, kind: type[R], *arguments: Any) -> R:
        """This process's one object of that class. The first call makes it from the arguments."""
        with self._making:
            if kind not in self._kept:
                self._kept[kind] = kind(*arguments)
            return self._kept[kind]


class Promise(Future[R]):
    """A job's result, and where it was made."""

    node = ""


class Pool:
    """Runs each job at once, in this process. `azero.cluster` has pools with workers instead."""

    workers = devices = 0  # asked for so far, whether or not they have started
    cpu_seconds = 0.0  # spent by workers
    idle_seconds = 0.0  # for which `wait` has blocked
    restarts = 0  # of workers

    def __init__(self) -> None:
        self._memory = Memory()

    @property
    def capacity(self) -> int:
        """The jobs to keep submitted, so that no worker waits for its next one."""
        return 1

    def census(self) -> dict[str, int]:
        """The workers and devices that are running, and the nodes that they are on."""
        return {"workers": 0, "devices": 0, "nodes": 1}

    def nodes(self) -> dict[str, Node]:
        """Those that have a CPU or a GPU to offer, by their ids."""
        return {}

    def share(self, value: Any) -> Any:
        """A stand-in for a large argument of many jobs. A job receives the value itself."""
        return value

    def submit(self, job: Callable[..., R], *arguments: Any) -> Promise[R]:
        """Calls `job(memory, *arguments)`. The future is completed by `wait`, or sooner."""
        future: Promise[R] = Promise()
        future.set_result(job(self._memory, *arguments))
        return future

    def in_order(self, job: Callable[..., R], arguments: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        """The job's result for each set of arguments, with every worker kept busy."""
        return in_order(self, job, arguments)

    def prepare_devices(self, job: Callable[..., float], *arguments: Any) -> None:
        """Runs a job on every device, now and every few seconds until the next such call.

        The job returns the seconds for which its device has been busy so far.
        """

    def wait(self, timeout: float) -> None:
        """Completes the futures of finished jobs, waiting up to `timeout` seconds for one."""


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(count or 1, math.ceil(int(quota) / int(period))))
    except (OSError, ValueError):
        return count or 1


def default_workers() -> int:
    """One for each core, as far as memory allows."""
    return max(1, min(cores(), psutil.virtual_memory().available // _WORKER_BYTES - 1))
