"""Other programs as players, over GTP and UCI."""

import shlex
import shutil
import sys
from pathlib import Path

import psutil
import pytest

import azero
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
def test_an_engine_answers_set_up_positions():
    Path("mate.epd").write_text(
        "6k1/5ppp/8/8/8/8/8/R3K3 w - - bm Ra8#;\nr3k3/8/8/8/8/8/5PPP/6K1 b - - bm Ra1#;"
    )
    assert azero.suite("mate.epd", "stockfish:depth=4").solved == 2
