"""The same search for a game with `PositionRules`: only its roots are OpenSpiel's states.

Axes: G trees, N nodes, L leaves, D numbers in a position.
"""

from collections.abc import Sequence

import numpy as np

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.game import Game, State
from azero.rules.position_rules import Children, PositionRules
from azero.search.evaluator import Evaluator, PositionEvaluator
from azero.search.search import Narrowing, Search
from azero.search.settings import SearchSettings
from azero.search.tree import NONE, TERMINAL, widen


def fastest_search(
    game: Game, evaluator: Evaluator, settings: SearchSettings, trees: int
) -> Search:
    """For searches of all moves. Either kind builds the same trees."""
    if (
        isinstance(evaluator, PositionEvaluator)
        and not settings.forcing_prior  # which reads states
        and (rules := game.position_rules())
        and evaluator.reads(rules.encoder)
    ):
        return PositionSearch(game, evaluator, settings, trees, rules)
    return Search(game, evaluator, settings, trees)


class PositionTable:
    """Every node's position, and the roots' states."""

    def __init__(self, trees: int, rules: PositionRules) -> None:
        self._rules = rules
        self._roots: dict[int, State] = {}  # by tree
        like = rules.encoder.observe([rules.encoder.spiel.new_initial_state()])
        self._positions = np.zeros((trees, 64, like.shape[1]), like.dtype)  # [G, N, D]

    def root(self, tree: int) -> State:
        return self._roots[tree]

    def set_root(self, tree: int, state: State) -> None:
        self._roots[tree] = state

    def advance(self, tree: int, action: int, kept: np.ndarray) -> None:
        """`kept` holds the old indices of the nodes below the root's `action`."""
        self._roots[tree] = self._roots[tree].child(action)
        self._positions[tree, : len(kept)] = self._positions[tree].take(kept, 0)

    def of_leaves(self, leaves: np.ndarray) -> Children:
        """[L] LEAF, with the roots first."""
        roots = [self._roots[tree] for tree in leaves["tree"][leaves["parent"] == NONE].tolist()]
        children = self._rules.children(*_moves_to(leaves[len(roots) :], self._positions))
        if not roots:
            return children
        unpaid = np.zeros((len(roots), children.returns.shape[1]), np.float32)
        movers = np.array([root.current_player() for root in roots], np.int64)
        own = Children(self._rules.encoder.observe(roots), movers, unpaid)
        return Children(*(np.concatenate(parts) for parts in zip(own, children, strict=True)))

    def keep(self, leaves: np.ndarray, positions: np.ndarray, nodes: int) -> None:
        """A tree has up to that many `nodes`."""
        self._positions = widen(self._positions, nodes)
        self._positions[leaves["tree"], leaves["node"]] = positions


class PositionSearch(Search):
    evaluator: PositionEvaluator
    _states: PositionTable  # type: ignore[assignment]

    def __init__(
        self,
        game: Game,
        evaluator: PositionEvaluator,
        settings: SearchSettings,
        trees: int,
        rules: PositionRules,
    ) -> None:
        super().__init__(game, evaluator, settings, trees)
        self._states, self._rules = PositionTable(trees, rules), rules

    def set_root(
        self, tree: int, state: State, moves: Sequence[int] = (), narrow: Narrowing | None = None
    ) -> None:
        if len(moves) or narrow:
            raise ValueError("a search on positions takes all moves")
        super().set_root(tree, state)

    def _grow(self, leaves: np.ndarray) -> None:
        positions, players, returns = self._states.of_leaves(leaves)
        self._expand(leaves, players, returns, *self._evaluated(positions[players != TERMINAL]))
        self._states.keep(leaves, positions, self._forest.nodes.shape[1])

    def _evaluated(self, positions: np.ndarray) -> tuple[Ragged, np.ndarray, np.ndarray]:
        legal = self._rules.legal_actions(positions)
        logits, values = self.evaluator.evaluate_positions(positions, legal)
        return legal, logits / self.settings.prior_temperature, values


@kernel
def _moves_to(leaves: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their parents' positions [L, D], and the actions from there [L]."""
    parents = np.empty((len(leaves), positions.shape[2]), positions.dtype)
    actions = np.empty(len(leaves), np.int32)
    for i, leaf in enumerate(leaves):
        actions[i] = leaf.action
        for d in range(parents.shape[1]):
            parents[i, d] = positions[leaf.tree, leaf.parent, d]
    return parents, actions
