"""Games and test positions as plain data. M is the number of moves in a game, chance's included."""

import dataclasses
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from azero.base.files import check_version, write_atomically
from azero.base.ragged import Ragged
from azero.rules.game import Game, State

GAMES_FORMAT = 1
_ESTIMATES_FORMAT = 2  # of a file of games that has any
OWNED = 127  # an ownership of 1, in 8 bits
_SMALLEST_TARGET = 1e-4  # smaller probabilities are not stored
FORFEIT = "forfeit: "  # starts an ending, before its reason
RANDOM_PLAY, STRAYED = "random play", "strayed"  # endings of the games that `data label` makes up
DAMAGE = OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error
"""What `read_games` may raise for a file that is not whole."""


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
    title: str = ""  # such as its event and date
    comments: Mapping[int, str] = {}  # by the number of actions before each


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


class GameColumns(NamedTuple):
    """G games as flat arrays, which are sent and stored with no work for each game.

    The games have M moves between them, and those have T actions in their policy targets.
    """

    game: np.ndarray  # [G] str
    start: np.ndarray  # [G] str
    ending: np.ndarray  # [G] str
    version: np.ndarray  # [G] int64
    returns: np.ndarray  # [G, 2] float32; NaN without a result
    length: np.ndarray  # [G] int32
    action: np.ndarray  # [M] int32
    value: np.ndarray  # [M] float16
    policy_length: np.ndarray  # [M] int32
    policy_action: np.ndarray  # [T] int32
    policy_probability: np.ndarray  # [T] float16
    # Estimates, at E moves. Each has a row in `estimate_ownership`, which is flat.
    estimate_shape: np.ndarray  # [G, 2] int32: how many each game has, and their places
    estimate_move: np.ndarray  # [E] int32
    estimate_margin: np.ndarray  # [E] float16
    estimate_ownership: np.ndarray  # int8

    @classmethod
    def of(cls, records: Sequence[GameRecord]) -> "GameColumns":
        """Of one or more games."""
        return cls(
            game=np.array([r.game for r in records]),
            start=np.array([r.start for r in records]),
            ending=np.array([r.ending for r in records]),
            version=np.array([r.version for r in records], np.int64),
            returns=np.array([r.returns or (np.nan, np.nan) for r in records], np.float32),
            length=np.array([len(r.actions) for r in records], np.int32),
            action=np.concatenate([r.actions for r in records]),
            value=np.concatenate([r.values for r in records]),
            policy_length=np.concatenate([r.targets.lengths for r in records]).astype(np.int32),
            policy_action=np.concatenate([r.targets.items for r in records]),
            policy_probability=np.concatenate([r.policy for r in records]),
            **_estimate_columns([r.estimates for r in records]),
        )

    @classmethod
    def joined(cls, parts: Sequence["GameColumns"]) -> "GameColumns":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def positions(self) -> int:
        return int(np.count_nonzero(self.policy_length))

    def records(self) -> list[GameRecord]:
        move_offsets = np.cumulative_sum(self.length, include_initial=True)
        policy_offsets = np.cumulative_sum(self.policy_length, dtype=np.int64, include_initial=True)
        records, estimates = [], self._estimates()
        for index, (first, second) in enumerate(self.returns.tolist()):
            moves = slice(move_offsets[index], move_offsets[index + 1])
            offsets = policy_offsets[moves.start : moves.stop + 1]
            entries = slice(offsets[0], offsets[-1])
            records.append(
                GameRecord(
                    str(self.game[index]),
                    self.action[moves],
                    Ragged(self.policy_action[entries], offsets - offsets[0]),
                    self.policy_probability[entries],
                    self.value[moves],
                    None if np.isnan(first) else (first, second),
                    str(self.ending[index]),
                    str(self.start[index]),
                    int(self.version[index]),
                    estimates.get(index),
                )
            )
        return records

    def save(self, path: Path, quickly: bool = False) -> None:
        """As a compressed `.npz`, which is a little larger if written `quickly`."""
        buffer, level = io.BytesIO(), 1 if quickly else None
        columns = {"format": np.array(_ESTIMATES_FORMAT), **self._asdict()}
        if not len(self.estimate_move):  # then every release can read it
            columns = {name: columns[name] for name in columns if not name.startswith("estimate_")}
            columns["format"] = np.array(GAMES_FORMAT)
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, column)
        write_atomically(path, buffer.getvalue())

    def _estimates(self) -> dict[int, Estimates]:
        """By the index of each game that has any."""
        found, move, place = {}, 0, 0
        for index in np.flatnonzero(self.estimate_shape[:, 0]).tolist():
            count, places = self.estimate_shape[index].tolist()
            moves, owners = slice(move, move + count), slice(place, place + count * places)
            ownership = self.estimate_ownership[owners].reshape(count, places)
            found[index] = Estimates(
                self.estimate_move[moves], self.estimate_margin[moves], ownership
            )
            move, place = moves.stop, owners.stop
        return found


def _estimate_columns(games: Sequence[Estimates | None]) -> dict[str, np.ndarray]:
    none = Estimates(np.zeros(0, np.int32), np.zeros(0, np.float16), np.zeros((0, 0), np.int8))
    given = [none, *filter(None, games)]
    return {
        "estimate_shape": np.array([(e or none).ownership.shape for e in games], np.int32),
        "estimate_move": np.concatenate([e.moves for e in given]),
        "estimate_margin": np.concatenate([e.margins for e in given]),
        "estimate_ownership": np.concatenate([e.ownership.ravel() for e in given]),
    }


def save_games(path: Path, records: Sequence[GameRecord]) -> None:
    """Writes one or more games."""
    GameColumns.of(records).save(path)


def read_games(path: Path) -> list[GameRecord]:
    with path.open("rb") as file:
        columns = dict(np.load(file))
    check_version(path, int(columns["format"]), _ESTIMATES_FORMAT)
    if columns["format"] < _ESTIMATES_FORMAT:
        columns |= _estimate_columns([None] * len(columns["game"]))
    return GameColumns(*(columns[name] for name in GameColumns._fields)).records()
