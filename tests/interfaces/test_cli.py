"""The command line: help, progress and `bench`."""

import subprocess
import sys

import pytest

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


@pytest.mark.parametrize("net", ["none", "8x1"])
def test_bench(cli, net):
    result = cli("bench", "connect_four", "--net", net, "--sims=8", "--time=0.2", "--json").json
    assert result["sims_per_second"] > result["evaluations_per_second"] >= 0
    assert (0 < result["network_share"] < 1) == (net != "none")


@pytest.mark.parametrize("flag", ["--net=32", "--net=0x3", "--sims=0"])
def test_bad_bench_options_are_explained(refused, flag):
    assert flag.partition("=")[0] in refused("bench", "connect_four", flag)
