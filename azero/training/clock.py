"""The time and steps that one call to train or fit has used, and its periodic chores."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator

from azero.networks.runtime import compilations
from azero.storage.checkpoints import Counters
from azero.training.settings import StopSettings

REPORT_SECONDS, LOG_SECONDS = 0.5, 5.0
WORK = "working_cpu_seconds"  # the name of `Clock.work` in metrics and models
_STEADY_STEPS = 100  # before these, compilation would spoil an estimate of the time left


class Clock:
    def __init__(
        self, counters: Counters, started: float, used: float = 0.0, work: float = 0.0
    ) -> None:
        """The call began at `started`, by `time.monotonic`. A restart has `used` some time."""
        self._used_before = used
        self.work = work  # the whole run's CPU seconds, without start-up and compilation
        self._last_turn: tuple[float, int] | None = None  # the CPU seconds and compilations then
        self._marks: int | None = None
        self.before = dataclasses.replace(counters)
        self._counters, self._started, self._cpu_started = counters, started, time.process_time()
        self._due: dict[str, float] = {}
        self._excused: float | None = None  # seconds of start-up and compilation, once started

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def used(self) -> float:
        """The seconds that count towards a time limit."""
        return self._used_before + (0 if self._excused is None else self.elapsed - self._excused)

    def start(self) -> None:
        """Start-up is over. Later calls do nothing."""
        self._excused = self.elapsed if self._excused is None else self._excused

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Stops the time limit's clock, if anything is compiled meanwhile."""
        started, before = self.elapsed, compilations()
        yield
        if compilations() > before and self._excused is not None:
            self._excused += self.elapsed - started

    def count(self, workers_cpu_seconds: float = 0.0) -> None:
        """Brings the counters' times up to date."""
        spent = time.process_time() - self._cpu_started + workers_cpu_seconds
        self._counters.cpu_seconds = self.before.cpu_seconds + spent
        self._counters.seconds = self.before.seconds + self.elapsed

    def count_work(self, workers_cpu_seconds: float, workers_compilations: int) -> None:
        """After each turn of the loop. A turn in which anything was compiled does not count."""
        spent = time.process_time() + workers_cpu_seconds
        compiled = compilations() + workers_compilations
        if self._last_turn and compiled == self._last_turn[1]:
            self.work += spent - self._last_turn[0]
        self._last_turn = None if self._excused is None else (spent, compiled)

    def passes_mark(self, stop: StopSettings, parts: int) -> bool:
        """Whether another of that many equal parts of the limit has ended, but for the last."""
        earlier, self._marks = self._marks, int(parts * (self.done(stop) or 0))
        return earlier is not None and earlier < self._marks < parts

    def done(self, stop: StopSettings) -> float | None:
        """The share of the call that is behind it, if it has a limit."""
        used = (
            self.used,
            self._counters.steps - self.before.steps,
            self.work,
            self._counters.simulations,
        )
        limits = zip(used, (stop.time, stop.steps, stop.cpu_time, stop.simulations), strict=True)
        return max((min(1.0, amount / limit) for amount, limit in limits if limit), default=None)

    def left(self, stop: StopSettings, steps_per_second: float | None) -> float | None:
        """Seconds, if they can be told yet."""
        left = [stop.time - self.used] if stop.time else []
        steps = self._counters.steps
        if stop.steps and steps - self.before.steps > _STEADY_STEPS and steps_per_second:
            left.append((self.before.steps + stop.steps - steps) / steps_per_second)
        return max(0.0, min(left)) if left else None

    def is_due(self, chore: str, interval: float) -> bool:
        now = time.monotonic()
        if now < self._due.setdefault(chore, now + interval):
            return False
        self._due[chore] = now + interval
        return True

    def hasten(self, chore: str) -> None:
        self._due[chore] = 0
