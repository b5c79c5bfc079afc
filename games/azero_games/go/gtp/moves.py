"""From a player to the move that the engine gives, with reports on the way if it is a model."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np

from azero.base.errors import UserError
from azero.players.network import NetworkPlayer
from azero.rules.game import State
from azero.rules.player import Player
from azero.search import Limits
from azero_games.go.board import board_of
from azero_games.go.gtp.analysis import LeelaReport, Request
from azero_games.go.gtp.passing import Ending
from azero_games.go.gtp.protocol import UNTIL_INPUT
from azero_games.go.gtp.record import ControllerGame

_ANALYSIS_SIMULATIONS = 20_000  # which bounds the tree's memory
_LATE = 1 / 3  # of the board is full before a move can be needless, unless the opponent has passed


class Turn:
    """One player's turn in a position."""

    def __init__(
        self, player: Player, position: ControllerGame, request: Request, seconds: float = math.inf
    ) -> None:
        self._player, self._position, self._request = player, position, request
        self._deadline, self._pass = time.monotonic() + seconds, position.setup.size**2
        self.state = position.state(request.mover)
        self._legal = request.permitted(
            self.state.current_player(), 0, player.game.legal_actions(self.state)
        )
        if not self._legal:
            raise UserError("no legal move is left to search")

    def move(self, rng: np.random.Generator, cleanup: bool) -> int:
        if isinstance(self._player, NetworkPlayer):
            return self._checked(self._search(self._root_moves()), cleanup)
        return self._checked(self._player.choose([self.state], [rng])[0], cleanup)

    def reported_move(self, kind: type[LeelaReport]) -> Generator[str, None, int]:
        limits = self._limits(self._root_moves())
        yield from (line for line in self._reports(kind, limits) if line != UNTIL_INPUT)
        return self._checked(self._model.driver.search.result(0).action, cleanup=False)

    def analysis(self, kind: type[LeelaReport]) -> Iterator[str]:
        limits = replace(
            self._limits(self._legal), simulations=_ANALYSIS_SIMULATIONS, open_ended=True
        )
        yield from self._reports(kind, limits)
        while True:
            yield UNTIL_INPUT
            time.sleep(0.01)

    @property
    def _model(self) -> NetworkPlayer:
        assert isinstance(self._player, NetworkPlayer)
        return self._player

    def _reports(self, kind: type[LeelaReport], limits: Limits) -> Iterator[str]:
        report = kind(self._request, self._model.loaded, self.state, self._legal)
        interval = max(self._request.interval, 0.01)
        due = time.monotonic() + interval
        for search in self._model.driver.ponder(self.state, limits):
            if time.monotonic() >= due:
                yield report(search)
                due = time.monotonic() + interval
            yield UNTIL_INPUT
        yield report(search)

    def _root_moves(self) -> Sequence[int]:
        """None, which leaves them to the game, unless some are ruled out."""
        return self._legal if self._request.restrictions else ()

    def _narrow(self, state: State, actions: list[int]) -> list[int]:
        depth = state.move_number() - self.state.move_number()
        return self._request.permitted(state.current_player(), depth, actions) or [self._pass]

    def _limits(self, moves: Sequence[int]) -> Limits:
        seconds = max(0.0, self._deadline - time.monotonic())
        narrow = self._narrow if self._request.restrictions else None
        return Limits(seconds=seconds, moves=moves, narrow=narrow)

    def _search(self, moves: Sequence[int]) -> int:
        return self._model.driver.think(self.state, self._limits(moves)).result(0).action

    def _checked(self, action: int, cleanup: bool) -> int:
        """That move, or a better one by the count of the position's own rules."""
        is_model = isinstance(self._player, NetworkPlayer)
        cleanup |= not self._position.rules.friendly_pass_ok
        may_stop = is_model and not cleanup and self._pass in self._legal and self._is_late()
        if action != self._pass and not may_stop:
            return action
        ending = Ending(self._player.game, self._position, self.state, self._legal)
        if action != self._pass and not ending.is_needless(action):
            return action
        return ending.instead_of_pass(self._search if is_model else lambda best: best[0], cleanup)

    def _is_late(self) -> bool:
        """Whether the game may be over. Under area scoring one more move costs nothing."""
        moves, rules = self._position.moves, self._position.rules
        if moves and moves[-1][1] == self._pass:
            return True
        return rules.scoring == "TERRITORY" and bool((board_of(self.state) > 0).mean() > _LATE)
