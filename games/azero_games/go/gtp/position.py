"""The game that a controller has described, which may break rules that OpenSpiel keeps."""

import dataclasses
from dataclasses import dataclass

from azero.base.errors import UserError
from azero.rules.game import State
from azero_games.go.setup import Setup, reopened


@dataclass(frozen=True)
class Position:
    setup: Setup
    moves: tuple[tuple[int, int], ...] = ()  # the player and the action
    handicap: int = 0  # under area scoring, White gets a point for each stone

    def state(self, mover: int | None = None) -> State:
        """Never a finished one. Raises if the last move is illegal; a repetition is allowed."""
        state = dataclasses.replace(self.setup, komi=self.setup.komi + self.handicap).state()
        for number, (player, action) in enumerate(self.moves, 1):
            state = _turned(state, player)
            if number == len(self.moves) and action not in state.legal_actions():
                raise UserError("illegal move")
            state.apply_action(action)
        return _turned(state, mover)

    def after(self, player: int, action: int) -> "Position":
        position = dataclasses.replace(self, moves=(*self.moves, (player, action)))
        position.state()
        return position


def _turned(state: State, mover: int | None) -> State:
    playable = not state.is_terminal() and mover in (None, state.current_player())
    return state if playable else reopened(state, mover)
