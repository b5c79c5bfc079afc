"""Games and test positions as plain data. Axes: M moves of a game, with chance's; Q players."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.game import Game, State
from azero.rules.payoffs import Returns, zero_sum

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
    values: np.ndarray  # [M, Q] float32: the search's, or NaN; in a duel [M] float16: player 0's
    returns: Returns | None  # as from `Game.returns`; None if the game has no result
    ending: str = "finished"  # docs/formats.md lists the others
    start: str = ""  # a set-up position in the game's own notation
    version: int = 0  # the number of the weights that made the first searched move
    estimates: Estimates | None = None

    @classmethod
    def of_moves(
        cls, game: str, actions: Sequence[int], value: float | None, ending: str = "finished"
    ) -> "GameRecord":
        """A duel without training targets. `value` is player 0's return."""
        return cls(
            game,
            np.array(actions, np.int32),
            Ragged.empty(len(actions)),
            np.zeros(0, np.float16),
            np.full(len(actions), np.nan, np.float16),
            zero_sum(value),
            ending,
        )

    @classmethod
    def of_game(
        cls, game: Game, actions: Sequence[int], returns: Returns | None, ending: str = "finished"
    ) -> "GameRecord":
        """Any game without training targets."""
        record = cls.of_moves(game.name, actions, None, ending)
        shape = len(actions), game.payoffs.players
        values = record.values if game.payoffs.is_duel else np.full(shape, np.nan, np.float32)
        return dataclasses.replace(record, values=values, returns=returns)

    @property
    def is_duel(self) -> bool:
        return self.values.ndim == 1

    @property
    def players(self) -> int:
        return 2 if self.is_duel else self.values.shape[1]

    @property
    def values_by_player(self) -> np.ndarray:
        """[M, Q], in a duel too."""
        return np.column_stack([self.values, -self.values]) if self.is_duel else self.values

    def teaching(
        self, targets: Mapping[int, tuple[np.ndarray, np.ndarray]], values: Mapping[int, Any]
    ) -> "GameRecord":
        """With those actions and their probabilities, and those values [Q], at those moves."""
        lengths, actions = np.zeros(len(self.actions), np.int64), [np.zeros(0, np.int32)]
        policy, searched = [np.zeros(0)], np.full((len(self.actions), self.players), np.nan)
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
            values=(searched[:, 0] if self.is_duel else searched).astype(self.values.dtype),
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
