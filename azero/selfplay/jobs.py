"""What runs on a worker, and on the device that serves it."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from azero.cluster.pool import DEVICE, Memory
from azero.inference.evaluator import NetworkEvaluator
from azero.inference.merger import Merger
from azero.inference.predictor import Predictor
from azero.learning.samples import Samples, encode
from azero.networks.model import Model
from azero.networks.runtime import compilations
from azero.plugins.registry import load_game
from azero.rules.graphs import Inputs
from azero.rules.records import GameRecord
from azero.search import SearchSettings
from azero.selfplay.actor import Actor, SelfPlaySettings

_loading = threading.Lock()


class Assignment(NamedTuple):
    """All that a new actor needs, so that one which replaces a dead actor needs nothing else."""

    game: str
    search: SearchSettings
    selfplay: SelfPlaySettings
    model: Model
    version: int
    td_lambda: float

    @property
    def boards(self) -> dict[str, float]:
        """Each game string, with its share of the simulations."""
        others, share = self.selfplay.boards, self.selfplay.boards_share
        return {self.game: 1 - share} | {name: share / len(others) for name in others}


class Harvest(NamedTuple):
    records: list[GameRecord]
    samples: list[tuple[Samples, str]]  # with their board: encoded here, to spare the learner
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
    """A batch of games on each board. The boards take turns, by their shares of the simulations."""

    def __init__(self, assignment: Assignment, seed: list[int], device: Any) -> None:
        self._boards = {
            _Board(name, assignment, [*seed, n] if n else seed, device): share
            for n, (name, share) in enumerate(assignment.boards.items())
        }

    def play(self, assignment: Assignment, seconds: float) -> Harvest:
        boards, deadline = self._boards, time.monotonic() + seconds
        while True:
            board = min(boards, key=lambda board: board.actor.search.simulations / boards[board])
            board.step(assignment)
            if time.monotonic() >= deadline:
                return Harvest.total([board.harvest(assignment) for board in boards])


class _Board:
    """A batch of games, with its own cache."""

    def __init__(self, name: str, assignment: Assignment, seed: list[int], device: Any) -> None:
        _, search, selfplay, model, version, _ = assignment
        game = self._game = load_game(name)
        self._device = device
        self._evaluator = NetworkEvaluator(
            game, model, selfplay.cache_entries, selfplay.precision, self._ask if device else None
        )
        rng = np.random.default_rng(seed)
        self.actor = Actor(game, self._evaluator, search, selfplay, rng, version)
        self._records: list[GameRecord] = []
        self._counted = np.zeros(3, int)

    def step(self, assignment: Assignment) -> None:
        if not self._device and self.actor.version < assignment.version:
            self._evaluator.set_weights(assignment.model.weights)
            self.actor.version = assignment.version
        self._records += self.actor.play(1)

    def harvest(self, assignment: Assignment) -> Harvest:
        """All that has been done since the last one."""
        actor, game, evaluator = self.actor, self._game, self._evaluator
        records, self._records = self._records, []
        counts = np.array([actor.search.simulations, evaluator.evaluations, actor.stale])
        new, self._counted = counts - self._counted, counts
        targets = assignment.td_lambda, assignment.search.margin_weight
        samples = encode(records, game, evaluator.encoder, *targets)
        return Harvest(records, [(part, game.name) for part in samples], *new.tolist())

    def _ask(self, inputs: Inputs) -> np.ndarray:
        outputs, version = self._device(_predict, self._game.name, inputs)
        if version != self.actor.version:
            self._evaluator.forget()
            self.actor.version = version
        return outputs


def load_network(memory: Memory, assignment: Assignment) -> None:
    """On a device. Calls may overtake one another."""
    model, precision = assignment.model, assignment.selfplay.precision
    with _loading:
        if "networks" not in memory:
            layouts = {name: model.bind(load_game(name))[0].layout for name in assignment.boards}
            networks = {
                name: Predictor(model.network, layout, model.weights, precision)
                for name, layout in layouts.items()
            }
            mergers = {name: Merger(network) for name, network in networks.items()}
            memory.update(networks=networks, mergers=mergers, version=assignment.version)
        elif memory["version"] < assignment.version:
            for network in memory["networks"].values():
                network.set_weights(model.weights)
            memory["version"] = assignment.version


def _predict(memory: Memory, board: str, inputs: Inputs) -> tuple[np.ndarray, int]:
    version = memory["version"]  # read first: the weights are at least this new
    return memory["mergers"][board].submit(inputs).result(), version
