"""A data set as plain NumPy arrays, for other programs. Axes: N positions, A actions."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from azero.base.errors import UserError
from azero.base.files import assembled, slug
from azero.data.store import SPLITS, Dataset, Shard
from azero.data.stream import samples_in
from azero.learning.samples import taught_states
from azero.plugins.registry import load_game
from azero.rules.encoder import Encoder
from azero.rules.graphs import Graphs
from azero.rules.records import GameRecord

_GAMES_AT_ONCE = 16  # bounds the memory of their inputs

Arrays = dict[str, np.ndarray]


def export(
    dataset: Dataset, out: Path, encoder_name: str, report: Callable[[int, int], None]
) -> dict[str, tuple[int, ...]]:
    """A folder for each split, within one for each board if there are several.

    Returns the shape of each file, by its path in `out`.
    """
    encoders = {name: load_game(name).encoder(encoder_name) for name in dataset.boards()}
    groups: dict[Path, list[Shard]] = {}
    for number, game_name in enumerate(encoders, 1):
        name = f"{number}-{slug(game_name)}" if len(encoders) > 1 else ""
        for split in SPLITS:
            shards = [s for s in dataset.shards(split) if s.game == game_name and s.positions]
            if shards:
                groups[Path(name, split)] = shards
    with assembled(out) as staged:
        needed = sum(_bytes(dataset, shards, encoders) for shards in groups.values())
        if needed > (free := shutil.disk_usage(staged).free):
            raise UserError(
                f"the arrays need {needed / 1e9:,.1f} GB, and the disk of {out} has "
                f"{free / 1e9:,.1f} GB left: choose another --out"
            )
        shapes, done = {}, 0
        for folder, shards in groups.items():
            (staged / folder).mkdir(parents=True)
            total = sum(shard.positions for shard in shards)
            for arrays in _parts(dataset, shards, encoders[shards[0].game]):
                for name, array in arrays.items():
                    shapes[f"{folder / name}.npy"] = (total, *array.shape[1:])
                    _append(staged / folder / f"{name}.npy", array, total)
                done += len(arrays["value"])
                report(done, dataset.positions())
    return shapes


def _bytes(dataset: Dataset, shards: list[Shard], encoders: dict[str, Encoder]) -> int:
    first = next(_parts(dataset, shards, encoders[shards[0].game]))
    return sum(array[0].nbytes for array in first.values()) * sum(s.positions for s in shards)


def _append(path: Path, rows: np.ndarray, total: int) -> None:
    with path.open("ab") as file:
        if not file.tell():
            shape = (total, *rows.shape[1:])
            header = {"descr": rows.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        file.write(rows.tobytes())


def _parts(dataset: Dataset, shards: list[Shard], encoder: Encoder) -> Iterator[Arrays]:
    games = 0
    for shard in shards:
        records = [record for record in dataset.read(shard) if record.positions]
        for start in range(0, len(records), _GAMES_AT_ONCE):
            some = records[start : start + _GAMES_AT_ONCE]
            yield _arrays(dataset, some, encoder, games)
            games += len(some)


def _arrays(dataset: Dataset, records: list[GameRecord], encoder: Encoder, first: int) -> Arrays:
    game = load_game(records[0].game)
    (samples,) = samples_in(dataset, records, encoder)
    legal = game.all_legal_actions(
        [s for record in records for s in taught_states(record, game)[0]]
    )
    shape = len(samples.value), game.spiel.num_distinct_actions()
    mask, policy = np.zeros(shape, bool), np.zeros(shape, np.float32)
    mask[legal.rows, legal.items] = True
    policy[mask] = samples.policy[np.arange(samples.policy.shape[1]) < samples.counts[:, None]]
    inputs = encoder.inputs(samples.positions)
    parts = vars(inputs) if isinstance(inputs, Graphs) else {"inputs": inputs}
    counts = [record.positions for record in records]
    return {name: array for name, array in parts.items() if array is not None} | {
        "policy": policy / policy.sum(1, keepdims=True),
        "legal": mask,
        "value": samples.value,
        "game": np.repeat(np.arange(first, first + len(records), dtype=np.int32), counts),
        "move": np.concatenate(
            [np.flatnonzero(r.targets.lengths) for r in records], dtype=np.int32
        ),
    }
