"""The short cut for large PGN files, against python-chess and against the long way."""

import gzip
import io
import random
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest

import azero
from azero.data.filters import Filter
from azero.plugins.registry import load_game
from azero.rules.formats import LeftOut, read_here
from azero_games.chess import lockstep, pgn_passages
from azero_games.chess.pgn_import import read_scores
from azero_games.chess.pgn_passages import read_pgn
from azero_games.chess.pgn_syntax import scores
from support.runs import fingerprint, records_in

CHESS = load_game("chess")


def random_board(rng):
    """Rare moves are made whenever they can be, and captures often, so that many games end."""
    board, length = chess.Board(), rng.choice([20, 60, 250])
    while not board.is_game_over() and board.ply() < length:
        moves = list(board.legal_moves)
        rare = [m for m in moves if board.is_castling(m) or board.is_en_passant(m) or m.promotion]
        captures = [m for m in moves if board.is_capture(m) and board.ply() > 30]
        board.push(rng.choice(rare or captures or moves))
    return board


def words_of(board):
    replay = chess.Board()
    return [replay.san_and_push(move) for move in board.move_stack]


def pgn_of(board, number):
    game = chess.pgn.Game.from_board(board)
    game.headers.update({"White": f"Weiß {number}", "WhiteElo": str(number), "BlackElo": "3000"})
    game.headers["Result"] = "1-0"
    for node in game.mainline() if number % 2 else ():
        node.set_clock(60)
    return game.accept(chess.pgn.StringExporter()) + "\n\n"


@pytest.fixture(scope="module")
def boards():
    return [random_board(random.Random(seed)) for seed in range(90)]


@pytest.fixture(scope="module")
def texts(boards):
    return [pgn_of(board, number) for number, board in enumerate(boards)]


def play_through(games):
    return lockstep.play_through([np.array(list(map(lockstep.code_of, game))) for game in games])


def summary(game):
    if isinstance(game, str | LeftOut):
        return game
    return game.record.to_json(game.names), game.record.targets.items.tolist(), *game[1:]


def test_games_side_by_side_end_as_in_python_chess(boards):
    games, endings = list(map(words_of, boards)), set()
    for board, outcome in zip(boards, play_through(games), strict=True):
        last = CHESS.replay(outcome.actions.tolist(), recorded=board.ply())
        assert str(last).split()[:3] == board.fen().split()[:3]
        assert outcome.value == {"1-0": -1, "0-1": 1, "1/2-1/2": 0, "*": None}[board.result()]
        endings.add(board.outcome() and board.outcome().termination.name)
    assert endings >= {None, "CHECKMATE", "STALEMATE", "INSUFFICIENT_MATERIAL"}
    assert all(any(mark in " ".join(game) for game in games) for mark in ("O-O ", "O-O-O", "=N"))


@pytest.mark.parametrize(
    "moves",
    [
        "Nf3 a6 d3 a5 Nd2",  # ambiguous
        "e4 e5 Nf3 Nf6 Be2 Be7 Kf1 a6 Ke1 a5 O-O",  # the king has moved
        "e4 e5 Nf3 Nf6 Be2 Be7 Rg1 a6 Rh1 a5 O-O",  # or the rook
        "g3 b6 Nh3 Bb7 Bg2 Bxg2 a3 Bxh1 O-O",  # or it was taken
        "e4 b6 g3 Ba6 Bg2 h6 Nf3 h5 O-O",  # through check
        "e4 e6 d4 h6 Nf3 h5 Be2 Bb4+ O-O",  # out of check
        "e4 e5 Nf3 Nf6 O-O",  # through a bishop
        "e4 a6 e5 d5 h3 h6 exd6",  # too late
        "e4 e5 d4 Bb4+ Nc3 a6 Nd5",  # pinned
        "a4 b5 axb5 h6 b6 h5 bxa7 h4 axb8",  # with no promotion
        "f3 e5 g4 Qh4# a3",
    ],
)
def test_a_last_move_that_python_chess_refuses_is_refused(moves):
    *before, last = moves.split()
    board = chess.Board()
    for move in before:
        board.push_san(move)
    with pytest.raises(ValueError, match=r"illegal|ambiguous"):
        board.push_san(last)
    assert [bool(outcome) for outcome in play_through([before, moves.split()])] == [True, False]


FAULTS = [
    ("3. ", "4. "),
    ("3. ", ""),
    ("3. ", "(2... h6) 3. "),
    ("3. ", "$1 {a remark} 3."),
    ("3. ", "{never closed 3. "),
    ("3. ", "; a remark\n3. "),
    ("3. ", "\n%3. "),
    ("3. ", "3. Kd5 "),
    ("3. ", "0-1\n\n1. e4 1-0 3. "),
    (" 1-0", " {Black loses on\ntime} 1-0"),
    (" 1-0", " 0-1"),
    (" 1-0", ""),
    ("[Round", '[Variant "Atomic"]\n[Round'),
    ("[Round", '[Termination "Time forfeit"]\n[Round'),
    ("[Round", '[White "Twice"]\n[Round'),
    ("[Round", '[FEN "4k3/8/8/8/8/8/8/R3K3 w - - 0 1"]\n[Round'),
    ("[Event", "[Occasion"),
    ("\n", "\r\n"),
    ("\n", "\n\n"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_short_cut_changes_nothing(texts, encoding):
    spoilt = [text.replace(*FAULTS[n % len(FAULTS)]) for n, text in enumerate(texts[:57])]
    data = "".join(spoilt + texts).encode(encoding)[:-20]
    long_way = read_scores(scores(io.BytesIO(data)), Filter().wants)
    assert list(map(summary, read_here(read_pgn, io.BytesIO(data)))) == list(map(summary, long_way))


def test_usual_games_take_the_short_cut_and_unwanted_ones_are_not_played(texts, monkeypatch):
    played, original = [], lockstep.play_through
    monkeypatch.setattr(lockstep, "play_through", lambda g: played.extend(g) or original(g))
    Path("games.pgn").write_text("".join(texts))
    result = azero.import_data("games.pgn", "out", min_rating=50)
    assert (result.games, result.filtered, len(played)) == (40, 50, 38)  # but for the last two


def test_workers_make_the_same_data_set(texts, monkeypatch):
    monkeypatch.setattr(pgn_passages, "_PASSAGE_BYTES", 1 << 16)
    Path("games.pgn").write_text("".join([*texts * 6, texts[0].replace("3. ", "4. "), *texts]))
    results = [azero.import_data("games.pgn", f"out{n}", workers=n) for n in (0, 2)]
    assert [[s.game for s in result.skipped] for result in results] == [[541], [541]]
    assert list(fingerprint(Path("out0")).values()) == list(fingerprint(Path("out2")).values())


def test_a_damaged_archive_gives_the_games_before_the_damage(texts):
    packed = gzip.compress("".join(texts).encode())
    Path("games.pgn.gz").write_bytes(packed[: len(packed) // 2])
    result = azero.import_data("games.pgn.gz", "out")
    assert 30 < result.games == len(records_in("out")) < 60
    assert "damaged" in result.skipped[0].reason
