"""The replay buffer. Axes: B samples, K legal actions (padded)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from azero.encoder import Encoder
from azero.game import Game
from azero.graphs import Inputs, trimmed
from azero.records import GameRecord
from azero.samples import Samples, encode
from azero.settings import Settings


class ReplaySettings(Settings):
    capacity: int = Field(1_000_000, ge=1, le=1_000_000_000)
    """The most positions that the window ever holds."""
    initial_window: int = Field(10_000, ge=1)
    """The window holds every position up to this many, and then grows more slowly than the run."""
    window_growth: float = Field(0.4, ge=0, le=1)
    """Positions that the window gains for each new one, at first."""
    window_exponent: float = Field(0.75, gt=0, le=1)
    """In the long run, the window grows as this power of the run's positions."""
    td_lambda: float = Field(0.8, ge=0, le=1)
    """The value target, from 0 (this move's search value) to 1 (the game's result)."""
    augment: bool = True
    """Show each sample under a random symmetry."""

    def window(self, positions: int) -> int:
        """KataGo's growing window (Wu, 2019, appendix C)."""
        start, power = self.initial_window, self.window_exponent
        grown = start * (1 + self.window_growth * ((positions / start) ** power - 1) / power)
        return min(positions, self.capacity, max(start, int(grown)))


class Policy(NamedTuple):
    slots: np.ndarray  # [B, K] int32
    legal: np.ndarray  # [B, K] bool; False for padding
    target: np.ndarray  # [B, K] float32; all zero where there is no target


class Batch(NamedTuple):
    inputs: Inputs
    policy: Policy
    next_policy: Policy
    value: np.ndarray  # [B] float32, for the mover; NaN where there is no target


class ReplayBuffer:
    """A ring of compact samples, of which the newest `window` are drawn uniformly."""

    def __init__(
        self, game: Game, encoder: Encoder, settings: ReplaySettings, forgotten: int = 0
    ) -> None:
        """`forgotten` counts the positions of a resumed run that will not be added again."""
        self._game, self._encoder, self._settings = game, encoder, settings
        self._forgotten = forgotten
        self._added = 0
        self._ring: Samples | None = None

    @property
    def window(self) -> int:
        return min(self._added, self._settings.window(self._forgotten + self._added))

    def add(self, records: Sequence[GameRecord]) -> None:
        for samples in encode(records, self._game, self._encoder, self._settings.td_lambda):
            self.write(samples)

    def sample(self, size: int, rng: np.random.Generator) -> Batch:
        ring, symmetries = self._ring, self._encoder.symmetries
        assert ring is not None, "the buffer is empty"
        rows = (self._added - 1 - rng.integers(self.window, size=size)) % len(ring.value)
        turns = rng.integers(len(symmetries.slots) if self._settings.augment else 1, size=size)

        def policy(rows: np.ndarray, known: np.ndarray) -> Policy:
            legal = np.arange(ring.slots.shape[1]) < ring.counts[rows, None]
            target = ring.policy[rows].astype(np.float32) * known[:, None]
            return Policy(symmetries.slots[turns[:, None], ring.slots[rows]], legal, target)

        followed = ring.followed[rows]
        positions = ring.positions[rows[:, None], symmetries.sources[turns]]
        return Batch(
            trimmed(self._encoder.inputs(positions)),
            policy(rows, np.ones(size, bool)),
            policy((rows + followed) % len(ring.value), followed),
            ring.value[rows],
        )

    def write(self, samples: Samples) -> None:
        ring = self._ring_for(samples)
        capacity, width = len(ring.value), ring.slots.shape[1]
        rows = (self._added + np.arange(len(samples.value)))[-capacity:] % capacity
        for column, new in zip(ring, _pad(samples, width), strict=True):
            column[rows] = new[-capacity:]
        self._added += len(samples.value)

    def _ring_for(self, samples: Samples) -> Samples:
        """The ring, made or widened to fit. It widens in big steps: each costs a compilation."""
        old, needed = self._ring, samples.slots.shape[1]
        if old is not None and needed <= old.slots.shape[1]:
            return old
        width = min(1 << (needed - 1).bit_length(), self._game.spiel.num_distinct_actions())
        used = _pad(Samples(*(column[: self._added] for column in old or samples)), width)
        # Untouched zeros take no memory, so a short run pays only for what it fills.
        capacity = self._settings.capacity
        self._ring = Samples(*(np.zeros((capacity, *c.shape[1:]), c.dtype) for c in used))
        for column, kept in zip(self._ring, used, strict=True):
            column[: len(kept)] = kept
        return self._ring


def _pad(samples: Samples, width: int) -> Samples:
    if width == samples.slots.shape[1]:
        return samples
    padding = ((0, 0), (0, width - samples.slots.shape[1]))
    return samples._replace(
        slots=np.pad(samples.slots, padding), policy=np.pad(samples.policy, padding)
    )
