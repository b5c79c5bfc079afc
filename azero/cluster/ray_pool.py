"""A pool of Ray actors, which grows with its cluster and replaces those that fail."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

from azero.base.errors import DeviceLost, RunError, UserError
from azero.cluster.pool import Pool, R
from azero.cluster.remote import Device, Worker
from azero.plugins.parcels import pack

log = logging.getLogger(__name__)

_MAX_DEATHS = 3  # in one slot, with no finished job between them
_SURVEY_SECONDS = 2.0
_PATIENCE_SECONDS = 120.0  # for an actor to start, before anything is said or done about it
_DEVICE_THREADS = 8


class _Job(NamedTuple):
    future: Future[Any]
    arguments: tuple[Any, ...]  # the function first


@dataclass(eq=False)
class _Slot:
    """An actor, and those that replace it. Ray holds an actor back until a node has room for it."""

    number: int
    is_device: bool
    actor: Any = None
    node: str = ""  # empty until it has started
    since: float = 0.0  # its creation, or its last sign of life
    deaths: int = 0
    calls: dict[Any, "_Call"] = field(default_factory=dict)  # by object reference


class _Call(NamedTuple):
    slot: _Slot
    job: _Job | None  # None for a greeting
    device: _Slot | None = None
    device_actor: Any = None


class RayPool(Pool):
    """Jobs go only to actors that have started. The jobs of a lost actor run again on another."""

    platform = "gpu"  # a device on which JAX finds anything else is given up

    def __init__(
        self, ray: ModuleType, workers: int | None, gpus: int | None, timeout: float | None
    ) -> None:
        self._ray, self._wanted, self._timeout = ray, (workers, gpus), timeout
        self._worker_class = ray.remote(num_cpus=1)(Worker)
        self._device_class = ray.remote(num_cpus=0, num_gpus=1, max_concurrency=_DEVICE_THREADS)(
            Device
        )
        self._plugins = ray.put(pack())
        self._workers: list[_Slot] = []
        self._devices: list[_Slot] = []
        self._queue: deque[_Job] = deque()
        self._order: tuple[Any, ...] = ()  # what every device must have run
        self._served = self._surveyed = time.monotonic()
        self._survey()

    @property
    def capacity(self) -> int:
        return max(1, 2 * sum(bool(slot.node) for slot in self._workers))

    def census(self) -> dict[str, int]:
        workers, devices = ([s for s in each if s.node] for each in (self._workers, self._devices))
        nodes = {slot.node for slot in workers}
        return {"workers": len(workers), "devices": len(devices), "nodes": len(nodes)}

    def share(self, value: Any) -> Any:
        return self._ray.put(value)  # each node fetches it once

    def submit(self, job: Callable[..., R], *arguments: Any) -> Future[R]:
        future: Future[R] = Future()
        self._queue.append(_Job(future, (job, *arguments)))
        self._dispatch()
        return future

    def prepare_devices(self, job: Callable[..., object], *arguments: Any) -> None:
        first, self._order = not self._order, (job, *arguments)
        if first:
            self._survey()
        for slot in self._devices:
            if slot.node:
                slot.actor.run.remote(*self._order)

    def wait(self, timeout: float) -> None:
        ray, now = self._ray, time.monotonic()
        calls = {r: c for slot in self._workers + self._devices for r, c in slot.calls.items()}
        references = list(calls)
        if not calls:
            time.sleep(timeout)
        elif not timeout or ray.wait(references, timeout=timeout)[0]:
            for reference in ray.wait(references, num_returns=len(calls), timeout=0)[0]:
                if reference in calls[reference].slot.calls:  # not replaced in this very loop
                    self._receive(reference, calls[reference])
        if now > self._surveyed + _SURVEY_SECONDS:
            self._survey()
            self._replace_hung(now)
        self._dispatch()

    def close(self) -> None:
        for slot in self._workers + self._devices:
            if slot.actor:
                with contextlib.suppress(self._ray.exceptions.RayError):
                    self._ray.kill(slot.actor)

    def _survey(self) -> None:
        """Takes up new nodes. Actors for which there is no room tell an autoscaler to add some."""
        self._surveyed = time.monotonic()
        self._nodes = {n["NodeID"]: n["Resources"] for n in self._ray.nodes() if n["Alive"]}
        cpus, gpus = (int(sum(r.get(k, 0) for r in self._nodes.values())) for k in ("CPU", "GPU"))
        workers, devices = self._wanted
        devices = 0 if not self._order else gpus if devices is None else devices
        for slots, count in ((self._workers, workers or max(1, cpus)), (self._devices, devices)):
            while len(slots) < count:
                slots.append(_Slot(len(slots), slots is self._devices))
                self._start(slots[-1])
        self.workers, self.devices = len(self._workers), len(self._devices)
        self._warn_of_idleness()

    def _warn_of_idleness(self) -> None:
        busy = {slot.node for slot in self._workers if slot.node}
        if busy and all(device.node in busy for device in self._devices if device.node):
            self._served = self._surveyed
        elif self._surveyed > self._served + _PATIENCE_SECONDS:
            self._served = self._surveyed
            log.warning(
                "a GPU has no worker on its node: ask for more --workers, or leave that flag out"
                if busy
                else "no worker is running: waiting for a free CPU on the Ray cluster"
            )

    def _start(self, slot: _Slot) -> None:
        slot.actor = (self._device_class if slot.is_device else self._worker_class).remote()
        slot.node, slot.since = "", time.monotonic()
        greeting = slot.actor.greet.remote(self._plugins, *(self._order if slot.is_device else ()))
        slot.calls = {greeting: _Call(slot, None)}

    def _dispatch(self) -> None:
        # Jobs with a time limit are short, so a worker gets its next one early.
        depth, now = 2 if self._timeout else 1, time.monotonic()
        free = [slot for slot in self._workers if slot.node and len(slot.calls) < depth]
        if any(d.calls and now < d.since + _PATIENCE_SECONDS for d in self._devices):
            free = [s for s in free if self._device_of(s) or not self._has_gpu(s.node)]
        while self._queue and free:
            slot, job = min(free, key=lambda slot: len(slot.calls)), self._queue.popleft()
            device = self._device_of(slot)
            actor = device.actor if device else None
            slot.since = slot.since if slot.calls else now
            slot.calls[slot.actor.run.remote(actor, *job.arguments)] = _Call(
                slot, job, device, actor
            )
            if len(slot.calls) == depth:
                free.remove(slot)

    def _has_gpu(self, node: str) -> bool:
        return bool(self._nodes.get(node, {}).get("GPU"))

    def _device_of(self, worker: _Slot) -> _Slot | None:
        near = [device for device in self._devices if device.node == worker.node]
        return near[worker.number % len(near)] if near else None

    def _receive(self, reference: Any, call: _Call) -> None:
        slot, job, errors = call.slot, call.job, self._ray.exceptions
        try:
            reply = self._ray.get(reference)
        except errors.RayTaskError as error:
            self._fail(reference, call, error)
            return
        except errors.RayError as error:
            self._replace(slot, f"died: {error}")
            return
        del slot.calls[reference]
        slot.since = time.monotonic()
        if job is None:
            self._welcome(slot, *reply)
            return
        slot.deaths = (call.device or slot).deaths = 0
        self.cpu_seconds += reply[1]
        job.future.set_result(reply[0])

    def _fail(self, reference: Any, call: _Call, error: Any) -> None:
        """The call raised an exception, which Ray has wrapped in `error`."""
        ours = isinstance(error.cause, UserError | RunError)
        del call.slot.calls[reference]
        if call.job is None and ours:
            raise error.cause from None
        if call.job is None:
            self._replace(call.slot, f"could not start: {error.cause!r}")
        elif isinstance(error.cause, DeviceLost):
            self._queue.appendleft(call.job)
            self._replace_device(call, f"died: {error.cause}")
        else:
            call.job.future.set_exception(error.cause if ours else error)

    def _welcome(self, slot: _Slot, node: str, platform: str) -> None:
        if slot.is_device and platform != self.platform:
            problem = 'JAX cannot use the GPU of a node: install "azero[cuda]" there'
            if self._wanted[1]:
                raise UserError(f"{problem}, or drop --gpus")
            log.warning("%s. Its workers use their CPUs.", problem)
            self._ray.kill(slot.actor)
            slot.actor = None
            return
        slot.node = node
        if slot.is_device:
            slot.actor.run.remote(*self._order)  # it may have changed meanwhile

    def _replace_hung(self, now: float) -> None:
        """`now` precedes the last look at the replies, so a busy driver blames nobody."""
        for slot in self._workers:
            if self._timeout and slot.node and slot.calls and now > slot.since + self._timeout:
                cause = f"gave no answer for {self._timeout:g} s (recovery.job_timeout)"
                self._replace_device(next(iter(slot.calls.values())), cause)
                self._replace(slot, cause)

    def _replace_device(self, call: _Call, cause: str) -> None:
        if call.device and call.device.actor is call.device_actor:
            self._replace(call.device, cause)

    def _replace(self, slot: _Slot, cause: str) -> None:
        self._survey()
        # Losing a node, as when it is pre-empted, is no sign of a crash loop.
        slot.deaths += not slot.node or slot.node in self._nodes
        kind = "an inference actor" if slot.is_device else "a worker"
        cause = " ".join(cause.split())
        cause = cause if len(cause) < 400 else f"{cause[:100]} ... {cause[-300:]}"
        if slot.deaths >= _MAX_DEATHS:
            raise RunError(f"{kind} failed {_MAX_DEATHS} times in a row. The last time it {cause}")
        log.info("%s %s", kind, cause)
        self._ray.kill(slot.actor)
        self._queue.extendleft(call.job for call in slot.calls.values() if call.job)
        self._start(slot)
        self.restarts += 1
