"""`azero data import`."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from azero.base.arguments import check_range, check_workers
from azero.base.errors import UserError
from azero.base.files import several, user_path, user_paths
from azero.data.filters import Filter, words_of
from azero.data.reading import Reading
from azero.data.sources import ARCHIVES, Ignored, Skipped, read_source
from azero.data.store import Dataset, Manifest, split_of
from azero.data.writer import writing
from azero.plugins.catalogue import of_all_games
from azero.rules.formats import LeftOut
from azero.rules.records import GameRecord

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportResult:
    dataset: Path
    games: int
    moves: int  # as in the files
    positions: int  # the moves that are targets
    without_result: int  # games, which teach the policy alone
    filtered: int  # games that were not asked for
    skipped: list[Skipped]
    ignored: list[str]  # files of other kinds
    interrupted: bool


def import_data(
    files: Sequence[str | Path] | str | Path,
    out: str | Path,
    *,
    players: Sequence[str] = (),
    min_rating: int = 0,
    workers: int | None = None,
    address: str | None = None,
    report: Callable[[int], None] = lambda games: None,
) -> ImportResult:
    """Makes a data set of the game records in files, folders and archives.

    A game that cannot be represented is listed in `skipped`. Ctrl-C keeps the games so far, and
    the same call finishes the data set. `players` keeps only their games, and only their own moves
    as targets. `min_rating` is theirs, or else both sides'. By default, every core reads a
    large file.
    """
    players = several(players)
    check_range("min-rating", min_rating, 0)
    check_workers(workers, address)
    if not all(map(words_of, players)):
        raise UserError("--player needs a name with letters or digits in it")
    wanted = Filter(players, min_rating)
    paths = user_paths(files)
    reading = Reading(wanted, workers, address)
    readers = {suffix: reading.by(each) for suffix, each in of_all_games("record_readers").items()}
    kinds = f"name {' or '.join(readers)} files, or folders or archives of them"
    for path in paths:
        if not path.exists():
            raise UserError(f"there is no file or folder at {path}")
        if not path.is_dir() and path.suffix.lower() not in (*readers, *ARCHIVES):
            raise UserError(f"cannot tell what {path} is: {kinds}")

    games = moves = positions = without_result = filtered = 0
    skipped, ignored, interrupted = list[Skipped](), list[str](), False
    names = set[str]()
    source = {"files": [path.name for path in paths]} | {k: v for k, v in vars(wanted).items() if v}
    manifest = Manifest(game="", value="outcome", source=source)
    with writing(out := user_path(out), manifest) as writer, reading:
        earlier = _Earlier(out, writer.manifest)
        try:
            for found in (found for path in paths for found in read_source(path, readers)):
                if isinstance(found, Skipped):
                    skipped.append(found)
                elif isinstance(found, Ignored):
                    ignored.append(found.file)
                elif isinstance(found, LeftOut):
                    filtered += 1
                    names.update(found.names if players else ())
                else:
                    names.update(found.names if players else ())
                    if not earlier.has(record := found.record):
                        writer.add([record])
                    games, moves = games + 1, moves + found.moves
                    positions += record.positions
                    without_result += record.returns is None
                    report(games)
            earlier.check_all_met()
            if games:
                writer.finish()
        except KeyboardInterrupt:
            if not games:
                raise
            interrupted = True
    misses = wanted.misses(names)
    if filtered and not games:
        rating = f"none of the {filtered:,} games passes --min-rating {min_rating}"
        raise UserError(misses[0] if misses else rating)
    if not games:
        raise UserError(f"no game could be imported: {skipped[0] if skipped else kinds}")
    for miss in misses:
        log.warning("%s", miss)
    return ImportResult(
        out, games, moves, positions, without_result, filtered, skipped, ignored, interrupted
    )


class _Earlier:
    """The games that an unfinished import has stored. The files must begin with just those."""

    def __init__(self, out: Path, manifest: Manifest) -> None:
        self._out, self._left = out, manifest.games().total()
        self._records = {key: self._read(Dataset(out), key) for key in manifest.games()}

    def has(self, record: GameRecord) -> bool:
        if not self._left:
            return False
        stored = next(self._records.get((split_of(record), record.game), iter([])), None)
        if stored is None or stored.to_json([]) != record.to_json([]):
            raise self._changed()
        self._left -= 1
        return True

    def check_all_met(self) -> None:
        if self._left:
            raise self._changed()

    def _changed(self) -> UserError:
        return UserError(f"the files have changed since {self._out} was begun: use a new --out")

    @staticmethod
    def _read(data: Dataset, key: tuple[str, str]) -> Iterator[GameRecord]:
        for shard in data.shards():
            if (shard.split, shard.game) == key:
                yield from data.read(shard)
