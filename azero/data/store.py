"""A data set on disk: files of games, and a manifest that lists them with their checksums."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field

from azero.base.errors import UserError, unknown
from azero.base.files import check_version, read_text, user_path, write_atomically
from azero.base.settings import Settings
from azero.plugins.rule_changes import check_same_rules
from azero.rules.records import GameRecord
from azero.storage.folder import MANIFEST
from azero.storage.shards import checksum, read_games, save_games

DATASET_FORMAT = 2

Split = Literal["train", "validation", "test"]
Value = Literal["outcome", "margin", "search"]
SPLITS: dict[Split, int] = dict(zip(get_args(Split), (90, 2, 8), strict=True))  # percent of games


class Shard(Settings):
    """A manifest's entry."""

    file: str = Field(pattern=r"^[\w-]+\.npz$")
    split: Split
    game: str
    games: int = Field(ge=1)
    moves: int = Field(ge=0)
    positions: int = Field(ge=0)  # the moves with a policy target
    sha256: str

    @classmethod
    def of(cls, path: Path, split: Split, records: Sequence[GameRecord], sha256: str) -> "Shard":
        return cls(
            file=path.name,
            split=split,
            game=records[0].game,
            games=len(records),
            moves=sum(len(record.actions) for record in records),
            positions=sum(record.positions for record in records),
            sha256=sha256,
        )


class Manifest(Settings):
    format: int = DATASET_FORMAT
    game: str  # of a model that is fitted to it; its shards may be of other boards too
    value: Value  # what the value target is
    source: dict[str, Any]  # how it was made
    shards: tuple[Shard, ...] = ()
    finished: bool = True  # whether the command that made it came to its end; new in format 2

    def games(self, split: str = "all") -> Counter[tuple[str, str]]:
        """By split and board."""
        counts = Counter[tuple[str, str]]()
        for shard in self.shards:
            if split in (shard.split, "all"):
                counts[shard.split, shard.game] += shard.games
        return counts


def split_of(record: GameRecord) -> Split:
    """By the start and the moves: so a game lies whole in one split, with its copies."""
    moves = record.start.encode() + record.actions.astype("<i4").tobytes()
    lot = int.from_bytes(hashlib.sha256(moves).digest()[:8]) % 100
    for split, percent in SPLITS.items():
        if (lot := lot - percent) < 0:
            return split
    raise AssertionError("the splits must add up to 100")


class Dataset:
    def __init__(self, path: Path | str) -> None:
        self.path = user_path(path)
        file = self.path / MANIFEST
        if not file.is_file():
            raise UserError(f"{path} is not a data set: make one with azero data")
        try:
            values = json.loads(read_text(file))
            check_version(file, values["format"], DATASET_FORMAT)
            self.digest: str = values.pop("sha256")
            self.manifest = Manifest.model_validate(values)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise self._damaged(MANIFEST) from None
        if self.digest != _digest(values):
            raise self._damaged(MANIFEST)
        self.margin_weight = float(self.manifest.value == "margin")
        self.td_lambda = 0.0 if self.manifest.value == "search" else 1.0

    def for_search(self, margin_weight: float) -> "Dataset":
        """A view in which a teacher's values have that share of the margin, as endings then do."""
        view = copy.copy(self)
        if self.manifest.value == "search":
            view.margin_weight = margin_weight
        return view

    def shards(self, split: str = "all") -> list[Shard]:
        if split not in (*SPLITS, "all"):
            raise unknown("split", split, [*SPLITS, "all"])
        return [shard for shard in self.manifest.shards if split in (shard.split, "all")]

    def positions(self, split: str = "all") -> int:
        return sum(shard.positions for shard in self.shards(split))

    def boards(self) -> list[str]:
        return list(dict.fromkeys([self.manifest.game, *(shard.game for shard in self.shards())]))

    def only(self, game_names: Collection[str]) -> "Dataset":
        """A view without the games of its other boards."""
        view, shards = copy.copy(self), tuple(s for s in self.shards() if s.game in game_names)
        game = self.manifest.game if self.manifest.game in game_names else next(iter(game_names))
        view.manifest = self.manifest.model_copy(update={"game": game, "shards": shards})
        return view

    def check_finished(self) -> None:
        if not self.manifest.finished:
            raise UserError(
                f"{self.path} is unfinished: run the command that began it again, or add "
                f"--unfinished to use the {self.manifest.games().total():,} games that it has"
            )

    def verify(self) -> None:
        for shard in self.shards():
            self._verify(shard)
        check_same_rules(self.manifest.game, self.records(), self.path)

    def read(self, shard: Shard) -> list[GameRecord]:
        return read_games(self._verify(shard))

    def records(self, split: str = "all") -> Iterator[GameRecord]:
        """One shard is in memory at a time."""
        return (record for shard in self.shards(split) for record in self.read(shard))

    def _verify(self, shard: Shard) -> Path:
        path = self.path / shard.file
        if not path.is_file():
            if Dataset(self.path).digest != self.digest:
                raise UserError(f"another command is writing {self.path}: let it finish")
            raise self._damaged(shard.file, "missing")
        if checksum(path) != shard.sha256:
            raise self._damaged(shard.file)
        return path

    def _damaged(self, file: str, fault: str = "damaged") -> UserError:
        return UserError(f"{self.path / file} is {fault}: restore it, or make the data set again")


def save_shard(path: Path, split: Split, records: Sequence[GameRecord]) -> Shard:
    save_games(path, records)
    return Shard.of(path, split, records, checksum(path))


def save_manifest(folder: Path, manifest: Manifest) -> None:
    values = manifest.model_dump(mode="json")
    values["sha256"] = _digest(values)
    write_atomically(folder / MANIFEST, json.dumps(values, indent=1).encode())


def _digest(values: dict[str, Any]) -> str:
    """Of a manifest as it is stored, so that a field added later spoils no older data set."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
