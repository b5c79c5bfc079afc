"""The replay buffer."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np

from azero.learning.added_losses import Loss
from azero.learning.batches import Batch, batch_of, prepared_ahead, width_for
from azero.learning.samples import Samples, encode
from azero.learning.settings import ReplaySettings
from azero.plugins.registry import load_game
from azero.rules.encoder import Encoder
from azero.rules.game import Game
from azero.rules.records import GameRecord


class ReplayBuffer:
    """Compact samples, of which the newest `window` are drawn uniformly.

    They may come from several boards of the game. A batch is always of one.
    """

    def __init__(
        self,
        game: Game,
        encoder: Encoder,
        settings: ReplaySettings,
        margin_weight: float = 0.0,
        losses: Sequence[Loss] = (),
    ) -> None:
        self._encoder, self._settings = encoder, settings
        self._positions, self._margin_weight, self._losses = 0, margin_weight, losses
        self._rings = {game.name: _Ring(game, encoder, settings.capacity)}
        self._writes: deque[tuple[_Ring, int]] = deque()  # that are in the window, oldest first

    @property
    def window(self) -> int:
        return sum(ring.window for ring in self._rings.values())

    def add(self, records: Sequence[GameRecord]) -> None:
        td_lambda, margin_weight = self._settings.td_lambda, self._margin_weight
        ordered = sorted(records, key=lambda record: record.game)
        for game_name, some in itertools.groupby(ordered, lambda record: record.game):
            ring = self._ring(game_name)
            for samples in encode(
                list(some), ring.game, ring.encoder, td_lambda, margin_weight, self._losses
            ):
                self.write(samples, game_name)

    def restore(self, files: Iterable[Sequence[GameRecord]], positions: int) -> None:
        """Takes the newest games of a run that has had so many positions, oldest first."""
        for records in files:
            self._positions = positions - sum(record.positions for record in records)
            self.add(records)

    def write(self, samples: Samples, game_name: str) -> None:
        ring, count = self._ring(game_name), len(samples.value)
        ring.write(samples)
        self._writes.append((ring, count))
        self._positions += count
        excess = self.window - self._settings.window(self._positions)
        while excess > 0:
            ring, count = self._writes.popleft()
            ring.window -= min(count, excess)
            if count > excess:
                self._writes.appendleft((ring, count - excess))
            excess -= count

    def batches(self, size: int, rng: np.random.Generator) -> Generator[Batch, None, None]:
        """Without end. Each is drawn a few steps before it is used."""
        return prepared_ahead(self.draw(size, rng) for _ in itertools.count())

    def draw(self, size: int, rng: np.random.Generator) -> Callable[[], Batch]:
        """Copies the samples now. Any thread may make the batch of them, at any time."""
        rings = list(self._rings.values())
        ends = np.cumsum([ring.window for ring in rings])
        ring = rings[ends.searchsorted(rng.integers(ends[-1]), "right") if len(rings) > 1 else 0]
        assert ring.samples is not None, "the buffer is empty"
        rows = (ring.added - 1 - rng.integers(ring.window, size=size)) % self._settings.capacity
        with_next = np.column_stack([rows, (rows + 1) % self._settings.capacity]).ravel()
        samples = ring.samples.take(with_next)
        turner = np.random.default_rng(rng.integers(2**63)) if self._settings.augment else None
        return functools.partial(batch_of, samples, 2 * np.arange(size), ring.encoder, turner)

    def newest(self, count: int, size: int, game_name: str) -> Batch:
        """A batch that is spread evenly over the last `count` samples of that board."""
        ring = self._ring(game_name)
        assert ring.samples is not None
        ages = np.arange(size) * min(count, self._settings.capacity) // size
        rows = (ring.added - 1 - ages) % self._settings.capacity
        return batch_of(ring.samples, rows, ring.encoder)

    def _ring(self, game_name: str) -> "_Ring":
        if game_name not in self._rings:
            game = load_game(game_name)
            encoder = game.encoder_of(type(self._encoder))
            self._rings[game_name] = _Ring(game, encoder, self._settings.capacity)
        return self._rings[game_name]


class _Ring:
    """The samples of one board. New ones overwrite the oldest."""

    def __init__(self, game: Game, encoder: Encoder, capacity: int) -> None:
        self.game, self.encoder, self._capacity = game, encoder, capacity
        self.samples: Samples | None = None
        self.added = self.window = 0

    def write(self, new: Samples) -> None:
        ring, capacity, count = self._fitting(new), self._capacity, len(new.value)
        rows = (self.added + np.arange(count))[-capacity:] % capacity
        for column, values in zip(ring, new.padded(ring.slots.shape[1]), strict=True):
            column[rows] = values[-capacity:]
        self.added += count
        self.window += count

    def _fitting(self, new: Samples) -> Samples:
        """The ring, made or widened to fit."""
        old, needed = self.samples, new.slots.shape[1]
        if old is not None and needed <= old.slots.shape[1]:
            return old
        used = (old or new).take(slice(self.added)).padded(width_for(needed, self.game))
        # Untouched zeros take no memory, so a short run pays only for what it fills.
        self.samples = Samples(*(np.zeros((self._capacity, *c.shape[1:]), c.dtype) for c in used))
        for column, kept in zip(self.samples, used, strict=True):
            column[: len(kept)] = kept
        return self.samples
