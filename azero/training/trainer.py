"""The loop of self-play: play, store, learn, publish, evaluate."""

import dataclasses
import json
import logging
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from azero.cluster.pool import Pool
from azero.evaluation.ladder import Evaluation, LadderEvaluator, Scoring, gate_score
from azero.learning.added_losses import losses_of
from azero.learning.replay import ReplayBuffer
from azero.networks.model import Model
from azero.networks.runtime import compilations
from azero.plugins.rule_changes import check_same_rules
from azero.selfplay.actors import Actors
from azero.selfplay.assignment import Harvest
from azero.storage.checkpoints import Checkpoint
from azero.storage.folder import RunFolder
from azero.storage.run_games import GameStore
from azero.storage.solutions import BestSolution
from azero.training.chores import Chores
from azero.training.config import assign
from azero.training.hardware import GpuSplit, describe, learner_settings
from azero.training.overview import Overview
from azero.training.progress import Progress
from azero.training.session import Session
from azero.training.settings import Config

log = logging.getLogger(__name__)

_FLUSH_SECONDS, _WARNING_SECONDS = 30.0, 600.0
_FRESH_STEPS = 20  # between readings of the loss on new games; each costs a third of a step
_PUBLISHED = "published."  # with a gate, marks the actors' weights in a checkpoint's arrays


class Trainer(Session):
    def __init__(
        self,
        run: RunFolder,
        config: Config,
        model: Model | None,
        pool: Pool,
        started: float,
        used: float = 0.0,
        gpus: GpuSplit | None = None,
    ) -> None:
        """`started` and `used` are for its `Clock`."""
        self._earlier_compilations, self._workers_compilations = compilations(), 0
        super().__init__(run, config, model, started, used)
        self._pool, self._matches, game = pool, Chores("matches"), self._game
        self._games = GameStore(run.games, self._disk.add)
        check_same_rules(game.name, (r for file in self._games.newest(1) for r in file), run.path)
        self._count_games()  # a crash may have left games that are newer than the checkpoint
        self._clock.hasten("stale")
        self.best = BestSolution(run.solution, game.name) if game.payoffs.is_shared else None
        if self.best and self.best.score is None:  # as in a fork, or a mirror's copy
            self.best.offer(r for file in self._games.newest(self._games.positions) for r in file)

        self._published = _published_in(self._stored, self._model)
        # A resumed run must not play its earlier games again.
        seed = [config.seed, self.counters.games, self.counters.steps]
        assignment = assign(config, self._published, self.counters.version)
        self._actors = Actors(pool, assignment, [*seed, 1], config.recovery.stall)
        self._actors.request()  # workers start up while the rest is built

        self._start_learner(learner_settings(config, gpus))
        encoder, losses = self._model.bind(game)[0], losses_of(config.learner.losses)
        self._replay = ReplayBuffer(
            game, encoder, config.replay, config.search.margin_weight, losses
        )
        positions = self._games.positions
        self._replay.restore(self._games.newest(config.replay.window(positions)), positions)
        rng = np.random.default_rng([*seed, 2])
        self._batches = self._replay.batches(config.learner.batch_size, rng)
        self._next_reading, self._has_games = self.counters.steps + _FRESH_STEPS, False

        config.save(run.config)  # only now is it known to work
        self._evaluator = LadderEvaluator(game, config.evaluation, run.evaluation)
        self._overview = Overview(pool, self._actors)
        self._setup = describe(config, self._model, pool, gpus)
        self.evaluation: Evaluation | Scoring | None = None
        self._closing.callback(self._batches.close)
        self._closing.callback(self._matches.close)

    def advance(self) -> None:
        with self._overview.taking_in():
            self._store(self._play())
        if self._steps_owed() >= 1:
            self._learn(next(self._batches))
            self.counters.samples_owed -= self._config.learner.batch_size
            self._publish()
        self._evaluate()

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
        self._workers_compilations += harvest.compilations if self._pool.workers else 0
        if harvest.stale_positions and self._clock.is_due("stale", _WARNING_SECONDS):
            log.warning(
                "%d positions were too stale to train on: lower selfplay.games, or raise "
                "selfplay.max_age",
                self.counters.stale_positions,
            )
        self._games.add(harvest.games)
        if self.best:
            self.best.offer(record for games in harvest.games for record in games.records())
        if self._clock.is_due("flush", _FLUSH_SECONDS):
            self._games.flush()
        for samples, game_name in harvest.samples:
            self._replay.write(samples, game_name)
            self._measure_newest(len(samples.value), game_name)
        self._meter.add_games(harvest, self.counters.version)
        self._diagnosis.add_games(harvest.games)
        self._count_games()
        if harvest.games and not self._has_games:
            self._has_games = True
            self._report()  # show the first games before the first step compiles

    def _measure_newest(self, count: int, game_name: str) -> None:
        """Now and then, the loss on samples that no batch has had a chance to draw."""
        if game_name == self._game.name and self.counters.steps >= self._next_reading:
            self._next_reading = self.counters.steps + _FRESH_STEPS
            batch = self._replay.newest(count, self._config.learner.batch_size, game_name)
            with self._clock.compiling():
                self._learner.measure(batch)

    def _publish(self) -> None:
        """Every so many steps, the actors get new weights: with a gate, only better ones."""
        settings, steps = self._config.evaluation, self.counters.steps
        if steps % (settings.gate_steps or self._config.learner.publish_steps):
            return
        candidate = self._snapshot()
        if settings.gate_steps:
            score = gate_score(self._game, settings, candidate, self._published, seed=steps)
            self._write("gate", {"score": score})
            if score < settings.gate_score:
                return
        self._published = candidate
        self.counters.version += 1
        self._actors.publish(candidate, self.counters.version)

    def _evaluate(self) -> None:
        if not self._matches.busy and self._evaluator.is_due:
            self._matches.add(self._evaluator.work)
        self._note(self._matches.results())

    def _judge(self, model: Model) -> None:
        if self.counters.steps >= self._config.learner.publish_steps:
            self._evaluator.offer(self.counters.steps, model)

    def _judge_last(self, model: Model, interrupt: threading.Event) -> None:
        self._note(self._matches.results(wait=True))
        if not (self._config.evaluation.share and self.counters.steps) or interrupt.is_set():
            return
        for evaluation in self._evaluator.rate(self.counters.steps, model):
            self._note([evaluation])
            self._report_to(dataclasses.replace(self._progress(), rating=True))
            if interrupt.is_set():
                return

    def _note(self, evaluations: Iterable[Evaluation | Scoring | None]) -> None:
        while self.best and self._evaluator.solutions:
            self.best.offer([self._evaluator.solutions.popleft()])
        for evaluation in filter(None, evaluations):
            self.evaluation = evaluation
            self._write("evaluation", dataclasses.asdict(evaluation), evaluation.steps)
            if isinstance(evaluation, Evaluation):
                self._diagnosis.add_rating(evaluation)

    def _checkpoint(self) -> tuple[Checkpoint, Model]:
        checkpoint, model = super()._checkpoint()
        self._games.flush()
        if not self._config.evaluation.gate_steps:
            return checkpoint, model
        arrays = checkpoint.arrays | _arrays_of(self._published)
        return dataclasses.replace(checkpoint, arrays=arrays), self._published

    def _close(self) -> None:
        self._games.flush()  # games are kept even when the weights are not
        super()._close()

    def _costs(self) -> tuple[float, int]:
        return self._pool.cpu_seconds, self._workers_compilations

    def _facts(self) -> dict[str, Any]:
        return {"workers": self._pool.workers}

    def _figures(self) -> dict[str, Any]:
        if cluster := self._overview.read():
            self._write("cluster", cluster)
        compiled = compilations() - self._earlier_compilations + self._workers_compilations
        best = self.best.score if self.best else None
        return {
            **dataclasses.asdict(self.counters),
            **self._meter.read(self.counters, ("games", "positions", "simulations", "steps")),
            **self._diagnosis.game_figures(),
            **({} if best is None else {"best_return": best}),
            **self._pool.census(),
            "window": self._replay.window,
            "worker_restarts": self._pool.restarts,
            "compilations": compiled,
        }

    def _progress(self) -> Progress:
        return dataclasses.replace(
            super()._progress(),
            evaluation=self.evaluation,
            setup=self._setup,
            limit=self._overview.limit,
            sides=self._diagnosis.sides,
        )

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
