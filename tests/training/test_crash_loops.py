"""Which deaths of actors end a run. A script stands in for Ray, so their order is exact."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from azero.base.errors import RunError
from azero.cluster.ray_pool import RayPool
from azero.cluster.remote import Place


class ScriptedRay:
    """No actor starts by itself, and each job is done at once."""

    exceptions = SimpleNamespace(RayTaskError=KeyError)

    def __init__(self, nodes):
        self.live, self.greetings = list(nodes), []

    def nodes(self):
        return [
            {"Alive": True, "NodeID": n, "NodeManagerHostname": n, "Resources": {"CPU": 1}}
            for n in self.live
        ]

    def remote(self, **needs):
        greet, run = (SimpleNamespace(remote=call) for call in (self._greet, self._run))
        options = SimpleNamespace(remote=lambda: SimpleNamespace(greet=greet, run=run))
        return lambda cls: SimpleNamespace(options=lambda **where: options)

    def put(self, value):
        return value

    def kill(self, actor):
        pass

    def die(self):
        self.greetings[-1].set_exception(OSError("the socket closed"))

    def _greet(self, plugins):
        self.greetings.append(reply := Future())
        return SimpleNamespace(future=lambda: reply)

    def _run(self, device, job):
        (reply := Future()).set_result((job(), 0.0))
        return SimpleNamespace(future=lambda: reply)


def lose_workers(ray, pool, count):
    for _ in range(count):
        ray.die()
        pool.wait(0)


def test_three_deaths_in_a_row_end_the_run():
    pool = RayPool(ray := ScriptedRay("ab"), workers=1, gpus=0, timeout=None)
    lose_workers(ray, pool, 2)
    with pytest.raises(RunError, match=r"failed 3 times in a row.*the socket closed"):
        lose_workers(ray, pool, 1)


def test_deaths_on_nodes_that_ray_misses_only_later_do_not():
    pool = RayPool(ray := ScriptedRay("abcde"), workers=1, gpus=0, timeout=None)
    lose_workers(ray, pool, 1)
    for node in "abcd":
        lose_workers(ray, pool, 1)  # with the node, which still counts as alive
        ray.live.remove(node)
        lose_workers(ray, pool, 1)  # the replacement that Ray had sent there
    assert (pool.restarts, len(ray.greetings)) == (9, 10)

    lose_workers(ray, pool, 1)
    with pytest.raises(RunError, match="failed 3 times in a row"):
        lose_workers(ray, pool, 1)


def test_one_worker_that_keeps_dying_does_not_while_another_finishes_jobs(caplog):
    pool = RayPool(ray := ScriptedRay("ab"), workers=2, gpus=0, timeout=None)
    ray.greetings[0].set_result(Place._make(["a"] * len(Place._fields)))
    pool.wait(0)
    for _ in range(6):
        job = pool.submit(lambda: 7)
        pool.wait(0)
        assert job.result() == 7
        lose_workers(ray, pool, 1)
    assert (pool.restarts, len(ray.greetings)) == (6, 8)
    assert caplog.text.count("failed 3 times in a row") == 2

    with pytest.raises(RunError, match="failed 3 times in a row"):
        lose_workers(ray, pool, 3)
