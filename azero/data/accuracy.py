"""How well a model predicts a data set's moves and values. Axes: N positions, K legal actions."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from azero.base.errors import UserError
from azero.data.store import Dataset
from azero.data.stream import samples_in
from azero.inference.backends import Backend, local_backend
from azero.learning.samples import Samples
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.rules.encoder import Encoder
from azero.rules.records import RANDOM_PLAY, STRAYED

_TOP, _STAGES = 30, 10
_AT_ONCE = 1024  # positions, which bounds the memory of their inputs
_ROW = np.dtype(
    [
        (name, "f4")
        for name in ("rank", "chance", "listed", "listed_chance", "loss", "value", "target")
    ]
)


@dataclass(frozen=True)
class Stage:
    first_move: int  # from 1; the last stage has no end
    positions: int
    top1: float | None


@dataclass(frozen=True)
class Accuracy:
    """A guess is right if no move has more of the target than it does."""

    split: str
    games: int
    positions: int
    top1: float
    top1_error: float | None  # its standard error, with games as the independent units
    top_n: list[float]  # the share where one of the first 1, 2, ... guesses is right
    stages: list[Stage]
    uniform_top1: float  # of a random guess
    in_target: float  # the share where the first guess has any of the target
    uniform_in_target: float
    policy_loss: float
    value_positions: int  # those with a value target, which the next two are over
    value_mse: float | None
    constant_mse: float | None  # of the best constant value
    # If the data set has both, the same for recorded games and for random play:
    origins: dict[str, "Accuracy"] = field(default_factory=dict)


class Guesses(NamedTuple):
    rows: np.ndarray  # [N] _ROW, game by game. A `rank` of 0 is a right first guess.
    moves: list[np.ndarray]  # of each game, those that are targets
    origins: list[str]  # of each game


def measure(
    dataset: Dataset,
    model: Model,
    split: str,
    limit: float = np.inf,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Accuracy:
    rows, moves, origins = guesses_of(dataset, model, split, limit, report)
    typical = sum(s.moves for s in dataset.shards()) / sum(s.games for s in dataset.shards())
    stage_moves = load_game(dataset.manifest.game).stage_moves or math.ceil(typical / _STAGES)
    kinds = np.repeat(origins, list(map(len, moves)))

    def part(origin: str) -> Accuracy:
        own = [each for each, kind in zip(moves, origins, strict=True) if kind == origin]
        return _summary(split, rows[kinds == origin], own, stage_moves)

    names = sorted(set(origins)) if len(set(origins)) > 1 else []
    return replace(_summary(split, rows, moves, stage_moves), origins={n: part(n) for n in names})


def guesses_of(
    dataset: Dataset,
    model: Model,
    split: str,
    limit: float = np.inf,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Guesses:
    """In games from all through the split, which hold about `limit` positions in all."""
    available = dataset.positions(split)
    if not (total := int(min(available, limit))):
        raise UserError(f"{dataset.path} has no {split} positions: choose another --split")
    parts: list[np.ndarray] = []
    moves: list[np.ndarray] = []
    origins: list[str] = []
    wanted = defaultdict[str, float](float)  # positions, by board
    for shard in dataset.shards(split):
        wanted[shard.game] += shard.positions * total / available
        if wanted[shard.game] <= 0 or not shard.positions:
            continue
        records = [record for record in dataset.read(shard) if record.positions]
        ends = np.cumsum([record.positions for record in records])
        records = records[: np.searchsorted(ends, wanted[shard.game]) + 1]
        wanted[shard.game] -= int(ends[len(records) - 1])
        moves += [np.flatnonzero(record.targets.lengths) for record in records]
        origins += [r.ending if r.ending in (RANDOM_PLAY, STRAYED) else "games" for r in records]
        game = load_game(shard.game)
        encoder, backend = model.bind(game)[0], local_backend(game, model)
        for samples in samples_in(dataset, records, encoder):
            for start in range(0, len(samples.value), _AT_ONCE):
                some = samples.take(slice(start, start + _AT_ONCE))
                parts.append(_compare(some, encoder, backend))
        report(min(sum(map(len, parts)), total), total)
    return Guesses(np.concatenate(parts), moves, origins)


def hits_by_game(rows: np.ndarray, moves: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each game's right first guesses, and its positions."""
    lengths = np.array(list(map(len, moves)))
    return np.add.reduceat(rows["rank"] == 0, np.cumsum(lengths) - lengths), lengths


def error_of_share(hits: np.ndarray, lengths: np.ndarray) -> float | None:
    """The standard error of the hits' share of all positions, with games as the units."""
    if (games := len(hits)) < 2:
        return None
    excess = hits - lengths * hits.sum() / lengths.sum()
    return float(np.sqrt(games / (games - 1) * (excess**2).sum()) / lengths.sum())


def _compare(samples: Samples, encoder: Encoder, backend: Backend) -> np.ndarray:
    """[N] _ROW."""
    target, slots = samples.policy.astype(np.float32), encoder.layout.slots
    picks = np.column_stack([samples.slots, np.full(len(target), slots)])  # the mover's value
    picks += encoder.layout.outputs * np.arange(len(target))[:, None]
    batch = backend.prepare(samples.positions)
    outputs = backend.run(batch, picks.ravel().astype(np.int32)).reshape(picks.shape)
    legal = np.arange(target.shape[1]) < samples.counts[:, None]
    logits = np.where(legal, outputs[:, :-1], -1e9)
    right = target == target.max(1, keepdims=True)
    guesses = np.argsort(-logits, 1, kind="stable")
    listed = np.take_along_axis(target > 0, guesses[:, :1], 1)[:, 0]
    logits -= logits.max(1, keepdims=True)
    rows = np.empty(len(outputs), _ROW)
    rows["rank"] = np.take_along_axis(right, guesses, 1).argmax(1)
    rows["chance"] = right.sum(1) / samples.counts
    rows["listed"], rows["listed_chance"] = listed, (target > 0).sum(1) / samples.counts
    rows["loss"] = (target * (np.log(np.exp(logits).sum(1, keepdims=True)) - logits)).sum(1)
    rows["value"], rows["target"] = outputs[:, -1], samples.value.reshape(len(rows), -1)[:, 0]
    return rows


def _summary(split: str, rows: np.ndarray, moves: list[np.ndarray], stage_moves: int) -> Accuracy:
    hits = rows["rank"] == 0
    stage = np.minimum(np.concatenate(moves) // stage_moves, _STAGES - 1)
    stages = [hits[stage == n] for n in range(_STAGES)]
    valued = rows[~np.isnan(rows["target"])]
    squared_errors = (valued["value"] - valued["target"]) ** 2
    return Accuracy(
        split,
        len(moves),
        positions=len(rows),
        top1=float(hits.mean()),
        top1_error=error_of_share(*hits_by_game(rows, moves)),
        top_n=[float((rows["rank"] <= n).mean()) for n in range(_TOP)],
        stages=[
            Stage(1 + n * stage_moves, len(s), float(s.mean()) if len(s) else None)
            for n, s in enumerate(stages)
        ],
        uniform_top1=float(rows["chance"].mean()),
        in_target=float(rows["listed"].mean()),
        uniform_in_target=float(rows["listed_chance"].mean()),
        policy_loss=float(rows["loss"].mean()),
        value_positions=len(valued),
        value_mse=float(squared_errors.mean()) if len(valued) else None,
        constant_mse=float(valued["target"].var()) if len(valued) else None,
    )
