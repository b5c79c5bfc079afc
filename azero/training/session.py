"""The life cycle that training and fitting share: resume, learn, save, log, and stop."""

import contextlib
import dataclasses
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from azero.base.errors import Diverged, RunError
from azero.learning.batches import Batch
from azero.learning.learner import Learner
from azero.learning.settings import LearnerSettings
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.checkpoints import Checkpoint, Counters, newest_checkpoint, save_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.metrics import MetricsLog
from azero.training.chores import Chores
from azero.training.clock import LOG_SECONDS, REPORT_SECONDS, WORK, Clock
from azero.training.diagnosis import Diagnosis
from azero.training.preparation import untrained
from azero.training.progress import Meter, Progress
from azero.training.provenance import changes, provenance, with_history
from azero.training.settings import Config, StopSettings
from azero.training.tracking import Tracking

log = logging.getLogger(__name__)

Report = Callable[[Progress], None]


class Session(ABC):
    """One call's work on a run. A subclass says where batches come from, in `advance`."""

    def __init__(
        self, run: RunFolder, config: Config, model: Model | None, started: float, used: float = 0.0
    ) -> None:
        """It starts from the newest checkpoint, or else from `model`, or else from new weights."""
        self._run, self._config, self._game = run, config, load_game(config.game)
        checkpoint = newest_checkpoint(run)
        model = checkpoint.model if checkpoint else model or untrained(config)
        self.counters = checkpoint.counters if checkpoint else Counters()
        self._stored = checkpoint.arrays if checkpoint else {}
        self._clock = Clock(self.counters, started, used, model.provenance.get(WORK, 0.0))
        self._changes = changes(model, config)
        model = with_history(model, config)
        self._model = dataclasses.replace(model, game=self._game.name, play=config.play)
        self._disk, self._diagnosis = Chores("disk", run.check_held), Diagnosis(self._game)
        self._recent: dict[str, float] = {}
        self._closing = contextlib.ExitStack()

    def train(
        self,
        stop: StopSettings,
        interrupt: threading.Event,
        report: Report,
        track: Sequence[str] = (),
    ) -> None:
        """After an error the run is saved, unless its weights are to blame."""
        self._stop, self._report_to = stop, report
        if self._clock.done(stop.model_copy(update={"time": 0})) == 1:
            log.warning("this run has had its stop.cpu_time or stop.simulations: give it --time")
        with self._closing:
            self._open(track)
            try:
                self._save(wait=True)
                self._report()
                while not self._is_over() and not interrupt.is_set():
                    self.advance()
                    self._keep_records()
                model = self._save(wait=True)
                self._log()
            except Exception as error:
                if not isinstance(error, Diverged):
                    with contextlib.suppress(Exception):  # the first error says more
                        self._save(wait=True)
                raise
            self._judge_last(model, interrupt)
            self._diagnose()
            self._report()

    @abstractmethod
    def advance(self) -> None:
        """One turn of the loop."""

    @abstractmethod
    def _judge(self, model: Model) -> None:
        """Measures a checkpoint's strength or accuracy, now or later."""

    @abstractmethod
    def _judge_last(self, model: Model, interrupt: threading.Event) -> None:
        """Likewise for the final weights, before it returns."""

    @abstractmethod
    def _figures(self) -> dict[str, Any]:
        """Its row of the metrics, on the time since the last."""

    def _is_over(self) -> bool:
        return (self._clock.done(self._stop) or 0) >= 1

    def _close(self) -> None:
        self._disk.close()

    def _facts(self) -> dict[str, Any]:
        """Its own part of the row that starts a call."""
        return {}

    def _history(self) -> dict[str, Any]:
        """The recipe and compute behind the weights."""
        return provenance(self._config, self.counters) | {WORK: self._clock.work}

    def _costs(self) -> tuple[float, int]:
        """The CPU seconds and compilations of other processes."""
        return 0.0, 0

    def _progress(self) -> Progress:
        """A copy, as of now."""
        return Progress(
            dataclasses.replace(self.counters),
            dict(self._recent),
            evaluation=None,
            elapsed=self._clock.elapsed,
            done=self._clock.done(self._stop),
            left=self._clock.left(self._stop, self._recent.get("steps_per_second")),
            used=self._clock.used,
            changes=self._changes,
            warnings=tuple(self._diagnosis.warnings.values()),
        )

    def _checkpoint(self) -> tuple[Checkpoint, Model]:
        """As of now, and the model that stands for the run."""
        model = self._snapshot()
        return Checkpoint(model, self._learner.arrays(), dataclasses.replace(self.counters)), model

    def _start_learner(self, settings: LearnerSettings) -> None:
        network = self._model.bind(self._game)[1]
        self._learner = Learner(network, self._model.weights, settings, self._config.seed)
        if self._stored:
            self._learner.restore(self._stored, self.counters.steps)
        self._stored = {}

    def _learn(self, batch: Batch) -> None:
        with self._clock.compiling():
            self._learner.step(batch)
        self.counters.steps = self._learner.steps

    def _open(self, track: Sequence[str]) -> None:
        run, config, closing = self._run, self._config, self._closing
        self._tracking = closing.enter_context(Tracking(track, run, config))
        self._metrics = closing.enter_context(contextlib.closing(MetricsLog(run)))
        closing.callback(self._close)
        self._meter = Meter(self.counters)
        start = {"config": config.model_dump(mode="json"), "changed": self._changes}
        self._write("start", self._facts() | start)
        self._metrics.write_settings(self.counters.steps, config.values())

    def _keep_records(self) -> None:
        """The checkpoint, the metrics and the report, each when it is due."""
        clock, settings = self._clock, self._config.checkpoints
        clock.count_work(*self._costs())
        self._disk.results()
        timely = clock.is_due("save", settings.interval(self.counters.seconds))
        if clock.passes_mark(self._stop, settings.parts) or timely:
            self._judge(self._save())
        if clock.is_due("log", LOG_SECONDS):
            self._log()
            self._check_disk()
        if clock.is_due("report", REPORT_SECONDS):
            self._report()

    def _snapshot(self) -> Model:
        """The learner's weights as a model."""
        self._clock.count(self._costs()[0])
        return self._model.with_weights(self._learner.weights(), **self._history())

    def _save(self, wait: bool = False) -> Model:
        self._disk.results(wait=True)  # so that a slow disk builds up no queue
        checkpoint, newest = self._checkpoint()
        self._disk.add(self._write_checkpoint, checkpoint, newest)
        self._disk.results(wait)
        return checkpoint.model

    def _write_checkpoint(self, checkpoint: Checkpoint, newest: Model) -> None:
        save_checkpoint(self._run, checkpoint, self._config.checkpoints.keep)
        newest.save(self._run.model)

    def _check_disk(self) -> None:
        if (free := self._run.free_megabytes()) < self._config.recovery.free_megabytes:
            raise RunError(
                f"the disk of {self._run.path} is nearly full, with {free} MB left. "
                "The run is saved: make room, and resume it."
            )

    def _log(self) -> None:
        self._clock.count(self._costs()[0])
        self._meter.add(self._learner.take_metrics())
        figures = self._figures() | {WORK: self._clock.work}
        self._recent |= figures
        self._write("train", figures)
        self._diagnosis.add_figures(figures)
        self._diagnose()

    def _diagnose(self) -> None:
        if self._diagnosis.update():
            self._write("warnings", {"warnings": list(self._diagnosis.warnings.values())})

    def _write(self, kind: str, values: dict[str, Any], steps: int | None = None) -> None:
        steps = self.counters.steps if steps is None else steps
        self._metrics.write(kind, steps, values)
        self._tracking.write(kind, steps, values)

    def _report(self) -> None:
        self._report_to(self._progress())
