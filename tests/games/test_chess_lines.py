"""The outcomes of forcing lines, against hand-read positions and a plain search in python-chess."""

import chess
import numpy as np
import pytest

from azero.plugins.registry import load_game
from azero_games.chess.features import TACTICAL_EDGES, TACTICAL_NODES
from azero_games.chess.lines import LEAST, MATE, MOST
from azero_games.chess.notation import uci
from support.models import legal_of

CHESS = load_game("chess")
WORTH = {None: 0, chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
WORTH[chess.KING] = 50


def read(fen):
    """For White to move: each move's outcome if it was read out, and the squares' features."""
    state, encoder = CHESS.initial_state(fen), CHESS.encoder("lines")
    positions, slots = encoder.encode([state], legal := legal_of(CHESS, [state]))
    graph = encoder.inputs(positions)[0]
    outcomes = {
        uci(state, action): round(4 * np.arctanh(edge[1]))
        for action, edge in zip(
            legal.items.tolist(), graph.edges[slots, TACTICAL_EDGES.features :], strict=True
        )
        if edge[0]
    }
    return outcomes, graph.nodes[:, TACTICAL_NODES.features :]


def threat(nodes):
    return round(3 * nodes[0, 2] ** 2)


@pytest.mark.parametrize(
    ("fen", "move", "outcome"),
    [
        ("r3k3/8/8/3N4/8/8/8/4K3 w - -", "d5c7", 5),  # a fork
        ("4k3/7q/8/8/4N3/8/8/K3R3 w - -", "e4g5", 4),  # uncovered: Qe7 Rxe7+ Kxe7
        ("r6k/6pp/7N/8/8/1Q6/8/7K w - -", "b3g8", MATE),  # a smothered mate
        ("2r3k1/5ppp/8/3r4/8/8/2R2PPP/3Q2K1 w - -", "d1d5", 5),  # Rxc2 would allow Qd8 mate
        ("3r2k1/5ppp/8/n7/8/8/5PPP/R5K1 w - -", "a1a5", LEAST),  # it leaves the back rank
    ],
)
def test_a_line_is_read_to_its_end(fen, move, outcome):
    assert read(fen)[0][move] == outcome


def test_a_threat_marks_its_source_and_target():
    outcomes, nodes = read("3r2k1/5ppp/8/8/8/8/R4PPP/6K1 w - -")
    assert not outcomes
    assert np.argwhere(nodes[:, :2]).tolist() == [[chess.D1, 1], [chess.D8, 0]]
    assert (threat(nodes), nodes[0, 3]) == (MATE, 2)


def test_a_reading_that_would_take_too_long_is_left_out():
    outcomes, nodes = read("k7/pp6/8/qQqQqQq1/QqQqQqQ1/8/6PP/7K w - -")
    assert "d5c5" not in outcomes
    assert np.isfinite(nodes).all()


def stake(board, square):
    attackers = board.attackers(not board.color_at(square), square)
    if not attackers:
        return 0
    source, after = min(attackers, key=board.piece_type_at), board.copy(stack=False)
    after.set_piece_at(square, after.remove_piece_at(source))
    return max(0, WORTH[board.piece_type_at(square)] - stake(after, square))


def gain_of(board, move):
    taken = 1 if board.is_en_passant(move) else WORTH[board.piece_type_at(move.to_square)]
    return taken + (WORTH[move.promotion] - 1 if move.promotion else 0)


def minimax(board, credit, others_credit, plies=10, alpha=-300, beta=300):
    if not plies:
        return 0
    in_check = board.is_check()
    best = -200 if in_check else 0
    for move in list(board.legal_moves):
        if best >= beta:
            break
        special = board.is_castling(move) or board.is_en_passant(move)
        if special or move.promotion not in (None, chess.QUEEN):
            continue
        gain = gain_of(board, move)
        board.push(move)
        if in_check or gain or board.is_check():
            is_sacrifice = stake(board, move.to_square) > gain
            cost = 0 if in_check else 3 if is_sacrifice else 0 if gain else 2
            if cost <= credit:
                rest = others_credit, credit - cost, plies - 1, gain - beta, gain - max(alpha, best)
                best = max(best, gain - minimax(board, *rest))
        board.pop()
    return best


def clipped(outcome):
    return MATE if outcome >= 100 else min(max(outcome, LEAST), MOST)


def random_boards(count):
    """Without queens, whose checks may use up a reading's budget."""
    rng = np.random.default_rng(0)
    while count:
        symbols, squares = ["K", "k", *rng.choice(list("RBNPPrbnpp"), 5)], rng.permutation(64)
        board = chess.Board(None)
        for symbol, square in zip(symbols, squares.tolist(), strict=False):
            board.set_piece_at(square, chess.Piece.from_symbol(symbol))
        if board.is_valid() and not board.is_game_over():
            count -= 1
            yield board


def test_outcomes_are_those_of_a_plain_search():
    for board in random_boards(40):
        (outcomes, nodes), wanted = read(board.fen()), {}
        in_check = board.is_check()
        for move in list(board.legal_moves):
            gain = gain_of(board, move)
            board.push(move)
            if in_check or gain or board.is_check():
                wanted[move.uci()] = clipped(gain - minimax(board, 2, 5))
            board.pop()
        assert outcomes == wanted, board.fen()
        if not in_check:
            board.push(chess.Move.null())
            assert threat(nodes) == clipped(minimax(board, 5, 2)), board.fen()
