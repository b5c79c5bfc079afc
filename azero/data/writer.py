"""Writing a data set, so that a crash loses little and the same command can finish it."""

import contextlib
import itertools
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from azero.base.errors import RunError, UserError
from azero.base.files import check_new_folder, locked
from azero.data.store import (
    DATASET_FORMAT,
    Dataset,
    Manifest,
    Shard,
    Split,
    save_manifest,
    save_shard,
    split_of,
)
from azero.rules.records import GameRecord
from azero.storage.folder import MANIFEST

_MOVES_PER_SHARD = 25_000
_SAVE_SECONDS = 5
_SHARD_FILE = re.compile(r"(train|validation|test)-[0-9-]+\.npz")


@dataclass
class _Growing:
    """A shard that has room for more games."""

    number: int
    records: list[GameRecord]
    moves: int


class DatasetWriter:
    """The folder always holds the first games that were added, and is marked until `finish`.

    A growing shard is saved anew each time, so the files do not depend on when the saves came.
    If the manifest names no game, it gets the board with the most positions.
    """

    def __init__(self, path: Path, manifest: Manifest, begun: Dataset | None = None) -> None:
        self._path, self._game = path, manifest.game
        self.manifest = begun.manifest if begun else manifest  # as it was last saved
        self._growing: dict[tuple[Split, str], _Growing] = {}
        self._full: list[tuple[tuple[Split, str], _Growing]] = []  # since the last save
        self._numbers = itertools.count(len(self.manifest.shards))
        self._saved = time.monotonic()
        if begun and not begun.manifest.finished:
            last = {(shard.split, shard.game): n for n, shard in enumerate(begun.shards())}
            for key, number in last.items():
                if (shard := self.manifest.shards[number]).moves < _MOVES_PER_SHARD:
                    self._growing[key] = _Growing(number, begun.read(shard), shard.moves)

    def add(self, records: Iterable[GameRecord], split: Split | None = None) -> None:
        """Each goes to its own split, unless one is given."""
        for record in records:
            key = split or split_of(record), record.game
            if key in self._growing:
                self._growing[key].records.append(record)
                self._growing[key].moves += len(record.actions)
            else:
                self._growing[key] = _Growing(next(self._numbers), [record], len(record.actions))
            if self._growing[key].moves >= _MOVES_PER_SHARD:
                self._full.append((key, self._growing.pop(key)))
        if time.monotonic() >= self._saved + _SAVE_SECONDS:
            self.save()

    def finish(self) -> None:
        self.save(finished=True)

    def save(self, finished: bool = False) -> None:
        try:
            shards = self._save_shards()
            if shards != self.manifest.shards or (finished and not self.manifest.finished):
                self._commit(shards, finished)
        except OSError as error:
            raise RunError(
                f"cannot write to {self._path}: {error.strerror}. It keeps "
                f"{self.manifest.games().total():,} games, and the same command goes on from there"
            ) from None
        self._full, self._saved = [], time.monotonic()

    def _save_shards(self) -> tuple[Shard, ...]:
        shards = dict(enumerate(self.manifest.shards))
        for (split, game), growing in [*self._full, *self._growing.items()]:
            number, games = growing.number, len(growing.records)
            if not (self._path / MANIFEST).exists():  # before any file that it must account for
                empty = {"game": self._game or game, "finished": False}
                save_manifest(self._path, self.manifest.model_copy(update=empty))
            if number not in shards or shards[number].games < games:
                path = self._path / f"{split}-{number:06d}-{games}.npz"
                shards[number] = save_shard(path, split, growing.records)
        return tuple(shards[number] for number in sorted(shards))

    def _commit(self, shards: tuple[Shard, ...], finished: bool) -> None:
        positions = Counter[str]()
        for shard in shards:
            positions[shard.game] += shard.positions
        game = self._game or positions.most_common(1)[0][0]
        changes = {"format": DATASET_FORMAT, "game": game, "shards": shards, "finished": finished}
        save_manifest(self._path, manifest := self.manifest.model_copy(update=changes))
        self.manifest, listed = manifest, {shard.file for shard in shards}
        for path in self._path.iterdir():
            if _SHARD_FILE.fullmatch(path.name) and path.name not in listed:
                path.unlink()


@contextlib.contextmanager
def writing(path: Path, manifest: Manifest, extend: bool = False) -> Iterator[DatasetWriter]:
    """A new data set, or an unfinished one from the same source; with `extend`, any from it.

    The games that were added are kept, also after an error or Ctrl-C.
    """
    _begun(path, manifest, extend)  # a folder that is refused gets no lock file
    with locked(path, "another command"):
        if begun := _begun(path, manifest, extend):
            begun.verify()
        writer = DatasetWriter(path, manifest, begun)
        try:
            yield writer
        finally:
            writer.save()


def _begun(path: Path, manifest: Manifest, extend: bool) -> Dataset | None:
    data = Dataset(path) if (path / MANIFEST).exists() else None
    if not data or (data.manifest.finished and not extend):
        check_new_folder(path)
        return None
    old, new = (each.model_dump(mode="json") for each in (data.manifest, manifest))
    if not new["source"].keys() <= old["source"].keys():
        raise UserError(f"another command, or other flags, made {path}: use a new --out")
    pairs = {key: (old[key], new[key] or old[key]) for key in ("game", "value")}
    pairs |= {key: (found, new["source"].get(key)) for key, found in old["source"].items()}
    for key, (found, asked) in pairs.items():
        if found != asked:
            raise UserError(f"{path} was made with {key} {found}, not {asked}: use a new --out")
    return data
