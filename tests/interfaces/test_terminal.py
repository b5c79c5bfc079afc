"""`azero play`."""

import io
import sys

import pytest


@pytest.fixture
def session(cli, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed.replace(" ", "\n") + "\n"))
        reply = cli("play", *arguments, "--seed=0")
        assert reply.status == 0
        return reply.out

    return run


def test_play_takes_moves_hints_and_undo(session):
    out = session("undo z9 a1 hint undo B2 quit", "tic_tac_toe", "perfect")
    assert "nothing to undo" in out
    assert "'z9' is not a legal move" in out
    assert "perfect plays b2" in out  # the only reply to a corner that draws
    assert "Hint: " in out
    assert out.count("1 . . .\n2 . . .\n3 . . .") == 2
    assert "2 . X ." in out


def test_play_ends_with_the_result(session):
    out = session("a1 b1 c1 a2 b2 c2 a3 b3 c3", "tic_tac_toe", "perfect", "--second")
    assert out.startswith("You are O")
    assert out.endswith("You lose.\n")


def test_play_shows_a_models_opinion_and_rolls_dice(session, tiny_run):
    assert "expected score" in session("hint", "tic_tac_toe", f"{tiny_run}:sims=8")
    assert "Chance: Roll" in session("roll", "pig", "random")
