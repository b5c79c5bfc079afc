"""The two kinds of Ray actor. Both run whatever jobs they are sent."""

import functools
import gc
import importlib
import os
import time
from collections.abc import Callable
from typing import Any

from azero.base.errors import DeviceLost, RunError, UserError
from azero.cluster.pool import Memory, R
from azero.plugins.blame import blaming
from azero.plugins.parcels import Parcel, unpack


class Worker:
    """One core's worth of jobs. It never opens a GPU: it may be given a `Device` to ask."""

    def __init__(self) -> None:
        os.environ.update(JAX_PLATFORMS="cpu", PJRT_NPROC="1")
        gc.set_threshold(100_000)  # at Python's 700, it slows the imports of the first job
        self._memory = Memory()
        self._device = None
        self._reported = 0.0

    def greet(self, plugins: list[Parcel]) -> tuple[str, str]:
        unpack(plugins)
        importlib.import_module("azero.inference.evaluator")  # while the driver is getting ready
        return _node(), "cpu"

    def run(self, device: Any, job: Callable[..., R], *arguments: Any) -> tuple[R, float]:
        """The job's result, and the CPU time since the last one."""
        if device != self._device:
            self._device = device
            self._memory = Memory(functools.partial(_ask, device) if device else None)
        try:
            with blaming():
                result = job(self._memory, *arguments)
        except DeviceLost:
            self._device, self._memory = None, Memory()  # the job was left half done
            raise
        earlier, self._reported = self._reported, time.process_time()
        return result, self._reported - earlier


class Device:
    """Owns one GPU. It runs the jobs of the driver and of its node's workers, several at once."""

    def __init__(self) -> None:
        self._memory = Memory()

    def greet(
        self, plugins: list[Parcel], job: Callable[..., object], *arguments: Any
    ) -> tuple[str, str]:
        """Runs a first job. Returns its node, and the platform that JAX has found there."""
        import jax

        unpack(plugins)
        self.run(job, *arguments)
        return _node(), jax.default_backend()

    def run(self, job: Callable[..., R], *arguments: Any) -> R:
        return job(self._memory, *arguments)


def _node() -> str:
    import ray

    return ray.get_runtime_context().get_node_id()


def _ask(device: Any, job: Callable[..., R], *arguments: Any) -> R:
    import ray

    try:
        return ray.get(device.run.remote(job, *arguments))
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, UserError | RunError):
            raise error.cause from None
        raise DeviceLost(repr(error.cause)) from None
    except ray.exceptions.RayError as error:
        raise DeviceLost(str(error)) from None
