"""Other programs as players, over GTP and UCI."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from sgfmill import sgf, sgf_grammar

import azero
from azero.players.engine import find_program
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero_games.go.board import board_of
from azero_games.go.capturing import capturing_move
from support import SUPPORT
from support.processes import needs, wait_until

GO = "go(board_size=5)"
FAKE = shlex.join([sys.executable, str(SUPPORT / "fake_engine.py")])


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("game", "protocol", "fault", "reason"),
    [
        (GO, "gtp", "hang,timeout=1.5", "timed out"),
        (GO, "gtp", "die", "died"),
        (GO, "gtp", "Z9", "illegal move 'Z9'"),
        (GO, "gtp", "C3", "illegal move 'C3'"),  # legal once
        (GO, "gtp", "refuse", "refused 'genmove"),
        ("chess", "uci", "babble,timeout=1.5", "timed out"),
        ("chess", "uci", "die", "died"),
        ("chess", "uci", "e2e5", "illegal move 'e2e5'"),
    ],
)
def test_a_faulty_engine_forfeits_and_leaves_no_process(game, protocol, fault, reason):
    engine = f"{protocol}:cmd={FAKE} {fault}"
    result = azero.match(game, "random", engine, games=2, opening=0)
    assert result.wins == len(result.forfeits) == 2
    assert [forfeit["game"] for forfeit in result.forfeits] == [0, 1]
    assert all(f["player"] == engine and reason in f["reason"] for f in result.forfeits)
    pids = [int(pid) for pid in Path("pids").read_text().split()]
    assert pids
    wait_until(lambda: all(map(gone, pids)), 30)


@pytest.mark.parametrize("command", [["match"], ["rate", "mcts", "--out=out"]])
@pytest.mark.parametrize(
    ("game", "protocol", "fault", "words"),
    [
        (GO, "gtp", "broken", "no weights in net.bin"),
        (GO, "gtp", "refuses boardsize", "not here"),
        (GO, "gtp", "refuses komi", "not here"),
        (GO, "gtp", "dies at genmove", "out of memory"),
        ("chess", "uci", "dies at go", "out of memory"),
        ("chess", "uci", "broken", "no weights in net.bin"),
        ("chess", "uci", "dies at isready", "out of memory"),
    ],
)
def test_an_engine_that_fails_to_start_is_an_error(refused, command, game, protocol, fault, words):
    Path("version").write_text(fault)
    error = refused(command[0], game, "random", f"{protocol}:cmd={FAKE} die", *command[1:])
    assert "failed to start" in error
    assert words in error
    assert not list(Path("out").glob("[!.]*"))


@pytest.mark.parametrize(("game", "protocol"), [(GO, "gtp"), ("chess", "uci")])
def test_an_engine_that_has_changed_plays_again(game, protocol):
    def new_games():
        engine = f"{protocol}:cmd={FAKE} resign --weights=net.bin pids"  # it writes the last
        return azero.rate(game, [engine, "random"], games=1).new_games

    Path("net.bin").write_text("old")
    assert (new_games(), new_games()) == (1, 0)
    Path("version").write_text("2")
    assert new_games() == 1
    Path("net.bin").write_text("new")
    assert new_games() == 1
    Path("net.bin").write_text("old")
    assert new_games() == 0


def test_no_engine_outlives_a_match_that_is_killed():
    command = [sys.executable, "-m", "azero", "match", GO, f"gtp:cmd={FAKE} hang", "random"]
    with subprocess.Popen(command) as match:
        try:
            wait_until(Path("thinking").exists)
            pids = [child.pid for child in psutil.Process(match.pid).children(recursive=True)]
        finally:
            match.kill()
    assert set(map(int, Path("pids").read_text().split())) <= set(pids)
    wait_until(lambda: all(map(gone, pids)), 30)


@needs("gnugo")
@pytest.mark.parametrize(
    "hidden", [[], ["kgs-genmove_cleanup"], ["kgs-genmove_cleanup", "final_status_list"]]
)
def test_an_engine_that_leaves_dead_stones_gets_its_true_score(hidden):
    gnugo = find_program("gnugo", "")
    engine = shlex.join([sys.executable, str(SUPPORT / "plain_gnugo.py"), gnugo, *hidden])
    game = "go(board_size=7,max_game_length=400)"
    azero.match(game, f"gtp:cmd={engine}", "random", games=4, save="games.sgf")
    for tree in sgf_grammar.parse_sgf_collection(Path("games.sgf").read_bytes()):
        record = sgf.Sgf_game.from_coarse_game_tree(tree)
        Path("one.sgf").write_bytes(record.serialise())
        referee = [gnugo, "--mode=gtp", "--chinese-rules", "--infile=one.sgf"]
        reply = subprocess.run(referee, input="final_score", capture_output=True, text=True)
        assert reply.stdout.split() == ["=", record.get_root().get("RE")]


def test_dead_stones_are_taken_off_and_a_group_with_two_eyes_is_not():
    game = load_game(GO)
    state = game.initial_state(
        "komi=0.5 black=A3,B3,C3,D3,E3 white=A2,B2,C2,D2,E2,C1,B5,C5 mover=B"
    )
    dead = board_of(state).ravel() == 2  # by an engine's mistake, all of White's
    while (action := capturing_move(game, state, dead)) is not None:
        state.apply_action(action)
        state.apply_action(25)
    assert np.flatnonzero(board_of(state) == 2).tolist() == [2, 5, 6, 7, 8, 9]


def test_resigning_loses_but_is_no_forfeit():
    result = azero.match(GO, f"gtp:cmd={FAKE} resign", "random", games=2, save="games.sgf")
    assert (result.losses, result.forfeits) == (2, [])
    assert Path("games.sgf").read_text().count("+R]") == 2


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        (GO, "gnugo:level=1", "apt install gnugo"),
        ("chess", "stockfish", "apt install stockfish"),
        ("chess", "uci:cmd=./nothing; echo", "cannot find the engine './nothing;'"),
        ("chess", "uci", "'cmd' is required"),
        (GO, "gtp:cmd='open", "badly quoted"),
    ],
)
def test_a_missing_engine_is_explained(game, player, message, refused, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    assert message in refused("match", game, player, "random")


@needs("gnugo")
def test_gnugo_beats_random_play_under_our_rules():
    result = azero.match("go(board_size=7)", "gnugo:level=1", "random", games=4)
    assert (result.wins, result.forfeits) == (4, [])


@needs("stockfish")
def test_stockfish_beats_random_play():
    result = azero.match("chess", "random", "stockfish:depth=4", games=4)
    assert (result.losses, result.forfeits) == (4, [])
    assert azero.match("chess", "stockfish:elo=1500,movetime=2", "random", games=1).forfeits == []


@needs("stockfish")
def test_an_engine_takes_options_of_its_own():
    game = load_game("chess")
    spec = parse_player("stockfish:depth=2,setoption=Hash=2; multipv = 3", game)
    with spec.build(game) as engine:
        (advice,) = engine.advise([game.initial_state()], [np.random.default_rng(0)])
    assert len(advice.actions) == 3


@needs("stockfish")
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("Hash", "NAME=VALUE"),
        ("Hashes=1", "Did you mean 'hash'"),
        ("Hash=0", "Hash must be from 1 to"),
        ("Hash=much", "Hash must be from 1 to"),
        ("Ponder=no", "true or false"),
    ],
)
def test_an_option_that_the_engine_would_ignore_is_refused(given, message, refused):
    assert message in refused("match", "chess", f"stockfish:setoption={given}", "random")


@needs("stockfish")
def test_an_engine_answers_set_up_positions():
    Path("mate.epd").write_text(
        "6k1/5ppp/8/8/8/8/8/R3K3 w - - bm Ra8#;\nr3k3/8/8/8/8/8/5PPP/6K1 b - - bm Ra1#;"
    )
    assert azero.suite("mate.epd", "stockfish:depth=4").solved == 2
