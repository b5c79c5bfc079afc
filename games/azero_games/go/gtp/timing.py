"""The two players' clocks, with Canadian byo-yomi, and the time to spend on a move."""

import math

_LAG = 0.2  # seconds for each move, kept back for the way to the controller
_FEWEST_MOVES = 15  # that main time is always spread over


class Clocks:
    def __init__(self, main: float = 0, period: float = 1, stones: int = 0) -> None:
        """As in `time_settings`: a period without stones means no limit."""
        self._main, self._period, self._stones = main, period, stones
        self.reset()

    def reset(self) -> None:
        unlimited = self._period > 0 and not self._stones
        self.left = [(math.inf if unlimited else self._main, 0)] * 2  # seconds, and their stones

    def allowance(self, player: int, empty_points: int) -> float:
        seconds, stones = self.left[player]
        if stones:
            return max(0.0, 0.9 * seconds / stones - _LAG)
        overtime = self._period / self._stones if self._stones else 0
        return max(0.0, seconds / max(_FEWEST_MOVES, empty_points / 2) + 0.9 * overtime - _LAG)

    def correct(self, player: int, seconds: float, stones: int) -> None:
        """As in `time_left`, which under Japanese byo-yomi counts periods in place of stones."""
        self.left[player] = seconds, min(stones, self._stones or stones)

    def spend(self, player: int, used: float) -> None:
        """For controllers that never send `time_left`."""
        seconds, stones = self.left[player]
        seconds -= used
        if not stones and seconds <= 0 and self._stones:
            seconds, stones = seconds + self._period, self._stones
        self.left[player] = (
            (self._period, self._stones) if stones == 1 else (seconds, max(0, stones - 1))
        )
