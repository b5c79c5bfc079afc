"""The rates and sizes that limit a cluster, on Connect Four.

python -m experiments.intake [SECONDS [RESULTS]]

The real trainer stores, encodes and learns from the games of synthetic actors, which answer at
once with games that were played beforehand.
"""

import json
import pickle
import sys
import tempfile
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from azero.cluster import open_pool
from azero.cluster.pool import Memory, Pool
from azero.networks.runtime import prepare_to_learn
from azero.plugins.registry import load_game
from azero.selfplay.jobs import play
from azero.storage.folder import RunFolder
from azero.training.benchmark import bench_model, learner_rate
from azero.training.config import assign, resolve
from azero.training.settings import StopSettings
from azero.training.trainer import Trainer
from experiments.pons import GAME
from experiments.tables import markdown


class SyntheticActors(Pool):
    def __init__(self, reply: bytes) -> None:
        self._reply = reply

    def submit(self, *_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(pickle.loads(self._reply))  # as a reply through Ray would be
        return future


def call_seconds(pool: Pool, seconds: float) -> float:
    """The driver's CPU time for one job that does nothing."""
    calls, deadline, started = 0, time.monotonic() + seconds, time.process_time()
    while time.monotonic() < deadline:
        job, calls = pool.submit(id), calls + 1
        while not job.done():
            pool.wait(1)
    return (time.process_time() - started) / calls


def main(
    seconds: float | str = 20, results: Path | str = "experiments/intake/results.json"
) -> None:
    prepare_to_learn(threads=1)
    seconds, found = float(seconds), {}
    with open_pool(1) as pool:
        call_seconds(pool, 0.1)
        found["driver ms for a Ray call"] = 1000 * call_seconds(pool, seconds / 10)

    config = resolve({"game": GAME, "selfplay.first_games": 128, "evaluation.share": 0})
    model = bench_model(load_game(GAME), "32x3", np.random.default_rng(0))
    assignment, memory = assign(config, model, 0), Memory()
    while len(play(memory, assignment, [0], seconds / 4).records) < 5:
        pass  # the first games to end are the short ones
    started, harvest = time.perf_counter(), play(memory, assignment, [0], seconds / 3)
    positions = sum(record.positions for record in harvest.records)
    found["positions a second from one actor"] = positions / (time.perf_counter() - started)
    found["learner samples a second"] = learner_rate(config, model, seconds / 4)
    found["bytes of weights"] = len(pickle.dumps(assignment))
    found["games in a reply"] = len(harvest.records)
    reply = pickle.dumps(harvest, protocol=5)
    found["bytes sent for a position"] = len(reply) / positions

    # So little training that intake is the limit, but the learner still takes steps.
    learner = config.learner.model_copy(update={"samples_per_position": 0.005})
    config = config.model_copy(update={"learner": learner})
    with tempfile.TemporaryDirectory() as folder:
        run, reports = RunFolder(Path(folder)), []
        trainer = Trainer(run, config, model, SyntheticActors(reply), time.monotonic())
        trainer.train(StopSettings(time=seconds), threading.Event(), reports.append)
        first, last = next(r for r in reports if r.counters.steps), reports[-1]
        gained = last.counters.positions - first.counters.positions
        found["positions a second taken in"] = gained / max(last.elapsed - first.elapsed, 1e-9)
        found["learner steps meanwhile"] = last.counters.steps
    found = {name: round(value, 2) for name, value in found.items()}
    Path(results).write_text(json.dumps(found, indent=1) + "\n")
    print(markdown(["Measure", "Value"], list(found.items())))


if __name__ == "__main__":
    main(*sys.argv[1:])
