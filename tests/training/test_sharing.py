"""A run beside others: on a shared file system, in a Ray job, and on a machine's several GPUs."""

import contextlib
import os
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

import azero
from azero.base.kernels import _SharedFiles
from azero.cluster.pool import Node, Pool
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage import folder
from azero.storage.folder import RunFolder
from azero.training import hardware, overview
from azero.training.chores import Chores
from azero.training.config import resolve
from support.runs import TINY, fingerprint, train_tiny


@pytest.fixture
def local_locks(monkeypatch):
    """As on a file system whose locks other machines do not see."""
    monkeypatch.setattr(folder, "locked", lambda *_: contextlib.nullcontext())
    monkeypatch.setattr(folder, "_LEASE_SECONDS", 3.0)


def test_a_trainer_on_another_machine_keeps_a_second_out(run, local_locks, refused):
    with run.writing():
        assert "on another machine" in refused("train", "tic_tac_toe", "--out=run", "--workers=0")


def test_the_lease_of_a_dead_machine_runs_out(run, local_locks):
    with run.writing():
        marker = (run.path / ".lease").read_text()
    assert os.uname().nodename in marker
    (run.path / ".lease").write_text(marker.replace(os.uname().nodename, "elsewhere"))
    with run.writing():
        run.check_held()


def test_a_trainer_that_has_lost_its_run_writes_no_game_or_checkpoint(run, local_locks):
    stored = []

    def take_over(progress):
        if not stored:
            (run.path / ".lease").unlink()
            stored.extend(map(fingerprint, (run.games, run.checkpoints)))

    with pytest.raises(azero.RunError, match="has taken over"):
        azero.train("tic_tac_toe", "run", steps=20, workers=0, report=take_over)
    assert stored == [fingerprint(run.games), fingerprint(run.checkpoints)]


def test_kernels_for_two_cpus_that_are_saved_at_once_do_not_mix():
    first, second = (_SharedFiles(".", "kernel", 0) for _ in range(2))
    second._load_index = dict  # it read the index before the first wrote it
    second._save_index = lambda _: None  # and the first's index then won
    first.save("avx2", "code for avx2")
    second.save("avx512", "code for avx512")
    assert IndexDataCacheFile(".", "kernel", 0).load("avx2") == "code for avx2"


def test_a_jobs_run_is_kept_out_of_its_temporary_folder(tmp_path, monkeypatch, refused):
    scratch = tmp_path / "ray/session_1/runtime_resources/working_dir_files/_ray_pkg_1"
    scratch.mkdir(parents=True)
    monkeypatch.chdir(scratch)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert RunFolder.fresh("tic_tac_toe").path == tmp_path / "home/runs/tic_tac_toe-1"
    assert "absolute --out" in refused("train", "tic_tac_toe", "--out=run", "--workers=0")
    assert not list(Path().iterdir())
    assert train_tiny(tmp_path / "kept", steps=1).steps == 1


@pytest.mark.parametrize(
    ("gpus", "devices", "selfplay", "learner"),
    [
        (1, 0, "GPU 5", "GPU 5"),
        (2, 0, "GPU 2", "GPU 5"),
        (4, 0, "GPUs 2, 7, 0", "GPU 5"),
        (4, 2, "GPUs 7, 0", "GPUs 5, 2"),
        (2, 2, "GPUs 5, 2", "GPUs 5, 2"),
    ],
)
def test_the_first_line_says_who_has_which_gpu(monkeypatch, gpus, devices, selfplay, learner):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2,7,0")
    config = resolve({"game": "tic_tac_toe", "learner.devices": devices, **TINY})
    rng, pool = np.random.default_rng(0), SimpleNamespace(workers=6, devices=1)
    model = Model.untrained(load_game(config.game), config.network, config.play, rng)
    split = hardware.split_gpus(config, 6, None, gpus)
    line = hardware.describe(config, model, pool, split)
    assert f"6 workers and {selfplay}. " in line
    assert f"Learner: {learner}, batches" in line
    assert hardware.learner_settings(config, split).devices == (devices or 1)
    with hardware.only_gpus(split.selfplay):
        assert os.environ["CUDA_VISIBLE_DEVICES"].split(",") == split.selfplay
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "5,2,7,0"
    assert hardware.split_gpus(config, 6, "auto", gpus) is None


@pytest.mark.parametrize(
    ("waiting", "intake", "busy", "limit"),
    [
        (5, 1, 8, "self-play"),
        (5, 1, 19, "inference"),
        (0, 7, 19, "intake"),
        (0, 2, 8, "the learner"),
    ],
)
def test_the_overview_names_the_limit(monkeypatch, waiting, intake, busy, limit):
    """Over ten seconds, on a node with two GPUs."""
    now, pool, actors = [0], Pool(), SimpleNamespace(simulations={"id": 100})
    monkeypatch.setattr(overview, "time", SimpleNamespace(monotonic=lambda: now[0]))
    pool.workers, pool.nodes = 3, lambda: {"id": Node("host", 3, 2, busy * now[0] / 10)}
    seen = overview.Overview(pool, actors)
    assert seen.read() is None
    with seen.taking_in():
        now[0], pool.idle_seconds, actors.simulations["id"] = waiting + intake, waiting, 600
    now[0] = 10
    node = {"name": "host", "workers": 3, "gpus": 2, "simulations_per_second": 50}
    assert seen.read() == {
        "limit": limit,
        "waiting_share": waiting / 10,
        "intake_share": intake / 10,
        "nodes": [node | {"gpu_busy": busy / 20}],
    }


def test_a_slow_disk_builds_up_no_queue():
    chores, turns, done = Chores("disk"), threading.Semaphore(0), []
    for added in range(1, 50):
        if added > 16:
            threading.Timer(0.002, turns.release).start()
        chores.add(lambda: done.append(turns.acquire()))
        assert added - len(done) <= 16
    turns.release(16)
    chores.close()
