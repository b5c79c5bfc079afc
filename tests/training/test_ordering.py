"""Results in order, from a pool on a made-up clock."""

from concurrent.futures import Future

import pytest

from azero.cluster import ordering
from azero.cluster.pool import Pool


class Simulated(Pool):
    """Three workers, whose jobs last as many seconds as their argument. Some may be stopped."""

    capacity = 6

    def __init__(self, stopped):
        self.now, self.submitted, self.stopped = 0, 0, stopped
        self.queue, self.busy = [], {}

    def census(self):
        return {"workers": 3}

    def submit(self, job, number, seconds):
        self.submitted += 1
        self.queue.append((Future(), number, seconds))
        return self.queue[-1][0]

    def wait(self, timeout):
        self.now += 1
        assert self.now < 10_000, "it waits for ever"
        for worker in range(3):
            if worker not in self.busy and self.queue:
                future, number, seconds = self.queue.pop(0)
                self.busy[worker] = future, number, self.now + seconds - 1
            if worker in self.busy and worker >= self.stopped and self.busy[worker][2] <= self.now:
                future, number, _ = self.busy.pop(worker)
                future.set_result(number)


def run(monkeypatch, stopped, seconds):
    pool = Simulated(stopped)
    monkeypatch.setattr(ordering, "monotonic", lambda: pool.now)
    assert list(pool.in_order(None, enumerate(seconds))) == list(range(len(seconds)))
    return pool


@pytest.mark.parametrize("stopped", [1, 2])
@pytest.mark.parametrize("jobs", [3, 300])
def test_the_others_do_a_stopped_workers_job(monkeypatch, caplog, stopped, jobs):
    pool = run(monkeypatch, stopped, [2] * jobs)
    assert pool.submitted == jobs + stopped
    assert pool.now < 2 * jobs / (3 - stopped) + 30
    assert caplog.text.count("another repeats its job") == stopped


def test_slow_jobs_are_run_once(monkeypatch, caplog):
    assert run(monkeypatch, 0, [100, 150, 60, 200] * 5).submitted == 20
    assert not caplog.text


def test_without_workers_no_job_runs_ahead():
    ran = []
    results = Pool().in_order(lambda memory, n: ran.append(n), [(1,), (2,)])
    next(results)
    assert ran == [1]
