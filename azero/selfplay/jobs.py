"""What runs on a worker, and on the GPU that serves it."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from azero.base.errors import DeviceLost
from azero.cluster.pool import Memory
from azero.inference.accelerator import Accelerator
from azero.inference.backends import local_backend
from azero.inference.channel import Channel
from azero.inference.evaluator import NetworkEvaluator
from azero.inference.server import InferenceServer
from azero.learning.added_losses import losses_of
from azero.learning.samples import encode
from azero.networks.runtime import compilations
from azero.plugins.failures import locating
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero.selfplay.actor import Actor, warm_up
from azero.selfplay.assignment import Assignment, Harvest
from azero.selfplay.resignation import wrong_resignation
from azero.storage.shards import GameColumns

LANES_BESIDE_A_GPU = 2
_LOADING_SHARE = 0.04  # of a worker's time, at most, goes on taking up new weights


def play(memory: Memory, assignment: Assignment, seed: list[int], seconds: float) -> Harvest:
    """On a worker: goes on with its games for that long."""
    try:
        with locating():
            return memory.keep(SelfPlay, memory, assignment, seed).play(assignment, seconds)
    except DeviceLost:
        if memory.device:
            memory.device(server_addresses, assignment)  # raises the cause, if it is known
        raise


def load_network(memory: Memory, assignment: Assignment) -> float:
    """On a device, where calls may overtake one another. Returns its busy seconds so far."""
    servers = memory.keep(Servers, assignment)
    servers.set_weights(assignment)
    return sum(server.busy_seconds for server in servers.by_game_name.values())


def server_addresses(memory: Memory, assignment: Assignment) -> dict[str, bytes]:
    """On a device: by game string."""
    servers = memory.keep(Servers, assignment).by_game_name
    for server in servers.values():
        if server.error:
            raise server.error
    return {game_name: server.address for game_name, server in servers.items()}


class Servers:
    """A device's networks, one for each board."""

    def __init__(self, assignment: Assignment) -> None:
        self.by_game_name: dict[str, InferenceServer] = {}
        self._loading = threading.Lock()
        for game_name in assignment.boards:
            game = load_game(game_name)
            network = Accelerator(game, assignment.model, assignment.selfplay.precision)
            network.compile()
            self.by_game_name[game_name] = InferenceServer(network, assignment.version)

    def set_weights(self, assignment: Assignment) -> None:
        with self._loading:
            for server in self.by_game_name.values():
                server.set_weights(assignment.model.weights, assignment.version)


class SelfPlay:
    """A worker's games, in lanes. A lane has a batch of games on each board.

    Beside a GPU there are two lanes, each on its own thread. They take turns: one searches while
    the other waits for its evaluations.
    """

    def __init__(self, memory: Memory, assignment: Assignment, seed: list[int]) -> None:
        self._turn, self._compilations = threading.Lock(), 0
        warm_up(load_game(assignment.game), assignment.search)
        addresses = memory.device(server_addresses, assignment) if memory.device else {}
        self._lanes = [
            [
                self._batch(game_name, assignment, [*seed, lane, number], addresses.get(game_name))
                for number, game_name in enumerate(assignment.boards)
            ]
            for lane in range(LANES_BESIDE_A_GPU if addresses else 1)
        ]
        self._each = ThreadPoolExecutor(len(self._lanes)).map if addresses else map

    def play(self, assignment: Assignment, seconds: float) -> Harvest:
        lanes = self._each(lambda lane: self._play(lane, assignment, seconds), self._lanes)
        harvest, before = Harvest.total(list(lanes)), self._compilations
        self._compilations = compilations()
        harvest.compilations = self._compilations - before
        return harvest

    def _batch(
        self, game_name: str, assignment: Assignment, seed: list[int], address: bytes | None
    ) -> "GameBatch":
        if address is None:
            return GameBatch(game_name, assignment, seed)
        encoder = assignment.model.bind(load_game(game_name))[0]
        most = assignment.selfplay.games * assignment.search.leaves
        channel = Channel(address, encoder, most, self._giving_way)
        return GameBatch(game_name, assignment, seed, channel)

    def _play(self, lane: list["GameBatch"], assignment: Assignment, seconds: float) -> Harvest:
        """The boards take turns, by their shares of the simulations."""
        shares, deadline = assignment.boards, time.monotonic() + seconds
        with self._turn:
            while True:
                behind = min(lane, key=lambda b: b.actor.search.simulations / shares[b.game_name])
                behind.step(assignment, timed=seconds > 0)
                if time.monotonic() >= deadline:
                    return Harvest.total([batch.harvest(assignment) for batch in lane])

    @contextlib.contextmanager
    def _giving_way(self) -> Iterator[None]:
        self._turn.release()
        try:
            yield
        finally:
            self._turn.acquire()


class GameBatch:
    """An actor on one board, with its network or its channel to one, and its own cache."""

    def __init__(
        self,
        game_name: str,
        assignment: Assignment,
        seed: list[int],
        channel: Channel | None = None,
    ) -> None:
        model, selfplay = assignment.model, assignment.selfplay
        self.game_name, self._game, self._channel = game_name, load_game(game_name), channel
        backend = channel or local_backend(self._game, model, selfplay.precision)
        self._evaluator = NetworkEvaluator(self._game, model, selfplay.cache_entries, backend)
        search, version, rng = assignment.search, assignment.version, np.random.default_rng(seed)
        self.actor = Actor(
            self._game, self._evaluator, search, selfplay, rng, version, assignment.steps
        )
        self._losses = losses_of(assignment.losses)
        self._records: list[GameRecord] = []
        self._counted = np.zeros(3, int)
        self._next_loading = 0.0

    def step(self, assignment: Assignment, timed: bool) -> None:
        """One call to the network. Unless it is `timed`, nothing depends on the clock."""
        if self._channel:
            self._note_version(self._channel.version)
        elif self.actor.version < assignment.version and (
            not timed or time.monotonic() >= self._next_loading
        ):
            self._load(assignment)
        self.actor.steps = assignment.steps
        self._records += self.actor.play(1)

    def _load(self, assignment: Assignment) -> None:
        started = time.monotonic()
        self._evaluator.backend.set_weights(assignment.model.weights)
        self._note_version(assignment.version)
        share = _LOADING_SHARE / len(assignment.boards)
        self._next_loading = started + (time.monotonic() - started) / share

    def _note_version(self, version: int) -> None:
        if self.actor.version < version:
            self._evaluator.forget()
            self.actor.version = version

    def harvest(self, assignment: Assignment) -> Harvest:
        """All that is new since the last one. Games are encoded here, to spare the learner."""
        actor, evaluator = self.actor, self._evaluator
        records, self._records = self._records, []
        counts = np.array([actor.search.simulations, evaluator.evaluations, actor.stale])
        new, self._counted = counts - self._counted, counts
        td_lambda, margin_weight = assignment.td_lambda, assignment.search.margin_weight
        samples = encode(
            records, self._game, evaluator.encoder, td_lambda, margin_weight, self._losses
        )
        games = [GameColumns.of(records)] if records else []
        harvest = Harvest(games, [(part, self.game_name) for part in samples], *new.tolist())
        if (threshold := assignment.selfplay.resign_below) > -1:
            played_out = (record for record in records if record.ending == "finished")
            verdicts = (wrong_resignation(self._game, record, threshold) for record in played_out)
            harvest.wrong_resignations = [wrong for wrong in verdicts if wrong is not None]
        return harvest
