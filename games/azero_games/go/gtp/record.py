"""The game that a controller has described, which may break rules that OpenSpiel keeps."""

import dataclasses
from dataclasses import dataclass

from azero.base.errors import UserError
from azero.rules.game import State
from azero_games.go.judge import Verdict, all_alive, judge
from azero_games.go.rule_sets import CHINESE, Rules
from azero_games.go.setup import Setup, playable


@dataclass(frozen=True)
class ControllerGame:
    setup: Setup  # with the komi as it was given
    rules: Rules = CHINESE
    handicap: int = 0
    moves: tuple[tuple[int, int], ...] = ()  # the player and the action

    def state(self, mover: int | None = None) -> State:
        """Never a finished one. Raises if the last move is illegal; a repetition is allowed."""
        if mover is None:
            mover = 1 - self.moves[-1][0] if self.moves else self.setup.mover
        komi = self.rules.area_komi(self.setup.komi, self.handicap, self._surplus(), mover)
        state = dataclasses.replace(self.setup, komi=komi).state()
        players = [1 - self.setup.mover, *(player for player, _ in self.moves)]
        out_of_turn = [n for n in range(1, len(players)) if players[n] == players[n - 1]]
        forgotten = max(out_of_turn, default=0)  # no history before that move is kept
        for number, (player, action) in enumerate(self.moves, 1):
            if number < forgotten and state.current_player() == 1 - player:
                state.apply_action(self.setup.size**2)  # far quicker than a new set-up
            state = playable(state, player)
            if number == len(self.moves) and action not in state.legal_actions():
                raise UserError("illegal move")
            state.apply_action(action)
        return playable(state, mover)

    def after(self, player: int, action: int) -> "ControllerGame":
        """Raises if the move is illegal."""
        position = self.with_move(player, action)
        position.state()
        return position

    def with_move(self, player: int, action: int) -> "ControllerGame":
        return dataclasses.replace(self, moves=(*self.moves, (player, action)))

    def verdict(self) -> Verdict:
        return (judge if self.rules.friendly_pass_ok else all_alive)(self.state())

    def lead(self, verdict: Verdict) -> float:
        """Black's, under its rules."""
        return self.rules.lead(verdict, self.setup.komi, self.handicap, self._surplus())

    def _surplus(self) -> int:
        played = sum(1 - 2 * player for player, action in self.moves if action < self.setup.size**2)
        return len(self.setup.black) - len(self.setup.white) + played
