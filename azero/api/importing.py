"""`azero data import`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from azero.data.sources import ARCHIVES, Ignored, Skipped, read_source
from azero.data.store import Manifest, new_dataset
from azero.errors import UserError
from azero.files import user_path
from azero.plugins.catalogue import game_classes


@dataclass(frozen=True)
class ImportResult:
    dataset: Path
    games: int
    moves: int  # as in the files
    positions: int  # the moves that are targets
    without_result: int  # games, which teach the policy alone
    skipped: list[Skipped]
    ignored: list[str]  # files of other kinds
    interrupted: bool


def import_data(
    files: Sequence[str | Path] | str | Path,
    out: str | Path,
    *,
    report: Callable[[int], None] = lambda games: None,
) -> ImportResult:
    """Makes a data set of the game records in files, folders and archives.

    A game that cannot be represented is listed in `skipped`. Ctrl-C keeps the games so far.
    """
    paths = [user_path(f) for f in ([files] if isinstance(files, str | Path) else files)]
    readers = {k: v for cls in game_classes().values() for k, v in cls.record_readers.items()}
    kinds = f"name {' or '.join(readers)} files, or folders or archives of them"
    for path in paths:
        if not path.exists():
            raise UserError(f"there is no file or folder at {path}")
        if not path.is_dir() and path.suffix.lower() not in (*readers, *ARCHIVES):
            raise UserError(f"cannot tell what {path} is: {kinds}")

    games = moves = positions = without_result = 0
    skipped, ignored, interrupted = list[Skipped](), list[str](), False
    manifest = Manifest(game="", value="outcome", source={"files": [path.name for path in paths]})
    with new_dataset(out := user_path(out), manifest) as writer:
        try:
            for found in (found for path in paths for found in read_source(path, readers)):
                if isinstance(found, Skipped):
                    skipped.append(found)
                elif isinstance(found, Ignored):
                    ignored.append(found.file)
                else:
                    writer.add([found.record])
                    games, moves = games + 1, moves + found.moves
                    positions += found.record.positions
                    without_result += found.record.returns is None
                    report(games)
        except KeyboardInterrupt:
            if not games:
                raise
            interrupted = True
    if not games:
        raise UserError(f"no game could be imported: {skipped[0] if skipped else kinds}")
    return ImportResult(out, games, moves, positions, without_result, skipped, ignored, interrupted)
