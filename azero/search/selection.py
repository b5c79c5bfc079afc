"""The rules that choose an edge: in a descent, and when a search is over.

PUCT follows AlphaZero (Silver et al., 2018), with the first-play urgency and forced playouts of
KataGo (Wu, 2019). Gumbel follows Danihelka et al. (2022).

Below `select_leaves` and `conclude`, `edges` are those of one node, and every value is that of its
mover.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from azero.base.kernels import kernel
from azero.search.settings import SearchSettings
from azero.search.tree import CHANCE, NONE, VALUE

# Where values choose the move, visits to the root's other moves cost nothing but their time.
_ROOT_EXPLORATION = 2.5  # times `cpuct`
_DOUBT = 1.0  # a move's value counts for this much less, over the root of its visits

_NUMBERS = (
    "value_scale",
    "visit_offset",
    "cpuct",
    "fpu_reduction",
    "noise_fraction",
    "forced_playouts",
)
RULE = np.dtype(
    [(name, "f8") for name in _NUMBERS]
    + [("leaves", "i8"), ("considered", "i8")]
    + [("address", "i8"), ("failed", "?")]  # of a plug-in's rule, if there is one
    + [("gumbel", "?"), ("rescale_values", "?"), ("solve", "?"), ("scored", "?")]
    + [("by_value", "?")],
    align=True,
)


def rule_of(settings: SearchSettings, scored: bool = False, address: int = 0) -> np.ndarray:
    """[1] the settings, in a form that kernels can read."""
    values = {**settings.model_dump(), "gumbel": settings.algorithm == "gumbel"}
    values |= {"address": address, "failed": False, "scored": scored}
    values["by_value"] = settings.chooses_by_value
    values["rescale_values"] |= scored
    return np.array([tuple(values[name] for name in RULE.names or ())], RULE)


@kernel
def select_leaves(
    trees: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    root_edges: np.ndarray,
    rules: np.ndarray,
    scratch: np.ndarray,  # [most legal actions] float64
    leaves: np.ndarray,  # [2, G * leaves] LEAF: room for the first two results
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Descends every searching tree.

    Returns the leaves that need a node (roots first), the leaves whose value is exact, and the
    trees whose search is over.
    """
    rule = rules[0]
    new, exact = leaves[0], leaves[1]
    over = np.empty(len(trees), np.int64)
    n_new = n_exact = n_over = 0
    for t, tree in enumerate(trees):
        if tree.searching and tree.nodes == 0:
            leaf = new[n_new]
            leaf.tree, leaf.parent, leaf.edge, leaf.action = t, NONE, NONE, NONE
            n_new += 1
    for t, tree in enumerate(trees):
        if not tree.searching or tree.nodes == 0:
            continue
        if tree.simulations >= tree.budget or nodes[t, 0].proof != NONE:
            tree.searching = False
            over[n_over] = t
            n_over += 1
            continue
        for simulation in range(tree.simulations, min(tree.budget, tree.simulations + rule.leaves)):
            parent, e = _descend(tree, nodes[t], edges[t], root_edges[t], rule, simulation, scratch)
            if edges[t, e].child != NONE:
                leaf = exact[n_exact]
                n_exact += 1
            elif edges[t, e].pending == 0:
                leaf = new[n_new]
                n_new += 1
            else:
                break  # this leaf is in the batch already
            leaf.tree, leaf.parent, leaf.edge, leaf.action = t, parent, e, edges[t, e].action
            if parent != 0:
                node = nodes[t, parent]
                leaf.grandparent, leaf.approach = node.parent, edges[t, node.edge].action
            edges[t, e].pending += 1
            while parent != 0:
                e, parent = nodes[t, parent].edge, nodes[t, parent].parent
                edges[t, e].pending += 1
            root_edges[t, e].visits += 1
    return new[:n_new], exact[:n_exact], over[:n_over]


@kernel
def _descend(
    tree: Any,
    nodes: np.ndarray,
    all_edges: np.ndarray,
    root_edges: np.ndarray,
    rule: Any,
    simulation: int,
    scratch: np.ndarray,
) -> tuple[int, int]:
    """The node and edge at which a descent leaves the tree, or meets an exact value."""
    index = 0
    while True:
        node = nodes[index]
        edges = all_edges[node.first : node.first + node.count]
        if node.player == CHANCE:
            choice = _choose_outcome(edges, node.first + 4096 * nodes[node.parent].estimate)
        elif rule.address:
            choice = _choose_own(node, edges, root_edges, rule, index == 0 and tree.noisy, scratch)
        elif not rule.gumbel:
            choice = _choose_puct(node, edges, root_edges, rule, index == 0 and tree.noisy)
        elif index == 0:
            level = halving_level(min(rule.considered, node.count), tree.budget, simulation)
            choice = _choose_gumbel_root(node, edges, root_edges, rule, level, scratch)
        else:
            choice = _choose_gumbel(node, edges, rule, scratch)
        if edges[choice].child == NONE or edges[choice].proof != NONE:
            return index, node.first + choice
        index = edges[choice].child


@kernel
def _closed(node: Any, edge: Any, rule: Any) -> bool:
    """A proven move has nothing more to tell. At the root it still competes, unless it loses."""
    if edge.proof == NONE or not rule.solve:
        return False
    return node.parent != NONE or (edge.value <= -1 and not rule.scored)


@kernel
def _frame(node: Any, edges: np.ndarray, scored: bool) -> tuple[float, float]:
    """A rule sees (value - centre) * gain. Scores have any scale, so a node's are stretched to a
    range of 1, as in MuZero (Schrittwieser et al., 2020). Results stay as they are."""
    if not scored:
        return 0.0, 1.0
    low, high = min(node.value, node.estimate), max(node.value, node.estimate)
    for edge in edges:
        if edge.visits:
            low, high = min(low, edge.value), max(high, edge.value)
    return (low + high) / 2.0, 1.0 / (high - low) if high > low else 0.0


@kernel
def _choose_outcome(edges: np.ndarray, seed: float) -> int:
    """Keeps visits in proportion to the odds. Exact outcomes need none.

    Each outcome starts at a pseudo-random phase, or else the first listed would always go first.
    """
    best, best_score, bits = 0, -1.0, np.uint64(np.int64(4096 * seed))
    for i, edge in enumerate(edges):
        bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
        mixed = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        phase = ((mixed >> np.uint64(40)) + 1.0) / 2**24
        score = edge.prior / (edge.visits + edge.pending + phase) if edge.proof == NONE else 0.0
        if score > best_score:
            best, best_score = i, score
    return best


# PUCT


@kernel
def _noisy_prior(edge: Any, root_edge: Any, rule: Any) -> float:
    return edge.prior + rule.noise_fraction * (root_edge.noise - edge.prior)


@kernel
def _exploration(node: Any, visits: int, rule: Any) -> float:
    wider = rule.by_value and node.parent == NONE
    return rule.cpuct * (_ROOT_EXPLORATION if wider else 1.0) * np.sqrt(visits + 1.0)


@kernel
def _choose_puct(
    node: Any, edges: np.ndarray, root_edges: np.ndarray, rule: Any, noisy: bool
) -> int:
    centre, gain = _frame(node, edges, rule.scored)
    total, explored = 0, 0.0
    for edge in edges:
        total += edge.visits + edge.pending
        explored += edge.prior if edge.visits else 0.0
    reduction = 0.0 if noisy else rule.fpu_reduction * np.sqrt(explored)
    urgency = (node.value - centre) * gain - reduction
    exploration = _exploration(node, total, rule)
    best, best_score = 0, -np.inf
    for i, edge in enumerate(edges):
        if _closed(node, edge, rule):
            continue
        prior = _noisy_prior(edge, root_edges[i], rule) if noisy else edge.prior
        visits = edge.visits + edge.pending
        # A pending descent counts as a loss, which sends the next one elsewhere.
        value = (edge.value - centre) * gain
        value = (value * edge.visits - edge.pending) / visits if visits else urgency
        score = value + exploration * prior / (1 + visits)
        if noisy and edge.visits and visits**2 < rule.forced_playouts * prior * total:
            score += 1000
        if score > best_score:
            best, best_score = i, score
    return best


@kernel
def _conclude_puct(
    node: Any, edges: np.ndarray, root_edges: np.ndarray, rule: Any, noisy: bool, policy: np.ndarray
) -> int:
    centre, gain = _frame(node, edges, rule.scored)
    best, best_score, total = 0, -np.inf, 0
    for i, edge in enumerate(edges):
        total += edge.visits
        policy[i] = 0.0 if _closed(node, edge, rule) else edge.visits + 1e-6 * edge.prior + 1e-30
        value = (edge.value - centre) * gain
        score = edge.visits + (0.4 * value if edge.visits else edge.prior - 1)
        if rule.by_value:  # a lower confidence bound, which is above that of any unvisited move
            score = value - _DOUBT / np.sqrt(edge.visits) if edge.visits else edge.prior - 4
        if policy[i] and score > best_score:
            best, best_score = i, score
    if noisy and rule.forced_playouts:
        # Take back the forced visits that PUCT would not have made of its own accord.
        exploration = _exploration(node, total, rule)
        bonus = exploration * _noisy_prior(edges[best], root_edges[best], rule)
        bar = (edges[best].value - centre) * gain + bonus / (1 + edges[best].visits)
        for i, edge in enumerate(edges):
            gap = bar - (edge.value - centre) * gain
            if i != best and edge.visits and policy[i] and gap > 0:
                prior = _noisy_prior(edge, root_edges[i], rule)
                unforced = edge.visits - np.sqrt(rule.forced_playouts * prior * total)
                kept = min(edge.visits, np.ceil(max(exploration * prior / gap - 1, unforced)))
                policy[i] = kept if kept > 1 else 0.0
    policy /= policy.sum()
    return best


# Gumbel


@kernel
def halving_level(considered: int, budget: int, simulation: int) -> int:
    """In sequential halving, the visits that this simulation's move has had before it."""
    if considered <= 1:
        return simulation
    phases, level = int(np.ceil(np.log2(considered))), 0
    while True:
        rounds = max(1, budget // (phases * considered))
        if simulation < rounds * considered:
            return level + simulation // considered
        simulation -= rounds * considered
        level += rounds
        considered = max(2, considered // 2)


@kernel
def _improved_logits(node: Any, edges: np.ndarray, rule: Any, out: np.ndarray) -> None:
    """logits + sigma(completed Q), and -inf for a closed move."""
    total, most, mass, weighted = 0, 0, 0.0, 0.0
    for edge in edges:
        if edge.visits and not _closed(node, edge, rule):
            total += edge.visits
            most = max(most, edge.visits)
            mass += edge.prior + 1e-30
            weighted += (edge.prior + 1e-30) * edge.value
    mixed = (node.estimate + total * weighted / mass) / (1 + total) if total else node.estimate
    low, high = np.inf, -np.inf
    for i, edge in enumerate(edges):
        out[i] = edge.value if edge.visits else mixed
        low, high = min(low, out[i]), max(high, out[i])
    scale = (rule.visit_offset + most) * rule.value_scale
    if rule.rescale_values:
        scale /= max(high - low, 1e-8)
    for i, edge in enumerate(edges):
        out[i] = -np.inf if _closed(node, edge, rule) else edge.logit + scale * (out[i] - low)


@kernel
def _softmax(logits: np.ndarray, count: int) -> None:
    top, total = -np.inf, 0.0
    for i in range(count):
        top = max(top, logits[i])
    for i in range(count):
        logits[i] = np.exp(np.float32(logits[i] - top))
        total += logits[i]
    for i in range(count):
        logits[i] /= total


@kernel
def _choose_gumbel_root(
    node: Any, edges: np.ndarray, root_edges: np.ndarray, rule: Any, level: int, logits: np.ndarray
) -> int:
    """The best move with `level` visits; if proofs have removed those, the nearest below."""
    _improved_logits(node, edges, rule, logits)
    best, best_rank = 0, (-np.inf, -np.inf)
    for i in range(len(edges)):
        visits = root_edges[i].visits
        rank = (float(visits if visits <= level else -visits), root_edges[i].noise + logits[i])
        if logits[i] > -np.inf and rank > best_rank:
            best, best_rank = i, rank
    return best


@kernel
def _choose_gumbel(node: Any, edges: np.ndarray, rule: Any, policy: np.ndarray) -> int:
    """The move whose share of the visits is furthest below its share of the improved policy."""
    _improved_logits(node, edges, rule, policy)
    _softmax(policy, len(edges))
    total = 1
    for edge in edges:
        total += 0 if _closed(node, edge, rule) else edge.visits + edge.pending
    best, best_score = 0, -np.inf
    for i, edge in enumerate(edges):
        score = policy[i] - (edge.visits + edge.pending) / total
        if edge.pending and edge.child == NONE:
            score -= 2  # already in the batch
        if score > best_score and not _closed(node, edge, rule):
            best, best_score = i, score
    return best


# A plug-in's rule


@kernel
def _choose_own(
    node: Any, edges: np.ndarray, root_edges: np.ndarray, rule: Any, noisy: bool, scores: np.ndarray
) -> int:
    for i, edge in enumerate(edges):
        scores[i] = _noisy_prior(edge, root_edges[i], rule) if noisy else edge.prior
    arrays = np.int64(edges.ctypes.data), np.int64(scores.ctypes.data), len(edges)
    centre, gain = _frame(node, edges, rule.scored)
    values = centre, gain, np.float64(node.value), np.float64(node.estimate)
    if not call_rule(rule.address, (*arrays, *values, np.int64(node.parent == NONE))):
        rule.failed = True
    best = NONE
    for i, edge in enumerate(edges):
        if not _closed(node, edge, rule) and (best == NONE or scores[i] > scores[best]):
            best = i
    return max(best, 0)


def call_rule(address: int, arguments: tuple[Any, ...]) -> int:
    """Calls the C function of `rules.CompiledRule`. Compiled kernels do so through `_call`."""
    whole, real = ctypes.c_int64, ctypes.c_double
    function = ctypes.CFUNCTYPE(whole, *[whole] * 3, *[real] * 4, whole)(int(address))
    return function(*(np.asarray(argument).item() for argument in arguments))


@overload(call_rule, strict=False)
def _compiled_call_rule(address: Any, arguments: Any) -> Any:
    return lambda address, arguments: _call(address, arguments)  # type: ignore[call-arg]


@intrinsic
def _call(typing_context: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = [builder.extract_value(given[1], n) for n in range(len(arguments))]
        kind = ir.FunctionType(ir.IntType(64), [value.type for value in values])
        return builder.call(builder.inttoptr(given[0], kind.as_pointer()), values)

    return types.int64(address, arguments), generate


# The end of a search


@kernel
def _conclude_proven(node: Any, edges: np.ndarray, policy: np.ndarray) -> int:
    """The prior over the moves that are proven best. Plays the one that the proof follows."""
    best, best_logit = 0, -np.inf
    for i, edge in enumerate(edges):
        optimal = edge.proof != NONE and edge.value == node.value
        policy[i] = edge.logit if optimal else -np.inf
        follows = node.value == 0 or edge.proof == node.proof - 1
        if optimal and follows and edge.logit > best_logit:
            best, best_logit = i, edge.logit
    _softmax(policy, len(edges))
    return best


@kernel
def conclude(
    trees: np.ndarray,
    nodes: np.ndarray,
    all_edges: np.ndarray,
    root_edges: np.ndarray,
    values: np.ndarray,
    rules: np.ndarray,
    t: int,
) -> tuple[int, np.ndarray, np.ndarray]:
    """The index of the move to play, the improved policy, and its value for each player."""
    rule, root = rules[0], nodes[t, 0]
    edges = all_edges[t, : root.count]
    policy, value = np.empty(root.count), np.zeros(values.shape[3])
    if root.proof != NONE:
        best = _conclude_proven(root, edges, policy)
        for player in range(len(value)):
            value[player] = values[t, edges[best].child, VALUE, player]
        return best, policy, value
    if rule.gumbel:
        best = _choose_gumbel_root(root, edges, root_edges[t], rule, trees[t].budget, policy)
        _softmax(policy, root.count)
    else:
        best = _conclude_puct(root, edges, root_edges[t], rule, trees[t].noisy, policy)
    for i, edge in enumerate(edges):
        for player in range(len(value)):
            value[player] += policy[i] * values[t, edge.child if edge.visits else 0, VALUE, player]
    return best, policy, value


@kernel
def root_frame(nodes: np.ndarray, edges: np.ndarray, scored: bool, t: int) -> tuple[float, float]:
    return _frame(nodes[t, 0], edges[t, : nodes[t, 0].count], scored)
