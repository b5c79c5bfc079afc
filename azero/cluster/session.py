"""Starting Ray safely, or joining a cluster."""

import contextlib
import inspect
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any
from unittest import mock

import psutil

from azero.base.errors import Unreachable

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
NO_TPU = {"TPU": 0}  # detecting TPUs asks the metadata server


@contextlib.contextmanager
def ray_session(address: str | None, cpus: int, gpus: int) -> Iterator[ModuleType]:
    """The caller's own Ray, the cluster at `address`, or else a new local Ray of that size."""
    if own_address():
        yield sys.modules["ray"]
        return
    with _connect(address) if address else local_ray(cpus, gpus) as ray:
        yield ray


def own_address() -> str | None:
    """That of the Ray which this process has started or joined already."""
    ray = sys.modules.get("ray")
    return ray.get_runtime_context().gcs_address if ray and ray.is_initialized() else None


def job_address() -> str | None:
    """Under `ray job submit`, the address of the job's cluster."""
    return os.environ.get("RAY_ADDRESS") if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None


@contextlib.contextmanager
def local_ray(cpus: int, gpus: int = 0) -> Iterator[ModuleType]:
    """A private Ray that leaves no process behind."""
    with loopback_only() as ray:
        with _own_signal_handlers(), _deaf_to_hang_ups():
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=gpus,
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                resources=NO_TPU,
                **_QUIET,
            )
        yield ray


@contextlib.contextmanager
def loopback_only() -> Iterator[ModuleType]:
    """Nodes that start within this, with `NO_TPU`, listen on loopback and contact nothing."""
    os.environ.update(_ANY_RAY | _LOOPBACK_ONLY | _LEAN)
    import ray
    from ray._private import node, ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise Unreachable(
            "Ray was imported with its network defaults, so it would listen beyond this machine: "
            "import it after azero has started it, call ray.init yourself, or use workers=0"
        )
    if "self.start_api_server(" not in inspect.getsource(node.Node.start_head_processes):
        raise Unreachable(
            f"azero cannot keep Ray {ray.__version__} from probing cloud metadata addresses: "
            "install the Ray that azero asks for, call ray.init yourself, or use workers=0"
        )
    earlier = set(psutil.Process().children())
    try:
        # The API server probes cloud metadata addresses, and has no switch. Nothing here needs it.
        with mock.patch.object(node.Node, "start_api_server"):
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
        raise Unreachable("leave out --address to get a local Ray")
    try:
        with _own_signal_handlers():
            ray.init(address=address, **_QUIET)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise Unreachable(f"cannot reach Ray at {address}: {str(error).splitlines()[0]}") from None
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


@contextlib.contextmanager
def _deaf_to_hang_ups() -> Iterator[None]:
    """Processes that start within this outlive their terminal, so that the run can still save."""
    if not hasattr(signal, "SIGHUP"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
