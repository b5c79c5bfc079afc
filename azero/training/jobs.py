"""What runs on a worker, and on the device that serves it."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from azero.graphs import Inputs
from azero.nets.inference import NetworkEvaluator
from azero.nets.model import Model
from azero.nets.predictor import Merger, Predictor
from azero.nets.runtime import compilations
from azero.pool import DEVICE, Memory
from azero.records import GameRecord
from azero.registry import load_game
from azero.samples import Samples, encode
from azero.search import SearchSettings
from azero.selfplay import Actor, SelfPlaySettings

_loading = threading.Lock()


class Assignment(NamedTuple):
    """All that a new actor needs, so that one which replaces a dead actor needs nothing else."""

    game: str
    search: SearchSettings
    selfplay: SelfPlaySettings
    model: Model
    version: int
    td_lambda: float


class Harvest(NamedTuple):
    records: list[GameRecord]
    samples: list[Samples]  # of those games: encoded by the workers, to spare the learner
    simulations: int = 0
    evaluations: int = 0  # positions that reached the network
    stale_positions: int = 0  # left out of the records for their age
    compilations: int = 0  # by XLA, in the worker's own process

    @classmethod
    def total(cls, harvests: Sequence["Harvest"]) -> "Harvest":
        records = [record for harvest in harvests for record in harvest.records]
        samples = [part for harvest in harvests for part in harvest.samples]
        return cls(records, samples, *map(sum, list(zip(*harvests, strict=True))[2:]))


def play(memory: Memory, assignment: Assignment, seed: list[int], seconds: float) -> Harvest:
    """Beside an accelerator there are two lanes: one searches while the other's batch is away."""
    if "lanes" not in memory:
        device = memory.get(DEVICE)
        count = 2 if device or jax.default_backend() != "cpu" else 1
        memory["lanes"] = [_Lane(assignment, [*seed, n], device) for n in range(count)]
        memory["threads"] = ThreadPoolExecutor(count).map if count > 1 else map
    harvests = memory["threads"](lambda lane: lane.play(assignment, seconds), memory["lanes"])
    harvest, counted = Harvest.total(list(harvests)), memory.get("compilations", 0)
    memory["compilations"] = compilations()
    return harvest._replace(compilations=memory["compilations"] - counted)


class _Lane:
    """A batch of games, with its own cache."""

    def __init__(self, assignment: Assignment, seed: list[int], device: Any) -> None:
        name, search, selfplay, model, version, _ = assignment
        game = self._game = load_game(name)
        self._device = device
        self._evaluator = NetworkEvaluator(
            game, model, selfplay.cache_entries, selfplay.precision, self._ask if device else None
        )
        rng = np.random.default_rng(seed)
        self._actor = Actor(game, self._evaluator, search, selfplay, rng, version)

    def play(self, assignment: Assignment, seconds: float) -> Harvest:
        actor, deadline = self._actor, time.monotonic() + seconds
        if not self._device and actor.version < assignment.version:
            self._evaluator.set_weights(assignment.model.weights)
            actor.version = assignment.version
        before, records = self._counts(), actor.play(1)
        while time.monotonic() < deadline:
            records += actor.play(1)
        samples = encode(records, self._game, self._evaluator.encoder, assignment.td_lambda)
        return Harvest(records, list(samples), *(self._counts() - before).tolist())

    def _counts(self) -> np.ndarray:
        actor = self._actor
        return np.array([actor.search.simulations, self._evaluator.evaluations, actor.stale])

    def _ask(self, inputs: Inputs) -> np.ndarray:
        outputs, version = self._device(_predict, inputs)
        if version != self._actor.version:
            self._evaluator.forget()
            self._actor.version = version
        return outputs


def load_network(memory: Memory, assignment: Assignment) -> None:
    """On a device. Calls may overtake one another."""
    model = assignment.model
    with _loading:
        if "network" not in memory:
            layout = model.bind(load_game(assignment.game))[0].layout
            network = Predictor(model.network, layout, model.weights, assignment.selfplay.precision)
            memory.update(network=network, merger=Merger(network), version=assignment.version)
        elif memory["version"] < assignment.version:
            memory["network"].set_weights(model.weights)
            memory["version"] = assignment.version


def _predict(memory: Memory, inputs: Inputs) -> tuple[np.ndarray, int]:
    version = memory["version"]  # read first: the weights are at least this new
    return memory["merger"].submit(inputs).result(), version
