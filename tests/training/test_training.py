"""Whole runs in one process."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.base.errors import RunError
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from azero.training import trainer
from azero.training.config import resolve
from support.runs import TINY, TINY_FLAGS, metrics_of, train_tiny


def test_tic_tac_toe_is_learned():
    azero.train("tic_tac_toe", "run", steps=400, workers=0, settings={"evaluation.share": 0})
    assert azero.suite("tic-tac-toe", "run@0:sims=0").share < 0.7
    assert azero.suite("tic-tac-toe", "run:sims=0").share > 0.93
    assert azero.suite("tic-tac-toe", "run:sims=64").share > 0.995


@pytest.mark.parametrize(
    "game",
    [
        "connect_four",
        "dots_and_boxes(num_cols=3)",
        "go(board_size=5)",
        "chess",
        "pig(winscore=10)",
        "othello",
    ],
)
def test_every_kind_of_game_trains_and_then_plays(game):
    settings = {"selfplay.max_moves": 20, "learner.optimizer": "adamw"}
    result = train_tiny("run", game, steps=6, settings=settings)
    assert (result.steps, result.games) == (6, len(azero.load_games("run")))
    assert (
        Model.load(result.model).digest
        != Model.load("run/checkpoints/000000000/model.safetensors").digest
    )
    assert azero.match(game, "run:sims=0", "random", games=2).games == 2


def test_a_seeded_run_repeats_exactly_in_another_process_without_ray():
    arguments = [
        "train",
        "tic_tac_toe",
        "--workers=0",
        "--steps=30",
        "--seed=5",
        "--out=a",
        *TINY_FLAGS,
    ]
    script = "import sys, azero.cli\ntry: azero.cli.main()\nfinally: print('ray' in sys.modules)"
    reply = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert "The model is a/model.safetensors" in reply.stdout
    assert reply.stdout.endswith("False\n")
    # Evaluation and checkpoints follow the clock, and must change nothing.
    train_tiny("b", steps=30, seed=5, settings={"evaluation.share": 0.5, "checkpoints.every": 0.3})
    train_tiny("c", steps=30, seed=6)
    a, b, c = (Model.load(f"{name}/model.safetensors").digest for name in "abc")
    assert a == b != c
    np.testing.assert_equal(
        *([dataclasses.astuple(r) for r in azero.load_games(name)] for name in "ab")
    )


@pytest.mark.parametrize("ratio", [0.5, 8])
def test_the_learner_keeps_its_pace(ratio):
    result = train_tiny("run", steps=40, settings={"learner.samples_per_position": ratio})
    ahead = result.positions - result.steps * TINY["learner.batch_size"] / ratio
    assert 0 <= ahead < 16 / ratio + 8 * 9  # a batch, and all games ending at once


def test_a_run_folder_holds_what_it_should(run):
    assert resolve({"game": "tic_tac_toe"}, run.config).network.channels == 8
    assert list(run.checkpoint_folders())[::2] == [0, 40]
    assert max(record.version for record in azero.load_games(run.path)) > 0
    assert metrics_of(run.path, "train")[-1]["steps"] == 40
    assert any(b"train/policy_loss" in path.read_bytes() for path in run.tensorboard.iterdir())
    provenance = Model.load(run.model).provenance
    assert (provenance["steps"], provenance["config"]["search"]["simulations"]) == (40, 4)
    assert provenance["cpu_seconds"] > 0


def test_a_folder_that_cannot_be_a_run_is_refused(refused):
    Path("file").write_text("mine")
    Path("other/games").mkdir(parents=True)
    assert "cannot write" in refused("train", "tic_tac_toe", "--out", "file")
    assert "cannot write" in refused("train", "tic_tac_toe", "--out", "file/run")
    assert "no config.toml" in refused("train", "tic_tac_toe", "--out", "other")
    assert Path("file").read_text() == "mine"


def test_a_nan_ends_the_run_and_keeps_the_last_good_checkpoint(run, monkeypatch):
    draw, good = trainer.ReplayBuffer.draw, Model.load(run.model).digest

    def poisoned(*arguments):
        batch = draw(*arguments)()
        return lambda: batch._replace(inputs=batch.inputs * np.nan)

    monkeypatch.setattr(trainer.ReplayBuffer, "draw", poisoned)
    with pytest.raises(RunError, match="NaN"):
        azero.train("tic_tac_toe", run.path, steps=5, workers=0)
    assert newest_checkpoint(run).model.digest == Model.load(run.model).digest == good


def test_init_keeps_the_models_search_unless_told_otherwise():
    play = {"play.algorithm": "gumbel", "play.forcing_prior": 0.5, "play.simulations": 7}
    azero.create_model("first", "tic_tac_toe", settings=play | {"network.blocks": 1})
    settings = {"network.channels": 32, "play.simulations": 9}
    train_tiny("run", steps=1, init="first", settings=settings)
    resumed = azero.train("tic_tac_toe", "run", steps=1, workers=0, init="first")
    search = Model.load(resumed.model).play
    assert (search.algorithm, search.forcing_prior, search.simulations) == ("gumbel", 0.5, 9)


def test_stored_games_load_from_a_run_or_a_file(run):
    records, first = azero.load_games("run"), min(run.games.iterdir())
    assert len(records) == newest_checkpoint(run).counters.games
    assert records[0].actions.tolist() == azero.load_games(first)[0].actions.tolist()
    game = load_game("tic_tac_toe")
    for record in records:
        assert sum(record.target(-1).values()) == pytest.approx(1, abs=0.01)
        assert set(record.target(-1)) <= set(game.replay(record.actions[:-1]).legal_actions())
    for path in ("absent.npz", run.config, run.checkpoints):
        with pytest.raises(azero.UserError, match=r"\.npz file"):
            azero.load_games(path)


def test_init_starts_from_a_model_and_takes_its_network(run, refused):
    azero.train("tic_tac_toe", "next", steps=1, workers=0, init=run.model)
    start = Model.load("next/checkpoints/000000000/model.safetensors")
    assert start.digest == start.provenance["init"]["sha256"] == Model.load(run.model).digest
    assert azero.train("tic_tac_toe", "next", steps=1, workers=0, init=run.model).steps == 2
    error = refused("train", "tic_tac_toe", "--init=run", "--set=network.blocks=0")
    assert "--init fixes network.blocks = 1, and" in error
    assert "no options here" in refused("train", "tic_tac_toe", "--init=run:sims=0")
    assert "plays tic_tac_toe" in refused("train", "connect_four", "--init=run")


@pytest.mark.parametrize(("bar", "versions"), [(0, 2), (1, 0)])
def test_the_gate_publishes_only_what_passes(bar, versions):
    gate = {"evaluation.gate_steps": 5, "evaluation.gate_games": 20, "evaluation.gate_score": bar}
    for _ in range(2):
        result = train_tiny("run", steps=5, settings=gate)
    run = RunFolder(Path("run"))
    newest, first = newest_checkpoint(run), Model.load(RunFolder(run.checkpoint(0)).model)
    assert (len(metrics_of("run", "gate")), newest.counters.version) == (2, versions)
    published = Model.load(result.model)
    assert published.digest == (newest.model if versions else first).digest
    assert published.provenance.get("steps", 0) == 5 * versions
    assert newest.model.provenance["steps"] == 10


def test_settings_that_do_not_act_as_meant_bring_a_warning(caplog):
    settings = {"play.margin_weight": 0.5, "selfplay.max_age": 1, "learner.publish_steps": 1}
    train_tiny("run", steps=30, settings=settings)
    assert "play.margin_weight stays 0" in caplog.text
    assert "too stale" in caplog.text


def test_replies_are_not_predicted_on_slots_that_belong_to_other_moves(refused):
    flags = "--workers=0", "--set=learner.next_policy_weight=0.2", *TINY_FLAGS
    assert "next_policy_weight must be 0" in refused("train", "chess", *flags)
