"""How many games to give each job."""

import time

_JOB_SECONDS = 8  # a crash loses little, and an engine seldom starts


class Pace:
    def __init__(self, workers: int, most: int, boards: int = 1) -> None:
        """A job starts its players again for each board, so its limits hold for each."""
        self.done = 0  # games since this began, which the caller counts
        self._seconds, self._most = _JOB_SECONDS * boards, most * boards
        self._workers, self._started = max(1, workers), time.monotonic()

    def games(self) -> int:
        """For the next job. A few games say little of the pace, so the jobs grow by steps."""
        spent = (time.monotonic() - self._started) * self._workers + 1e-3
        return max(1, min(int(self._seconds * self.done / spent), 2 * self.done, self._most))
