"""One call's training, in this process or in a child that is restarted when it dies."""

import contextlib
import dataclasses
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero.base.errors import RunError, UserError
from azero.cluster import open_pool
from azero.evaluation.ladder import Evaluation
from azero.networks.model import Model
from azero.networks.runtime import prepare_to_learn
from azero.plugins.blame import blaming
from azero.plugins.parcels import pack, unpack
from azero.storage.folder import RunFolder
from azero.storage.mirror import Mirror
from azero.training.config import Config, StopSettings
from azero.training.hardware import learner_threads
from azero.training.progress import Progress
from azero.training.trainer import Trainer

log = logging.getLogger(__name__)

Report = Callable[[Progress], None]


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
    evaluation: Evaluation | None
    interrupted: bool


@dataclass(frozen=True)
class Call:
    run: RunFolder
    config: Config
    model: Model  # to start from, if the run has no checkpoint
    stop: StopSettings
    workers: int | None
    address: str | None
    gpus: int | None
    mirror: str | None
    started: float  # on time.monotonic's clock
    restarted: bool = False  # then a store or a GPU that is away is waited for
    used: float = 0.0  # seconds of the time limit, before that restart

    def train(self, interrupt: threading.Event, report: Report) -> TrainResult:
        run, config, recovery = self.run, self.config, self.config.recovery
        prepare_to_learn(learner_threads(config, self.workers, self.address))
        with contextlib.ExitStack() as stack:
            stack.enter_context(run.writing())
            hardware = self.workers, self.address, self.gpus
            pool = stack.enter_context(open_pool(*hardware, recovery.job_timeout, self.restarted))
            try:
                trainer = Trainer(run, config, self.model, pool, self.started, self.used)
                if self.mirror:
                    mirror = Mirror(self.mirror)
                    stack.enter_context(
                        mirror.following(run, recovery.mirror_every, self.restarted)
                    )
                trainer.train(self.stop, interrupt, report)
            except OSError as error:
                raise RunError(
                    f"cannot write to {error.filename or run.path}: {error.strerror or error}. "
                    f"Its checkpoint of step {run.saved_steps()} is kept, and it resumes from that."
                ) from error
        totals = trainer.counters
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
        )

    def supervise(self, restarts: int, interrupt: threading.Event, report: Report) -> TrainResult:
        """An error that the trainer itself reports, such as a NaN, ends the run all the same."""
        call, first_step = self, self.run.saved_steps()
        used = [0.0]

        def follow(progress: Progress) -> None:
            used[0] = progress.used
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
            rest = StopSettings(
                time=stop.time,
                steps=stop.steps and max(1, stop.steps - (self.run.saved_steps() - first_step)),
            )
            call = dataclasses.replace(self, stop=rest, started=now, restarted=True, used=used[0])
        raise RunError(f"the learner died with status {status}, after {restarts - left} restarts")

    def _in_child(self, interrupt: threading.Event, report: Report) -> tuple[int, Any]:
        """The child's exit status, and its result or error: None if it died without one."""
        command = [sys.executable, "-c", f"from {__name__} import serve; serve()"]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child, outcome = subprocess.Popen(command, start_new_session=True, **pipes), None
        assert child.stdin and child.stdout  # noqa: PT018
        try:
            with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
                pickle.dump((self, pack()), child.stdin)
                child.stdin.flush()
                while isinstance(message := pickle.load(child.stdout), Progress):
                    report(message)
                    if interrupt.is_set():
                        child.stdin.close()
                outcome = message
            return child.wait(), outcome
        finally:
            child.kill()
            with contextlib.suppress(BrokenPipeError), child:
                pass  # closes its pipes


def serve() -> None:
    """The child. It saves and stops when its input is closed, as it is if the parent dies."""
    replies, interrupt = os.fdopen(os.dup(1), "wb"), threading.Event()
    os.dup2(2, 1)
    logging.getLogger("absl").setLevel(logging.ERROR)
    call, plugins = pickle.load(sys.stdin.buffer)

    def watch() -> None:
        os.read(0, 1)
        interrupt.set()

    def send(message: object) -> None:
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(message, replies)
            replies.flush()

    signal.signal(signal.SIGTERM, lambda *_: interrupt.set())  # a scheduler signals every process
    threading.Thread(target=watch, daemon=True).start()
    try:
        unpack(plugins)
        with blaming():
            send(call.train(interrupt, send))
    except (UserError, RunError) as error:
        send(error)
