"""The two kinds of Ray actor. Both run whatever jobs they are sent."""

import contextlib
import functools
import gc
import importlib
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil

from azero.base.errors import DeviceLost, RunError, UserError
from azero.cluster.pool import Memory, R
from azero.plugins.blame import blaming
from azero.plugins.parcels import Parcel, unpack


class Place(NamedTuple):
    """Where an actor runs."""

    node: str
    pid: int
    born: float  # tells it from a later process with that number


class Worker:
    """One core's worth of jobs. It never opens a GPU: it may be given a `Device` to ask."""

    def __init__(self) -> None:
        os.environ.update(JAX_PLATFORMS="cpu", PJRT_NPROC="1")
        gc.set_threshold(100_000)  # at Python's 700, it slows the imports of the first job
        self._memory = Memory()
        self._device = None
        self._reported = 0.0

    def greet(self, plugins: list[Parcel]) -> Place:
        unpack(plugins)
        importlib.import_module("azero.inference.evaluator")  # while the driver is getting ready
        return _place()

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

    def greet(self, plugins: list[Parcel]) -> Place:
        unpack(plugins)
        return _place()

    def open(self, platforms: list[str], job: Callable[..., object], *arguments: Any) -> bool:
        """Runs a first job, unless JAX finds none of those platforms."""
        import jax

        if usable := jax.default_backend() in platforms:
            self.run(job, *arguments)
        return usable

    def run(self, job: Callable[..., R], *arguments: Any) -> R:
        return job(self._memory, *arguments)


def end_stopped(places: list[Place]) -> int:
    """On their node: kills the actors that a signal has stopped, and counts them."""
    ended = 0
    for place in places:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(place.pid)
            if process.create_time() == place.born and process.status() == psutil.STATUS_STOPPED:
                process.kill()
                ended += 1
    return ended


def _place() -> Place:
    import ray

    node = ray.get_runtime_context().get_node_id()
    return Place(node, os.getpid(), psutil.Process().create_time())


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
