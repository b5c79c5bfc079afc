"""What it costs to feed a GPU, measured without one: a table of random outputs stands in for it.

python -m experiments.feeding [STUDY [CONFIG [RESULTS]]]

One worker takes turns between the real inference server, in a process of its own, and the same
table in its own process.
"""

import multiprocessing
import time
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np

from azero.cluster.pool import Memory
from azero.inference.accelerator import Accelerator
from azero.inference.server import InferenceServer
from azero.plugins.registry import load_game
from azero.selfplay import jobs
from azero.storage.library import load_model
from azero.training.config import assign, resolve
from experiments.studies import Config


class Free(Accelerator):
    def __init__(self, name: str) -> None:
        game = load_game(name)
        super().__init__(game, load_model("pretrained", game), "float32")
        self._rng = np.random.default_rng(0)
        self._table = self._rng.uniform(-0.9, 0.9, 2**22).astype(np.float32)

    def launch(self, packed: np.ndarray, picks: np.ndarray) -> Any:
        return self._table[self._rng.integers(2**20) :][: len(picks)]

    def run(self, batch: np.ndarray, picks: np.ndarray) -> np.ndarray:
        return self.launch(batch, picks)


def serve(name: str, pipe: Connection) -> None:
    """Sends its address, and then its CPU time whenever it is asked."""
    pipe.send(InferenceServer(Free(name), 0).address)
    while pipe.recv():
        pipe.send(time.process_time())


def measure(name: str, seconds: float, repeats: int, seed: int) -> dict[str, float]:
    pipe, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(
        target=serve, args=(name, theirs), daemon=True
    ).start()
    theirs.close()
    games = resolve({"game": name}, gpu=True).selfplay.games
    config = resolve({"game": name, "selfplay.first_games": games}, gpu=True)
    assignment = assign(config, load_model("pretrained", load_game(name)), 0)
    address = pipe.recv()
    alone, served = Memory(), Memory(lambda *_: {name: address})
    with mock.patch.object(jobs, "local_backend", return_value=Free(name)):
        for memory in (alone, served):
            jobs.play(memory, assignment, [seed], seconds)

    def server_seconds() -> float:
        pipe.send(True)
        return pipe.recv()

    def play(memory: Memory, seconds: float) -> tuple[float, int]:
        started, harvest = time.perf_counter(), jobs.play(memory, assignment, [seed], seconds)
        return harvest.simulations / (time.perf_counter() - started), harvest.evaluations

    # Two lanes move half as fast as one. These lengths keep all games at the same stage.
    before = server_seconds()
    rounds = [(play(alone, seconds / 2)[0], *play(served, seconds)) for _ in range(repeats)]
    spent = server_seconds() - before
    pipe.send(False)
    return {
        "simulations a second, alone": round(median(own for own, _, _ in rounds)),
        "share of that with the server": round(median(fed / own for own, fed, _ in rounds), 2),
        "server's microseconds an evaluation": round(1e6 * spent / sum(r[2] for r in rounds), 2),
    }


def stand_in(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    return {g: measure(g, config["seconds"], config["repeats"], seed) for g in config["games"]}
