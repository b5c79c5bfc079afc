"""`azero uci`, with python-chess as its client."""

import dataclasses
import io
import math
import sys

import chess
import chess.engine
import psutil
import pytest
from chess.engine import INFO_ALL, Limit

from azero.inference.quick import QuickBackend
from azero.plugins.registry import load_game
from azero.search.search import Line
from azero_games.chess.scores import value_of
from azero_games.chess.uci.engine import MAX_LINE, Engine
from azero_games.chess.uci.reports import chances
from azero_games.chess.uci.requests import Go, parse_position
from support.models import random_model

SHUFFLE = "g1f3 g8f6 f3g1 f6g8 "


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("uci") / "model.safetensors"
    random_model(load_game("chess"), blocks=0).save(path)
    return path


@pytest.fixture(scope="module")
def engine(model):
    talk(model, "go nodes 9")  # or else its first searches might be cut short while it compiles
    command = [sys.executable, "-m", "azero", "uci", f"{model}:sims=60"]
    with chess.engine.SimpleEngine.popen_uci(command, timeout=180) as engine:
        yield engine


def talk(player, *lines):
    out = io.StringIO()
    with Engine(str(player), 0, out) as engine:
        engine.serve(io.BytesIO("\r\n".join(lines).encode()))
    return out.getvalue().splitlines()


def test_it_plays_a_game_with_clocks(engine):
    board = chess.Board()
    while not board.is_game_over() and board.ply() < 30:
        board.push(engine.play(board, Limit(white_clock=0.01, black_clock=9, black_inc=0.1)).move)
    assert board.is_valid()
    assert board.ply() == 30 or board.is_game_over()


def test_it_reports_a_mate_and_its_line(engine):
    board = chess.Board("6k1/5ppp/8/8/8/8/8/R3K3 w Q -")
    result = engine.play(board, Limit(nodes=2000), info=chess.engine.INFO_ALL)
    assert board.san(result.move) == "Ra8#"
    assert (result.info["score"].white(), result.info["pv"]) == (
        chess.engine.Mate(1),
        [result.move],
    )


@pytest.mark.parametrize(
    ("fen", "limit", "moves", "first"),
    [
        ("6k1/8/8/4K3/8/8/8/R7 w - - 0 1", 3, 3, "Kf6"),
        ("6k1/8/8/4K3/8/8/8/R7 w - - 0 1", 9, 3, "Kf6"),
        ("kbK5/pp6/1P6/8/8/8/8/R7 w - - 0 1", 2, 2, "Ra6"),
    ],
)
def test_go_mate_finds_the_shortest_whatever_the_network(engine, fen, limit, moves, first):
    board = chess.Board(fen)
    result = engine.play(board, Limit(mate=limit), info=chess.engine.INFO_ALL)
    assert board.san(result.move) == first
    assert result.info["score"].relative == chess.engine.Mate(moves)
    assert board.variation_san(result.info["pv"]).endswith("#")


def test_any_search_finds_a_mate_in_two_that_starts_with_a_check(model):
    position = "position fen 4kb1r/p2n1ppp/4q3/4p1B1/4P3/1Q6/PPP2PPP/2KR4 w k - 0 16"
    info, best = talk(model, position, "go nodes 1")[-2:]
    assert ("score mate 2" in info, best) == (True, "bestmove b3b8 ponder d7b8")
    weak = "setoption name UCI_LimitStrength value true"
    assert "mate" not in "".join(talk(model, weak, position, "go nodes 1"))


@pytest.mark.parametrize(
    ("fen", "best"),
    [
        ("kbK5/pp6/1P6/8/8/8/8/R7 w - - 0 1", "a1a6"),  # Morphy's problem, which threatens nothing
        ("7k/8/5K2/8/8/8/8/R7 w - - 0 1", "f6"),  # the king closes in, on either square
        ("r7/8/8/8/8/5k2/8/7K b - - 0 1", "f3"),
    ],
)
def test_any_search_finds_a_mate_in_two_that_starts_quietly(model, fen, best):
    info, move = talk(model, f"position fen {fen}", "go nodes 1")[-2:]
    assert "score mate 2" in info
    assert move.startswith(f"bestmove {best}")


def test_a_model_that_plays_by_puct_still_gives_every_line(tmp_path):
    model = random_model(load_game("chess"), blocks=0)
    narrow = model.play.model_copy(update={"algorithm": "puct", "cpuct": 1e-3, "fpu_reduction": 9})
    dataclasses.replace(model, play=narrow).save(path := tmp_path / "model.safetensors")
    replies = talk(path, "setoption name MultiPV value 20", "go nodes 20")
    assert " multipv 20 " in replies[-2]


def test_go_mate_claims_none_where_there_is_none(engine):
    line = engine.analyse(chess.Board(), Limit(mate=2))
    assert not line["score"].is_mate()


def test_every_mate_has_its_own_line_and_score(engine):
    board = chess.Board("6k1/5ppp/8/8/8/8/5PPP/RR1R2K1 w - - 0 1")
    lines = engine.analyse(board, Limit(nodes=2000), multipv=4)
    assert {board.san(line["pv"][0]) for line in lines[:3]} == {"Ra8#", "Rb8#", "Rd8#"}
    assert [line["score"].relative.mate() for line in lines[:3]] == [1, 1, 1]


def test_a_line_that_is_mated_comes_last_with_its_score(engine):
    board = chess.Board("6k1/5ppp/8/8/8/8/8/R3K3 b - - 0 1")
    moves = [board.parse_san(move) for move in ("Kh8", "h6")]
    first, last = engine.analyse(board, Limit(nodes=2000), multipv=2, root_moves=moves)
    assert (first["pv"][0], last["score"].relative.mate()) == (moves[1], -1)


def assert_draws_as_by_the_laws(board):
    """The moves that end the search in a draw, against python-chess."""
    words = ["fen", *board.root().fen(en_passant="fen").split(), "moves"]
    state = parse_position(load_game("chess"), words + [move.uci() for move in board.move_stack])
    for move in list(board.legal_moves):
        board.push(move)
        over = board.is_repetition() or board.is_fifty_moves() or board.is_game_over()
        assert state.child(state.parse_move_to_action(move.uci())).is_terminal() == over, board
        board.pop()


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        ("1q4k1/8/8/4b3/8/5N2/7r/3K4 w - - 100 130", ""),
        ("1q4k1/8/8/4b3/8/5N2/7r/3K4 w - - 98 130", "Ke1 Kg7 Kf1 Kg6 Kg1"),
        ("r2k4/1q6/8/8/3p4/8/4P3/3R2K1 w - - 0 40", "e4 Ra7 Kf1 Ra8 Kg1 Ra7 Kf1 Ra8"),  # a pin
        ("r1k5/1q6/8/8/3p4/8/4P3/3R2K1 w - - 0 40", "e4 Ra7 Kf1 Ra8 Kg1 Ra7 Kf1 Ra8"),  # none
        ("r2k4/1q6/8/8/4P3/8/8/2R3K1 b - e3 0 40", "Ra7 Kf1 Ra8 Kg1 Ra7 Kf1 Ra8"),  # no pawn
        (chess.STARTING_FEN, SHUFFLE * 4),
        (chess.STARTING_FEN, SHUFFLE * 2 + "Nc3 Nc6 Nb1"),
    ],
)
def test_draws_are_seen_on_time_and_also_after_an_unclaimed_one(fen, moves):
    board = chess.Board(fen)
    assert_draws_as_by_the_laws(board)
    for move in moves.split():
        board.push_san(move)
        assert_draws_as_by_the_laws(board)


def test_nodes_lines_and_root_moves(engine):
    lines = engine.analyse(chess.Board(), Limit(nodes=100), multipv=3)
    assert len({line["pv"][0] for line in lines}) == 3
    assert lines[0]["nodes"] == pytest.approx(100, abs=1)
    only = [chess.Move.from_uci(move) for move in ("h2h3", "a2a3")]
    lines = engine.analyse(chess.Board(), Limit(time=30), multipv=3, root_moves=only)
    assert {line["pv"][0] for line in lines} <= set(only)
    assert lines[0]["nodes"] <= 60


@pytest.mark.parametrize(("share", "wdl"), [(0.3, "600 300 100"), (0.9, "500 500 0")])
def test_the_draws_are_those_that_the_network_predicts(share, wdl):
    game = load_game("chess")
    model = random_model(game, encoder="graph", trunk="board", blocks=0, draws=True)
    for head, logit in (("value", 0), ("drawn", math.log(share / (1 - share)))):
        model.weights[f"{head}.out.kernel"] *= 0
        model.weights[f"{head}.out.bias"][:] = logit
    line = Line(game.initial_state().legal_actions()[:1], 1, value=0.5, prior=0, proven=False)
    assert chances(QuickBackend(game, model), game.initial_state(), line) == wdl


def test_wins_draws_and_losses_add_up_and_follow_the_score(engine):
    def line(fen, **options):
        return engine.analyse(chess.Board(fen), Limit(nodes=2000), options=options)

    mate = "6k1/5ppp/8/8/8/8/8/R3K3 w Q -"
    assert "wdl" not in line(mate)
    assert line(mate, UCI_ShowWDL=True)["wdl"].relative == chess.engine.Wdl(1000, 0, 0)
    bare_kings = "8/8/8/8/8/7k/1r6/K7 w - -"  # the one move takes the rook
    assert line(bare_kings, UCI_ShowWDL=True)["wdl"].relative == chess.engine.Wdl(0, 1000, 0)
    info = engine.analyse(chess.Board(), Limit(nodes=20), options={"UCI_ShowWDL": True})
    chances, value = info["wdl"].relative, value_of(info["score"].relative.score())
    assert (chances.total(), chances.expectation()) == (
        1000,
        pytest.approx((1 + value) / 2, abs=0.01),
    )


def test_hash_bounds_the_tree_and_threads_change_no_move(engine):
    small = engine.analyse(chess.Board(), Limit(nodes=400), options={"Hash": 1})
    assert 100 < small["nodes"] < 200
    threads = psutil.Process(engine.transport.get_pid()).num_threads
    one, few = engine.analyse(chess.Board(), Limit(nodes=400)), threads()
    three = engine.analyse(chess.Board(), Limit(nodes=400), options={"Threads": 3, "Hash": 9})
    assert (one["nodes"], three["nodes"], three["pv"][0]) == (400, 400, one["pv"][0])
    assert threads() >= few + 2


def test_a_limited_strength_searches_less_and_varies_its_moves(engine):
    def play(elo, limited=True):
        options = {"UCI_LimitStrength": limited, "UCI_Elo": elo}
        return engine.play(chess.Board(), Limit(nodes=300), options=options, info=INFO_ALL)

    least, most = engine.options["UCI_Elo"].min, engine.options["UCI_Elo"].max
    assert len({play(least).move for _ in range(8)}) > 2
    nodes = [play(elo).info["nodes"] for elo in (least, most - 50, most)]
    assert 0 == nodes[0] < nodes[1] < nodes[2] < play(least, limited=False).info["nodes"]


def test_an_infinite_search_answers_isready_and_ends_only_at_stop(model):
    mate = "position fen 6k1/5ppp/8/8/8/8/8/R3K3 w Q -"
    for search in ("go infinite", "go ponder nodes 1"):
        replies = talk(model, mate, search, "isready", "setoption name MultiPV value 2", "stop")
        assert [r.split()[0] for r in replies if not r.startswith("info")] == [
            "readyok",
            "bestmove",
        ]


def test_each_of_two_queued_searches_ends(model):
    replies = talk(model, "go nodes 50", "go infinite", "stop", "go nodes 2")
    assert sum(reply.startswith("bestmove") for reply in replies) == 3


def test_python_chess_can_stop_an_analysis(engine):
    with engine.analysis(chess.Board()) as analysis:
        assert next(info for info in analysis if "pv" in info)["nodes"] > 0
    assert analysis.wait().move in chess.Board().legal_moves


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        (chess.STARTING_FEN, SHUFFLE * 2),
        (chess.STARTING_FEN, SHUFFLE * 4 + "e2e4"),
        ("4k3/8/8/8/8/8/P7/R3K3 w - - 120 90", ""),
        ("4k3/8/8/8/8/8/3r4/2B1K3 w - - 0 80", "c1d2 e8d7 d2g5"),
    ],
)
def test_it_answers_past_an_unclaimed_draw(engine, fen, moves):
    board = chess.Board(fen)
    for move in moves.split():
        board.push_uci(move)
    assert engine.play(board, Limit(nodes=5)).move in board.legal_moves


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("position fen 8/8/8/8/8/8/8/8 w - - 0 1", "each side needs one king"),
        ("position fen k7/8/8/8/8/8/R7/K7 w - - 100 70", "in check"),
        ("position startpos moves e2e4 e2e4", "move 2: 'e2e4' is not a legal move"),
        ("position startpos moves f2f3 e7e5 g2g4 d8h4 a2a3", "move 5"),
        ("position", "write position startpos"),
        ("position startpos moves " + "x" * MAX_LINE, "over the limit"),
    ],
    ids=range(6),
)
def test_a_bad_position_is_reported_and_gets_no_move(line, message):
    error, _, none, move = talk("random", line, "go", "position startpos moves e2e4", "go")
    assert error.startswith("info string error")
    assert message in error
    assert none == "bestmove 0000"
    assert move[10] in "78"


def test_other_mistakes_are_reported_and_change_nothing():
    lines = "setoption name MultiPV value 0", "setoption name Hash value 9", "hello", "go nodes x"
    *errors, move = talk("alphabeta:depth=1", *lines)
    assert [error.split()[3:5] for error in errors] == [
        ["MultiPV", "must"],
        ["unknown", "option"],
        ["unknown", "command"],
        ["nodes", "needs"],
    ]
    assert chess.Move.from_uci(move.split()[1]) in chess.Board().legal_moves


def test_a_mated_side_has_no_move():
    replies = talk("random", "position startpos moves f2f3 e7e5 g2g4 d8h4", "go")
    assert replies == ["info depth 0 score mate 0", "bestmove 0000"]


@pytest.mark.parametrize(
    ("words", "white", "black"),
    [
        ("movetime 500", 0.495, 0.495),
        ("wtime 30000 btime 3000 winc 1000", 1.79, 0.09),
        ("wtime 1000 btime -5 movestogo 1", 0.59, 0),
        ("wtime 100 btime 100 winc 5000 binc 0", 0.05, 0),
    ],
)
def test_the_time_for_a_move(words, white, black):
    go = Go.parse(None, words.split())
    assert [go.seconds(player, 0.01) for player in (1, 0)] == pytest.approx([white, black])
