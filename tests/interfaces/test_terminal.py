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


def test_a_puzzle_is_played_alone_for_a_score(session):
    out = session("hint up right right down", "cliff_walking(height=3,width=3)", "mcts:sims=9")
    assert "You play alone" in out
    assert "Score: -3\n" in out
    assert out.endswith("You score -4.\n")


def test_the_opponent_has_every_other_seat(session, refused):
    out = session("stop " * 20, "pig(players=3,winscore=5)", "hold", "--seat=2")
    assert "You are player 2" in out
    assert "hold (player 0) plays roll" in out
    assert out.endswith("You lose.\n")
    assert "from 0 to 2" in refused("play", "pig(players=3)", "hold", "--seat=3")


def test_play_ends_with_the_result(session):
    out = session("a1 b1 c1 a2 b2 c2 a3 b3 c3", "tic_tac_toe", "perfect", "--second")
    assert out.startswith("You are O")
    assert out.endswith("You lose.\n")


def test_play_shows_a_models_opinion_and_rolls_dice(session, tiny_run):
    assert "expected score" in session("hint", "tic_tac_toe", f"{tiny_run}:sims=8")
    assert "Chance: Roll" in session("roll", "pig", "random")
