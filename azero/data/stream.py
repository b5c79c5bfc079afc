"""Shuffled batches from a data set that need not fit in memory."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from azero.data.settings import FitSettings
from azero.data.store import Dataset, Shard
from azero.learning.added_losses import Loss
from azero.learning.batches import Batch, batch_of, width_for
from azero.learning.samples import Samples, encode
from azero.plugins.registry import load_game
from azero.rules.encoder import Encoder
from azero.rules.records import GameRecord

_MOST_PARTS = 8  # each costs one more replay of the games


class _Chunk(NamedTuple):
    """One part of the positions of some shards. With parts, a buffer holds more different games."""

    shards: tuple[Shard, ...]
    part: int
    parts: int


def drafts(
    dataset: Dataset,
    encoders: Mapping[str, Encoder],
    settings: FitSettings,
    size: int,
    seed: int,
    start: int = 0,
    augment: bool = True,
    losses: Sequence[Loss] = (),
) -> Iterator[Callable[[], Batch]]:
    """For `prepared_ahead`, without end, from number `start`. Each depends on its number alone."""
    load = functools.lru_cache(1)(functools.partial(_load, dataset, encoders, losses))
    number = 0
    for chunk in _chunks(dataset.shards("train"), settings.buffer, seed):
        counts = Counter[str]()
        for shard in chunk.shards:
            counts[shard.game] += shard.positions
        turns = [
            (game_name, turn)
            for game_name, count in counts.items()
            for turn in range(max(1, round(count / chunk.parts / size)))
        ]
        if number + len(turns) > start:
            samples, rng = load(chunk), np.random.default_rng([seed, 1, number])
            orders = {name: rng.permutation(len(part.value)) for name, part in samples.items()}
            for own, at in enumerate(rng.permutation(len(turns)).tolist(), number):
                if own < start:
                    continue
                game_name, turn = turns[at]
                if game_name not in samples:  # this part has none of its positions
                    game_name = next(iter(samples))
                rows = orders[game_name].take(range(turn * size, (turn + 1) * size), mode="wrap")
                turner = np.random.default_rng([seed, 2, own]) if augment else None
                encoder = encoders[game_name]
                yield functools.partial(batch_of, samples[game_name], rows, encoder, turner)
        number += len(turns)


def _chunks(shards: list[Shard], buffer: int, seed: int) -> Iterator[_Chunk]:
    shards = [shard for shard in shards if shard.positions]
    for epoch in itertools.count():
        order = np.random.default_rng([seed, 0, epoch]).permutation(len(shards))
        ends = np.cumsum([shards[n].positions for n in order])
        size = ends[-1] / math.ceil(ends[-1] / (_MOST_PARTS * buffer))
        groups = np.ceil(ends / size - 1e-9)
        for group in np.unique(groups):
            members = tuple(shards[n] for n in sorted(order[groups == group]))
            positions = sum(shard.positions for shard in members)
            parts = min(math.ceil(positions / buffer), _MOST_PARTS, max(1, positions // 2))
            yield from (_Chunk(members, part, parts) for part in range(parts))


def _load(
    dataset: Dataset, encoders: Mapping[str, Encoder], losses: Sequence[Loss], chunk: _Chunk
) -> dict[str, Samples]:
    parts: dict[str, list[Samples]] = defaultdict(list)
    seen = 0

    def own_part(record: GameRecord) -> GameRecord:
        """Positions are dealt out in twos, so that half of them keep the next move's policy."""
        nonlocal seen
        numbers = seen + np.cumsum(record.targets.lengths > 0) - 1
        seen += record.positions
        return record.only(numbers // 2 % chunk.parts == chunk.part)

    for shard in chunk.shards:
        records = dataset.read(shard)
        records = list(map(own_part, records)) if chunk.parts > 1 else records
        parts[shard.game] += samples_in(dataset, records, encoders[shard.game], losses)
    return {game_name: _joined(some, game_name) for game_name, some in parts.items() if some}


def samples_in(
    dataset: Dataset, records: list[GameRecord], encoder: Encoder, losses: Sequence[Loss] = ()
) -> Iterator[Samples]:
    """Of games from one shard, with the data set's kind of value."""
    game = load_game(records[0].game)
    return encode(records, game, encoder, dataset.td_lambda, dataset.margin_weight, losses)


def _joined(parts: list[Samples], game_name: str) -> Samples:
    width = width_for(max(part.slots.shape[1] for part in parts), load_game(game_name))
    return Samples(*map(np.concatenate, zip(*(part.padded(width) for part in parts), strict=True)))
