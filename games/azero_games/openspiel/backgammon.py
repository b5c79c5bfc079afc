"""Backgammon, whose observation is not turned to the mover, and does not count the race."""

from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout
from azero.rules.game import State

_POINTS, _PLACES = 24, 26  # a move starts at a point or at the bar, or is a pass
_BOARD = 2 * _POINTS
_DIGITS = np.append(np.arange(_POINTS)[::-1], [24, 25])
_TURNED = (  # player 1's actions, as player 0's
    np.arange(2)[:, None, None] * _PLACES**2 + _DIGITS[:, None] * _PLACES + _DIGITS
).ravel()
_PIPS = np.arange(_POINTS, 0, -1)  # from each point, for the mover


class Race(Encoder):
    """For each point in the mover's direction, the mover's checkers and then the opponent's: 1, 2
    or more, 3 or more, and half of those past 3. Then each side's checkers on the bar, over 2, and
    borne off, over 5; its pips, over 100; its blots, over 3; and the mover's lead in pips, over 25.
    Last come the high and the low die, each as one of six, and whether a double is half played."""

    name = "race"
    layout = Layout((4 * _BOARD + 9 + 13,), global_slots=len(_TURNED))

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """The checkers on each point, on the bars and off; the dice; the double; and the mover."""
        tensors, movers = self.tensors(states)
        marks = tensors[:, : 4 * _BOARD].reshape(-1, 2, _POINTS, 4)
        checkers = marks @ np.array([1, 2, 3, 1], np.float32) + 3 * (marks[..., 3] > 0)
        checkers[movers == 1] = checkers[movers == 1, :, ::-1]
        dice, again = np.sort(tensors[:, -2:])[:, ::-1], np.zeros(len(states))
        for row in np.flatnonzero(dice[:, 0] == dice[:, 1]).tolist():
            again[row] = states[row].full_history()[-1].player >= 0
        others = tensors[:, 4 * _BOARD + np.array([0, 3, 1, 4])], dice, again, movers
        return np.column_stack([checkers.reshape(-1, _BOARD), *others]).astype(np.int8)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        checkers, bars, off, dice, again, _ = np.split(positions, _BOARD + np.r_[0, 2, 4, 6, 7], 1)
        sides = checkers.reshape(-1, 2, _POINTS)
        pips = np.column_stack([sides[:, 0] @ _PIPS, sides[:, 1] @ _PIPS[::-1]]) + 25.0 * bars
        parts = (
            np.dstack([checkers == 1, checkers >= 2, checkers >= 3, (checkers - 3).clip(0) / 2]),
            *(bars / 2, off / 5, pips / 100, (sides == 1).sum(2) / 3, np.diff(pips) / 25),
            *(dice[..., None] == np.arange(1, 7), again),
        )
        return np.hstack([part.reshape(len(positions), -1) for part in parts], dtype=np.float32)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """A move's slot is its action, with player 1's points numbered from the other end."""
        turned = positions[legal.rows, -1] == 1
        return np.where(turned, _TURNED[legal.items], legal.items).astype(np.int32)
