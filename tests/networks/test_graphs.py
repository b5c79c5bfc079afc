"""Graph layers against their formulas, and the networks made of them."""

import dataclasses
import itertools

import jax
import numpy as np
import pytest
from flax import nnx

from azero.base.errors import UserError
from azero.inference.predictor import XlaPredictor
from azero.networks.graph_layers import Convolution, GATv2, RelationalConvolution, batched
from azero.networks.network import Network
from azero.networks.runtime import compilations
from azero.networks.settings import NetworkSettings
from azero.rules.encoder import Layout
from azero.rules.graphs import GraphLayout, Graphs, trimmed

ROOM = GraphLayout(
    12, 24, node_features=8, edge_features=2, relations=3, node_slots=2, edge_slots=1
)
GRAPH, BOTH = Layout(global_slots=1, graph=ROOM), Layout((2, 3, 2), 1, 1, ROOM)
KINDS = [(GRAPH, "rgcn"), (GRAPH, "gatv2"), (BOTH, "rgcn")]
each_kind = pytest.mark.parametrize(("layout", "layer"), KINDS, ids=["rgcn", "gatv2", "hybrid"])


def random_graphs(layout, sizes, seed=0):
    """Graphs of those nodes and edges. Their padding is rubbish."""
    rng, room, count = np.random.default_rng(seed), layout.graph, len(sizes)
    n_node, n_edge = np.transpose(sizes)
    real = np.arange(room.edges) < n_edge[:, None]
    ends = np.where(real, rng.integers(n_node[:, None], size=(2, count, room.edges)), 999)
    nodes = rng.normal(size=(count, room.nodes, room.node_features))
    nodes[np.arange(room.nodes) >= n_node[:, None]] = np.nan
    return Graphs.of(
        nodes,
        *ends,
        np.where(real, rng.integers(room.relations, size=real.shape), -7),
        edges=np.where(real[..., None], rng.normal(size=(*real.shape, room.edge_features)), np.inf),
        n_node=n_node,
        n_edge=n_edge,
        planes=rng.normal(size=(count, *layout.shape)) if layout.shape else None,
        cell_nodes=rng.integers(-1, n_node[:, None, None], size=(count, 2, 3)),
    )


def build(layout, layer="rgcn", **settings):
    settings = NetworkSettings(channels=8, blocks=2, graph_layer=layer, heads=2, **settings)
    network = Network(settings, layout)
    return settings, network, network.initial_weights(np.random.default_rng(0), last_layers=0.5)


def real_slots(layout, nodes, edges):
    starts = 0, layout.first_node_slot, layout.first_edge_slot, layout.first_global_slot
    lengths = layout.cells, 2 * nodes, edges, 1
    return np.concatenate([start + np.arange(n) for start, n in zip(starts, lengths, strict=True)])


def randomised(layer):
    rng, state = np.random.default_rng(1), nnx.state(layer)
    nnx.update(layer, jax.tree.map(lambda w: rng.normal(size=w.shape).astype("f4") / 2, state))
    return layer


def dense(layer, x):
    return x @ np.asarray(layer.kernel[...]) + np.asarray(layer.bias[...])


def against_loops(layer, message):
    """`message(x, node, incoming)` is the paper's formula for one node of one graph."""
    graphs = random_graphs(GRAPH, [(5, 14), (12, 24), (3, 0)])
    got = np.asarray(layer(batched(graphs, ROOM.relations)[0])).reshape(3, ROOM.nodes + 1, -1)
    for b, x in enumerate(graphs.nodes):
        for node in range(graphs.n_node[b]):
            edges = [e for e in range(graphs.n_edge[b]) if graphs.receivers[b, e] == node]
            incoming = [
                (graphs.senders[b, e], graphs.relations[b, e], graphs.edges[b, e]) for e in edges
            ]
            wanted = dense(layer.own, x[node]) + message(x, node, incoming)
            np.testing.assert_allclose(got[b, node], wanted, atol=1e-4)


def test_relational_convolution_follows_its_formula():
    layer = randomised(RelationalConvolution(8, ROOM))

    def message(x, node, incoming):
        total = 0
        for relation in {kind for _, kind, _ in incoming}:
            sent = [
                dense(layer.messages, x[sender]).reshape(3, 8)[relation] + dense(layer.edge, edge)
                for sender, kind, edge in incoming
                if kind == relation
            ]
            total += np.mean(sent, 0)
        return total

    against_loops(layer, message)


def test_gatv2_follows_its_formula():
    layer = randomised(GATv2(8, 2, ROOM))

    def message(x, node, incoming):
        if not incoming:
            return 0
        sent = [
            dense(layer.sender, x[sender]) + dense(layer.edge, np.append(edge, np.eye(3)[kind]))
            for sender, kind, edge in incoming
        ]
        hidden = (np.array(sent) + dense(layer.receiver, x[node])).reshape(-1, 2, 4)
        scores = np.exp((np.maximum(hidden, 0.2 * hidden) * layer.attention[...]).sum(-1))
        weights = scores / scores.sum(0)
        return (weights[..., None] * np.reshape(sent, (-1, 2, 4))).sum(0).ravel()

    against_loops(layer, message)


@each_kind
def test_padding_and_batch_neighbours_change_no_output(layout, layer):
    sizes = [(3, 6), (12, 24), (6, 9), (1, 0)]
    (_, network, weights), graphs = build(layout, layer), random_graphs(layout, sizes)
    forward = jax.jit(network.__call__)
    together = forward(weights, graphs)
    assert np.ptp(together.value_logit) > 0.01
    for b, (size, kept) in enumerate(zip(sizes, (3, 12, 6, 3), strict=True)):
        alone = trimmed(graphs[b : b + 1], layout.graph)
        assert alone.nodes.shape[1] == kept
        outputs, slots = forward(weights, alone), real_slots(layout, *size)
        assert outputs.logits.shape == (1, layout.slots)
        np.testing.assert_allclose(outputs.logits[0, slots], together.logits[b, slots], atol=1e-4)
        np.testing.assert_allclose(outputs.value_logit[0], together.value_logit[b], atol=1e-4)


@each_kind
def test_padding_keeps_gradients_finite_and_every_weight_learns(layout, layer):
    (_, network, weights), graphs = build(layout, layer), random_graphs(layout, [(9, 20), (1, 0)])

    def loss(weights):
        return sum((output**2).sum() for output in jax.tree.leaves(network(weights, graphs)))

    for name, gradient in jax.jit(jax.grad(loss))(weights).items():
        assert np.isfinite(gradient).all(), name
        assert gradient.any(), name


@each_kind
def test_policies_move_with_their_nodes_and_edges(layout, layer):
    (_, network, weights), graphs = build(layout, layer), random_graphs(layout, [(12, 24)])
    rng = np.random.default_rng(0)
    nodes, edges = rng.permutation(12), rng.permutation(24)
    place = np.append(np.argsort(nodes), -1).astype(np.int32)
    shuffled = dataclasses.replace(
        graphs,
        nodes=graphs.nodes[:, nodes],
        edges=graphs.edges[:, edges],
        senders=place[graphs.senders[:, edges]],
        receivers=place[graphs.receivers[:, edges]],
        relations=graphs.relations[:, edges],
        cell_nodes=place[graphs.cell_nodes] if layout.shape else None,
    )
    before, after = (jax.jit(network.__call__)(weights, g).logits[0] for g in (graphs, shuffled))
    order = np.arange(layout.slots)
    on_nodes = order[layout.first_node_slot : layout.first_edge_slot]
    on_edges = order[layout.first_edge_slot : layout.first_global_slot]
    on_nodes[:], on_edges[:] = on_nodes.reshape(12, 2)[nodes].ravel(), on_edges[edges]
    np.testing.assert_allclose(after, before[order], atol=1e-4)


@pytest.mark.parametrize(("fusion", "board", "graph"), [(0, 1, 0), (0.7, 1, 1)])
def test_fusion_weighs_the_board_against_the_graph(fusion, board, graph):
    (_, network, weights), graphs = build(BOTH, fusion=fusion), random_graphs(BOTH, [(12, 24)])
    forward = jax.jit(lambda graphs: network(weights, graphs).logits[0, :6])
    for part, matters in (("planes", board), ("nodes", graph)):
        changed = dataclasses.replace(graphs, **{part: -getattr(graphs, part)})
        assert np.allclose(forward(changed), forward(graphs)) != matters


def test_no_weight_depends_on_the_size_of_the_graph_or_the_board():
    larger = Layout((5, 5, 2), 1, 1, ROOM._replace(nodes=40, edges=100))
    assert build(larger)[1].shapes == build(BOTH)[1].shapes


def test_each_trunk_alone_can_serve_a_policy_on_cells():
    layout = BOTH._replace(graph=ROOM._replace(node_slots=0, edge_slots=0))
    graphs = random_graphs(layout, [(9, 20)])
    for architecture, absent in (("resnet", "graph_stem.kernel"), ("gnn", "stem.kernel")):
        _, network, weights = build(layout, architecture=architecture)
        assert absent not in weights
        assert np.ptp(network(weights, graphs).logits[0, :6]) > 0
    with pytest.raises(UserError, match="'hybrid' or 'gnn', not 'resnet'"):
        build(BOTH, architecture="resnet")


def test_no_size_of_batch_or_graph_compiles_again():
    settings, _, weights = build(GRAPH, pool_every=1)
    predictor, before = XlaPredictor(settings, GRAPH, weights), compilations()
    predictor.compile()
    compiled = compilations()
    sizes = itertools.product((1, 5, 30, 70), (2, 5, 11))
    batches = [random_graphs(GRAPH, [(nodes, 2 * nodes)] * count) for count, nodes in sizes]
    assert [len(predictor(batch)) for batch in batches] == list(map(len, batches))
    assert before < compiled == compilations()


def test_bfloat16_comes_close():
    (settings, _, weights), graphs = build(BOTH, "gatv2"), random_graphs(BOTH, [(12, 24)] * 4)
    exact, rough = (
        XlaPredictor(settings, BOTH, weights, p)(graphs) for p in ("float32", "bfloat16")
    )
    assert 0 < np.abs(exact - rough).max() < 0.05 * np.abs(exact).max()


def test_gcn_is_kipf_and_wellings_product():
    ends = np.array([[0, 1, 1, 2, 1, 3], [1, 0, 2, 1, 3, 1]])
    nodes, adjacency = np.random.default_rng(0).normal(size=(1, 5, 8)), np.eye(5)
    adjacency[*ends] = 1
    scale, layer = adjacency.sum(0) ** -0.5, randomised(Convolution(8))
    expected = (scale[:, None] * adjacency * scale) @ dense(layer.messages, nodes[0])
    got = layer(batched(Graphs.of(nodes, *ends), 1)[0])[:5]
    assert np.asarray(got) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("head", ["points", "pooled"])
def test_a_dcnn_hands_a_nodes_features_to_its_own_cells_unless_it_pools(head):
    layout = Layout((2, 3, 2), 1, 1, ROOM._replace(node_slots=0, edge_slots=0))
    _, network, weights = build(layout, architecture="dcnn", head=head, layers=[[1, 8, 5]])
    graphs = dataclasses.replace(
        random_graphs(layout, [(6, 0)]), cell_nodes=np.array([[[0, 0, 1], [2, 3, 0]]], np.int32)
    )
    nodes = graphs.nodes + 9 * (np.arange(12) == 0)[:, None].astype(np.float32)
    before, after = (
        network(weights, g).logits[0, :6]
        for g in (graphs, dataclasses.replace(graphs, nodes=nodes))
    )
    assert np.flatnonzero(before != after).tolist() == (
        [0, 1, 5] if head == "points" else [*range(6)]
    )
