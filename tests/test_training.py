"""Whole runs in one process."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.config import resolve
from azero.errors import RunError
from azero.evaluation import EvaluationSettings, LadderEvaluator
from azero.nets.model import Model
from azero.registry import load_game
from azero.runs.checkpoints import newest_checkpoint, retained
from azero.runs.folder import RunFolder
from azero.runs.games import GameStore
from azero.training import trainer
from helpers import TINY, TINY_FLAGS, fingerprint, games_of, metrics_of, random_model, train_tiny


def test_tic_tac_toe_is_learned():
    azero.train("tic_tac_toe", "run", steps=300, workers=0, settings={"evaluation.share": 0})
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
    assert (result.steps, result.games) == (6, len(games_of("run")))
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
    np.testing.assert_equal(*([dataclasses.astuple(r) for r in games_of(name)] for name in "ab"))


@pytest.mark.parametrize("ratio", [0.5, 8])
def test_the_learner_keeps_its_pace(ratio):
    result = train_tiny("run", steps=40, settings={"learner.samples_per_position": ratio})
    ahead = result.positions - result.steps * TINY["learner.batch_size"] / ratio
    assert 0 <= ahead < 16 / ratio + 8 * 9  # a batch, and all games ending at once


def test_a_run_folder_holds_what_it_should(run):
    assert resolve({"game": "tic_tac_toe"}, run.config).network.channels == 8
    assert list(run.checkpoint_folders())[::2] == [0, 40]
    assert max(record.version for record in games_of(run.path)) > 0
    assert metrics_of(run.path, "train")[-1]["steps"] == 40
    assert any(b"train/policy_loss" in path.read_bytes() for path in run.tensorboard.iterdir())
    provenance = Model.load(run.model).provenance
    assert (provenance["steps"], provenance["config"]["search"]["simulations"]) == (40, 4)
    assert provenance["cpu_seconds"] > 0


def test_a_resumed_run_keeps_its_replay_optimiser_and_counters(run):
    before, old_games = newest_checkpoint(run), games_of(run.path)
    result = azero.train("tic_tac_toe", run.path, steps=1, workers=0)
    after, games = newest_checkpoint(run), games_of(run.path)
    assert result.steps == 41
    assert (result.games, result.positions) == (len(games), sum(r.positions for r in games))
    assert result.games >= len(old_games) == before.counters.games
    assert result.seconds > before.counters.seconds
    assert metrics_of(run.path, "train")[-1]["window"] == result.positions
    counts = [array for name, array in after.arrays.items() if name.endswith("count")]
    assert {int(count) for count in counts} == {41}


def test_a_resumed_run_plays_new_games(run):
    assert len({r.actions.tobytes() for r in games_of(run.path)}) > 0.9 * len(games_of(run.path))


def test_a_resume_reads_only_the_games_that_its_window_needs(run):
    store = GameStore(run.games)
    forgotten, files = store.newest(1)
    (last,) = files
    assert 0 < forgotten == store.positions - sum(record.positions for record in last)


def test_a_resume_may_change_what_is_not_fixed(run):
    azero.train("tic_tac_toe", run.path, steps=1, workers=0, settings={"search.simulations": 9})
    starts = metrics_of(run.path, "start")
    assert [row["config"]["search"]["simulations"] for row in starts] == [4, 4, 9]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["connect_four"], "game = 'tic_tac_toe'"),
        (["tic_tac_toe", "--set", "network.channels=16"], "network.channels = 8"),
        (["tic_tac_toe", "--set", "learner.optimizer=adamw"], "learner.optimizer"),
        (["tic_tac_toe", "--seed", "3"], "seed = 0"),
        (["tic_tac_toe", "--set", "learner.batch_size=0"], "learner.batch_size"),
        (["tic_tac_toe", "--init", "run"], "did not start from"),
    ],
)
def test_a_contradicting_resume_is_refused_and_harms_nothing(run, refused, arguments, message):
    before = fingerprint(run.path)
    assert message in refused("train", *arguments, "--out", run.path, "--workers", 0)
    assert fingerprint(run.path) == before


def test_a_second_trainer_is_refused(run, refused):
    before = fingerprint(run.path)
    with run.writing():
        assert "another trainer" in refused("train", "tic_tac_toe", "--out", run.path)
    assert fingerprint(run.path) == before


def test_a_folder_that_cannot_be_a_run_is_refused(refused):
    Path("file").write_text("mine")
    Path("other/games").mkdir(parents=True)
    assert "cannot write" in refused("train", "tic_tac_toe", "--out", "file")
    assert "cannot write" in refused("train", "tic_tac_toe", "--out", "file/run")
    assert "no config.toml" in refused("train", "tic_tac_toe", "--out", "other")
    assert Path("file").read_text() == "mine"


@pytest.mark.parametrize("victim", ["model.safetensors", "counters.json", "state/manifest.ocdbt"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(run, victim):
    *_, previous, newest = run.checkpoint_folders().values()
    (newest / victim).write_bytes((newest / victim).read_bytes()[:20])
    games = len(games_of(run.path))
    result = azero.train("tic_tac_toe", run.path, steps=1, workers=0)
    assert (result.steps, result.games) == (int(previous.name) + 1, games)
    assert len(list(run.checkpoints.glob("*.damaged-*"))) == 1


def test_what_a_crash_leaves_behind_does_not_stop_a_resume(run):
    (run.checkpoints / "000000041.partial" / "state").mkdir(parents=True)
    (run.games / "0000009999-000000099999.npz.partial").write_bytes(b"PK")
    run.model.write_bytes(b"")
    with run.metrics.open("a") as file:
        file.write('{"format": 1, "ki')
    result = azero.train("tic_tac_toe", run.path, steps=1, workers=0)
    assert (
        metrics_of(run.path, "train")[-1]["steps"]
        == Model.load(result.model).provenance["steps"]
        == 41
    )
    assert not list(run.path.rglob("*.partial"))


def test_a_nan_ends_the_run_and_keeps_the_last_good_checkpoint(run, monkeypatch):
    sample, good = trainer.ReplayBuffer.sample, Model.load(run.model).digest

    def poisoned(*arguments):
        batch = sample(*arguments)
        return batch._replace(inputs=batch.inputs * np.nan)

    monkeypatch.setattr(trainer.ReplayBuffer, "sample", poisoned)
    with pytest.raises(RunError, match="NaN"):
        azero.train("tic_tac_toe", run.path, steps=5, workers=0)
    assert newest_checkpoint(run).model.digest == Model.load(run.model).digest == good


def test_init_starts_from_a_model_and_takes_its_network(run, refused):
    azero.train("tic_tac_toe", "next", steps=1, workers=0, init=run.model)
    start = Model.load("next/checkpoints/000000000/model.safetensors")
    assert start.digest == start.provenance["init"]["sha256"] == Model.load(run.model).digest
    assert azero.train("tic_tac_toe", "next", steps=1, workers=0, init=run.model).steps == 2
    assert "--init fixes" in refused("train", "tic_tac_toe", "--init=run", "--set=network.blocks=0")
    assert "plays tic_tac_toe" in refused("train", "connect_four", "--init=run")


def test_retention_keeps_the_ends_and_spreads_the_rest():
    kept = []
    for step in range(0, 10_001, 10):
        kept = sorted(retained([*kept, step], 8))
    assert (len(kept), kept[0], kept[-2:]) == (8, 0, [9990, 10_000])
    assert np.diff(np.sqrt(kept)).max() < 35  # an even spread would be 17


def test_old_checkpoints_are_deleted(run):
    azero.train("tic_tac_toe", run.path, steps=1, workers=0, settings={"checkpoints.keep": 3})
    assert sorted(path.name for path in run.checkpoints.iterdir()) == [
        "000000000",
        "000000040",
        "000000041",
    ]


@pytest.mark.parametrize(("bar", "versions"), [(0, 2), (1, 0)])
def test_the_gate_publishes_only_what_passes(bar, versions):
    gate = {"evaluation.gate_steps": 5, "evaluation.gate_games": 20, "evaluation.gate_score": bar}
    for _ in range(2):
        result = train_tiny("run", steps=5, settings=gate)
    run = RunFolder(Path("run"))
    newest, first = newest_checkpoint(run), Model.load(RunFolder(run.checkpoint(0)).model)
    assert (len(metrics_of("run", "gate")), newest.counters.version) == (2, versions)
    assert Model.load(result.model).digest == (newest.model if versions else first).digest


def test_the_evaluator_climbs_the_ladder_within_its_share(tiny_run, monkeypatch):
    now = [0.0]

    def tick():
        now[0] += 1
        return now[0]

    monkeypatch.setattr("azero.evaluation.time", type("Clock", (), {"monotonic": tick}))
    settings = EvaluationSettings(share=0.1, games=40, simulations=200)
    evaluator = LadderEvaluator(load_game("tic_tac_toe"), settings, Path("evaluation.jsonl"))
    evaluator.offer(40, Model.load(tiny_run / "model.safetensors"))
    first, second, *_ = filter(None, (evaluator.work() for _ in range(1000)))
    assert (first.opponent, second.opponent) == ("random", "mcts:sims=20")
    assert first.score > 0.75
    assert 0 < first.elo_low < first.elo < first.elo_high
    assert evaluator.seconds == pytest.approx(0.1 * now[0], abs=2)


def test_the_evaluator_keeps_few_checkpoints_in_its_fit(monkeypatch):
    monkeypatch.setattr("azero.evaluation._LINKS", 2)
    game = load_game("tic_tac_toe")
    settings = EvaluationSettings(share=0.9, games=2, simulations=0, ladder=("random",))
    evaluator = LadderEvaluator(game, settings, Path("results.jsonl"))
    for steps in range(6):
        evaluator.offer(steps, random_model(game, seed=steps))
        while not (evaluation := evaluator.work()):
            pass
        assert evaluation.steps == steps
    assert len(evaluator._store.results()) == 3
