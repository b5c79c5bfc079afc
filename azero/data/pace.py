"""How many games to give each job."""

import time

_JOB_SECONDS = 8  # a crash loses little, and an engine seldom starts


class Pace:
    def __init__(self, workers: int, most: int) -> None:
        self.done = 0  # games since this began, which the caller counts
        self._workers, self._most, self._started = max(1, workers), most, time.monotonic()

    def games(self) -> int:
        """For the next job. A few games say little of the pace, so the jobs grow by steps."""
        spent = (time.monotonic() - self._started) * self._workers + 1e-3
        return max(1, min(int(_JOB_SECONDS * self.done / spent), 2 * self.done, self._most))
