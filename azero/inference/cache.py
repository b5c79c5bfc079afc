"""A fixed-size cache of network outputs, shared between the symmetric images of a position.

Axes: B positions, D numbers in a position, T legal actions in the batch, P policy slots,
V values of a position.
"""

import numpy as np

from azero.base.kernels import kernel
from azero.rules.encoder import Symmetries

ENTRY = np.dtype([("key", "u8"), ("start", "i8")])
LOGIT = np.dtype([("slot", "i4"), ("logit", "f4")])
_LOGITS_PER_ENTRY = 17
BYTES_PER_ENTRY = ENTRY.itemsize + _LOGITS_PER_ENTRY * LOGIT.itemsize
_WAYS = 4  # places for a key; with one, collisions cost 7% more evaluations


class EvaluationCache:
    """A hash table, whose entries point into a ring of outputs: V values, and then the logits."""

    def __init__(self, symmetries: Symmetries, entries: int, values: int = 1) -> None:
        self._symmetries, self._values = symmetries, values
        size, slots = symmetries.sources.shape[1], symmetries.slots.shape[1]
        salts = np.random.default_rng(0).integers(2**64, size=size + slots, dtype=np.uint64) | 1
        self._position_salts, self._slot_salts = salts[:size], salts[size:]
        self._entries = np.zeros(entries, ENTRY)
        self._ring = np.zeros(max(entries * _LOGITS_PER_ENTRY, slots + values), LOGIT)
        self._dense = np.zeros(slots, np.float32)
        self._written = 0  # logits, ever
        self.clear()

    def clear(self) -> None:
        """Ages every entry out. Writing goes back to the ring's start, whose pages are in use."""
        self._written += 2 * len(self._ring) - self._written % len(self._ring)

    def canonical(
        self, positions: np.ndarray, slots: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Keys [B], positions [B, D] and slots [T], each turned to one agreed orientation."""
        words = np.ascontiguousarray(positions).view(f"u{positions.itemsize}")
        keys, words, slots = _canonical(
            words, slots, offsets, *self._symmetries, self._position_salts, self._slot_salts
        )
        return keys, words.view(positions.dtype), slots

    def look_up(
        self, keys: np.ndarray, slots: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Logits [T], values [B, V], and the rows that were not found."""
        tables = self._entries, self._ring, self._written, self._dense
        return _look_up(*tables, keys, slots, offsets, self._values)

    def store(
        self,
        rows: np.ndarray,
        keys: np.ndarray,
        slots: np.ndarray,
        offsets: np.ndarray,
        logits: np.ndarray,
        values: np.ndarray,
    ) -> None:
        self._written = _store(
            self._entries, self._ring, self._written, rows, keys, slots, offsets, logits, values
        )


@kernel
def _canonical(
    words: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    slot_images: np.ndarray,
    position_salts: np.ndarray,
    slot_salts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The orientation with the least hash. The key also covers the set of legal slots."""
    keys = np.empty(len(words), np.uint64)
    turned_words, turned_slots = np.empty_like(words), np.empty_like(slots)
    mixed = np.empty(words.shape[1], np.uint64)
    for b in range(len(words)):
        for d in range(len(mixed)):
            product = np.uint64(words[b, d]) * np.uint64(0x9E3779B97F4A7C15)
            mixed[d] = product ^ (product >> np.uint64(32))
        best, key = 0, np.uint64(0)
        for s in range(len(sources)):
            total = np.uint64(0)
            for d in range(len(mixed)):
                total += mixed[sources[s, d]] * position_salts[d]
            if s == 0 or total < key:
                best, key = s, total
        for d in range(len(mixed)):
            turned_words[b, d] = words[b, sources[best, d]]
        for i in range(offsets[b], offsets[b + 1]):
            turned_slots[i] = slot_images[best, slots[i]]
            key += slot_salts[turned_slots[i]]
        keys[b] = key
    return keys, turned_words, turned_slots


@kernel
def _place(key: np.uint64, entries: np.ndarray) -> int:
    """Of the places that a key may have, the one that holds it, or else the oldest."""
    oldest = first = int(np.int64(key >> np.uint64(24))) % len(entries)
    for place in range(first, min(first + _WAYS, len(entries))):
        if entries[place].key == key:
            return place
        if entries[place].start < entries[oldest].start:
            oldest = place
    return oldest


@kernel
def _look_up(
    entries: np.ndarray,
    ring: np.ndarray,
    written: int,
    dense: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    logits, values = np.empty(len(slots), np.float32), np.empty((len(keys), width), np.float32)
    missed = np.ones(len(keys), np.bool_)
    for b, key in enumerate(keys):
        if len(entries) == 0:
            break
        entry = entries[_place(key, entries)]
        if entry.key == key and written - entry.start <= len(ring):
            at = entry.start % len(ring)
            for k in range(width):
                values[b, k] = ring[at].logit
                at = at + 1 if at + 1 < len(ring) else 0
            for _ in range(offsets[b], offsets[b + 1]):
                dense[ring[at].slot] = ring[at].logit
                at = at + 1 if at + 1 < len(ring) else 0
            for i in range(offsets[b], offsets[b + 1]):
                logits[i] = dense[slots[i]]
            missed[b] = False
    return logits, values, np.flatnonzero(missed)


@kernel
def _store(
    entries: np.ndarray,
    ring: np.ndarray,
    written: int,
    rows: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    if len(entries) == 0:
        return written
    at = written % len(ring)
    for b in rows:
        entry = entries[_place(keys[b], entries)]
        entry.key, entry.start = keys[b], written
        for k in range(values.shape[1]):
            ring[at].logit = values[b, k]
            at = at + 1 if at + 1 < len(ring) else 0
        for i in range(offsets[b], offsets[b + 1]):
            ring[at].slot, ring[at].logit = slots[i], logits[i]
            at = at + 1 if at + 1 < len(ring) else 0
        written += values.shape[1] + offsets[b + 1] - offsets[b]
    return written
