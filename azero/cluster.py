"""Ray: starting it safely, and a pool of Ray actors. No other module imports Ray."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from unittest import mock

import psutil

from azero.errors import RunError, UserError
from azero.pool import Memory, Pool, R

_ANY_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working folder
}
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, also on Linux
_LEAN = {
    "RAY_worker_niceness": "0",  # at Ray's default of 15, any other program starves self-play
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_OBJECT_STORE_BYTES = 512 * 2**20
_MAX_DEATHS = 3  # of one worker, with no finished job between them


@contextlib.contextmanager
def open_pool(workers: int | None, address: str | None = None) -> Iterator[Pool]:
    """Workers on the caller's own Ray, on the cluster at `address`, or on a new local Ray.

    With neither workers nor an address, jobs run in this process and Ray is never imported.
    """
    if not workers and not address:
        yield Pool()
        return
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        session: Any = contextlib.nullcontext(sys.modules["ray"])
    else:
        session = _connect(address) if address else local_ray(workers or 1)
    with session as ray:
        pool = RayPool(ray, workers or max(1, int(ray.cluster_resources().get("CPU", 1))))
        try:
            yield pool
        finally:
            pool.close()


@contextlib.contextmanager
def local_ray(cpus: int) -> Iterator[ModuleType]:
    """A private Ray that listens on loopback only, contacts nothing, and leaves no process."""
    os.environ.update(_ANY_RAY | _LOOPBACK_ONLY | _LEAN)
    import ray
    from ray._private import node, ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise UserError(
            "Ray was imported with its network defaults, so it would listen beyond this machine: "
            "import it after azero has started it, call ray.init yourself, or use workers=0"
        )
    earlier = set(psutil.Process().children())
    try:
        # The API server probes cloud metadata addresses, and has no switch. Nothing here needs it.
        with mock.patch.object(node.Node, "start_api_server"), _own_signal_handlers():
            ray.init(
                address="local",
                num_cpus=cpus,
                resources={"TPU": 0},  # detecting TPUs also asks the metadata server
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                **_QUIET,
            )
        yield ray
    finally:
        started = []
        for child in set(psutil.Process().children()) - earlier:
            with contextlib.suppress(psutil.Error):
                started += [child, *child.children(recursive=True)]
        ray.shutdown()
        for process in started:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(started, timeout=0.5)


@contextlib.contextmanager
def _connect(address: str) -> Iterator[ModuleType]:
    os.environ.update(_ANY_RAY)
    import ray

    if address == "local":
        raise UserError("leave out --address to get a local Ray")
    try:
        with _own_signal_handlers():
            ray.init(address=address, **_QUIET)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise UserError(f"cannot reach Ray at {address}: {str(error).splitlines()[0]}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


@contextlib.contextmanager
def _own_signal_handlers() -> Iterator[None]:
    """Ray takes over SIGTERM as it starts. This takes it back."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


class Worker:
    """The Ray actor: one core's worth of jobs."""

    def __init__(self) -> None:
        os.environ.update(JAX_PLATFORMS="cpu", PJRT_NPROC="1")
        self._memory: Memory = {}
        self._reported = 0.0

    def run(self, job: Callable[..., R], *arguments: Any) -> tuple[R, float]:
        """The job's result, and the CPU time since the last one."""
        result = job(self._memory, *arguments)
        earlier, self._reported = self._reported, time.process_time()
        return result, self._reported - earlier


@dataclass
class _Call:
    future: Future[Any]
    arguments: tuple[Any, ...]  # the job first
    slot: int
    actor: Any


class RayPool(Pool):
    """A dead worker is replaced and its jobs run again. One that keeps dying ends the work."""

    def __init__(self, ray: ModuleType, workers: int) -> None:
        self.workers = workers
        self._ray, self._remote = ray, ray.remote(num_cpus=1)(Worker)
        self._actors = [self._remote.remote() for _ in range(workers)]
        self._deaths = [0] * workers
        self._calls: dict[Any, _Call] = {}  # by object reference

    def share(self, value: Any) -> Any:
        return self._ray.put(value)

    def submit(self, job: Callable[..., R], *arguments: Any) -> Future[R]:
        load = [0] * self.workers
        for call in self._calls.values():
            load[call.slot] += 1
        future: Future[R] = Future()
        self._send(future, (job, *arguments), load.index(min(load)))
        return future

    def wait(self, timeout: float) -> None:
        ray, references = self._ray, list(self._calls)
        if not references or not ray.wait(references, timeout=timeout)[0]:
            return
        for reference in ray.wait(references, num_returns=len(references), timeout=0)[0]:
            call = self._calls.pop(reference)
            try:
                result, seconds = ray.get(reference)
            except ray.exceptions.RayTaskError as error:
                ours = isinstance(error.cause, UserError | RunError)
                call.future.set_exception(error.cause if ours else error)
            except ray.exceptions.RayError as error:
                self._replace(call, error)
            else:
                self._deaths[call.slot] = 0
                self.cpu_seconds += seconds
                call.future.set_result(result)

    def close(self) -> None:
        for actor in self._actors:
            self._ray.kill(actor)

    def _send(self, future: Future[Any], arguments: tuple[Any, ...], slot: int) -> None:
        actor = self._actors[slot]
        self._calls[actor.run.remote(*arguments)] = _Call(future, arguments, slot, actor)

    def _replace(self, call: _Call, error: Exception) -> None:
        if call.actor is self._actors[call.slot]:  # not yet replaced for an earlier job
            self._deaths[call.slot] += 1
            if self._deaths[call.slot] >= _MAX_DEATHS:
                cause = " ".join(str(error).split())[:300]
                raise RunError(f"a worker died {_MAX_DEATHS} times in a row: {cause}")
            self._ray.kill(call.actor)
            self._actors[call.slot] = self._remote.remote()
            self.restarts += 1
        self._send(call.future, call.arguments, call.slot)
