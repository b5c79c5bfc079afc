"""OpenSpiel's states for the nodes of a batch of trees. Axes: G trees, N nodes, L leaves.

Nothing here loops over leaves in Python, which would cost as much as OpenSpiel itself.
"""

from typing import NamedTuple

import numpy as np

from azero.base.kernels import kernel
from azero.rules.game import State
from azero.search.tree import NONE, widen


class _Moves(NamedTuple):
    places: np.ndarray  # of the states that they start from, as flat indices into [G, N]
    actions: np.ndarray


class StateTable:
    """A node's state may be left out. It is then made again when the node gets its first child."""

    def __init__(self, trees: int) -> None:
        self._states = np.empty((trees, 64), object)  # [G, N]
        self._known = np.zeros((trees, 64), bool)  # [G, N]

    def reserve(self, nodes: int) -> None:
        self._states, self._known = widen(self._states, nodes), widen(self._known, nodes)

    def root(self, tree: int) -> State:
        return self._states[tree, 0]

    def set_root(self, tree: int, state: State) -> None:
        states, known = self._states[tree], self._known[tree]
        states[known], known[:] = None, False
        states[0], known[0] = state, True

    def advance(self, tree: int, action: int, kept: np.ndarray) -> None:
        """`kept` holds the old indices of the nodes below the root's `action`."""
        states, known = self._states[tree], self._known[tree]
        if not len(kept) or not known[kept[0]]:
            self.set_root(tree, states[0].child(action))
            return
        states[: len(kept)], known[: len(kept)] = states[kept], known[kept]
        states[len(kept) :], known[len(kept) :] = None, False

    def keep(
        self, trees: np.ndarray, leaves: np.ndarray, states: list[State], share: float
    ) -> None:
        """Keeps the states of leaves from this first share of their search: most get children."""
        rows, places = _kept(trees, leaves, self._known, share)
        self._states.put(places, np.fromiter(map(states.__getitem__, rows.tolist()), object))

    def of_leaves(self, leaves: np.ndarray) -> list[State]:
        """[L] LEAF, with the roots first."""
        to_leaves, to_lost, lost_places = _plan(leaves, self._known)
        self._states.put(lost_places, self._children(to_lost))
        roots = np.count_nonzero(leaves["parent"] == NONE)
        states = self._states.take(to_leaves.places[:roots]).tolist()
        moves = _Moves(to_leaves.places[roots:], to_leaves.actions[roots:])
        return states + self._children(moves).tolist()

    def _children(self, moves: _Moves) -> np.ndarray:
        parents, actions = self._states.take(moves.places).tolist(), moves.actions.tolist()
        try:
            return np.fromiter(map(State.child, parents, actions), object, len(parents))
        except Exception:
            # OpenSpiel has freed the state at fault. Fail again with one that can be reported.
            for parent, action in zip(parents, actions, strict=True):
                child = parent.clone()
                child.apply_action(action)
            raise


@kernel
def _kept(
    trees: np.ndarray, leaves: np.ndarray, known: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray]:
    rows, places, count = np.empty(len(leaves), np.int64), np.empty(len(leaves), np.int64), 0
    for row, leaf in enumerate(leaves):
        if trees[leaf.tree].simulations <= share * trees[leaf.tree].budget:
            known[leaf.tree, leaf.node] = True
            rows[count], places[count] = row, leaf.tree * known.shape[1] + leaf.node
            count += 1
    return rows[:count], places[:count]


@kernel
def _plan(leaves: np.ndarray, known: np.ndarray) -> tuple[_Moves, _Moves, np.ndarray]:
    """The moves to the leaves; and for parents that were not kept, their moves and places.

    A leaf that is a root has its own place, and no action.
    """
    places, actions, lost_places, grandparents, approaches = np.empty((5, len(leaves)), np.int64)
    lost = 0
    for i, leaf in enumerate(leaves):
        row = leaf.tree * known.shape[1]
        places[i], actions[i] = row + max(leaf.parent, 0), leaf.action
        if leaf.parent != NONE and not known[leaf.tree, leaf.parent]:
            known[leaf.tree, leaf.parent] = True
            grandparents[lost], approaches[lost] = row + leaf.grandparent, leaf.approach
            lost_places[lost] = places[i]
            lost += 1
    to_lost = _Moves(grandparents[:lost], approaches[:lost])
    return _Moves(places, actions), to_lost, lost_places[:lost]
