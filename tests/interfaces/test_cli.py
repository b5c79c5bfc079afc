"""The command line: help, progress and `bench`."""

import subprocess
import sys
from pathlib import Path

import pytest

import azero
from azero.cli import output
from support.runs import TINY_FLAGS


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], []])
def test_help_imports_neither_jax_nor_ray(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "azero", *arguments]
    reply = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in reply.stderr.splitlines()}
    assert "Usage: azero" in reply.stdout
    assert "typer" in imported
    assert not imported & {"jax", "ray", "numba"}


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


def test_every_path_may_start_with_a_tilde(run, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    game, suite = "tic_tac_toe", '{"game": "tic_tac_toe", "actions": [], "good": [4]}'
    Path("suite.jsonl").write_text(suite)
    Path("fit.toml").write_text("network = { channels = 4, blocks = 0 }")
    rated = azero.rate(game, ["~/run:sims=0", "random"], games=2, out="~/rated")
    assert len(rated.ratings) == 4  # with each checkpoint
    assert azero.suite("~/suite.jsonl", "~/run@20:sims=0").total == 1
    azero.match(game, "random", "random", games=2, save="~/games.jsonl")
    azero.train("~/run/config.toml", "~/fork", fork="~/run", steps=1, workers=0)
    azero.generate_data(game, "random", "~/data", games=20)
    azero.fit("~/data", "~/fit", config="~/fit.toml", steps=1)
    azero.validate("~/data", "~/fit", split="all", plot="~/plot.png")
    made = {path.name for path in Path().iterdir()}
    assert made >= {"rated", "games.jsonl", "fork", "data", "fit", "plot.png"}
    assert "~" not in made


@pytest.mark.parametrize(
    "wrong", [{"steps": 1e2}, {"steps": "4"}, {"settings": ["search.simulations=3"]}]
)
def test_an_argument_of_the_wrong_type_is_a_user_s_mistake(wrong):
    with pytest.raises(azero.UserError, match="must be a"):
        azero.train("tic_tac_toe", workers=0, **wrong)


@pytest.mark.parametrize("net", ["none", "8x1"])
def test_bench(cli, net):
    result = cli("bench", "connect_four", "--net", net, "--sims=8", "--time=0.2", "--json").json
    assert result["sims_per_second"] > result["evaluations_per_second"] >= 0
    assert (0 < result["network_share"] < 1) == (net != "none")


@pytest.mark.parametrize("flag", ["--net=32", "--net=0x3", "--sims=0"])
def test_bad_bench_options_are_explained(refused, flag):
    assert flag.partition("=")[0] in refused("bench", "connect_four", flag)
