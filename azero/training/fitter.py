"""The supervised loop: draw a batch from a data set, learn, validate."""

import dataclasses
import math
import threading
from collections.abc import Callable

from azero.base.files import write_atomically
from azero.data.accuracy import Accuracy, measure
from azero.data.store import Dataset
from azero.data.stream import batches
from azero.learning.learner import Learner
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.checkpoints import Checkpoint, Counters, newest_checkpoint, save_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.metrics import MetricsLog
from azero.training.clock import LOG_SECONDS, REPORT_SECONDS, Clock
from azero.training.config import Config, StopSettings
from azero.training.progress import Meter, Progress
from azero.training.provenance import provenance, with_history


class Fitter:
    """One call's fitting, from the run's newest checkpoint or else from `model`."""

    def __init__(
        self, run: RunFolder, config: Config, model: Model, dataset: Dataset, started: float
    ) -> None:
        self._run, self._config, self._dataset = run, config, dataset
        checkpoint = newest_checkpoint(run)
        self.counters = counters = checkpoint.counters if checkpoint else Counters()
        counters.games = sum(shard.games for shard in dataset.shards("train"))
        counters.positions = dataset.positions("train")
        self._clock = Clock(counters, started)
        size = config.learner.batch_size
        self.total_steps = math.ceil(config.fit.epochs * counters.positions / size)

        model = with_history(checkpoint.model if checkpoint else model, config)
        self._model = dataclasses.replace(model, game=config.game, play=config.play)
        final_step = config.learner.final_step or self.total_steps
        settings = config.learner.model_copy(update={"final_step": final_step})
        self._learner = Learner(model.bind(load_game(config.game))[1], model.weights, settings)
        if checkpoint:
            self._learner.restore(checkpoint.arrays, counters.steps)
        encoders = {board: model.bind(load_game(board))[0] for board in dataset.boards()}
        self._batches = batches(
            dataset, encoders, config.fit, size, config.seed, counters.steps, config.replay.augment
        )

        config.save(run.config)  # only now is it known to work
        write_atomically(run.dataset, dataset.digest.encode())
        self._metrics, self._meter = MetricsLog(run), Meter(counters)
        self._recent: dict[str, float] = {}
        self.accuracy: Accuracy | None = None

    def fit(
        self, stop: StopSettings, interrupt: threading.Event, report: Callable[[Progress], None]
    ) -> None:
        """Until the last epoch ends, or `stop`. After an error, the last checkpoint stays."""
        config, counters, clock = self._config, self.counters, self._clock
        left = self.total_steps - counters.steps
        stop = StopSettings(time=stop.time, steps=max(1, min(stop.steps or left, left)))
        self._metrics.write("start", counters.steps, {"config": config.model_dump(mode="json")})
        try:
            self._save(validate=False)
            while left > 0 and (clock.done(stop) or 0) < 1 and not interrupt.is_set():
                self._learner.step(next(self._batches))
                clock.start()  # the first step loads games, and compiles
                counters.steps = self._learner.steps
                if clock.is_due("save", config.checkpoints.interval(counters.seconds)):
                    self._save(validate=True)
                if clock.is_due("log", LOG_SECONDS):
                    self._log()
                if clock.is_due("report", REPORT_SECONDS):
                    report(self._progress(stop))
            self._save(validate=True)
            self._log()
            report(self._progress(stop))
        finally:
            self._metrics.close()

    def _save(self, validate: bool) -> None:
        config, dataset = self._config, self._dataset
        self._clock.count()
        origin = {"sha256": dataset.digest, **dataset.manifest.model_dump(exclude={"shards"})}
        history = provenance(config, self.counters) | {"dataset": origin}
        model = self._model.with_weights(self._learner.weights(), **history)
        checkpoint = Checkpoint(model, self._learner.arrays(), self.counters)
        save_checkpoint(self._run, checkpoint, config.checkpoints.keep)
        model.save(self._run.model)
        if validate and config.fit.validation_positions and dataset.positions("validation"):
            self.accuracy = measure(dataset, model, "validation", config.fit.validation_positions)
            figures = {
                k: v for k, v in vars(self.accuracy).items() if not isinstance(v, list | dict)
            }
            self._metrics.write("validation", self.counters.steps, figures)
            self._recent["top1"] = self.accuracy.top1

    def _log(self) -> None:
        self._clock.count()
        counters, size = self.counters, self._config.learner.batch_size
        self._meter.add(self._learner.take_metrics())
        recent = self._meter.read(counters, ("steps",))
        recent |= {"epochs": counters.steps * size / counters.positions}
        self._recent |= recent
        times = {"seconds": counters.seconds, "cpu_seconds": counters.cpu_seconds}
        self._metrics.write("train", counters.steps, times | recent)

    def _progress(self, stop: StopSettings) -> Progress:
        return Progress.of(self.counters, self._recent, None, self._clock, stop)
