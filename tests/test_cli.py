import io
import subprocess
import sys

import pytest

import azero
from azero.cli import output
from helpers import TINY_FLAGS


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], []])
def test_help_imports_neither_jax_nor_ray(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "azero", *arguments]
    reply = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in reply.stderr.splitlines()}
    assert "Usage: azero" in reply.stdout
    assert "typer" in imported
    assert not imported & {"jax", "ray", "numba"}


def test_every_public_name_exists():
    assert all(callable(getattr(azero, name)) for name in azero.__all__)


def test_train_makes_a_new_folder_each_time_and_prints_plain_progress(cli, monkeypatch):
    monkeypatch.setattr(output, "PLAIN_SECONDS", 0)
    replies = [
        cli("train", "tic_tac_toe", "--workers=0", "--steps=3", "--json", *TINY_FLAGS) for _ in "12"
    ]
    assert [reply.json["model"] for reply in replies] == [
        f"runs/tic_tac_toe-{n}/model.safetensors" for n in "12"
    ]
    assert "steps: 3 | speed: " in replies[0].err
    assert "\x1b" not in replies[0].err


@pytest.mark.parametrize("net", ["none", "8x1"])
def test_bench(cli, net):
    result = cli("bench", "connect_four", "--net", net, "--sims=8", "--time=0.2", "--json").json
    assert result["sims_per_second"] > result["evaluations_per_second"] >= 0
    assert (0 < result["network_share"] < 1) == (net != "none")


@pytest.mark.parametrize("flag", ["--net=32", "--net=0x3", "--sims=0"])
def test_bad_bench_options_are_explained(refused, flag):
    assert flag.partition("=")[0] in refused("bench", "connect_four", flag)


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
