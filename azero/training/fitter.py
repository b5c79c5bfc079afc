"""The supervised loop: draw a batch from a data set, learn, validate."""

import math
import threading
from typing import Any

from azero.base.files import write_atomically
from azero.data.accuracy import Accuracy, measure
from azero.data.store import Dataset
from azero.data.stream import drafts
from azero.learning.added_losses import losses_of
from azero.learning.batches import prepared_ahead
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.folder import RunFolder
from azero.training.session import Session
from azero.training.settings import Config, StopSettings


class Fitter(Session):
    def __init__(
        self, run: RunFolder, config: Config, model: Model, dataset: Dataset, started: float
    ) -> None:
        super().__init__(run, config, model, started)
        self._dataset, counters, size = dataset, self.counters, config.learner.batch_size
        counters.games = sum(shard.games for shard in dataset.shards("train"))
        counters.positions = dataset.positions("train")
        self.total_steps = math.ceil(config.fit.epochs * counters.positions / size)
        final_step = config.learner.final_step or self.total_steps
        self._start_learner(config.learner.model_copy(update={"final_step": final_step}))
        encoders = {name: self._model.bind(load_game(name))[0] for name in dataset.boards()}
        losses, augment = losses_of(config.learner.losses), config.replay.augment
        self._batches = prepared_ahead(
            drafts(
                dataset, encoders, config.fit, size, config.seed, counters.steps, augment, losses
            )
        )
        self._closing.callback(self._batches.close)
        self.accuracy: Accuracy | None = None
        config.save(run.config)  # only now is it known to work
        write_atomically(run.dataset, dataset.digest.encode())

    def within_epochs(self, stop: StopSettings) -> StopSettings:
        """The same limits, and the end of the last epoch."""
        left = self.total_steps - self.counters.steps
        return stop.model_copy(update={"steps": max(1, min(stop.steps or left, left))})

    def advance(self) -> None:
        self._learn(next(self._batches))
        self._clock.start()  # the first step loads games, and compiles

    def _is_over(self) -> bool:
        return self.counters.steps >= self.total_steps or super()._is_over()

    def _judge(self, model: Model) -> None:
        positions, dataset = self._config.fit.validation_positions, self._dataset
        if positions and dataset.positions("validation"):
            self.accuracy = accuracy = measure(dataset, model, "validation", positions)
            figures = {k: v for k, v in vars(accuracy).items() if not isinstance(v, list | dict)}
            self._write("validation", figures)
            self._recent["top1"] = accuracy.top1
            self._diagnosis.add_validation(accuracy.policy_loss)

    def _judge_last(self, model: Model, interrupt: threading.Event) -> None:
        self._judge(model)

    def _history(self) -> dict[str, Any]:
        source = self._dataset.manifest.model_dump(exclude={"shards"})
        return super()._history() | {"dataset": {"sha256": self._dataset.digest, **source}}

    def _figures(self) -> dict[str, Any]:
        counters = self.counters
        epochs = counters.steps * self._config.learner.batch_size / counters.positions
        times = {"seconds": counters.seconds, "cpu_seconds": counters.cpu_seconds}
        return times | self._meter.read(counters, ("steps",)) | {"epochs": epochs}
