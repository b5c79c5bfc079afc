"""Failures and forks that need no second process."""

import errno
import shutil
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.base.errors import RunError
from azero.cluster.pool import Pool
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero.selfplay.actor import Actor
from azero.selfplay.settings import SelfPlaySettings
from azero.storage import checkpoints
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from azero.training import supervisor as training_call
from support.models import HashEvaluator
from support.runs import fingerprint, metrics_of, train_tiny


def test_self_play_that_has_stopped_ends_the_run(run, monkeypatch):
    monkeypatch.setattr(Pool, "submit", lambda *_: Future())
    monkeypatch.setattr(Pool, "wait", lambda _, timeout: time.sleep(timeout))
    with pytest.raises(RunError, match="self-play has stopped"):
        train_tiny("run", steps=10_000, settings={"recovery.stall": 0.3})
    saved = newest_checkpoint(run).counters  # with the steps that the earlier games had earned
    assert saved.steps >= 40
    assert 16 * saved.steps + saved.samples_owed == 8 * saved.positions  # nothing is lost


def test_a_disk_that_fills_up_ends_the_run_saved(run, monkeypatch):
    monkeypatch.setattr("azero.training.session.LOG_SECONDS", 0)
    monkeypatch.setattr(RunFolder, "free_megabytes", lambda _: 7)
    with pytest.raises(RunError, match="nearly full, with 7 MB"):
        train_tiny("run", steps=10_000)
    assert newest_checkpoint(run).counters.steps == metrics_of("run", "train")[-1]["steps"]


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left"), ValueError("No space left [source]")]
)
def test_a_disk_that_is_suddenly_full_spares_the_last_checkpoint(run, monkeypatch, error):
    def fail(*_, **__):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.ocp.StandardCheckpointer, "save", fail)
        with pytest.raises(
            RunError, match=r"run: No space left. Its checkpoint of step \d+ is kept"
        ):
            train_tiny("run")
    result = train_tiny("run", steps=1)
    assert (result.steps, result.games) == (41, len(azero.load_games("run")))


def test_a_checkpoint_that_cannot_fit_is_not_begun(run, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.delattr(checkpoints.ocp.StandardCheckpointer, "save")
    with pytest.raises(RunError, match="No space left on device"):
        train_tiny("run", steps=1, settings={"recovery.free_megabytes": 0})
    assert [path.name for path in sorted(run.checkpoints.iterdir())][-1] == "000000040"


def test_moves_by_stale_weights_are_counted_and_not_trained_on():
    settings = SelfPlaySettings(games=1, opening_moves=0, max_age=2)
    game, rng = load_game("connect_four"), np.random.default_rng(0)
    actor = Actor(game, HashEvaluator(), SearchSettings(simulations=2), settings, rng)
    while not (records := actor.play(1)):
        actor.version = actor.search.root(0).move_number()  # new weights for every move
    moves = len(records[0].actions)
    assert (records[0].targets.lengths > 0).tolist() == [False] * (moves - 3) + [True] * 3
    assert actor.stale == moves - 3


def test_restarts_share_one_limit_and_run_out(run, monkeypatch):
    limits = []

    def dying(call, interrupt, report):
        limits.append(call.stop.steps)
        azero.train("tic_tac_toe", "run", steps=3, workers=0)
        return -9, None

    monkeypatch.setattr(training_call.Call, "_in_child", dying)
    with pytest.raises(RunError, match="status -9, after 2 restarts"):
        train_tiny("run", steps=10, restarts=2)
    assert limits == [10, 7, 4]


def test_a_fork_shares_the_past_up_to_its_checkpoint_and_then_goes_its_own_way(run):
    before, origin = fingerprint(run.path), Model.load(run.checkpoint(20) / "model.safetensors")
    options = {"steps": 1, "workers": 0, "fork": "run@20", "seed": 9}
    result = azero.train("tic_tac_toe", "fork", settings={"search.simulations": 2}, **options)
    fork, shared = RunFolder(Path("fork")), origin.provenance["games"]
    assert list(fork.checkpoint_folders()) == [0, 20, 21]
    assert result.games == len(azero.load_games("fork")) < len(azero.load_games("run"))
    moves = [
        [r.actions.tolist() for r in azero.load_games(path)[:shared]] for path in ("run", "fork")
    ]
    assert moves[0] == moves[1]
    state = newest_checkpoint(fork)
    assert {int(a) for name, a in state.arrays.items() if name.endswith("count")} == {21}
    config = state.model.provenance["config"]
    assert (config["seed"], config["search"]["simulations"]) == (9, 2)
    assert state.model.provenance["earlier"] == [
        {"steps": 20, "config": origin.provenance["config"]}
    ]
    assert config["learner"]["batch_size"] == 16  # the source's, not the recipe's
    assert azero.train("tic_tac_toe", "fork", **options).steps == 22
    assert fingerprint(run.path) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fork=run@7"], "it has [0, 20, 40]"),
        (["--fork=nothing"], "not a run"),
        (["--fork=run", "--set=network.blocks=-2"], "network.blocks = -2"),
        (["--fork=run", "--seed=-1"], "bad setting seed"),
        (["--fork=run", "--init=run"], "either"),
        (["--fork=run@20", "--out=run"], "not a fork"),
    ],
)
def test_bad_forks_are_explained_and_write_nothing(run, refused, flags, message):
    before = fingerprint(Path())
    assert message in refused("train", "tic_tac_toe", "--workers=0", "--out=fork", *flags)
    assert fingerprint(Path()) == before


def test_a_damaged_checkpoint_is_not_forked(run, refused):
    (run.checkpoint(20) / "counters.json").write_text("")
    assert "is damaged" in refused("train", "tic_tac_toe", "--workers=0", "--fork=run@20")
