"""`azero data info`, `azero data join` and `azero data export`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero.base.errors import UserError
from azero.base.files import user_path
from azero.data.arrays import export
from azero.data.store import SPLITS, Dataset, Manifest
from azero.data.writer import writing
from azero.plugins.registry import load_game

Report = Callable[[int, int], None]


@dataclass(frozen=True)
class Size:
    games: int
    moves: int
    positions: int  # the moves with a policy target


@dataclass(frozen=True)
class DataInfo(Size):
    dataset: Path
    game: str
    value: str
    source: dict[str, Any]
    splits: dict[str, Size]
    boards: dict[str, Size]
    bytes: int
    sha256: str
    finished: bool  # whether the command that made it came to its end
    interrupted: bool = False  # while it was being made, just now


@dataclass(frozen=True)
class ExportResult:
    out: Path
    positions: int
    arrays: dict[str, tuple[int, ...]]  # the shape of each file


def data_info(dataset: str | Path) -> DataInfo:
    """Checks every file of a data set, and says what it holds."""
    data = Dataset(dataset)
    data.verify()
    return describe(data)


def describe(data: Dataset, interrupted: bool = False) -> DataInfo:
    def size(split: str = "all", game_name: str = "") -> Size:
        shards = [shard for shard in data.shards(split) if game_name in ("", shard.game)]
        return Size(*(sum(getattr(s, key) for s in shards) for key in Size.__annotations__))

    return DataInfo(
        **vars(size()),
        dataset=data.path,
        game=data.manifest.game,
        value=data.manifest.value,
        source=data.manifest.source,
        splits={split: size(split) for split in SPLITS},
        boards={game_name: size(game_name=game_name) for game_name in data.boards()},
        bytes=sum((data.path / shard.file).stat().st_size for shard in data.shards()),
        sha256=data.digest,
        finished=data.manifest.finished,
        interrupted=interrupted,
    )


def join_data(datasets: Sequence[str | Path], out: str | Path) -> DataInfo:
    """One data set with the games of several. Each game stays in its split."""
    parts, out = [Dataset(dataset) for dataset in datasets], user_path(out)
    if len(parts) < 2:
        raise UserError("name at least two data sets to join")
    first = parts[0]
    for part in parts:
        part.check_finished()
        part.verify()
        if _kind(part) != _kind(first):
            raise UserError(f"{first.path} has {_kind(first)}, but {part.path} has {_kind(part)}")
    source = {"joined": [{"sha256": part.digest, **part.manifest.source} for part in parts]}
    manifest = Manifest(game=first.manifest.game, value=first.manifest.value, source=source)
    with writing(out, manifest) as writer:
        had = writer.manifest.games()  # from a call that was cut short
        for part in parts:
            for shard in part.shards():
                key = shard.split, shard.game
                writer.add(part.read(shard)[max(0, had[key]) :], shard.split)
                had[key] -= shard.games
        writer.finish()
    return describe(Dataset(out))


def _kind(data: Dataset) -> str:
    name = load_game(data.manifest.game).spiel.get_type().short_name
    return f"games of {name} with the value {data.manifest.value}"


def export_data(
    dataset: str | Path,
    out: str | Path,
    *,
    encoder: str = "",
    unfinished: bool = False,
    report: Report = lambda done, total: None,
) -> ExportResult:
    """Writes a data set's inputs and targets as `.npy` files, in the new folder `out`."""
    data, out = Dataset(dataset), user_path(out)
    if not unfinished:
        data.check_finished()
    data.verify()
    return ExportResult(out, data.positions(), export(data, out, encoder, report))
