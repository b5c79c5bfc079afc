"""Rows of unequal length, stored end to end."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np


class Ragged(NamedTuple):
    """One row of integers for each of B states, such as their legal actions.

    Arrays that go with it (logits, slots, probabilities) are flat, and line up with `items`.
    """

    items: np.ndarray  # [T] int32
    offsets: np.ndarray  # [B + 1] int64; row b is items[offsets[b]:offsets[b + 1]]

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        offsets = np.fromiter(accumulate(map(len, rows), initial=0), np.int64, len(rows) + 1)
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> np.ndarray:
        """[T] the row of each item."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    def span(self, row: int) -> slice:
        return slice(self.offsets[row], self.offsets[row + 1])
