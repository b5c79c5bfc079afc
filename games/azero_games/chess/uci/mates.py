"""The shortest mate, by trying every line. A network's search may prove a longer one, or none."""

import itertools
from collections.abc import Callable, Sequence

from azero.base.compiling import is_compiling
from azero.rules.game import State
from azero_games.chess.graph import GraphEncoder

MAX_POSITIONS = 500_000  # enough for a mate in three among many pieces
_BETWEEN_CHECKS = 64  # positions


class Unsettled(Exception):
    """The search was stopped, or has too many lines to try."""


def may_mate_in_two(state: State, actions: Sequence[int]) -> list[int]:
    """It rules out most moves at little cost: after one reply to each, there is no mate in one."""
    if is_compiling():  # the kernels would be too slow
        return [action for action in actions if state.action_to_string(action)[-1] in "+#"]
    ends, answered = [], {}
    for action in actions:
        if (child := state.child(action)).is_terminal():
            ends.append(action)
        elif not (after := child.child(child.legal_actions()[0])).is_terminal():
            answered[action] = after
    if not answered:
        return ends
    mating = GraphEncoder(state.get_game()).can_mate(list(answered.values()))
    return [*ends, *itertools.compress(answered, mating)]


class MateSearch:
    def __init__(self, stopped: Callable[[], bool]) -> None:
        self._stopped = stopped
        self.positions = 0
        self._defences: dict[int, int] = {}  # the last one that held, by the moves left

    def shortest(self, state: State, moves: int, allowed: Sequence[int]) -> list[int]:
        """The line of a mate in at most that many moves. It is empty if there is none."""
        for length in range(1, moves + 1):
            if line := self._attack(state, length, allowed):
                return line
        return []

    def _attack(self, state: State, moves: int, actions: Sequence[int]) -> list[int]:
        """Moves that leave few replies come first."""
        children = {action: self._child(state, action) for action in actions}
        for action in sorted(children, key=lambda action: len(children[action].legal_actions())):
            if any((child := children[action]).returns()):
                return [action]
            if moves > 1 and (line := self._defend(child, moves - 1)):
                return [action, *line]
        return []

    def _defend(self, state: State, moves: int) -> list[int]:
        """The longest defence, if every one is mated within that many moves."""
        longest: list[int] = []
        for action in sorted(state.legal_actions(), key=lambda a: a != self._defences.get(moves)):
            child = self._child(state, action)
            if not (line := self.shortest(child, moves, child.legal_actions())):
                self._defences[moves] = action
                return []
            longest = max(longest, [action, *line], key=len)
        return longest

    def _child(self, state: State, action: int) -> State:
        self.positions += 1
        if self.positions % _BETWEEN_CHECKS == 0 and (
            self.positions > MAX_POSITIONS or self._stopped()
        ):
            raise Unsettled
        return state.child(action)
