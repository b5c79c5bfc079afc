"""When to pass, where dead stones are taken off by agreement.

A player here counts by area with every stone alive, so its passes, and its moves at the very end,
are checked against the count that `final_score` would give. P is the points.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from azero.rules.game import Game, State, side
from azero_games.go.board import board_of
from azero_games.go.capturing import capturing_move
from azero_games.go.groups import areas_of
from azero_games.go.gtp.record import ControllerGame
from azero_games.go.judge import Verdict, judge
from azero_games.go.tactics import eyes_of, tactics_of

_SURE = 0.9  # the ownership of a point that is settled
_AT_RISK = 0.5  # and that of one which the opponent may well take
_TRIED = 12  # moves of each kind, in the search for one that wins
_TRIAL_GAMES = 100

Choice = Callable[[Sequence[int]], int]
"""The player's move among some legal ones, of which the first gains most at once."""


class _Leads(NamedTuple):
    """The mover's."""

    counted: float
    secure: float  # if it loses all that is at risk

    @property
    def results(self) -> tuple[int, ...]:
        return tuple(np.sign(self).tolist())


class Ending:
    """A position in which the mover may pass, and the points where it may play instead."""

    def __init__(
        self, game: Game, position: ControllerGame, state: State, legal: Sequence[int]
    ) -> None:
        self._game, self._position, self._state = game, position, state
        self._mover, self._size = state.current_player(), position.setup.size
        self._pass, self._verdict = self._size**2, judge(state)
        self._leads = self._leads_in(position, self._verdict)
        self._board = board_of(state).ravel()
        eyes = eyes_of(self._board, self._size, 1 + self._mover)
        self._points = np.array([a for a in legal if a < self._pass and not eyes[a]], int)

    def instead_of_pass(self, choose: Choice, cleanup: bool) -> int:
        """The pass, unless something is left to do. With `cleanup`, that includes captures."""
        if self._leads.secure <= 0 and (rescue := self._rescue()) is not None:
            return rescue
        if cleanup:
            capture = capturing_move(self._game, self._state, self._verdict.dead)
            if capture is not None:
                return capture
        points = self._neutral_points() or [self._pass]
        return choose(points) if len(points) > 1 else points[0]

    def is_needless(self, point: int) -> bool:
        """Whether the mover has won already, and can only lose points by that move."""
        if self._leads.counted <= 0 or not self._verdict.area[point]:
            return False
        if abs(self._verdict.ownership[point]) >= _SURE:
            return True
        return self._leads_after(point).counted <= 0

    def _neutral_points(self) -> list[int]:
        """Those that it can take without going into atari, by the area that they gain."""
        own = np.where(self._board, ((self._board - 1) ^ self._mover) + 1, 0).astype(np.int8)
        liberties = tactics_of(own[None], self._size)[0, 0]
        points = self._points[
            (self._verdict.area[self._points] == 0) & (liberties[self._points] > 1)
        ]
        boards = np.tile(self._board * ~self._verdict.dead, (len(points), 1))
        boards[np.arange(len(points)), points] = 1 + self._mover
        gains = side(self._mover) * areas_of(boards, self._size).sum(1)
        return points[np.argsort(-gains, kind="stable")].tolist()

    def _rescue(self) -> int | None:
        """A move that would change the result: it closes a border, or it kills or lives."""
        certainty = abs(self._verdict.ownership[self._points])
        doubtful = self._points[np.argsort(certainty)[: np.count_nonzero(certainty < _SURE)]]
        tried = [*self._neutral_points()[:_TRIED], *doubtful[:_TRIED].tolist()]
        leads = {point: self._leads_after(point) for point in dict.fromkeys(tried)}
        better = [point for point in leads if leads[point].results > self._leads.results]
        return max(better, key=lambda point: (leads[point].results, leads[point]), default=None)

    def _leads_after(self, point: int) -> _Leads:
        moved = self._position.with_move(self._mover, point)
        return self._leads_in(moved, judge(self._state.child(point), _TRIAL_GAMES))

    def _leads_in(self, position: ControllerGame, verdict: Verdict) -> _Leads:
        sign = side(self._mover)
        lead = sign * position.lead(verdict)
        at_risk = (verdict.area == sign) & (sign * verdict.ownership < _AT_RISK)
        return _Leads(lead, lead - 2 * int(at_risk.sum()))
