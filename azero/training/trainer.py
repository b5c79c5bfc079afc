"""The loop: play, store, learn, publish, evaluate."""

import contextlib
import dataclasses
import json
import logging
import threading
from collections.abc import Callable

import numpy as np

from azero.base.errors import Diverged, RunError
from azero.cluster.pool import Pool
from azero.evaluation.ladder import Evaluation, LadderEvaluator, gate_score
from azero.learning.learner import Learner
from azero.learning.replay import ReplayBuffer
from azero.networks.model import Model
from azero.networks.runtime import compilations
from azero.plugins.registry import load_game
from azero.plugins.rule_changes import check_same_rules
from azero.selfplay.actors import Actors
from azero.selfplay.assignment import Harvest
from azero.storage.checkpoints import Checkpoint, Counters, newest_checkpoint, save_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.metrics import MetricsLog
from azero.storage.shards import GameStore
from azero.training.chores import Chores
from azero.training.clock import LOG_SECONDS, REPORT_SECONDS, Clock
from azero.training.config import Config, StopSettings, assign
from azero.training.hardware import GpuSplit, describe, learner_settings
from azero.training.overview import Overview
from azero.training.progress import Meter, Progress
from azero.training.provenance import provenance, with_history

log = logging.getLogger(__name__)

_FLUSH_SECONDS, _WARNING_SECONDS = 30.0, 600.0
_PUBLISHED = "published."  # with a gate, marks the actors' weights in a checkpoint's arrays


class Trainer:
    """One call's training of a run, from its newest checkpoint or else from `model`."""

    def __init__(
        self,
        run: RunFolder,
        config: Config,
        model: Model,
        pool: Pool,
        started: float,
        used: float = 0.0,
        gpus: GpuSplit | None = None,
    ) -> None:
        """`started` and `used` are for its `Clock`."""
        self._run, self._config, self._pool = run, config, pool
        self._game = game = load_game(config.game)
        self._disk, self._matches = Chores("disk", run.check_held), Chores("matches")
        self._games = GameStore(run.games, self._disk.add)
        check_same_rules(game.name, (r for file in self._games.newest(1) for r in file), run.path)
        checkpoint = newest_checkpoint(run)
        self.counters = checkpoint.counters if checkpoint else Counters()
        self._count_games()  # a crash may have left games that are newer than the checkpoint
        self._clock = Clock(self.counters, started, used)
        self._clock.hasten("stale")
        self._compilations = -compilations()  # the workers' are added as they come

        model = with_history(checkpoint.model if checkpoint else model, config)
        self._model = model = dataclasses.replace(model, game=game.name, play=config.play)
        arrays = checkpoint.arrays if checkpoint else {}
        self._published = _published_in(arrays, model)
        # A resumed run must not play its earlier games again.
        seed = [config.seed, self.counters.games, self.counters.steps]
        assignment = assign(config, self._published, self.counters.version)
        self._actors = Actors(pool, assignment, [*seed, 1], config.recovery.stall)
        self._actors.request()  # workers start up while the rest is built

        encoder, network = model.bind(game)
        self._learner = Learner(network, model.weights, learner_settings(config, gpus))
        if checkpoint:
            self._learner.restore(arrays, self.counters.steps)
        self._replay = ReplayBuffer(game, encoder, config.replay, config.search.margin_weight)
        positions = self._games.positions
        self._replay.restore(self._games.newest(config.replay.window(positions)), positions)
        rng = np.random.default_rng([*seed, 2])
        self._batches = self._replay.batches(config.learner.batch_size, rng)

        config.save(run.config)  # only now is it known to work
        self._evaluator = LadderEvaluator(game, config.evaluation, run.evaluation)
        self._metrics = MetricsLog(run)
        self._meter = Meter(self.counters)
        self._overview = Overview(pool, self._actors)
        self._setup = describe(config, model, pool, gpus)
        self._recent: dict[str, float] = {}
        self.evaluation: Evaluation | None = None

    def train(
        self, stop: StopSettings, interrupt: threading.Event, report: Callable[[Progress], None]
    ) -> None:
        """After an error the games are kept, and so are the weights unless they are to blame."""
        start = {"workers": self._pool.workers, "config": self._config.model_dump(mode="json")}
        self._metrics.write("start", self.counters.steps, start)
        try:
            self._save(wait=True)
            report(self._progress(stop))
            while (self._clock.done(stop) or 0) < 1 and not interrupt.is_set():
                with self._overview.taking_in():
                    self._store(self._play())
                if self._clock.is_due("report", REPORT_SECONDS):
                    report(self._progress(stop))
                if self._steps_owed() >= 1:
                    self._learn()
                    self._publish()
                self._evaluate()
                self._keep_records()
            self._save(wait=True)
            self._log()
            report(self._progress(stop))
        except Exception as error:
            if not isinstance(error, Diverged):
                with contextlib.suppress(Exception):  # the first error says more
                    self._save(wait=True)
            raise
        finally:
            self._games.flush()
            for part in (self._disk, self._matches, self._batches, self._metrics):
                part.close()

    def _play(self) -> Harvest:
        """Asks for games unless the learner is behind. Returns those that have finished."""
        # Workers may run a little ahead, so that neither side stands idle.
        backlog = self._config.learner.publish_steps if self._pool.workers else 1
        if self._steps_owed() < backlog:
            self._actors.request()
        return self._actors.collect(wait=self._steps_owed() < 1)

    def _store(self, harvest: Harvest) -> None:
        if harvest.simulations:
            self._clock.start()
        self.counters.simulations += harvest.simulations
        self.counters.stale_positions += harvest.stale_positions
        self._compilations += harvest.compilations if self._pool.workers else 0
        if harvest.stale_positions and self._clock.is_due("stale", _WARNING_SECONDS):
            log.warning(
                "%d positions were too stale to train on: lower selfplay.games, or raise "
                "selfplay.max_age",
                self.counters.stale_positions,
            )
        self._games.add(harvest.games)
        for samples, board in harvest.samples:
            self._replay.write(samples, board)
        if harvest.games and self.counters.games == self._clock.before.games:
            self._clock.hasten("report")  # show the first games before the first step compiles
        self._meter.add_games(harvest, self.counters.version)
        self._count_games()

    def _learn(self) -> None:
        with self._clock.compiling():
            self._learner.step(next(self._batches))
        self.counters.steps = self._learner.steps
        self.counters.samples_owed -= self._config.learner.batch_size

    def _publish(self) -> None:
        """Every so many steps, the actors get new weights: with a gate, only better ones."""
        settings, steps = self._config.evaluation, self.counters.steps
        if steps % (settings.gate_steps or self._config.learner.publish_steps):
            return
        candidate = self._snapshot()
        if settings.gate_steps:
            score = gate_score(self._game, settings, candidate, self._published, seed=steps)
            self._metrics.write("gate", steps, {"score": score})
            if score < settings.gate_score:
                return
        self._published = candidate
        self.counters.version += 1
        self._actors.publish(candidate, self.counters.version)

    def _evaluate(self) -> None:
        if not self._matches.busy and self._evaluator.is_due:
            self._matches.add(self._evaluator.work)
        for evaluation in filter(None, self._matches.results()):
            self.evaluation = evaluation
            self._metrics.write("evaluation", evaluation.steps, dataclasses.asdict(evaluation))

    def _keep_records(self) -> None:
        """The checkpoint, the games and the metrics, each when it is due."""
        self._disk.results()
        if self._clock.is_due("save", self._config.checkpoints.interval(self.counters.seconds)):
            self._save()
        if self._clock.is_due("flush", _FLUSH_SECONDS):
            self._games.flush()
        if self._clock.is_due("log", LOG_SECONDS):
            self._log()
            self._check_disk()

    def _save(self, wait: bool = False) -> None:
        self._disk.results(wait=True)  # so that a slow disk builds up no queue
        model, config = self._snapshot(), self._config
        arrays = self._learner.arrays()
        if gated := config.evaluation.gate_steps:
            arrays |= _arrays_of(self._published)
        self._games.flush()
        checkpoint = Checkpoint(model, arrays, dataclasses.replace(self.counters))
        self._disk.add(self._write, checkpoint, self._published if gated else model)
        self._disk.results(wait)
        if self.counters.steps >= config.learner.publish_steps:
            self._evaluator.offer(self.counters.steps, model)

    def _write(self, checkpoint: Checkpoint, newest: Model) -> None:
        save_checkpoint(self._run, checkpoint, self._config.checkpoints.keep)
        newest.save(self._run.model)

    def _check_disk(self) -> None:
        if (free := self._run.free_megabytes()) < self._config.recovery.free_megabytes:
            self._save(wait=True)
            raise RunError(
                f"the disk of {self._run.path} is nearly full, with {free} MB left. "
                "The run is saved: make room, and resume it."
            )

    def _snapshot(self) -> Model:
        """The learner's weights as a model, with the recipe and compute behind them."""
        self._clock.count(self._pool.cpu_seconds)
        history = provenance(self._config, self.counters)
        return self._model.with_weights(self._learner.weights(), **history)

    def _log(self) -> None:
        self._clock.count(self._pool.cpu_seconds)
        self._meter.add(self._learner.take_metrics())
        recent = self._meter.read(self.counters, ("games", "positions", "simulations", "steps"))
        recent |= {"window": self._replay.window, "worker_restarts": self._pool.restarts}
        recent |= self._pool.census() | {"compilations": self._compilations + compilations()}
        self._recent |= recent
        if cluster := self._overview.read():
            self._metrics.write("cluster", self.counters.steps, cluster)
        self._metrics.write(
            "train", self.counters.steps, dataclasses.asdict(self.counters) | recent
        )

    def _progress(self, stop: StopSettings) -> Progress:
        progress = Progress.of(self.counters, self._recent, self.evaluation, self._clock, stop)
        return dataclasses.replace(progress, setup=self._setup, limit=self._overview.limit)

    def _steps_owed(self) -> float:
        owed = self.counters.samples_owed / self._config.learner.batch_size
        return owed if self._replay.window else 0.0

    def _count_games(self) -> None:
        counters, games = self.counters, self._games
        new = max(0, games.positions - counters.positions)
        counters.samples_owed += new * self._config.learner.samples_per_position
        counters.games, counters.positions = games.games, games.positions


def _arrays_of(published: Model) -> dict[str, np.ndarray]:
    history = np.frombuffer(json.dumps(published.provenance).encode(), np.uint8)
    return {_PUBLISHED + k: v for k, v in (published.weights | {"provenance": history}).items()}


def _published_in(arrays: dict[str, np.ndarray], model: Model) -> Model:
    """The inverse of `_arrays_of`, or the learner's `model` if there was no gate."""
    if (history := arrays.get(_PUBLISHED + "provenance")) is None:
        return model
    weights = {name: arrays[_PUBLISHED + name] for name in model.weights}
    return dataclasses.replace(model, weights=weights, provenance=json.loads(history.tobytes()))
