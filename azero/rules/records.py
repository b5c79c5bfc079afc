"""Games and test positions as plain data. M is the number of moves in a game, chance's included."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.game import Game, State

GAMES_FORMAT = 1
OWNED = 127  # an ownership of 1, in 8 bits
_SMALLEST_TARGET = 1e-4  # smaller probabilities are not stored
FORFEIT = "forfeit: "  # starts an ending, before its reason
RANDOM_PLAY, STRAYED = "random play", "strayed"  # endings of the games that `data label` makes up


class Estimates(NamedTuple):
    """How a teacher expects a game to end, at E of its moves. Each is player 0's."""

    moves: np.ndarray  # [E] int32
    margins: np.ndarray  # [E] float16
    ownership: np.ndarray  # [E, O] int8, from OWNED to -OWNED


@dataclass(frozen=True)
class GameRecord:
    game: str  # an OpenSpiel game string
    actions: np.ndarray  # [M] int32
    targets: Ragged  # for each move, the actions of its policy target; none if it teaches nothing
    policy: np.ndarray  # float16 probabilities, in line with targets.items
    values: np.ndarray  # [M] float16: the search's value for player 0; NaN where none ran
    returns: tuple[float, float] | None  # in [-1, 1]; None if the game has no result
    ending: str = "finished"  # docs/formats.md lists the others
    start: str = ""  # a set-up position in the game's own notation
    version: int = 0  # the number of the weights that made the first searched move
    estimates: Estimates | None = None

    @classmethod
    def of_moves(
        cls, game: str, actions: Sequence[int], value: float | None, ending: str = "finished"
    ) -> "GameRecord":
        """A game without training targets. `value` is player 0's return."""
        return cls(
            game,
            np.array(actions, np.int32),
            Ragged.empty(len(actions)),
            np.zeros(0, np.float16),
            np.full(len(actions), np.nan, np.float16),
            zero_sum(value),
            ending,
        )

    def teaching(
        self, targets: Mapping[int, tuple[np.ndarray, np.ndarray]], values: Mapping[int, float]
    ) -> "GameRecord":
        """With those actions and their probabilities, and player 0's values, at those moves."""
        lengths, actions = np.zeros(len(self.actions), np.int64), [np.zeros(0, np.int32)]
        policy, searched = [np.zeros(0)], np.full(len(self.actions), np.nan, np.float16)
        for move in sorted(targets.keys() & range(len(self.actions))):
            legal, shares = targets[move]
            kept = shares >= min(_SMALLEST_TARGET, shares.max())
            actions.append(legal[kept])
            policy.append(shares[kept])
            lengths[move] = len(actions[-1])
        for move in values.keys() & range(len(self.actions)):
            searched[move] = values[move]
        offsets = np.cumulative_sum(lengths, include_initial=True)
        return dataclasses.replace(
            self,
            targets=Ragged(np.concatenate(actions, dtype=np.int32), offsets),
            policy=np.concatenate(policy).astype(np.float16),
            values=searched,
        )

    def imitating(self, moves: Sequence[bool]) -> "GameRecord":
        """With its own moves as the targets, where [M] is True."""
        taught = np.array(moves, bool)
        offsets = np.cumulative_sum(taught, dtype=np.int64, include_initial=True)
        policy = np.ones(offsets[-1], np.float16)
        return dataclasses.replace(
            self, targets=Ragged(self.actions[taught], offsets), policy=policy
        )

    def only(self, moves: np.ndarray) -> "GameRecord":
        """Without the policy targets of the moves that are False in [M]."""
        kept = moves[self.targets.rows]
        offsets = np.cumulative_sum(self.targets.lengths * moves, include_initial=True)
        targets = Ragged(self.targets.items[kept], offsets)
        return dataclasses.replace(self, targets=targets, policy=self.policy[kept])

    def states(self, game: Game) -> Iterator[State]:
        """As `Game.walk` gives them. Its moves were checked when it was made."""
        return game.walk(self.actions.tolist(), self.start, len(self.actions), check=False)

    def target(self, move: int) -> dict[int, float]:
        """That move's policy target, by action. It is empty if the move is not trained on."""
        span = self.targets.span(range(len(self.actions))[move])
        return dict(zip(self.targets.items[span].tolist(), self.policy[span].tolist(), strict=True))

    @property
    def positions(self) -> int:
        """The number of moves with a policy target."""
        return int(np.count_nonzero(self.targets.lengths))

    @property
    def searched(self) -> bool:
        """Whether any move has a search's value."""
        return not np.isnan(self.values).all()

    def to_json(self, names: Sequence[str]) -> str:
        head = {"format": GAMES_FORMAT, "game": self.game, "players": list(names)}
        result = {"returns": self.returns, "ending": self.ending}
        return json.dumps({**head, "start": self.start, "actions": self.actions.tolist(), **result})


class Imported(NamedTuple):
    """A game from a user's file."""

    record: GameRecord
    moves: int  # as the file counts them
    names: Sequence[str] = ("", "")  # of players 0 and 1, if the reader knows them
    ratings: Sequence[int] = (0, 0)


@dataclass(frozen=True)
class Problem:
    """A test position, and the moves that solve it."""

    id: str
    group: str
    game: str
    actions: tuple[int, ...]
    good: tuple[int, ...]
    start: str = ""


def zero_sum(value: float | None) -> tuple[float, float] | None:
    """Both players' returns, from player 0's."""
    return None if value is None else (0.0 + value, 0.0 - value)
