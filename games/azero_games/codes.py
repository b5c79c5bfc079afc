"""Features as small whole numbers, which travel in few bytes and become floats by a look-up.

What takes an `Array` works on NumPy's, and on JAX's while it compiles. Axes: B positions, N places
(such as squares or moves), K codes of a place, F its features.
"""

import itertools
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from azero.base.kernels import kernel
from azero_games.integers import unsigned

Array: TypeAlias = Any
Codes: TypeAlias = dict[str, Array]


class Codebook:
    """The features for each value of each code: tables [values] or [values, features], in order."""

    def __init__(self, **tables: ArrayLike) -> None:
        arrays = {name: np.asarray(table, np.float32) for name, table in tables.items()}
        self.tables = {name: table.reshape(len(table), -1) for name, table in arrays.items()}
        columns = [(k, column) for k, t in enumerate(self.tables.values()) for column in t.T]
        self.features = len(columns)
        self._codes = np.array([k for k, _ in columns])  # [F]
        self._values = np.zeros((self.features, max(map(len, arrays.values()))), np.float32)
        for values, (_, column) in zip(self._values, columns, strict=True):
            values[: len(column)] = column

    def expand(self, codes: Codes, room: int, counts: Array = None) -> Array:
        """[B, room, F] float32 from codes [B, N] or [B, 1]. Places past [B] `counts` get zeros."""
        parts = [codes[name] for name in self.tables]
        shape = np.broadcast_shapes(*(part.shape for part in parts))
        xp = parts[0].__array_namespace__()
        counts = xp.full(shape[0], shape[1], np.int32) if counts is None else counts
        if xp is np:
            stacked = np.empty((len(parts), *shape), np.uint16)
            for k, part in enumerate(parts):
                stacked[k] = part
            features = np.zeros((shape[0], room, self.features), np.float32)
            _look_up(self._values, self._codes, stacked, counts, features)
            return features
        found = [
            xp.asarray(table)[xp.broadcast_to(part, shape).astype(np.int32)]
            for table, part in zip(self.tables.values(), parts, strict=True)
        ]
        return xp.concatenate(found, -1) * (xp.arange(room) < counts[:, None])[..., None]


@kernel
def _look_up(
    values: np.ndarray, codes_of: np.ndarray, codes: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None:
    last = unsigned(values.shape[1] - 1)
    for b in range(len(out)):
        for f in range(len(values)):
            k = unsigned(codes_of[f])
            for n in range(counts[b]):
                out[b, n, f] = values[f, min(unsigned(codes[k, b, n]), last)]


class BitFields:
    """Codes of so many bits each, up to 8, laid end to end. One that is too large is clipped."""

    def __init__(self, **widths: int) -> None:
        self.widths = widths
        self.bytes = -(-sum(widths.values()) // 8)  # for each place

    def named(self, codes: np.ndarray) -> Codes:
        """From [K, B, N]."""
        return dict(zip(self.widths, codes, strict=True))

    def pack(self, codes: np.ndarray, room: int) -> np.ndarray:
        """[B, bytes * room] uint8 from [K, B, N] uint8. Places past N get zeros."""
        packed = np.zeros((self.bytes, *codes.shape[1:]), np.uint8)
        for code, (_, width, byte, shift) in zip(codes, self._places(), strict=True):
            clipped = np.minimum(code, np.uint8(2**width - 1)) if code.max() >> width else code
            packed[byte] |= clipped * np.uint8(1 << shift)
            if shift + width > 8:
                packed[byte + 1] |= clipped >> 8 - shift
        rows = np.zeros((codes.shape[1], self.bytes, room), np.uint8)
        rows[..., : codes.shape[2]] = packed.swapaxes(0, 1)
        return rows.reshape(len(rows), -1)

    def unpack(self, packed: Array) -> Codes:
        """[B, room] int32 each."""
        rows, codes = packed.reshape(len(packed), self.bytes, -1).astype(np.int32), {}
        for name, width, byte, shift in self._places():
            bits = rows[:, byte] | rows[:, min(byte + 1, self.bytes - 1)] << 8
            codes[name] = bits >> shift & 2**width - 1
        return codes

    def _places(self) -> Iterator[tuple[str, int, int, int]]:
        """Each field's name and width, its first byte, and its first bit in that."""
        starts = itertools.accumulate(self.widths.values(), initial=0)
        for (name, width), start in zip(self.widths.items(), starts, strict=False):
            yield name, width, start // 8, start % 8
