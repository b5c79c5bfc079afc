"""A shard is a file of games that is written once. Runs and data sets keep all their games so.

`run_games.py` lists a run's shards by their names, and `data/store.py` a data set's in a manifest.
"""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from azero.base.errors import UserError
from azero.base.files import check_version, write_atomically
from azero.base.ragged import Ragged
from azero.rules.records import GAMES_FORMAT, Estimates, GameRecord

_ESTIMATES_FORMAT = 2  # of a file of games that has any
_VECTORS_FORMAT = 3  # of games other than duels
_DAMAGE = OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error


class DamagedShard(UserError):
    """The file is not whole, or is no shard at all."""


def save_games(path: Path, records: Sequence[GameRecord]) -> None:
    """Writes one or more games."""
    GameColumns.of(records).save(path)


def read_games(path: Path) -> list[GameRecord]:
    try:
        with path.open("rb") as file:
            columns = dict(np.load(file))
        check_version(path, int(columns["format"]), _VECTORS_FORMAT)
        if columns["format"] < _ESTIMATES_FORMAT:
            columns |= _estimate_columns([None] * len(columns["game"]))
        return GameColumns(*(columns[name] for name in GameColumns._fields)).records()
    except _DAMAGE:
        raise DamagedShard(f"{path} is damaged, or is no .npz file of azero's games") from None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class GameColumns(NamedTuple):
    """G games as flat arrays, which are sent and stored with no work for each game.

    The games have M moves between them, and those have T actions in their policy targets.
    """

    game: np.ndarray  # [G] str
    start: np.ndarray  # [G] str
    ending: np.ndarray  # [G] str
    version: np.ndarray  # [G] int64
    returns: np.ndarray  # [G, players] float32; NaN without a result
    length: np.ndarray  # [G] int32
    action: np.ndarray  # [M] int32
    value: np.ndarray  # [M, players] float32; in a duel, [M] float16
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
            returns=np.array([r.returns or (np.nan,) * r.players for r in records], np.float32),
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
        for index, returns in enumerate(self.returns.tolist()):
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
                    None if np.isnan(returns[0]) else tuple(returns),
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
        if self.value.ndim > 1:
            columns["format"] = np.array(_VECTORS_FORMAT)
        elif not len(self.estimate_move):  # then every release can read it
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
