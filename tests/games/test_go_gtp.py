"""`azero gtp`, with GNU Go as an independent judge of rules and scores."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.frontends.serving.shelf import Shelf
from azero.players.engine import find_program
from azero.plugins.registry import load_game
from azero_games.go.board import vertex
from azero_games.go.gtp.engine import Engine
from azero_games.go.gtp.protocol import serve
from azero_games.go.gtp.timing import Clocks
from support.boards import go
from support.models import random_model
from support.processes import needs

KO = "boardsize 5; play b B5; play w C5; play b A4; play w D4; "
KO += "play b B3; play w C3; play w B4; play b C4"


def ask(commands, player="random"):
    """The replies, to commands with semicolons between them."""
    text = commands if isinstance(commands, bytes) else commands.replace("; ", "\n").encode()
    with Engine(player, seed=0) as engine:
        serve(engine.commands(), io.BytesIO(text), out := io.StringIO())
    *replies, rest = out.getvalue().split("\n\n")
    assert rest == ""
    return [reply.strip() for reply in replies]


def gnugo(commands):
    flags = ["--mode=gtp", "--chinese-rules", "--level=1", "--capture-all-dead", "--seed=1"]
    text = commands.replace("; ", "\n") + "\n"
    reply = subprocess.run(
        [find_program("gnugo", ""), *flags], input=text, capture_output=True, text=True
    )
    return [part.strip() for part in reply.stdout.split("\n\n")[:-1]]


def test_the_required_commands_and_the_form_of_lines():
    required = "protocol_version name version known_command list_commands quit boardsize"
    assert {*required.split(), "clear_board", "komi", "play", "genmove"} < set(
        ask("list_commands")[0].split()
    )
    text = b"\xef\xbb\xbf7 protocol_version # why\r\n\n# note\n\tna\x01me\n"
    text += b"8 known_command undo\nquit\nname\n"
    assert ask(text) == ["=7 2", "= azero", "=8 true", "="]


@pytest.mark.parametrize(
    "command",
    [
        *(
            "play w B4",
            "play w C4",
            "play w A5",
            "play b F1",
            "play b A6",
            "play b I1",
            "play x A1",
        ),
        *("play b", "play b A1 A2", "boardsize 20", "boardsize 1", "boardsize five", "boardsize ٣"),
        *(
            "komi nan",
            "komi 1e9",
            "komi 999",
            "genmove",
            "genmove z",
            "fixed_handicap 2",
            "9",
            "\xff",
        ),
        *("set_free_handicap A1 A2", "place_free_handicap 3", "loadsgf absent.sgf", "loadsgf ."),
        *("time_settings -1 0 0", "time_left b x 0", "final_status_list all", "x" * 20_000),
    ],
    ids=lambda command: command[:20],
)
def test_a_bad_command_fails_and_leaves_the_board_as_it_was(command):
    *_, before, score, reply, after, same = ask(
        f"{KO}; showboard; final_score; {command}; showboard; final_score"
    )
    assert reply.startswith("?")
    assert "\n" not in reply
    assert (before, score) == (after, same)


def test_moves_out_of_turn_after_two_passes_and_undone():
    moves = "play b A1; play b B1; play w pass; play b pass; play w C1; genmove w; play b pass"
    replies = ask(
        f"boardsize 3; showboard; {moves}; {'undo; ' * 2}showboard; {'undo; ' * 6}showboard"
    )
    assert [reply for reply in replies if reply.startswith("?")] == ["? cannot undo"]
    assert " 1 X X O" in replies[11]
    assert replies[-1] == replies[1]


def test_handicap():
    fixed, board, score = ask("boardsize 9; komi 0.5; fixed_handicap 2; showboard; final_score")[2:]
    assert (fixed, board.count("X"), score) == ("= C3 G7", 2, "= B+78.5")
    assert len(set(ask("place_free_handicap 30")[0].split())) == 31
    assert len(set(ask("boardsize 2; place_free_handicap 3")[1].split())) == 4
    replies = ask("set_free_handicap A1 A1; fixed_handicap 10; set_free_handicap A1 T19; undo")
    assert [reply[0] for reply in replies] == ["?", "?", "=", "?"]


def test_loadsgf():
    Path("a.sgf").write_text("(;SZ[3]KM[2]AB[aa];W[cc];B[bb])")
    replies = ask("loadsgf a.sgf 2; showboard; loadsgf a.sgf; undo; showboard")
    assert replies[1] == replies[4] == "= \n 3 X . .\n 2 . . .\n 1 . . O\n   A B C"
    Path("b.sgf").write_text("(;SZ[9]KM[0.5]HA[2]AB[cg][gc])")
    assert ask("loadsgf b.sgf; final_score")[1] == "= B+78.5"
    Path("c.sgf").write_text("(;SZ[3];B[aa];W[bb];B[bb])")
    assert ask("loadsgf c.sgf") == ["? cannot load file: its move 3 is illegal"]


def test_a_saved_handicap_game_keeps_its_komi():
    game = "go(handicap=2,komi=0.5,max_game_length=4)"
    azero.match(game, "random", "random", games=1, save="a.sgf")
    assert ask("loadsgf a.sgf 1; final_score")[1] == f"= B+{361 - 2 - 0.5}"


def test_a_square_of_four_points_is_no_life():
    """Though random games spare it one time in three."""
    stones = "AW[ca:cc][ac:bc][af:if]AB[da:dd][ad:cd][ae:ie]"
    Path("a.sgf").write_text(f"(;SZ[9]KM[0]{stones})")
    assert ask("loadsgf a.sgf; final_status_list dead; final_score")[1:] == [
        "= A7 B7 C7 C8 C9",
        f"= B+{5 * 9 - 4 * 9}",
    ]


def test_clocks():
    assert Clocks().allowance(0, 81) == np.inf
    (japanese := Clocks(0, 30, 1)).correct(0, 30, 5)  # five periods are left
    assert japanese.allowance(0, 81) > 25
    for settings in [(60, 0, 0), (0, 10, 5), (5, 3, 1)]:
        clocks = Clocks(*settings)
        for move in range(100):
            seconds = clocks.allowance(1, 200 - 2 * move)
            assert move or seconds > 0.3
            assert seconds < clocks.left[1][0] + settings[1] * (not clocks.left[1][1])
            clocks.spend(1, seconds + 0.05)
        assert min(clocks.left[1]) >= 0
        assert clocks.left[0] == (settings[0], 0)


def test_a_model_follows_the_board_size_and_stops_when_its_time_is_up():
    random_model(go(5), blocks=0).save("m.safetensors")
    replies = ask("boardsize 5; time_settings 0 0 0; genmove b", "m.safetensors:sims=1000000")
    assert re.fullmatch("= ([A-E][1-5]|pass)", replies[-1])


def test_analysis_streams_until_the_next_command():
    random_model(go(5), blocks=0).save("m.safetensors")
    command = [sys.executable, "-m", "azero", "gtp", "m.safetensors"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as engine:
        engine.stdin.write("boardsize 5\n3 lz-analyze b interval 5\n")
        *head, info = (engine.stdout.readline() for _ in range(4))
        engine.stdin.write("name\nquit\n")
        assert engine.stdout.read().endswith("\n= azero\n\n= \n\n")
        assert engine.wait() == 0
    assert head == ["= \n", "\n", "=3\n"]
    one = r"info move (\w+) visits \d+ winrate \d+ prior \d+ order \d+ pv \1( [A-E]\d| pass)*\s"
    assert re.fullmatch(f"({one.replace('1', '2')})+", info)


def test_it_plays_a_match_through_the_gtp_client():
    result = azero.match(
        "go(board_size=4)", f"gtp:cmd={sys.executable} -m azero gtp mcts:sims=50", "random", games=2
    )
    assert (result.games, result.forfeits) == (2, [])


@needs("gnugo")
def test_gnugo_agrees_on_fixed_handicaps():
    sizes = [(size, stones) for size in (5, 7, 8, 9, 13, 19) for stones in range(1, 11)]
    script = "; ".join(f"boardsize {size}; fixed_handicap {stones}" for size, stones in sizes)
    for ours, theirs in zip(ask(script), gnugo(script), strict=True):
        assert ours[0] == theirs[0] == "?" or set(ours.split()) == set(theirs.split())


@needs("gnugo")
def test_gnugo_agrees_on_which_moves_are_legal():
    rng = np.random.default_rng(0)
    moves = [f"play {'bw'[n % 2]} {vertex(int(rng.integers(17)), 4)}" for n in range(500)]
    script = "; ".join(f"boardsize 4; {'; '.join(moves[n : n + 100])}" for n in range(0, 500, 100))
    ours, theirs = ([reply[0] for reply in replies] for replies in (ask(script), gnugo(script)))
    assert ours == theirs
    assert 100 < ours.count("?") < 400


@needs("gnugo")
@pytest.mark.parametrize("opening", ["C3", "E5", "G4"])
def test_gnugo_agrees_on_the_score_and_the_dead_stones(opening):
    start = f"boardsize 9; komi 6.5; play b {opening}"
    moves = [reply[2:] for reply in gnugo(start + "; genmove w; genmove b" * 60)[3:]]
    moves = moves[: moves.index("PASS")]  # before the dead stones are captured
    script = "; ".join([start, *(f"play {'wb'[n % 2]} {move}" for n, move in enumerate(moves))])
    ours, theirs = (
        run(f"{script}; final_score; final_status_list dead")[-2:] for run in (ask, gnugo)
    )
    assert ours[0] == theirs[0]
    assert set(ours[1].split()) == set(theirs[1].split())


def test_each_board_gets_the_nearest_shipped_model():
    boards = {
        "board_size=7": 9,
        "board_size=9,komi=6.5": 9,
        "board_size=14": 9,
        "board_size=15": 19,
    }
    for board, size in boards.items():
        assert azero.show_model("pretrained", f"go({board})").game == go(size).name
        assert Shelf([]).models_for(load_game(f"go({board})"))[0].name == f"go/pretrained-{size}"


def test_the_9x9_model_wins_and_ends_its_games_without_search():
    result = azero.match(go(9).name, "pretrained:sims=0", "random", games=10)
    assert (result.wins, result.cut_off) == (10, 0)
