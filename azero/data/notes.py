"""What a teacher has said of the positions of one game."""

import dataclasses

import numpy as np

from azero.rules.game import Game, State, side
from azero.rules.player import Advice
from azero.rules.records import OWNED, Estimates, GameRecord

Target = tuple[np.ndarray, np.ndarray]  # actions in ascending order, and their shares


class Notes:
    def __init__(self, game: Game) -> None:
        self._game = game
        self.targets: dict[int, Target] = {}  # each of these is by the move's number
        self._values: dict[int, np.ndarray] = {}
        self._scores: dict[int, tuple[float, np.ndarray]] = {}  # player 0's margin and ownership

    def add(self, move: int, state: State, advice: Advice) -> None:
        self.targets[move] = advice.actions, advice.policy
        self._values[move] = advice.by_player(self._game, state)
        if advice.ownership is not None:
            sign = side(state.current_player())
            self._scores[move] = sign * advice.margin, sign * advice.ownership

    def written_into(self, record: GameRecord) -> GameRecord:
        """They take the place of the record's own targets and values."""
        taught = record.teaching(self.targets, self._values)
        if not (moves := [move for move in self._scores if move < len(record.actions)]):
            return taught
        margins, owners = zip(*(self._scores[move] for move in moves), strict=True)
        ownership = np.rint(OWNED * np.clip(owners, -1, 1)).astype(np.int8)
        estimates = Estimates(np.array(moves, np.int32), np.array(margins, np.float16), ownership)
        return dataclasses.replace(taught, estimates=estimates)


def blend(first: Target, second: Target, share: float) -> Target:
    """With that share of the second."""
    actions, places = np.unique(np.append(first[0], second[0]), return_inverse=True)
    return actions, np.bincount(places, np.append((1 - share) * first[1], share * second[1]))
