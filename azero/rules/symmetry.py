"""Finds which turns and flips of the board keep a game's rules, by playing beside its image.

A move's sort is its slot without its cell, such as a direction; a move with no cell is a sort by
itself. A symmetry must take each sort to one sort, and that mapping is learned on the way.

Stored models depend on the result, so nothing here may change for a version of `GenericEncoder`.
"""

import contextlib
import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pyspiel import State

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Symmetries, grid_symmetries

_MOVES, _GAMES = 400, 3  # of random play, at least
_MOVES_A_GAME = 600
_MOST_SORTS = 256  # so few moves could not show more
_RARE = 10  # positions


class _Differs(Exception):
    """The image of a game does not go as the game does."""


def find_symmetries(encoder: Encoder, plane_orders: Sequence[Sequence[int]]) -> Symmetries:
    """For positions that are the board's planes, and then one more number.

    A symmetry may put the planes in any of these orders, of which the first is their own.
    """
    layout, found = encoder.layout, []
    size = len(plane_orders[0]) * (layout.cells or 1) + 1
    sorts = layout.cell_slots + layout.global_slots
    if layout.cells and sorts <= _MOST_SORTS and not encoder.spiel.max_chance_outcomes():
        for cells in grid_symmetries(*layout.shape[:2])[1:]:
            for planes in plane_orders:
                with contextlib.suppress(_Differs):
                    found.append(_Mirror(encoder, cells, planes).verified())
                    break
    tables = zip(Symmetries.none(size, layout.slots), *found, strict=True)
    return Symmetries(*(np.vstack(table).astype(np.int32) for table in tables))


class _Mirror:
    """One candidate. Axes: P slots, D numbers in a position."""

    def __init__(self, encoder: Encoder, cells: np.ndarray, planes: Sequence[int]) -> None:
        self._encoder, layout = encoder, encoder.layout
        board = np.array(planes)[:, None] * layout.cells + cells
        self._sources = np.append(board, board.size)  # [D]
        kinds, unplaced = np.arange(layout.cell_slots), np.arange(layout.global_slots)
        # [P] each. A slot's image is its base, plus the image of its sort.
        self._sorts = np.append(np.tile(kinds, layout.cells), len(kinds) + unplaced)
        bases = np.repeat(np.argsort(cells) * len(kinds), len(kinds))
        self._bases = np.append(bases, [len(bases) - len(kinds)] * len(unplaced)).astype(int)
        self._images = np.arange(len(kinds) + len(unplaced))  # by sort; itself until it is learned
        self._learned = np.zeros(len(self._images), bool)
        self._met = Counter[int]()  # the positions in which each sort was legal

    def verified(self) -> Symmetries:
        rng, moves, games = random.Random(0), 0, 0  # its `random` never changes
        while games < _GAMES or moves < _MOVES:
            moves, games = moves + self._play(rng), games + 1
        slots = self._bases + self._images[self._sorts]
        # Sorts that never came up stay put. If any that moves is rare, others may be missed.
        moved = np.flatnonzero(self._images != np.arange(len(self._images)))
        doubtful = not self._learned.all() and any(
            self._met[sort] < _RARE for sort in moved.tolist()
        )
        if doubtful or not np.array_equal(np.sort(slots), np.arange(len(slots))):
            raise _Differs
        return Symmetries(self._sources[None], slots[None])

    def _play(self, rng: random.Random) -> int:
        """One random game and its image. Returns the number of its states."""
        state, image = (self._encoder.spiel.new_initial_state() for _ in range(2))
        while not (state.is_terminal() or image.is_terminal()):
            if not self._mirrors(state, image):
                raise _Differs
            if state.move_number() >= _MOVES_A_GAME:
                break
            pairs = self._pairs(state, image)
            action, mirrored = pairs[int(rng.random() * len(pairs))]
            state.apply_action(action)
            image.apply_action(mirrored)
        if (state.is_terminal(), state.returns()) != (image.is_terminal(), image.returns()):
            raise _Differs
        return state.move_number() + 1

    def _pairs(self, state: State, image: State) -> list[tuple[int, int]]:
        """Each legal action with its image."""
        own, theirs = self._actions(state), self._actions(image)
        slots = np.array(list(own))
        self._met.update(set(self._sorts[slots].tolist()))
        for slot in slots[~self._learned[self._sorts[slots]]].tolist():
            if not self._learned[self._sorts[slot]]:
                self._learn(slot, state.child(own[slot]), image, theirs)
        mirrored = (self._bases[slots] + self._images[self._sorts[slots]]).tolist()
        if sorted(mirrored) != sorted(theirs):
            raise _Differs
        return [(action, theirs[slot]) for action, slot in zip(own.values(), mirrored, strict=True)]

    def _learn(self, slot: int, child: State, image: State, theirs: dict[int, int]) -> None:
        """The image of the slot's sort is the one whose move leads to the image of `child`."""
        sort, base = self._sorts[slot], self._bases[slot]
        there = [other for other in theirs if other - self._sorts[other] == base]
        matches = [s - base for s in there if self._mirrors(child, image.child(theirs[s]))]
        if not matches:
            raise _Differs
        if len(matches) == 1:  # moves with the same effect may part in a later position
            self._images[sort], self._learned[sort] = matches[0], True
        elif self._images[sort] not in matches:
            self._images[sort] = matches[0]

    def _actions(self, state: State) -> dict[int, int]:
        """The legal actions, by their slots."""
        actions = state.legal_actions()
        slots = self._encoder.slots(self._encoder.observe([state]), Ragged.of([actions]))
        return dict(zip(slots.tolist(), actions, strict=True))

    def _mirrors(self, state: State, image: State) -> bool:
        if state.is_terminal() or image.is_terminal():
            return state.is_terminal() == image.is_terminal() and state.returns() == image.returns()
        position, turned = self._encoder.observe([state, image])
        return np.array_equal(position[self._sources], turned)
