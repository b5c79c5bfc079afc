"""Storage for a batch of search trees, and the kernels that change them.

Axes: G trees, N nodes, E edges, A legal actions at a root, L leaves, Q players.

Nodes are paths, not positions, so there are no cycles. Node 0 is the root, a child comes after its
parent, and a node's edges lie together, in the order of the nodes.

A node's value is the return that each player can expect at the end of the game, with what it has
been paid on the way. So a reward needs no handling of its own. These vectors lie in `values`, and
nodes and edges have copies of the one entry that selection reads: that of the node's mover.
"""

import numpy as np

from azero.base.kernels import kernel

CHANCE, TERMINAL = -1, -4  # OpenSpiel's player numbers
NONE = -1  # no node, no edge, or no proof
ESTIMATE, VALUE = 0, 1  # a node's two rows in `Forest.values`
_MOST_NODES_AHEAD = 256

Backup = tuple[bool, float, float]
"""Whether to prove values; a return that none can beat; the sharpness of `_update_decision`."""

TREE = np.dtype(
    [
        ("nodes", "i4"),  # in use
        ("edges", "i4"),
        ("budget", "i4"),  # simulations wanted
        ("simulations", "i4"),  # simulations finished
        ("searching", "?"),
        ("noisy", "?"),
    ],
    align=True,
)
NODE = np.dtype(
    [
        ("parent", "i4"),
        ("edge", "i4"),  # the parent's edge that leads here
        ("first", "i4"),  # its own edges are first, ..., first + count - 1
        ("count", "i4"),
        ("player", "i4"),
        ("estimate", "f4"),  # the evaluator's value
        ("value", "f4"),  # the subtree's value
        ("proof", "i4"),  # if the value is exact, the moves to the end of the game; else NONE
    ]
)
EDGE = np.dtype(
    [
        ("action", "i4"),
        ("child", "i4"),
        ("prior", "f4"),
        ("logit", "f4"),  # log(prior)
        ("visits", "i4"),
        ("pending", "i4"),  # descents that await their evaluation
        ("value", "f4"),  # copies of the child's, which keep selection within one block of memory
        ("proof", "i4"),
    ]
)
ROOT_EDGE = np.dtype([("noise", "f4"), ("visits", "i4")])  # visits in this search alone
LEAF = np.dtype(
    [
        ("tree", "i4"),
        ("edge", "i4"),
        ("parent", "i4"),
        ("action", "i4"),  # from the parent to the leaf
        ("grandparent", "i4"),  # unless the parent is the root
        ("approach", "i4"),  # the action from the grandparent to the parent
        ("node", "i4"),  # its own, once `expand` has added it
    ]
)


class Forest:
    """G trees, in arrays that grow when they must."""

    def __init__(self, size: int, players: int) -> None:
        self.trees = np.zeros(size, TREE)  # [G]
        self.nodes = np.zeros((size, 64), NODE)  # [G, N]
        self.edges = np.zeros((size, 512), EDGE)  # [G, E]
        self.root_edges = np.zeros((size, 16), ROOT_EDGE)  # [G, A]
        self.values = np.zeros((size, 64, 2, players), np.float32)  # [G, N, 2, Q]

    def reserve(self, leaves: int, offsets: np.ndarray) -> None:
        """Makes room in every tree for that many nodes, each as wide as any row of `offsets`."""
        self._widen(*_room(self.trees, leaves, offsets))

    def reserve_search(self, simulations: int, actions: int) -> None:
        """Makes room for a root of that many actions, and a likely tree: growing costs a copy."""
        nodes = min(simulations, _MOST_NODES_AHEAD)
        self._widen(nodes, nodes * actions)
        self.root_edges = widen(self.root_edges, actions)

    def _widen(self, nodes: int, edges: int) -> None:
        self.nodes, self.values = widen(self.nodes, nodes), widen(self.values, nodes)
        self.edges = widen(self.edges, edges)


def widen(table: np.ndarray, width: int) -> np.ndarray:
    if width <= table.shape[1]:
        return table
    wider = np.zeros((len(table), width * 3 // 2, *table.shape[2:]), table.dtype)
    whole = f"V{table.itemsize}" if table.dtype.names else table.dtype  # not field by field
    wider.view(whole)[:, : table.shape[1]] = table.view(whole)
    return wider


@kernel
def _room(trees: np.ndarray, leaves: int, offsets: np.ndarray) -> tuple[int, int]:
    nodes = edges = widest = 0
    for tree in trees:
        nodes, edges = max(nodes, tree.nodes), max(edges, tree.edges)
    for row in range(len(offsets) - 1):
        widest = max(widest, offsets[row + 1] - offsets[row])
    return nodes + leaves, edges + leaves * widest


@kernel
def expand(
    trees: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    root_edges: np.ndarray,
    values: np.ndarray,
    leaves: np.ndarray,  # [L]
    players: np.ndarray,  # [L]
    returns: np.ndarray,  # [L, Q] what each player has been paid; at a terminal leaf, all of it
    outputs: np.ndarray,  # [., 1 or Q] the evaluator's; this and the next three skip the terminal
    actions: np.ndarray,  # ragged by offsets, like logits
    logits: np.ndarray,
    offsets: np.ndarray,
    backup: Backup,
) -> int:
    """Adds a node for each leaf, and backs its value up. Returns the simulations that this ends."""
    simulations = row = 0
    seats = returns.shape[1]
    for i, leaf in enumerate(leaves):
        t = leaf.tree
        tree = trees[t]
        node, leaf.node = nodes[t, tree.nodes], tree.nodes
        node.parent, node.edge, node.player = leaf.parent, leaf.edge, players[i]
        node.first, mover = tree.edges, max(node.player, 0)
        for k in range(seats):  # from the mover on. In a duel, the evaluator gives only the first.
            player = (mover + k) % seats
            value = returns[i, player]
            if node.player >= 0:
                value += outputs[row, k] if k < outputs.shape[1] else -outputs[row, 0]
            values[t, leaf.node, ESTIMATE, player] = values[t, leaf.node, VALUE, player] = value
        node.estimate = values[t, leaf.node, ESTIMATE, mover]
        if node.player == TERMINAL:
            node.count, node.proof = 0, 0
        else:
            node.count, node.proof = offsets[row + 1] - offsets[row], NONE
            span = slice(offsets[row], offsets[row + 1])
            _open_edges(edges[t, node.first : node.first + node.count], actions[span], logits[span])
            row += 1
        node.value = node.estimate
        if leaf.parent != NONE:
            edges[t, leaf.edge].child = tree.nodes
            # A chance node has no value yet: the next descent goes on to one of its outcomes.
            visited = node.player != CHANCE
            _back_up(nodes[t], edges[t], root_edges[t], values[t], leaf.node, visited, backup)
            tree.simulations += visited
            simulations += visited
        tree.nodes += 1
        tree.edges += node.count
    return simulations


@kernel
def revisit(
    trees: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    root_edges: np.ndarray,
    values: np.ndarray,
    leaves: np.ndarray,
    backup: Backup,
) -> None:
    """Finishes descents that ended at a node whose value is exact."""
    for leaf in leaves:
        t, child = leaf.tree, edges[leaf.tree, leaf.edge].child
        _back_up(nodes[t], edges[t], root_edges[t], values[t], child, True, backup)
        trees[t].simulations += 1


@kernel
def _open_edges(edges: np.ndarray, actions: np.ndarray, logits: np.ndarray) -> None:
    top, total = np.float32(-np.inf), np.float32(0)
    for logit in logits:
        top = max(top, logit)
    for i, edge in enumerate(edges):
        edge.prior = np.exp(logits[i] - top)
        total += edge.prior
    shift = top + np.log(total)
    for i, edge in enumerate(edges):
        edge.action, edge.child, edge.proof = actions[i], NONE, NONE
        edge.prior, edge.logit = edge.prior / total, logits[i] - shift
        edge.visits, edge.pending, edge.value = 0, 0, 0.0


@kernel
def _back_up(
    nodes: np.ndarray,
    edges: np.ndarray,
    root_edges: np.ndarray,
    values: np.ndarray,
    index: int,
    visited: bool,
    backup: Backup,
) -> None:
    while index != 0:
        node = nodes[index]
        edge = edges[node.edge]
        edge.pending -= 1
        index = node.parent
        if visited:
            edge.visits += 1
            edge.proof, mover = node.proof, nodes[index].player
            if mover == CHANCE:
                _update_chance(nodes, edges, values, index, backup)
            else:
                edge.value = values[edge.child, VALUE, mover]
                _update_decision(nodes, edges, values, index, backup)
        elif index == 0:
            root_edges[node.edge].visits -= 1


@kernel
def _update_decision(
    nodes: np.ndarray, edges: np.ndarray, values: np.ndarray, index: int, backup: Backup
) -> None:
    """The mean over the unproven moves' subtrees, or the best proven move's value if the mover
    prefers that.

    With `sharpness`, a move counts for less the further its value is below the most visited one's,
    and for a little more above it. So the mistakes that a search tries hardly move the mean.
    """
    node, seats = nodes[index], values.shape[2]
    solve, win, sharpness = backup
    usual = _most_visited_value(edges[node.first : node.first + node.count]) if sharpness else 0.0
    for player in range(seats):
        values[index, VALUE, player] = values[index, ESTIMATE, player]
    weights, proven, best, best_child, moves = 1.0, 0, -np.inf, NONE, 0
    for e in range(node.first, node.first + node.count):
        edge = edges[e]
        if solve and edge.proof != NONE:
            proven += 1
            # Win soon, lose late.
            if edge.value > best or (edge.value == best and (edge.proof < moves) == (best > 0)):
                best, best_child, moves = edge.value, edge.child, edge.proof
        elif edge.visits:
            weight = np.float64(edge.visits)
            if sharpness:
                weight *= np.exp(min(1.0, sharpness * (edge.value - usual)))
            weights += weight
            for player in range(seats):
                values[index, VALUE, player] += weight * values[edge.child, VALUE, player]
    if best >= win or proven == node.count:
        node.proof = moves + 1
    follows = node.proof != NONE or best > values[index, VALUE, node.player] / weights
    for player in range(seats):
        mean = values[index, VALUE, player] / weights
        values[index, VALUE, player] = values[best_child, VALUE, player] if follows else mean
    node.value = values[index, VALUE, node.player]


@kernel
def _most_visited_value(edges: np.ndarray) -> float:
    """Among the unproven moves."""
    most, value = 0, 0.0
    for edge in edges:
        if edge.proof == NONE and edge.visits > most:
            most, value = edge.visits, edge.value
    return value


@kernel
def _update_chance(
    nodes: np.ndarray, edges: np.ndarray, values: np.ndarray, index: int, backup: Backup
) -> None:
    """The expectation over the outcomes seen so far."""
    node, (solve, _, _) = nodes[index], backup
    mass, proven, moves = 0.0, 0, 0
    for e in range(node.first, node.first + node.count):
        if edges[e].visits:
            mass += edges[e].prior
            proven += edges[e].proof != NONE
            moves = max(moves, edges[e].proof)
    for player in range(values.shape[2]):
        total = 0.0
        for e in range(node.first, node.first + node.count):
            if edges[e].visits:
                total += np.float64(edges[e].prior) * values[edges[e].child, VALUE, player]
        values[index, VALUE, player] = total / mass
    if solve and proven == node.count:
        node.proof = moves + 1


@kernel
def keep_subtree(
    trees: np.ndarray,
    all_nodes: np.ndarray,
    all_edges: np.ndarray,
    values: np.ndarray,
    t: int,
    action: int,
) -> np.ndarray:
    """Makes the root's child the root of tree `t`. Returns the old indices of the kept nodes."""
    tree, nodes, edges = trees[t], all_nodes[t], all_edges[t]
    root = NONE
    if tree.nodes:
        for edge in edges[: nodes[0].count]:
            if edge.action == action:
                root = edge.child
    moved_to = np.full(tree.nodes, NONE, np.int32)
    tree.nodes = tree.edges = 0
    for old in range(root, len(moved_to) if root != NONE else root):
        if old != root and moved_to[nodes[old].parent] == NONE:
            continue
        moved_to[old] = new = tree.nodes
        nodes[new] = nodes[old]
        for player in range(values.shape[3]):
            values[t, new, ESTIMATE, player] = values[t, old, ESTIMATE, player]
            values[t, new, VALUE, player] = values[t, old, VALUE, player]
        node = nodes[new]
        for i in range(node.count):
            edges[tree.edges + i] = edges[node.first + i]
        node.first = tree.edges
        if old == root:
            node.parent = node.edge = NONE
        else:
            node.parent = moved_to[node.parent]
            node.edge = nodes[node.parent].first
            while edges[node.edge].child != old:
                node.edge += 1
            edges[node.edge].child = new
        tree.nodes += 1
        tree.edges += node.count
    return np.flatnonzero(moved_to != NONE)
