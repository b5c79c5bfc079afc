"""Chess' graphs and tactical features, against python-chess."""

import dataclasses

import chess
import jax
import numpy as np
import pytest

import azero
from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.rules.graphs import trimmed
from azero.search import SearchSettings, UniformEvaluator
from azero_games.chess.notation import uci
from support.models import legal_of, random_model, random_states
from support.searching import PlainSearch

CHESS = load_game("chess")
FENS = [
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -",  # both castlings
    "r3k2r/8/8/8/8/8/6R1/4K3 b kq -",  # only one is legal
    "8/8/8/K2pP2r/8/8/8/7k w - d6",  # en passant would expose the king
    "4k3/8/8/8/pPp5/8/8/4K3 b - b3",
    "4k3/8/8/8/8/8/1p6/R1N1K3 b - -",  # twelve promotions
    "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -",  # 218 moves
]
STATES = [*map(CHESS.initial_state, FENS), *random_states(CHESS, 150)]
SQUARE, MOVE = 24, 10  # the first tactical feature of a node, and of an edge


def seen(state, name):
    """The mover's board as White's, the graph, and the edge of each of that board's moves."""
    encoder, legal = CHESS.encoder(name), legal_of(CHESS, [state])
    positions, slots = encoder.encode([state], legal)
    board = chess.Board(str(state))
    flip = str.maketrans("12345678", "12345678" if board.turn else "87654321")
    moves = [chess.Move.from_uci(uci(state, a).translate(flip)) for a in legal.items.tolist()]
    graph = encoder.inputs(positions)[0]
    return board if board.turn else board.mirror(), graph, dict(zip(moves, slots, strict=True))


def test_the_edges_are_python_chesss_moves():
    for state in STATES:
        board, graph, edges = seen(state, "graph")
        assert set(edges) == set(board.legal_moves)
        assert sorted(edges.values()) == [*range(graph.n_edge)]
        for move, edge in edges.items():
            assert (graph.senders[edge], graph.receivers[edge]) == (
                move.from_square,
                move.to_square,
            )
            kinds = [board.is_capture, board.is_en_passant]
            kinds += [board.is_queenside_castling, board.is_kingside_castling]
            expected = [kind(move) for kind in kinds] + [move.promotion == p for p in (5, 4, 3, 2)]
            expected += [
                (f(move.to_square) - f(move.from_square)) / 3.5
                for f in (chess.square_file, chess.square_rank)
            ]
            assert graph.edges[edge] == pytest.approx(np.array(expected, float), abs=1e-6)


def test_forcing_moves_agree_with_python_chess():
    game = load_game("chess")
    legal = game.all_legal_actions(STATES)
    weights = game.forcing(STATES, legal)
    for row, action, weight in zip(legal.rows, legal.items, weights, strict=True):
        board = chess.Board(str(STATES[row]))
        move = board.parse_san(game.format_action(STATES[row], action))
        assert weight == (1 if board.gives_check(move) else board.is_capture(move) / 2)
    assert set(weights) == {0, 0.5, 1}


@pytest.mark.parametrize(
    ("fen", "added"),
    [
        ("4k3/8/8/8/8/8/4P3/4K3 w - -", {}),
        ("4k3/8/8/8/8/8/8/R3K3 w - -", {"Ra8+": 0.4}),
        ("4k3/8/8/8/8/7p/8/R3K2R w - -", {"Ra8+": 0.4, "Rxh3": 0.2}),
        ("4k3/8/8/8/8/8/8/R3K2R w - -", {"Ra8+": 0.3, "Rh8+": 0.3}),
    ],
)
def test_forcing_moves_share_what_is_added_to_the_prior(fen, added):
    game = load_game("chess")
    settings = SearchSettings(algorithm="gumbel", simulations=0, forcing_prior=0.6)
    (result,) = PlainSearch(game, UniformEvaluator(), settings).run(
        [state := game.initial_state(fen)]
    )
    names = [game.format_action(state, action) for action in result.actions]
    odds = np.array([1 / len(names) + added.get(name, 0) for name in names])
    assert result.policy == pytest.approx(odds / odds.sum(), abs=1e-6)


def test_the_shipped_model_gives_its_queen_for_a_smothered_mate():
    position = azero.Position("chess", start="5r1k/pp4pp/7N/3Q4/8/8/PP3PPP/6K1 w - -")
    analysis = position.analyse("pretrained:sims=400")
    assert (analysis.candidates[0].line, analysis.proven) == (("Qg8+", "Rxg8", "Nf7#"), True)


def test_checks_mates_and_attacks_agree_with_python_chess():
    mates = 0
    for state in STATES:
        board, graph, edges = seen(state, "tactics")
        for move, edge in edges.items():
            board.push(move)
            check, _, few_replies, mate = graph.edges[edge, MOVE + 11 : MOVE + 15]
            assert (check, mate / 2) == (board.is_check(), board.is_checkmate())
            assert few_replies == pytest.approx(check * 2 / (1 + board.legal_moves.count()))
            mates += board.is_checkmate()
            board.pop()
        for colour, column in ((chess.WHITE, SQUARE + 5), (chess.BLACK, SQUARE + 13)):
            attackers = [len(board.attackers(colour, square)) for square in chess.SQUARES]
            assert (2 * graph.nodes[:, column]).tolist() == attackers
        assert graph.nodes[0, SQUARE + 19] == board.is_check()
    assert mates


def test_attack_defence_and_reverse_edges():
    for state in STATES[:5] + STATES[6:40]:
        board, graph, _ = seen(state, "attacks")
        moves = [(move.from_square, move.to_square) for move in board.legal_moves]
        reach = [
            (source, target) for source in board.piece_map() for target in board.attacks(source)
        ]
        defences = [(s, t) for s, t in reach if board.color_at(s) == board.color_at(t)]
        attacks = [(s, t) for s, t in reach if not board.color_at(s) and (s, t) not in defences]
        on_pieces = [(s, t) for s, t in attacks if board.piece_at(t)]
        expected = []
        for kind, (forth, back) in enumerate(
            [(moves, moves), (attacks, on_pieces), (defences,) * 2]
        ):
            expected += [(s, t, 2 * kind) for s, t in forth] + [
                (t, s, 2 * kind + 1) for s, t in back
            ]
        found = np.stack([graph.senders, graph.receivers, graph.relations], 1)[: graph.n_edge]
        assert sorted(map(tuple, found.tolist())) == sorted(expected)


@pytest.mark.parametrize(
    ("fen", "move", "pawns"),
    [
        ("4k3/8/8/3p4/8/8/8/3RK3 w - -", "d1d5", 1),
        ("4k3/8/4p3/3p4/8/8/8/3RK3 w - -", "d1d5", -4),
        ("3rk3/8/8/3p4/8/8/3R4/3RK3 w - -", "d2d5", 1),  # the second rook sees through the first
        ("8/8/4k3/3p4/8/8/3R4/3RK3 w - -", "d2d5", 1),  # a king cannot take a defended piece
        ("4k3/8/4p3/3r4/5N2/8/8/4K3 w - -", "f4d5", 2),
        ("3rk3/2P5/8/8/8/8/8/4K3 w - -", "c7d8q", 5 + 8 - 9),
    ],
)
def test_exchanges_come_out_as_worked_by_hand(fen, move, pawns):
    _, graph, edges = seen(CHESS.initial_state(fen), "tactics")
    exchange = graph.edges[edges[chess.Move.from_uci(move)], MOVE + 1]
    assert exchange == pytest.approx(np.tanh(pawns / 4))


def test_in_chess960_a_king_s_step_is_not_taken_for_castling():
    game, rng, clashes = load_game("chess(chess960=true)"), np.random.default_rng(0), 0
    for _ in range(40):
        state = game.random_opening(30, rng)
        names = {game.format_action(state, a): a for a in state.legal_actions()}
        assert {name: game.parse_action(state, name) for name in names} == names
        clashes += any(n.startswith("O-O") for n in names) and any(
            n[:2] in ("Kc", "Kg") for n in names
        )
    assert clashes


def test_chess960_castles_from_any_file():
    game, castlings = load_game("chess(chess960=true)"), 0
    encoder = game.encoder("tactics")
    states = [s for seed in range(40) for s in random_states(game, 5, seed, longest=30)]
    positions, slots = encoder.encode(states, legal := legal_of(game, states))
    graphs = encoder.inputs(positions)
    assert graphs.n_edge.tolist() == legal.lengths.tolist()
    for row, action, slot in zip(legal.rows, legal.items, slots, strict=True):
        assert graphs.edges[row, slot, 2:4].tolist() == [action == 4672, action == 4673]
        castlings += action >= 4672
    assert castlings


@pytest.mark.parametrize(
    "network",
    [
        {"encoder": "graph", "trunk": "two graphs", "graph_layer": "gatv2", "move_attention": 1},
        {"encoder": "tactics", "trunk": "board", "value_from_moves": True},
        {"encoder": "tactics", "trunk": "transformer"},
        {"encoder": "attacks", "trunk": "graph", "move_attention": 1, "value_from_moves": True},
    ],
    ids=lambda network: network["trunk"],
)
def test_a_moves_logit_follows_its_edge_whatever_the_padding(network):
    model = random_model(CHESS, blocks=1, **network)
    encoder, net = model.bind(CHESS)
    graphs, forward = encoder.inputs(encoder.observe(STATES[:1])), jax.jit(net.__call__)
    cut, count = trimmed(graphs, encoder.layout.graph), graphs.n_edge[0]
    assert cut.nodes.shape[1] == 64
    assert count <= cut.senders.shape[1] < graphs.senders.shape[1]
    rng = np.random.default_rng(0)
    order = np.append(rng.permutation(count), rng.integers(count, size=graphs.senders.size - count))
    names = "edges", "senders", "receivers", "relations"
    shuffled = dataclasses.replace(graphs, **{n: getattr(graphs, n)[:, order] for n in names})
    before, after = (jax.device_get(forward(model.weights, g)) for g in (cut, shuffled))
    assert np.ptp(before.logits[0, :48]) > 0.01
    assert after.logits[0, :count] == pytest.approx(before.logits[0, order[:count]], abs=1e-3)
    assert after.value_logit == pytest.approx(before.value_logit, abs=1e-3)


def test_the_papers_two_stacks_are_apart():
    model = random_model(CHESS, encoder="graph", trunk="two graphs", blocks=0)
    encoder, net = model.bind(CHESS)
    graphs = encoder.inputs(encoder.observe(STATES[:1]))
    before = net(model.weights, graphs)
    for stack, changes_value in (("trunk", False), ("value_trunk", True)):
        name = f"{stack}.stem.kernel"
        after = net(model.weights | {name: -model.weights[name]}, graphs)
        assert np.allclose(after.value_logit, before.value_logit) != changes_value
        assert np.allclose(after.logits, before.logits) == changes_value


def test_the_array_graph_has_the_slots_of_the_planes():
    legal = legal_of(CHESS, STATES)
    planes, graph = (
        CHESS.encoder(name).encode(STATES, legal) for name in ("planes", "graph-array")
    )
    assert planes[1].tolist() == graph[1].tolist()
    with pytest.raises(UserError, match="not 'moves'"):
        random_model(CHESS, encoder="graph-array", architecture="moves")
