"""A run's games, in shards."""

import itertools
import logging
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from azero.rules.records import GameRecord
from azero.storage.shards import DamagedShard, GameColumns, read_games

log = logging.getLogger(__name__)

_POSITIONS_PER_FILE = 50_000


class RunShard(NamedTuple):
    """A file is named after the run's totals at its end, so no other record of them can differ."""

    games: int
    positions: int
    path: Path


def shards_in(folder: Path) -> list[RunShard]:
    """Oldest first."""
    names = [re.fullmatch(r"(\d+)-(\d+)\.npz", path.name) for path in folder.glob("*.npz")]
    return sorted(RunShard(int(n[1]), int(n[2]), folder / n[0]) for n in names if n)


class GameStore:
    def __init__(self, folder: Path, do: Callable[..., None] = operator.call) -> None:
        """Files are written by `do(function, *arguments)`, which may leave that for later."""
        self._folder, self._do = folder, do
        self._shards = shards_in(folder)
        self.games, self.positions = self._shards[-1][:2] if self._shards else (0, 0)
        self._unsaved: list[GameColumns] = []
        self._saved_positions = self.positions

    def add(self, parts: Sequence[GameColumns]) -> None:
        for part in parts:
            self._unsaved.append(part)
            self.games += len(part.length)
            self.positions += part.positions
            if self.positions - self._saved_positions >= _POSITIONS_PER_FILE:
                self.flush()

    def flush(self) -> None:
        if self._unsaved:
            path = self._folder / f"{self.games:010d}-{self.positions:012d}.npz"
            self._folder.mkdir(exist_ok=True)
            self._do(_write, path, self._unsaved)
            self._shards.append(RunShard(self.games, self.positions, path))
            self._unsaved, self._saved_positions = [], self.positions

    def newest(self, positions: int) -> Iterator[list[GameRecord]]:
        """The files that hold the last `positions`, oldest first."""
        return (_read(s) for s in self._shards if s.positions > self.positions - positions)


def newest_games(folder: Path, count: int, last: int | None) -> tuple[int, dict[int, GameRecord]]:
    """The run's total, and so many games by their numbers from 1, going back from `last`."""
    shards, found = shards_in(folder), dict[int, GameRecord]()
    total = shards[-1].games if shards else 0
    last = total if last is None else last
    earlier = [0, *(shard.games for shard in shards)]
    for before, shard in reversed(list(zip(earlier, shards, strict=False))):
        if before < last and len(found) < count:
            numbered = zip(itertools.count(shard.games, -1), reversed(_read(shard)))
            found |= {number: record for number, record in numbered if number <= last}
    return total, dict(itertools.islice(found.items(), count))


def _write(path: Path, parts: Sequence[GameColumns]) -> None:
    GameColumns.joined(parts).save(path, quickly=True)


def _read(shard: RunShard) -> list[GameRecord]:
    try:
        return read_games(shard.path)
    except DamagedShard:
        log.warning("%s is damaged; its games are left out", shard.path)
        return []
