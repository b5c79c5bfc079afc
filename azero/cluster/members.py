"""The driver's view of its actors and nodes, and the calls that it has made to them."""

import queue
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

from azero.cluster.pool import Promise
from azero.cluster.remote import Place

STAND_IN = "azero_stand_in_gpu"  # on a node with this resource, a CPU may act as the GPU
_NODE_LABEL = "ray.io/node-id"
_MOST_TAKEN = 16  # replies at once, so that a flood does not keep the learner from its steps


class Job(NamedTuple):
    promise: Promise[Any]
    arguments: tuple[Any, ...]  # the function first


@dataclass(eq=False)
class Member:
    """A worker or a device. Ray holds its actor back until a node has room for it."""

    actor: Any
    number: int  # which its replacement inherits, like its deaths
    is_device: bool
    deaths: int = 0
    finished_before: int = 0  # the jobs that the pool had finished when this one was started
    place: Place | None = None  # once it has started
    ready: bool = False  # a device is so only when it has compiled
    gone: bool = False
    since: float = field(default_factory=time.monotonic)  # its last sign of life
    busy_seconds: float = 0.0  # a device's own count
    calls: dict[Future[Any], "Call"] = field(default_factory=dict)

    @property
    def node(self) -> str:
        return self.place.node if self.place else ""

    def silence(self, now: float) -> float:
        """The seconds for which it has owed a reply."""
        waiting = self.calls and not any(reply.done() for reply in self.calls)
        return now - self.since if waiting else 0.0


class Call(NamedTuple):
    reference: Any  # Ray drops the result of a call to which there is none
    then: Callable[[Member, Any], None] | None  # takes the reply, unless it is a job's
    job: Job | None = None
    device: Member | None = None  # that the job may use


class Inbox:
    """Replies in the order of their coming. Its cost does not grow with the calls under way."""

    def __init__(self) -> None:
        self._replies: queue.SimpleQueue[tuple[Member, Future[Any]]] = queue.SimpleQueue()

    def expect(self, member: Member, call: Call) -> None:
        if not member.calls:
            member.since = time.monotonic()
        reply = call.reference.future()
        member.calls[reply] = call
        reply.add_done_callback(lambda done: self._replies.put((member, done)))

    def take(self, timeout: float) -> list[tuple[Member, Future[Any]]]:
        """The oldest, after waiting up to `timeout` seconds for one."""
        try:
            first = self._replies.get(timeout=timeout)
        except queue.Empty:
            return []
        more = min(self._replies.qsize(), _MOST_TAKEN - 1)
        return [first, *(self._replies.get() for _ in range(more))]


class Machine(NamedTuple):
    name: str
    cpus: int
    gpus: int
    platforms: list[str]  # of JAX, that count as its GPU


def live_machines(ray: ModuleType) -> dict[str, Machine]:
    """By node id."""
    nodes = [node for node in ray.nodes() if node["Alive"]]
    hosts, machines = Counter(node["NodeManagerHostname"] for node in nodes), {}
    for node in nodes:
        key, host, offer = node["NodeID"], node["NodeManagerHostname"], node["Resources"]
        machines[key] = Machine(
            host if hosts[host] == 1 else f"{host}/{key[:6]}",
            int(offer.get("CPU", 0)),
            int(offer.get("GPU", 0)),
            ["gpu", "cpu"] if STAND_IN in offer else ["gpu"],
        )
    return machines


def on_node(node: str) -> dict[str, Any]:
    """Ray's options for an actor or a task that must run there."""
    return {"label_selector": {_NODE_LABEL: node}}


def off_nodes(nodes: set[str]) -> dict[str, Any]:
    return {"label_selector": {_NODE_LABEL: f"!in({','.join(sorted(nodes))})"}} if nodes else {}
