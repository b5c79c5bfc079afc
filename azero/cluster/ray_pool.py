"""A pool of Ray actors, which grows with its cluster and replaces those that fail."""

import contextlib
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from types import ModuleType
from typing import Any

from azero.base.errors import DeviceLost, RunError, UserError
from azero.cluster.members import (
    Call,
    Inbox,
    Job,
    Machine,
    Member,
    live_machines,
    off_nodes,
    on_node,
)
from azero.cluster.pool import Node, Pool, Promise, R
from azero.cluster.remote import Device, Place, Worker, end_stopped
from azero.plugins.parcels import pack

log = logging.getLogger(__name__)

_MAX_DEATHS = 3  # of an actor and its replacements, with no finished job between them
_SURVEY_SECONDS = 2.0
_SILENCE_SECONDS = 20.0  # after which an actor's node is asked whether it has been stopped
_PATIENCE_SECONDS = 120.0  # for an actor to start, before anything is said or done about it
_DEVICE_THREADS = 8


class RayPool(Pool):
    """Jobs go only to actors that have started. The jobs of a lost actor run again on another."""

    def __init__(
        self,
        ray: ModuleType,
        workers: int | None,
        gpus: int | None,
        timeout: float | None,
        patient: bool = False,
    ) -> None:
        """If `patient`, it goes on even when none of the present GPUs can be used."""
        self._ray, self._timeout = ray, timeout
        self._wanted_workers, self._wanted_gpus = workers, gpus  # None is all
        self._worker_class = ray.remote(num_cpus=1)(Worker)
        on_a_gpu = ray.remote(num_cpus=0, num_gpus=1, max_concurrency=_DEVICE_THREADS)
        self._device_class = on_a_gpu(Device)
        self._end_stopped = ray.remote(num_cpus=0, max_retries=0)(end_stopped)
        self._plugins, self._inbox = ray.put(pack()), Inbox()
        self._workers: list[Member] = []
        self._devices: list[Member] = []
        self._running = 0  # workers that are ready
        self._free: deque[Member] = deque()  # a worker is here once for each job that it can take
        self._held: list[Member] = []  # the same, while the GPU of its node is getting ready
        self._queue: deque[Job] = deque()
        self._order: tuple[Any, ...] = ()  # what every device must have run
        self._busy_seconds: dict[str, float] = defaultdict(float)  # by node
        self._machines: dict[str, Machine] = {}  # the live ones, by node
        self._unusable: set[str] = set()  # nodes whose GPUs are left out
        self._served = self._surveyed = self._probed = time.monotonic()
        self._finished = 0  # jobs
        self._survey()
        self._first_nodes = set() if patient else set(self._machines)

    @property
    def capacity(self) -> int:
        return max(1, 2 * self._running)

    def census(self) -> dict[str, int]:
        nodes = {worker.node for worker in self._workers if worker.ready}
        devices = sum(device.ready for device in self._devices)
        return {"workers": self._running, "devices": devices, "nodes": len(nodes)}

    def nodes(self) -> dict[str, Node]:
        workers, devices = _by_node(self._workers), _by_node(self._devices)
        return {
            node: Node(machine.name, workers[node], devices[node], self._busy_seconds[node])
            for node, machine in self._machines.items()
            if machine.cpus or machine.gpus
        }

    def share(self, value: Any) -> Any:
        return self._ray.put(value)  # each node fetches it once

    def submit(self, job: Callable[..., R], *arguments: Any) -> Promise[R]:
        promise: Promise[R] = Promise()
        self._queue.append(Job(promise, (job, *arguments)))
        self._dispatch()
        return promise

    def prepare_devices(self, job: Callable[..., float], *arguments: Any) -> None:
        first, self._order = not self._order, (job, *arguments)
        if first:
            self._survey()
        self._send_order()

    def wait(self, timeout: float) -> None:
        now = time.monotonic()
        replies = self._inbox.take(timeout)
        self.idle_seconds += time.monotonic() - now
        for member, reply in replies:
            if not member.gone:
                self._receive(member, reply)
        if now > self._surveyed + _SURVEY_SECONDS:
            self._survey()
            self._replace_lost(now)
            self._send_order()  # its reply shows that a device is alive, and how busy
            self._draw_workers_to_devices()
            self._warn_of_idleness()
        self._dispatch()

    def close(self) -> None:
        for member in self._workers + self._devices:
            with contextlib.suppress(self._ray.exceptions.RayError):
                self._ray.kill(member.actor)

    # Starting actors

    def _survey(self) -> None:
        """Takes up new nodes. Actors for which there is no room tell an autoscaler to add some."""
        self._surveyed, earlier = time.monotonic(), self._machines
        self._machines = live_machines(self._ray)
        if earlier.keys() - self._machines.keys():
            # Ray is slow to miss a node, and starts actors there meanwhile. That was no crash loop.
            for member in self._workers + self._devices:
                member.deaths = 0
        cpus = sum(machine.cpus for machine in self._machines.values())
        gpus = sum(self._machines[node].gpus for node in self._gpu_nodes())
        self.workers = max(self.workers, self._wanted_workers or cpus, 1)
        if self._order:
            wanted = gpus if self._wanted_gpus is None else self._wanted_gpus
            self.devices = max(self.devices, wanted)
        while len(self._workers) < self.workers:
            self._start(len(self._workers), is_device=False)
        while len(self._devices) < self.devices:
            self._start(len(self._devices), is_device=True)
        self._release_held()

    def _gpu_nodes(self) -> set[str]:
        return {node for node, machine in self._machines.items() if machine.gpus} - self._unusable

    def _start(self, number: int, is_device: bool, deaths: int = 0, node: str = "") -> None:
        if is_device:
            actor = self._device_class.options(**off_nodes(self._unusable)).remote()
        else:
            actor = self._worker_class.options(**on_node(node) if node else {}).remote()
        member = Member(actor, number, is_device, deaths, self._finished)
        (self._devices if is_device else self._workers).append(member)
        then = self._open_device if is_device else self._welcome_worker
        self._inbox.expect(member, Call(actor.greet.remote(self._plugins), then))

    def _welcome_worker(self, worker: Member, place: Place) -> None:
        worker.place, worker.ready = place, True
        self._running += 1
        self._free.appendleft(worker)
        if self._timeout:  # jobs with a time limit are short, so a worker gets its next one early
            self._free.append(worker)
        if len(self._workers) > self.workers:  # it was drawn to a device
            self._dismiss(next(iter(self._far_from_devices()), worker))

    def _open_device(self, device: Member, place: Place) -> None:
        device.place = place
        if place.node not in self._machines:
            self._survey()
        machine = self._machines.get(place.node)
        opening = device.actor.open.remote(machine.platforms if machine else [], *self._order)
        self._inbox.expect(device, Call(opening, self._welcome_device))

    def _welcome_device(self, device: Member, usable: bool) -> None:
        if usable:
            device.ready = True
            self._send_order()  # it may have changed meanwhile
            self._release_held()
            return
        problem = f'JAX cannot use the GPU of {self._name(device)}: install "azero[cuda]" there'
        if self._wanted_gpus and self._is_last_hope(device):
            raise UserError(f"{problem}, or drop --gpus")
        self._leave_out(device, problem)

    def _draw_workers_to_devices(self) -> None:
        """A GPU may come when every worker has found a place elsewhere. Then some move to it."""
        if self._running < len(self._workers):
            return  # those that wait take any free CPU
        present = _by_node(self._workers)
        served = _by_node(self._devices).keys() & self._machines.keys()
        places = [n for n in served for _ in range(self._machines[n].cpus - present[n])]
        for node, worker in zip(places, self._far_from_devices(), strict=False):
            self._start(worker.number, is_device=False, node=node)

    def _far_from_devices(self) -> list[Member]:
        served = _by_node(self._devices)
        return [worker for worker in self._workers if worker.ready and worker.node not in served]

    def _warn_of_idleness(self) -> None:
        busy = _by_node(self._workers)
        if busy and _by_node(self._devices).keys() <= busy.keys():
            self._served = self._surveyed
        elif self._surveyed > self._served + _PATIENCE_SECONDS:
            self._served = self._surveyed
            log.warning(
                "a GPU has no worker on its node: ask for more --workers, or leave that flag out"
                if busy
                else "no worker is running: waiting for a free CPU on the Ray cluster"
            )

    # Jobs

    def _dispatch(self) -> None:
        while self._queue and self._free:
            worker = self._free.popleft()
            if worker.gone:
                continue
            near = [d for d in self._devices if d.ready and d.node == worker.node]
            if not near and self._awaits_device(worker.node):
                self._held.append(worker)
                continue
            job, device = self._queue.popleft(), near[worker.number % len(near)] if near else None
            reference = worker.actor.run.remote(device and device.actor, *job.arguments)
            self._inbox.expect(worker, Call(reference, None, job, device))

    def _awaits_device(self, node: str) -> bool:
        """Its workers would only compile a network for their CPUs, and then drop it."""
        recently = time.monotonic() - _PATIENCE_SECONDS
        coming = (d for d in self._devices if not d.ready and d.since > recently)
        return any(d.node in ("", node) for d in coming) and node in self._gpu_nodes()

    def _release_held(self) -> None:
        self._free += self._held
        self._held.clear()

    def _send_order(self) -> None:
        for device in self._devices:
            if device.ready and len(device.calls) < 2:  # one that lags gets a newer order later
                reference = device.actor.run.remote(*self._order)
                self._inbox.expect(device, Call(reference, self._note_busy))

    def _note_busy(self, device: Member, seconds: float) -> None:
        self._busy_seconds[device.node] += max(0.0, seconds - device.busy_seconds)
        device.busy_seconds = max(seconds, device.busy_seconds)

    def _receive(self, member: Member, reply: Future[Any]) -> None:
        error: Any = reply.exception()
        if error and not isinstance(error, self._ray.exceptions.RayTaskError):
            self._replace(member, f"died: {error}")
            return
        call, member.since = member.calls.pop(reply), time.monotonic()
        if call.job:
            self._free.append(member) if member.calls else self._free.appendleft(member)
        if error:
            self._fail(member, call, error)
        elif call.then:
            call.then(member, reply.result())
        elif call.job:
            result, cpu_seconds = reply.result()
            member.deaths = (call.device or member).deaths = 0
            self.cpu_seconds += cpu_seconds
            self._finished += 1
            call.job.promise.node = member.node
            call.job.promise.set_result(result)

    # Failures

    def _fail(self, member: Member, call: Call, error: Any) -> None:
        """The call raised an exception, which Ray has wrapped in `error`."""
        ours = isinstance(error.cause, UserError | RunError)
        if call.job is None and ours:
            raise error.cause from None
        if call.job is None:
            verb = "raised" if member.ready else "could not start:"
            self._replace(member, f"{verb} {error.cause!r}")
        elif isinstance(error.cause, DeviceLost):
            self._queue.appendleft(call.job)
            self._replace(call.device, f"died: {error.cause}")
        else:
            call.job.promise.set_exception(error.cause if ours else error)

    def _replace_lost(self, now: float) -> None:
        silent = defaultdict(list)
        for member in [member for member in self._workers + self._devices if member.place]:
            silence = member.silence(now)
            if member.node not in self._machines:
                self._replace(member, "was lost with its node")
            elif self._timeout and member.ready and silence > self._timeout:
                cause = f"gave no answer for {self._timeout:g} s (recovery.job_timeout)"
                self._replace(next(iter(member.calls.values())).device, cause)
                self._replace(member, cause)
            elif silence > _SILENCE_SECONDS:
                silent[member.node].append(member.place)
        if silent and now > self._probed + _SILENCE_SECONDS:
            self._probed = now
            for node, places in silent.items():  # Ray then reports their deaths
                probe = self._end_stopped.options(**on_node(node)).remote(places)
                probe.future().add_done_callback(_warn_of_stopped)

    def _replace(self, member: Member | None, cause: str) -> None:
        if member is None or member.gone:
            return
        if member.deaths + 1 == _MAX_DEATHS:
            self._survey()  # which may acquit it
        deaths = member.deaths + 1
        kind = "an inference actor" if member.is_device else "a worker"
        cause = " ".join(cause.split())
        cause = cause if len(cause) < 400 else f"{cause[:100]} ... {cause[-300:]}"
        self.restarts += 1
        problem = f"failed {_MAX_DEATHS} times in a row. The last time it {cause}"
        if deaths < _MAX_DEATHS:
            log.info("%s %s", kind, cause)
        elif not member.is_device and self._finished > member.finished_before:
            log.warning("%s %s. Others are at work, so it starts again.", kind, problem.rstrip("."))
        elif not member.is_device or not member.place or self._is_last_hope(member):
            raise RunError(f"{kind} {problem}")
        else:
            self._leave_out(member, f"{kind} on {self._name(member)} {problem}")
            return
        self._dismiss(member)
        if member.is_device or len(self._workers) < self.workers:
            self._start(member.number, member.is_device, deaths % _MAX_DEATHS)

    def _is_last_hope(self, device: Member) -> bool:
        """Whether it is on the last of the GPU nodes that the run began with, and no other came."""
        return device.node in self._first_nodes and self._gpu_nodes() <= {device.node}

    def _leave_out(self, device: Member, problem: str) -> None:
        if device.node not in self._unusable:
            log.warning("%s. That node's GPUs are left out.", problem)
        self._unusable.add(device.node)
        # Those that still wait for a place might be sent to that node.
        for each in [d for d in self._devices if d is device or not d.place]:
            self._dismiss(each)
            self._start(each.number, is_device=True)
        self._release_held()

    def _dismiss(self, member: Member) -> None:
        member.gone = True
        (self._devices if member.is_device else self._workers).remove(member)
        self._running -= member.ready and not member.is_device
        self._ray.kill(member.actor)
        self._queue.extendleft(call.job for call in member.calls.values() if call.job)

    def _name(self, member: Member) -> str:
        machine = self._machines.get(member.node)
        return f"the node {machine.name}" if machine else "a lost node"


def _by_node(members: list[Member]) -> Counter[str]:
    return Counter(member.node for member in members if member.ready)


def _warn_of_stopped(probe: Future[int]) -> None:
    if not probe.exception() and probe.result():
        log.warning("a signal has stopped a worker: another takes its place")
