"""Finds the cell of the board that each action belongs to, by watching what moves change.

A policy with outputs for each cell learns far faster than one with an output for each action, and
OpenSpiel's games mostly number their actions by cell. But they do not say so, and each has its own
order. Axes: A actions, M moves watched.

Stored models depend on the result, so nothing here may change for a version of `GenericEncoder`.
"""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from azero.rules.encoder import grid_symmetries

_MOVES, _MOVES_A_GAME = 400, 100
_SPARE_KINDS = 8  # actions past the board's, such as drops, may fill up to this many more boards
_LEAST_HITS, _LEAST_GAIN = 0.3, 0.25  # shares of all moves; the gain is over a random cell


class Placement(NamedTuple):
    kinds: int  # slots for each cell; 0 if the actions have no place
    slots: np.ndarray  # [movers, A] int32; the actions past the cells' keep their numbers


def no_placement(spiel: pyspiel.Game) -> Placement:
    actions = np.arange(spiel.num_distinct_actions(), dtype=np.int32)
    return Placement(0, np.tile(actions, (spiel.num_players(), 1)))


def by_number(spiel: pyspiel.Game) -> Placement:
    """For a game whose first actions are its cells, in order."""
    return no_placement(spiel)._replace(kinds=1)


def find_placement(spiel: pyspiel.Game, height: int, width: int) -> Placement:
    """The numbering under which most moves change their own cell."""
    size, cells = spiel.num_distinct_actions(), height * width
    best, players = no_placement(spiel), range(spiel.num_players())
    if size < cells or not (moves := list(itertools.islice(_changes(spiel, cells), _MOVES))):
        return best
    movers, actions, changed = map(np.array, zip(*moves, strict=True))  # [M], [M], [M, cells]
    by_column = np.arange(cells).reshape(height, width).T.ravel()
    turns = grid_symmetries(height, width)
    orders = np.vstack([turns, turns[:, by_column]])  # [order, a cell's number] -> the cell
    most = max(_LEAST_HITS, changed.mean() + _LEAST_GAIN) * len(moves)
    for kinds in range(size // cells, max(0, size // cells - _SPARE_KINDS), -1):
        placed = np.arange(kinds * cells)
        rows = np.flatnonzero(actions < len(placed))
        for number, kind in (np.divmod(placed, kinds), np.divmod(placed, cells)[::-1]):
            hit = changed[rows, orders[:, number[actions[rows]]]]  # [order, M]
            hits = np.array([hit[:, movers[rows] == mover].sum(1) for mover in players])
            if hits.max(1).sum() > most:
                most, best = hits.max(1).sum(), no_placement(spiel)._replace(kinds=kinds)
                best.slots[:, placed] = orders[hits.argmax(1)][:, number] * kinds + kind
    return best


def _changes(spiel: pyspiel.Game, cells: int) -> Iterator[tuple[int, int, np.ndarray]]:
    """Random moves: the mover, the action, and [cells] where the mover sees a change."""
    observer, rng = make_observation(spiel), random.Random(0)  # its `random` never changes

    def board(state: pyspiel.State, player: int) -> np.ndarray:
        observer.set_from(state, player)
        return observer.tensor.reshape(-1, cells).copy()

    for _ in range(_MOVES):
        state = spiel.new_initial_state()
        while not state.is_terminal() and state.move_number() < _MOVES_A_GAME:
            mover, legal = state.current_player(), state.legal_actions()
            action = legal[int(rng.random() * len(legal))]
            before, state = state, state.child(action)
            if mover >= 0 and not state.is_terminal():
                changed = board(before, mover) != board(state, mover)
                yield mover, action, changed[~changed.all(1)].any(0)  # not clocks, or the turn
