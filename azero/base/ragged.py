"""Rows of unequal length, stored end to end."""

import functools
import itertools
import operator
import struct
from collections.abc import Sequence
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
        offsets = np.fromiter(itertools.accumulate(map(len, rows), initial=0), np.int64)
        items, flat = np.empty(offsets[-1], np.int32), list[int]()
        functools.reduce(operator.iadd, rows, flat)
        struct.pack_into(f"{len(flat)}i", items.data, 0, *flat)  # faster than NumPy at this
        return cls(items, offsets)

    @classmethod
    def empty(cls, rows: int) -> "Ragged":
        return cls(np.zeros(0, np.int32), np.zeros(rows + 1, np.int64))

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> np.ndarray:
        """[T] the row of each item."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    def span(self, row: int) -> slice:
        return slice(self.offsets[row], self.offsets[row + 1])
