"""The rates and sizes that limit a cluster, on Connect Four. Every rate is in CPU time.

python -m experiments.intake [SECONDS [RESULTS]]

The real trainer and the real pool take in games from 1,000 simulated workers, which answer with
games that were played beforehand. The trainer stores them all, and learns from a few.
"""

import json
import pickle
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import psutil

from azero.cluster import open_pool
from azero.cluster.pool import Memory, Pool
from azero.cluster.ray_pool import RayPool
from azero.networks.model import Model
from azero.networks.runtime import prepare_to_learn
from azero.plugins.registry import load_game
from azero.selfplay.assignment import Harvest
from azero.selfplay.jobs import play
from azero.storage.folder import RunFolder
from azero.training.benchmark import bench_model
from azero.training.config import assign, resolve
from azero.training.progress import Progress
from azero.training.settings import Config, StopSettings
from azero.training.trainer import Trainer
from experiments.intake.simulated import SimulatedRay
from experiments.pons import GAME
from experiments.tables import markdown

WORKERS = 1000
REPLIES, POSITIONS_A_REPLY = 6, 5000  # that of a job of ten seconds, at 500 positions a second
SETTINGS = {
    "game": GAME,
    "selfplay.first_games": 128,
    "evaluation.share": 0,
    "learner.samples_per_position": 0.0005,  # so that a CPU learner keeps up
}


class Reading(NamedTuple):
    positions: int
    steps: int
    cpu_seconds: float  # of the whole process
    loop_seconds: float  # of the trainer's own thread
    unanswered: int  # jobs
    replies: int  # that wait to be taken in
    files: int  # that wait to be written
    megabytes: int


def call_seconds(pool: Pool, seconds: float) -> float:
    """The driver's CPU time for one job that does nothing."""
    calls, deadline, started = 0, time.monotonic() + seconds, time.process_time()
    while time.monotonic() < deadline:
        job, calls = pool.submit(id), calls + 1
        while not job.done():
            pool.wait(1)
    return (time.process_time() - started) / calls


def positions_in(harvest: Harvest) -> int:
    return sum(part.positions for part in harvest.games)


def played(config: Config, model: Model, memory: Memory, positions: int) -> Harvest:
    harvests = [Harvest()]
    while sum(map(positions_in, harvests)) < positions:
        harvests.append(play(memory, assign(config, model, 0), [0], 0.2))
    return Harvest.total(harvests)


def prepared_replies() -> list[bytes]:
    """From a quick player. They differ, or else the files would compress too well."""
    config = resolve(SETTINGS | {"search.simulations": 2})
    model, memory = bench_model(load_game(GAME), "8x1", np.random.default_rng(0)), Memory()
    played(config, model, memory, POSITIONS_A_REPLY)  # the first games to end are the short ones
    harvests = (played(config, model, memory, POSITIONS_A_REPLY) for _ in range(REPLIES))
    return [pickle.dumps(as_one_job(harvest), protocol=5) for harvest in harvests]


def as_one_job(harvest: Harvest) -> Harvest:
    (first, board), parts = harvest.samples[0], [part for part, _ in harvest.samples]
    width = max(part.slots.shape[1] for part in parts)
    columns = zip(*(part.padded(width) for part in parts), strict=True)
    harvest.samples = [(type(first)(*map(np.concatenate, columns)), board)]
    harvest.games = [harvest.games[0].joined(harvest.games)]
    return harvest


def intake(config: Config, model: Model, replies: list[bytes], seconds: float) -> list[Reading]:
    """From the first step on. The workers are twice as fast as real ones, to overload it."""
    ray, readings = SimulatedRay(WORKERS, replies, pace=0.5), []
    pool = RayPool(cast(Any, ray), WORKERS, 0, config.recovery.job_timeout)

    def read(progress: Progress) -> None:
        totals, times = progress.counters, (time.process_time(), time.thread_time())
        files = sum(not chore.done() for chore in trainer._disk._futures)
        queues = ray.unanswered, pool._inbox._replies.qsize(), files
        memory = psutil.Process().memory_info().rss >> 20
        readings.append(Reading(totals.positions, totals.steps, *times, *queues, memory))

    with tempfile.TemporaryDirectory() as folder:
        trainer = Trainer(RunFolder(Path(folder)), config, model, pool, time.monotonic())
        trainer.train(StopSettings(time=seconds), threading.Event(), read)
    ray.close()
    return [reading for reading in readings if reading.steps]


def main(
    seconds: float | str = 60, results: Path | str = "experiments/intake/results.json"
) -> None:
    prepare_to_learn(threads=1)
    seconds, found = float(seconds), dict[str, Any]()
    with open_pool(1) as pool:
        call_seconds(pool, 0.1)
        found["driver ms for a Ray call"] = round(1000 * call_seconds(pool, seconds / 20), 2)

    config, replies = resolve(SETTINGS), prepared_replies()
    model = bench_model(load_game(GAME), "32x3", np.random.default_rng(0))
    found["bytes of weights"] = len(pickle.dumps(assign(config, model, 0)))
    sent = sum(positions_in(pickle.loads(reply)) for reply in replies)
    found["bytes sent for a position"] = round(sum(map(len, replies)) / sent)

    readings = intake(config, model, replies, seconds)
    gained = Reading(*np.subtract(readings[-1], readings[0]))
    found["positions taken in"] = int(gained.positions)
    found["learner steps meanwhile"] = int(gained.steps)
    for name, spent in (("process", gained.cpu_seconds), ("loop", gained.loop_seconds)):
        found[f"positions a CPU second of the {name}"] = round(gained.positions / max(spent, 1e-9))
    quarters = np.array_split(np.array(readings), min(4, len(readings)))
    for name in ("unanswered", "replies", "files", "megabytes"):
        column = Reading._fields.index(name)
        found[f"most {name}, by quarter"] = [int(part[:, column].max()) for part in quarters]
    Path(results).write_text(json.dumps(found, indent=1) + "\n")
    print(markdown(["Measure", "Value"], list(found.items())))


if __name__ == "__main__":
    main(*sys.argv[1:])
