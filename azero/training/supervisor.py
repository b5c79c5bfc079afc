"""One call's training, in this process or in a child that is restarted when it dies."""

import contextlib
import dataclasses
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from azero.base.errors import RunError, UserError
from azero.cluster import open_pool
from azero.evaluation.ladder import Evaluation, Scoring
from azero.networks.model import Model
from azero.networks.runtime import prepare_to_learn
from azero.plugins.blame import blaming
from azero.plugins.parcels import pack, unpack
from azero.storage.folder import RunFolder
from azero.storage.mirror import Mirror
from azero.training.hardware import learner_threads, only_gpus, split_gpus
from azero.training.progress import Progress
from azero.training.session import Report
from azero.training.settings import Config, StopSettings
from azero.training.trainer import Trainer

log = logging.getLogger(__name__)

_STDERR = 2


@dataclass(frozen=True)
class TrainResult:
    game: str
    run: Path
    model: Path
    games: int  # these five are the run's totals, through every resume
    positions: int
    steps: int
    seconds: float
    cpu_seconds: float
    evaluation: Evaluation | Scoring | None
    interrupted: bool
    best_return: float | None = None  # of a puzzle
    solution: Path | None = None  # the file of that game


@dataclass(frozen=True)
class Call:
    run: RunFolder
    config: Config
    model: Model | None  # to start from, if the run has no checkpoint
    stop: StopSettings
    workers: int | None
    address: str | None
    gpus: int | None
    mirror: str | None
    started: float  # on time.monotonic's clock
    track: tuple[str, ...] = ()
    restarted: bool = False  # then a store or a GPU that is away is waited for
    used: float = 0.0  # seconds of the time limit, before that restart

    def train(self, interrupt: threading.Event, report: Report) -> TrainResult:
        run, config, recovery = self.run, self.config, self.config.recovery
        prepare_to_learn(learner_threads(config, self.workers, self.address))
        with contextlib.ExitStack() as stack:
            stack.enter_context(run.writing())
            split = split_gpus(config, self.workers, self.address, self.gpus)
            gpus, timeout = len(split.selfplay) if split else self.gpus, recovery.job_timeout
            with only_gpus(split.selfplay) if split else contextlib.nullcontext():
                opening = open_pool(self.workers, self.address, gpus, timeout, self.restarted)
                pool = stack.enter_context(opening)
            try:
                trainer = Trainer(run, config, self.model, pool, self.started, self.used, split)
                if self.mirror:
                    mirror = Mirror(self.mirror)
                    stack.enter_context(
                        mirror.following(run, recovery.mirror_every, self.restarted)
                    )
                trainer.train(self.stop, interrupt, report, self.track)
            except OSError as error:
                raise RunError(
                    f"cannot write to {error.filename or run.path}: {error.strerror or error}. "
                    f"Its checkpoint of step {run.saved_steps()} is kept, and it resumes from that."
                ) from error
        totals, best = trainer.counters, trainer.best.score if trainer.best else None
        return TrainResult(
            config.game,
            run.path,
            run.model,
            totals.games,
            totals.positions,
            totals.steps,
            totals.seconds,
            totals.cpu_seconds,
            trainer.evaluation,
            interrupt.is_set(),
            best,
            None if best is None else run.solution,
        )

    def supervise(self, restarts: int, interrupt: threading.Event, report: Report) -> TrainResult:
        """An error that the trainer itself reports, such as a NaN, ends the run all the same."""
        call, first_step = self, self.run.saved_steps()
        used = 0.0

        def follow(progress: Progress) -> None:
            nonlocal used
            used = progress.used
            report(progress)

        for left in reversed(range(restarts + 1)):
            status, outcome = call._in_child(interrupt, follow)
            if isinstance(outcome, TrainResult):
                return outcome
            if outcome is not None:
                raise outcome
            if not left or interrupt.is_set():
                break
            log.warning("the learner died with status %d: resuming its last checkpoint", status)
            now, stop = time.monotonic(), self.stop
            steps = stop.steps and max(1, stop.steps - (self.run.saved_steps() - first_step))
            rest = stop.model_copy(update={"steps": steps})
            call = dataclasses.replace(self, stop=rest, started=now, restarted=True, used=used)
        raise RunError(f"the learner died with status {status}, after {restarts - left} restarts")

    def _in_child(self, interrupt: threading.Event, report: Report) -> tuple[int, Any]:
        """The child's exit status, and its result or error: None if it died without one."""
        # multiprocessing's own children would run the user's main script again.
        pipe, its_end = multiprocessing.Pipe()
        with its_end:
            number = its_end.fileno()
            command = [sys.executable, "-c", f"from {__name__} import serve; serve({number})"]
            child = subprocess.Popen(
                command, pass_fds=[number], stdout=_STDERR, start_new_session=True
            )
        with child, pipe:
            try:
                outcome = self._converse(pipe, interrupt, report)
                return child.wait(), outcome
            finally:
                child.kill()

    def _converse(self, pipe: Connection, interrupt: threading.Event, report: Report) -> Any:
        told = False
        with contextlib.suppress(ConnectionError):
            pipe.send((self, pack()))
        while isinstance(message := _receive(pipe), Progress):
            report(message)
            if interrupt.is_set() and not told:
                told = True
                with contextlib.suppress(ConnectionError):
                    pipe.send("stop")
        return message


def _receive(pipe: Connection) -> Any:
    """None if the other end has died."""
    try:
        return pipe.recv()
    except (EOFError, OSError):
        return None


def serve(descriptor: int) -> None:
    """The child. It saves and stops at any further message, and when its parent dies."""
    os.set_inheritable(descriptor, False)  # or Ray's processes would hide its death
    pipe, interrupt = Connection(descriptor), threading.Event()
    logging.getLogger("absl").setLevel(logging.ERROR)
    call, plugins = pipe.recv()

    def watch() -> None:
        _receive(pipe)
        interrupt.set()

    def send(message: object) -> None:
        with contextlib.suppress(ConnectionError):
            pipe.send(message)

    signal.signal(signal.SIGTERM, lambda *_: interrupt.set())  # a scheduler signals every process
    threading.Thread(target=watch, daemon=True).start()
    try:
        unpack(plugins)
        with blaming():
            send(call.train(interrupt, send))
    except (UserError, RunError) as error:
        send(error)
