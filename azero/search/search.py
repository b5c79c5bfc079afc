"""The search loop: select leaves in every tree, evaluate them together, and back them up."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from azero.base.errors import BrokenRule
from azero.base.ragged import Ragged
from azero.rules.game import Game, State, draw_outcomes
from azero.rules.payoffs import Returns
from azero.search.evaluator import Evaluator
from azero.search.rules import compiled_rule
from azero.search.selection import conclude, root_frame, rule_of, select_leaves
from azero.search.settings import SearchSettings
from azero.search.states import StateTable
from azero.search.tree import (
    CHANCE,
    ESTIMATE,
    LEAF,
    NONE,
    TERMINAL,
    VALUE,
    Forest,
    expand,
    keep_subtree,
    revisit,
)

MAX_OUTCOMES = 64  # of a chance node
_FEW_FORCING = 1.5  # a total weight below this gets only part of `forcing_prior`
_SHARPNESS = 4.0  # of the backup, where values choose the move. It suits those from -1 to 1.

Narrowing = Callable[[State, list[int]], list[int]]
"""From a state and its actions to those that are searched: at least one, and all at a root."""


class SearchResult(NamedTuple):
    action: int  # the move to play
    actions: np.ndarray  # [A] the legal moves
    policy: np.ndarray  # [A] the improved policy: the training target
    visits: np.ndarray  # [A] including those of a reused subtree
    value: float  # the return that the mover can expect at the end
    proven: bool
    values: np.ndarray  # [players] likewise, by player


class Line(NamedTuple):
    """A move at the root, and after it the moves of a proof, or else the most visited ones."""

    actions: list[int]
    visits: int
    value: float  # for the root's mover
    prior: float
    proven: bool


class Search:
    """A batch of independent trees, each at its own stage of its own search.

    A `Driver` runs it for a move to play. To follow games, `set_root` once, and then for each
    move: `start`, `step` until the tree is returned, read its `result`, and `advance`.
    """

    def __init__(
        self, game: Game, evaluator: Evaluator, settings: SearchSettings, trees: int = 1
    ) -> None:
        self.game, self.evaluator, self.settings = game, evaluator, settings
        self._forest = Forest(trees, game.payoffs.players)
        self._scored = game.payoffs.is_scored
        win = np.inf if self._scored else 1.0  # no score is surely best
        sharpness = _SHARPNESS if settings.chooses_by_value and not self._scored else 0.0
        self._backup = settings.solve, win, sharpness
        self._own = compiled_rule(settings)
        self._rule = rule_of(settings, self._scored, self._own.address if self._own else 0)
        self._scratch = np.empty(game.spiel.num_distinct_actions())
        self._leaves = np.empty((2, trees * settings.leaves), LEAF)
        self._states = StateTable(trees)
        self._kept_share = 0.2 if game.cheap_moves else 1.0
        self._rngs: list[np.random.Generator | None] = [None] * trees
        self._allowed: dict[int, list[int]] = {}  # by tree, where only some root moves are
        self._narrowings: dict[int, Narrowing] = {}  # by tree
        self.simulations = 0  # finished descents, in all trees

    def root(self, tree: int) -> State:
        return self._states.root(tree)

    def set_root(
        self, tree: int, state: State, moves: Sequence[int] = (), narrow: Narrowing | None = None
    ) -> None:
        """Empties a tree. The state must not change while it is the root.

        If any `moves` are given, the root has only those.
        """
        self._allowed.pop(tree, None)
        self._narrowings.pop(tree, None)
        if narrow:
            self._narrowings[tree] = narrow
        if len(moves):
            self._allowed[tree] = sorted(set(moves))
        self._states.set_root(tree, state)
        self._forest.trees[tree] = (0, 0, 0, 0, False, False)

    def advance(self, tree: int, action: int) -> None:
        """Moves the root on by a player's or chance's action, and keeps the subtree below it."""
        self._allowed.pop(tree, None)
        trees, nodes, edges, _, values = self._tables()
        self._states.advance(tree, action, keep_subtree(trees, nodes, edges, values, tree, action))

    def confidence(self, tree: int) -> float:
        """The prior of the root's likeliest move; 0 if the root has not been evaluated."""
        forest = self._forest
        count = forest.nodes["count"][tree, 0] if forest.trees["nodes"][tree] else 0
        return float(forest.edges["prior"][tree, :count].max(initial=0))

    def start(
        self, tree: int, rng: np.random.Generator | None = None, simulations: int | None = None
    ) -> None:
        """Begins a search of the root. With `rng` it explores, as in self-play."""
        root, forest, settings = self.root(tree), self._forest, self.settings
        if root.is_terminal() or root.is_chance_node():
            raise ValueError("only a state with a player to move can be searched")
        nodes, edges, *_ = forest.trees[tree].item()
        count = int(forest.nodes["count"][tree, 0]) if nodes else 0
        count = count or len(self._allowed.get(tree) or self.game.searched_actions([root]).items)
        budget = settings.simulations if simulations is None else simulations
        forest.reserve_search(budget, count)
        root_edges = forest.root_edges[tree, :count]
        root_edges["visits"] = 0
        if rng is None:
            root_edges["noise"] = 0
        elif settings.algorithm == "gumbel":
            root_edges["noise"] = rng.gumbel(size=count)
        else:
            root_edges["noise"] = rng.dirichlet(
                np.full(count, settings.noise_concentration / count)
            )
        budget = min(budget, 1) if count == 1 and tree not in self._allowed else budget
        forest.trees[tree] = (nodes, edges, budget, 0, True, rng is not None)
        self._rngs[tree] = rng

    def step(self) -> list[int]:
        """Makes one call to the evaluator for all trees. Returns those whose search is over."""
        tables = self._tables()[:4]
        new, exact, over = select_leaves(*tables, self._rule, self._scratch, self._leaves)
        if self._own and self._rule["failed"][0]:
            raise self._own.failure()
        if len(exact):
            revisit(*self._tables(), exact, self._backup)
            self.simulations += len(exact)
        if len(new):
            self._grow(new)
        return over.tolist()

    def halt(self, tree: int) -> None:
        """Ends a search early. Its result so far can still be read."""
        self._forest.trees["searching"][tree] = False

    def unspent(self, tree: int) -> int:
        """The simulations that are left of those that `start` was given."""
        return int(self._forest.trees["budget"][tree] - self._forest.trees["simulations"][tree])

    def is_settled(self, tree: int) -> bool:
        """Whether the evaluated root is proven or its move is forced, and so needs no search."""
        root = self._forest.nodes[tree, 0]
        return bool(root["proof"] != NONE or (root["count"] == 1 and tree not in self._allowed))

    def result(self, tree: int) -> SearchResult:
        best, policy, values = conclude(*self._tables(), self._rule, tree)
        edges = self._forest.edges[tree, : len(policy)]
        actions = edges["action"].copy()
        proven = bool(self._forest.nodes["proof"][tree, 0] != NONE)
        if self._own and not proven:  # PUCT's policy is zero only where a move is proven to lose
            forest = self._forest
            frame = root_frame(forest.nodes, forest.edges, self._scored, tree)
            policy = self._own.policy(forest.nodes[tree, 0], edges, frame, policy > 0)
            children = np.where(edges["visits"], edges["child"], 0)
            best, values = int(policy.argmax()), policy @ forest.values[tree, children, VALUE]
        rng, settings = self._rngs[tree], self.settings
        samples = settings.algorithm != "gumbel" and settings.temperature > 0 and not proven
        if rng and samples and self.root(tree).move_number() < settings.temperature_moves:
            best = sample(policy, settings.temperature, rng)
        visits, value = edges["visits"].copy(), values.item(self._forest.nodes["player"][tree, 0])
        return SearchResult(int(actions[best]), actions, policy, visits, value, proven, values)

    def lines(self, tree: int, most: int) -> list[Line]:
        """The visited moves so far: the one that it would play, and then by their visits."""
        nodes, edges = self._forest.nodes[tree], self._forest.edges[tree]

        def onward(edge: np.void) -> list[int]:
            actions = [int(edge["action"])]
            while edge["child"] != NONE and (node := nodes[edge["child"]])["count"]:
                own = edges[node["first"] : node["first"] + node["count"]]
                if node["proof"] != NONE and node["player"] != CHANCE:
                    own = own[(own["proof"] == node["proof"] - 1) & (own["value"] == node["value"])]
                if not len(own) or not (edge := own[own["visits"].argmax()])["visits"]:
                    break
                actions.append(int(edge["action"]))
            return actions

        best = self.result(tree).action
        visited = [edge for edge in edges[: nodes[0]["count"]] if edge["visits"]]
        visited.sort(key=lambda edge: (edge["action"] != best, -edge["visits"]))
        return [
            Line(
                onward(edge),
                int(edge["visits"]),
                float(edge["value"]),
                float(edge["prior"]),
                bool(edge["proof"] != NONE),
            )
            for edge in visited[:most]
        ]

    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        forest = self._forest
        return forest.trees, forest.nodes, forest.edges, forest.root_edges, forest.values

    def _grow(self, leaves: np.ndarray) -> None:
        states = self._states.of_leaves(leaves)
        players = np.fromiter(map(State.current_player, states), np.int64, len(states))
        if self.game.has_chance and (dice := players == CHANCE).any():
            self._attach(leaves[dice], players[dice], _where(states, dice), self._chances)
            leaves, players, states = leaves[~dice], players[~dice], _where(states, ~dice)
        roots = leaves["tree"][leaves["parent"] == NONE].tolist() if self._allowed else []
        trees = leaves["tree"][players != TERMINAL].tolist() if self._narrowings else []
        self._attach(leaves, players, states, lambda states: self._decisions(states, roots, trees))

    def _decisions(
        self, states: list[State], roots: list[int], trees: list[int]
    ) -> tuple[Ragged, np.ndarray, np.ndarray]:
        """The first states are the roots of those trees. `trees` has every state's, or is empty."""
        legal = self.game.searched_actions(states)
        if roots or trees:
            rows = [legal.items[legal.span(row)].tolist() for row in range(len(states))]
            rows[: len(roots)] = map(self._allowed.get, roots, rows)
            for row, tree in enumerate(trees):
                if tree in self._narrowings:
                    rows[row] = self._narrowings[tree](states[row], rows[row])
            legal = Ragged.of(rows)
        if not states:
            return legal, np.zeros(0, np.float32), np.zeros(0, np.float32)
        if self.game.origin and not 0 < legal.lengths.min() <= legal.lengths.max() <= len(
            self._scratch
        ):
            raise BrokenRule("a player must have from one to num_distinct_actions legal actions")
        logits, values = self.evaluator.evaluate(states, legal)
        if share := self.settings.forcing_prior:
            logits = _favoured(logits, share, self.game.forcing(states, legal), legal)
        temperature = self.settings.prior_temperature
        return legal, logits if temperature == 1 else logits / temperature, values

    def _chances(self, states: list[State]) -> tuple[Ragged, np.ndarray, np.ndarray]:
        outcomes = [_outcomes(self.game, state) for state in states]
        actions = Ragged.of([[action for action, _ in row] for row in outcomes])
        with np.errstate(divide="ignore"):
            logits = np.log([odds for row in outcomes for _, odds in row]).astype(np.float32)
        return actions, logits, np.zeros(len(states), np.float32)

    def _attach(
        self,
        leaves: np.ndarray,
        players: np.ndarray,
        states: list[State],
        describe: Callable[[list[State]], tuple[Ragged, np.ndarray, np.ndarray]],
    ) -> None:
        """`describe` gives the actions, logits and values of the states that are not terminal."""
        going_on, returns = states.copy(), self.game.paid(states)
        for row in (players == TERMINAL).nonzero()[0].tolist()[::-1]:
            returns[row] = self._returns_of(going_on.pop(row), leaves[row])
        self._expand(leaves, players, returns, *describe(going_on))
        self._states.reserve(self._forest.nodes.shape[1])
        self._states.keep(self._forest.trees, leaves, states, self._kept_share)

    def _expand(
        self,
        leaves: np.ndarray,
        players: np.ndarray,
        returns: np.ndarray,
        legal: Ragged,  # this and the next two skip the terminal leaves
        logits: np.ndarray,
        values: np.ndarray,
    ) -> None:
        self._forest.reserve(self.settings.leaves, legal.offsets)
        self.simulations += expand(
            *self._tables(),
            leaves,
            players,
            returns,
            values[:, None] if values.ndim == 1 else values,
            legal.items,
            logits,
            legal.offsets,
            self._backup,
        )

    def _returns_of(self, end: State, leaf: np.void) -> Returns | np.ndarray:
        """A length limit decides nothing, so the last estimate before it stands."""
        if not self.game.is_cut_off(end):
            return self.game.returns(end, self.settings.margin_weight)
        nodes, index = self._forest.nodes[leaf["tree"]], leaf["parent"]
        while nodes[index]["player"] == CHANCE:
            index = nodes[index]["parent"]
        return self._forest.values[leaf["tree"], index, ESTIMATE]


def _favoured(logits: np.ndarray, share: float, forcing: np.ndarray, legal: Ragged) -> np.ndarray:
    """Adds `share` to each row's prior, by the weights in `forcing`; less if they are few."""
    starts, rows = legal.offsets[:-1], legal.rows
    extra = share * forcing / np.maximum(np.add.reduceat(forcing, starts), _FEW_FORCING)[rows]
    with np.errstate(divide="ignore"):
        return np.logaddexp(logits - np.logaddexp.reduceat(logits, starts)[rows], np.log(extra))


def _outcomes(game: Game, state: State) -> list[tuple[int, float]]:
    """A chance node's outcomes and odds. Of very many, a sample that depends on the history alone.

    A sample ends with an outcome that is never visited, so that its node is never proven.
    """
    outcomes = game.searched_outcomes(state)
    if len(outcomes) <= MAX_OUTCOMES:
        return [outcome for outcome in outcomes if outcome[1] > 0]
    drawn = draw_outcomes(outcomes, MAX_OUTCOMES, np.random.default_rng(state.history()))
    return [*Counter(drawn).items(), (NONE, 0.0)]


def _where(states: list[State], rows: np.ndarray) -> list[State]:
    return list(itertools.compress(states, rows.tolist()))


def sample(policy: np.ndarray, temperature: float, rng: np.random.Generator) -> int:
    """An index drawn in proportion to policy^(1 / temperature). Logarithms cannot overflow."""
    with np.errstate(divide="ignore"):
        return int(np.argmax(np.log(policy) + temperature * rng.gumbel(size=len(policy))))
