"""Checkpoints, and going on from them."""

import shutil

import numpy as np
import pytest

import azero
from azero.networks.model import Model
from azero.storage.checkpoints import newest_checkpoint, retained
from azero.storage.folder import RunFolder
from azero.storage.run_games import GameStore, shards_in
from support.runs import fingerprint, metrics_of


def test_a_resumed_run_keeps_its_replay_optimiser_and_counters(run):
    before, old_games = newest_checkpoint(run), azero.load_games(run.path)
    result = azero.train("tic_tac_toe", run.path, steps=1, workers=0)
    after, games = newest_checkpoint(run), azero.load_games(run.path)
    assert result.steps == 41
    assert (result.games, result.positions) == (len(games), sum(r.positions for r in games))
    assert result.games >= len(old_games) == before.counters.games
    assert result.seconds > before.counters.seconds
    assert metrics_of(run.path, "train")[-1]["window"] == result.positions
    counts = [array for name, array in after.arrays.items() if name.endswith("count")]
    assert {int(count) for count in counts} == {41}


def test_a_resumed_run_plays_new_games(run):
    assert len({r.actions.tobytes() for r in azero.load_games(run.path)}) > 0.9 * len(
        azero.load_games(run.path)
    )


def test_a_resume_reads_only_the_games_that_its_window_needs(run):
    store = GameStore(run.games)
    (last,) = store.newest(1)
    assert 0 < len(last) == store.games - shards_in(run.games)[-2].games


def test_deleting_games_outside_the_window_leaves_it_as_large(run):
    settings = {"replay.initial_window": 4, "replay.window_exponent": 0.5}
    for shard in shards_in(run.games)[:-1]:
        shard.path.unlink()
    result = azero.train("tic_tac_toe", run.path, steps=1, workers=0, settings=settings)
    window = int(4 * (1 + 0.4 * ((result.positions / 4) ** 0.5 - 1) / 0.5))
    assert metrics_of(run.path, "train")[-1]["window"] == window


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


@pytest.mark.parametrize("victim", ["model.safetensors", "counters.json", "state/manifest.ocdbt"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(run, victim):
    *_, previous, newest = run.checkpoint_folders().values()
    (newest / victim).write_bytes((newest / victim).read_bytes()[:20])
    games = len(azero.load_games(run.path))
    result = azero.train("tic_tac_toe", run.path, steps=1, workers=0)
    assert (result.steps, result.games) == (int(previous.name) + 1, games)
    assert len(list(run.checkpoints.glob("*.damaged-*"))) == 1


def test_a_model_without_checkpoints_is_not_overwritten(run, refused):
    shutil.rmtree(run.checkpoints)
    before = fingerprint(run.path)
    assert "--init run" in refused("train", "tic_tac_toe", "--out=run", "--workers=0")
    assert fingerprint(run.path) == before


def test_a_run_that_goes_back_keeps_its_newer_model(run):
    newer = run.model.read_bytes()
    shutil.rmtree(run.checkpoint(40))
    assert azero.train("tic_tac_toe", run.path, steps=1, workers=0).steps == 21
    assert (run.path / "model-40.safetensors").read_bytes() == newer


@pytest.mark.parametrize(
    ("old", "new"), [(b"cpuct", b"later"), (b'{\\"format\\": 1', b'{\\"format\\": 9')]
)
def test_a_later_release_s_checkpoint_is_not_taken_for_a_damaged_one(run, refused, old, new):
    model = RunFolder(run.checkpoint(40)).model
    model.write_bytes(model.read_bytes().replace(old, new))
    before = fingerprint(run.path)
    assert "upgrade azero" in refused("train", "tic_tac_toe", "--out=run", "--workers=0")
    assert fingerprint(run.path) == before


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
