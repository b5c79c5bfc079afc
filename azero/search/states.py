"""OpenSpiel's states for the nodes of a batch of trees. Axes: G trees, N nodes, L leaves.

Nothing here loops over leaves in Python, which would cost as much as OpenSpiel itself.
"""

import numpy as np

from azero.base.kernels import kernel
from azero.rules.game import State
from azero.search.tree import NONE, widen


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
        roots, lost, plan = _plan(leaves, self._known)
        self._states.put(plan[4, :lost], self._children(plan[2, :lost], plan[3, :lost]))
        states = self._states.take(plan[0, :roots]).tolist()
        return states + self._children(plan[0, roots:], plan[1, roots:]).tolist()

    def _children(self, places: np.ndarray, actions: np.ndarray) -> np.ndarray:
        children = map(State.child, self._states.take(places).tolist(), actions.tolist())
        return np.fromiter(children, object, len(places))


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
def _plan(leaves: np.ndarray, known: np.ndarray) -> tuple[int, int, np.ndarray]:
    """The number of roots, the number of parents to make again, and [5, L] how to make all.

    Rows 0 and 1 hold each leaf's parent (or the root itself) and action. Rows 2 to 4 hold each lost
    parent's parent, its action, and its own place. Places are flat indices into [G, N].
    """
    plan, roots, lost = np.empty((5, len(leaves)), np.int64), 0, 0
    for i, leaf in enumerate(leaves):
        row = leaf.tree * known.shape[1]
        plan[0, i], plan[1, i] = row + max(leaf.parent, 0), leaf.action
        if leaf.parent == NONE:
            roots += 1
        elif not known[leaf.tree, leaf.parent]:
            known[leaf.tree, leaf.parent] = True
            plan[2, lost], plan[3, lost] = row + leaf.grandparent, leaf.approach
            plan[4, lost] = plan[0, i]
            lost += 1
    return roots, lost, plan
