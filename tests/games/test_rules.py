"""Game strings, rules, notation and written records."""

import io

import chess
import chess.pgn
import numpy as np
import pytest
from sgfmill import sgf, sgf_moves

from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero_games.go.board import board_of
from support.models import random_states

CHESS = load_game("chess")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("connect_four(rows=6)", "connect_four"),
        (" go( komi=7, board_size=9 ) ", "go(board_size=9,komi=7.0)"),
        ("tic_tac_toe()", "tic_tac_toe"),
        ("hex(board_size=5,num_rows=11)", "hex(board_size=5,num_rows=11)"),
    ],
)
def test_equal_games_have_one_name(text, name):
    assert load_game(text).name == load_game(name).name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("conect4", "Did you mean 'connect_four'"),
        ("knights", "unknown game 'knights'. See"),
        ("knights.py", "give it as --plugin"),
        ("Chess", "Did you mean 'chess'"),
        ("", "unknown game"),
        ("go(size=9)", "Did you mean 'board_size'"),
        ("go(board_size=25)", "from 2 to 19"),
        ("go(board_size=nine)", "a value like 19"),
        ("go(board_size=9", "write name"),
        ("go(9)", "write name"),
        ("go(board_size=9,handicap=3)", "only on 19x19"),
        ("go(board_size=17,handicap=3)", "only on 19x19"),
        ("runs/one", "is a path"),
        ("hex(board_size=0)", "at least 1"),
        ("dots_and_boxes(num_rows=100000)", "from 1 to 25"),
        ("checkers(rows=6,columns=6)", "over at the start"),
        ("hex(board_size=1)", "must have a legal action"),
        ("kuhn_poker", "hidden information"),
        ("matrix_rps", "simultaneous moves"),
        ("misere", "cannot load"),
    ],
)
def test_bad_games_are_explained(text, message, capfd):
    with pytest.raises(UserError, match=message):
        load_game(text)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name",
    [
        "go(board_size=2,max_game_length=99)",
        "go(board_size=3,max_game_length=200)",
        "go(board_size=4,max_game_length=200)",
    ],
)
def test_go_excludes_exactly_the_moves_that_openspiel_calls_superko(name):
    game, rng, excluded = load_game(name), np.random.default_rng(0), 0
    passing = game.spiel.num_distinct_actions() - 1
    for _ in range(150):
        state = game.initial_state()
        while not state.is_terminal() and state.move_number() < 90:
            drawing = {a for a in state.legal_actions()[:-1] if state.child(a).is_terminal()}
            legal = game.legal_actions(state)
            assert legal == [a for a in state.legal_actions() if a not in drawing]
            excluded += len(drawing)
            state.apply_action(int(rng.choice(legal)) if rng.random() < 0.9 else passing)
    assert excluded > 0


def test_go_at_its_length_limit_has_no_result():
    game = load_game("go(board_size=5,max_game_length=4)")
    assert game.is_cut_off(game.replay([0, 1, 2, 3]))
    assert not game.is_cut_off(game.replay([0, 1, 25, 25]))


def test_a_full_board_is_a_real_draw():
    game = load_game("tic_tac_toe")
    assert not game.is_cut_off(game.replay([0, 1, 2, 4, 3, 5, 7, 6, 8]))


@pytest.mark.parametrize("actions", [[9], [-1], [10**12], [0, 0], [0, 3, 1, 4, 2, 5]])
def test_illegal_actions_never_reach_openspiel(actions):
    with pytest.raises(UserError, match=f"move {len(actions)}"):
        load_game("tic_tac_toe").replay(actions)


@pytest.mark.parametrize(
    "name",
    [
        "tic_tac_toe",
        "connect_four",
        "dots_and_boxes(num_cols=3)",
        "go(board_size=9)",
        "chess",
        "othello",
    ],
)
def test_notation_reads_what_it_writes(name):
    game = load_game(name)
    for state in random_states(game, 6):
        for action in game.legal_actions(state):
            assert game.parse_action(state, f" {game.format_action(state, action)} ") == action
        with pytest.raises(UserError, match="not a legal move"):
            game.parse_action(state, "z99")


@pytest.mark.parametrize(
    ("name", "text", "action"),
    [
        ("tic_tac_toe", "C1", 2),
        ("connect_four", "7", 6),
        ("dots_and_boxes", "b2 a2", 2),
        ("dots_and_boxes", "c1-c2", 8),
        ("go(board_size=9)", "j2", 17),
        ("go(board_size=9)", "PASS", 81),
    ],
)
def test_notation_means_what_people_mean(name, text, action):
    game = load_game(name)
    assert game.parse_action(game.initial_state(), text) == action


@pytest.mark.parametrize(
    ("text", "san"),
    [
        ("0-0", "O-O"),
        ("e1g1", "O-O"),
        ("Rh1-h2!?", "Rh2"),
        ("exd6 e.p.", "exd6"),
        ("b8N", "b8=N"),
        ("b7b8q", "b8=Q+"),
    ],
)
def test_chess_reads_other_spellings(text, san):
    state = CHESS.initial_state("4k3/1P6/8/3pP3/8/8/8/R3K2R w KQ d6")
    assert CHESS.format_action(state, CHESS.parse_action(state, text)) == san


@pytest.mark.parametrize(
    ("fen", "message"),
    [
        ("nonsense", "expected the board"),
        ("8/8/8/8/8/8/8/8 w - -", "one king"),
        ("k8/8/8/8/8/8/8/K7 w - -", "8 squares"),
        ("kP6/8/8/8/8/8/8/K7 w - -", "pawn is on"),
        ("k7/8/8/8/8/8/8/K7 w K -", "castling"),
        ("k7/8/8/8/8/8/8/K7 w - e6", "just passed"),
        ("k7/8/8/8/8/8/R7/K7 w - -", "in check"),
    ],
)
def test_bad_fens_are_explained(fen, message):
    with pytest.raises(UserError, match=message):
        CHESS.initial_state(fen)


@pytest.mark.parametrize(
    ("name", "moves", "lead"),
    [
        ("connect_four", ["4"], 7),  # the middle of the bottom row lies on seven lines
        ("dots_and_boxes", ["a1-b1", "a2-b2", "a1-a2", "b1-b2"], -1),
        ("go(board_size=19)", ["A1", "B1", "pass", "A2"], -2),
        ("chess", ["e4", "d5", "exd5"], -1),  # White is player 1
    ],
)
def test_heuristics_are_player_zeros(name, moves, lead):
    game = load_game(name)
    state = game.initial_state()
    for move in moves:
        state.apply_action(game.parse_action(state, move))
    assert next(iter(game.heuristics().values()))(state) == lead


def played_out(game, seed):
    state, rng = game.initial_state(), np.random.default_rng(seed)
    while not state.is_terminal():
        state.apply_action(game.random_action(state, rng))
    return state, GameRecord.of_moves(game.name, state.history(), game.value(state))


@pytest.mark.parametrize("seed", range(6))
def test_python_chess_reads_our_pgn(seed):
    state, record = played_out(CHESS, seed)
    parsed = chess.pgn.read_game(io.StringIO(CHESS.write_record(record, ["black", "white\n1. e4"])))
    board = parsed.end().board()
    assert (parsed.errors, board.board_fen()) == ([], str(state).split()[0])
    assert parsed.headers["Result"] == board.result(claim_draw=True)
    assert (parsed.headers["White"], parsed.headers["Black"]) == ("white 1. e4", "black")


@pytest.mark.parametrize(
    "name", ["go(board_size=5,max_game_length=999)", "go(handicap=3,max_game_length=40)"]
)
def test_sgfmill_replays_our_sgf(name):
    game = load_game(name)
    state, record = played_out(game, 1)
    parsed = sgf.Sgf_game.from_string(game.write_record(record, ["a];B[aa", "b\\"]))
    board, moves = sgf_moves.get_setup_and_moves(parsed)
    for colour, point in moves:
        if point:
            board.play(*point, colour)
    expected = {(".bw"[stone], point) for point, stone in np.ndenumerate(board_of(state)) if stone}
    assert set(board.list_occupied_points()) == expected
    lead = board.area_score() - parsed.get_komi()
    assert parsed.get_root().get("RE") == f"{'B' if lead > 0 else 'W'}+{abs(lead):g}"
    assert [parsed.get_player_name(colour) for colour in "bw"] == ["a];B[aa", "b\\"]
