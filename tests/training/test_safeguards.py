"""What a run does by default so that neither its time nor its model is lost."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from azero.base.errors import Diverged
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.selfplay.actor import Actor
from azero.storage.checkpoints import Counters, newest_checkpoint
from azero.training import clock
from azero.training.config import going_on, recipe, resolve
from azero.training.preparation import prepare, settle
from azero.training.settings import StopSettings
from support.runs import TINY_FLAGS, fingerprint, train_tiny


def test_start_up_and_compilation_do_not_use_up_the_time(monkeypatch):
    now = SimpleNamespace(seconds=0, compilations=0)
    monkeypatch.setattr(
        clock, "time", SimpleNamespace(monotonic=lambda: now.seconds, process_time=float)
    )
    monkeypatch.setattr(clock, "compilations", lambda: now.compilations)
    timer, stop = clock.Clock(Counters(), started=0), StopSettings(time=20)
    now.seconds = 60
    assert timer.done(stop) == 0
    timer.start()
    with timer.compiling():
        now.seconds, now.compilations = 90, 1
    with timer.compiling():
        now.seconds = 95
    timer.start()
    assert (timer.elapsed, timer.done(stop), timer.left(stop, None)) == (95, 0.25, 15)


def test_a_run_that_blows_up_ends_with_the_cause_and_keeps_its_last_good_model(run):
    before = Model.load(run.model).digest
    with pytest.raises(Diverged, match=r"blown up.*learner\.learning_rate"):
        train_tiny("run", steps=500, settings={"learner.learning_rate": 10})
    assert Model.load(run.model).digest == before


def test_an_error_in_self_play_saves_the_steps_before_it(run, monkeypatch):
    play, calls = Actor.play, list(range(300))
    monkeypatch.setattr(Actor, "play", lambda *arguments: (calls.pop(), play(*arguments))[1])
    with pytest.raises(IndexError):
        train_tiny("run", steps=10_000)
    assert newest_checkpoint(run).counters.steps > 40


@pytest.mark.parametrize(("was", "now"), [("channels = 8", "channels = 64"), ('"muon"', '"adamw"')])
def test_a_resume_refuses_a_config_that_no_longer_fits_its_checkpoints(run, refused, was, now):
    run.config.write_text(run.config.read_text().replace(was, now))
    before = fingerprint(run.path)
    assert "cannot resume" in refused("train", "tic_tac_toe", "--out=run", "--workers=0")
    assert fingerprint(run.path) == before


def test_a_network_too_large_for_the_memory_is_refused_with_its_size(refused, monkeypatch):
    monkeypatch.setattr(
        "psutil.virtual_memory", lambda: SimpleNamespace(total=2**33, available=2**33)
    )
    size = "--set=network.channels=1024", "--set=network.blocks=80"
    assert "a network of 1,599,401,987 weights" in refused(
        "train", "connect_four", "--workers=0", *size
    )
    assert not list(Path().iterdir())


def test_going_on_from_a_trained_model_takes_smaller_steps_unless_told_otherwise():
    def settings(init, **asked):
        return settle({"game": "connect_four", **asked}, None, init, selfplay=True)[0]

    fresh, onward = settings(None), settings("pretrained")
    assert onward.learner.learning_rate == pytest.approx(fresh.learner.learning_rate / 5)
    assert onward.search.simulations > fresh.search.simulations
    assert settings("pretrained", **{"learner.learning_rate": 0.3}).learner.learning_rate == 0.3


@pytest.mark.parametrize("gpu", [False, True])
def test_a_games_recipe_for_going_on_is_for_self_play_from_a_model_alone(gpu):
    def settings(init, selfplay=True, **asked):
        return settle({"game": "chess", **asked}, None, init, selfplay=selfplay, gpu=gpu)[0]

    fresh, onward = settings(None), settings("pretrained")
    assert (fresh.search.algorithm, onward.search.algorithm) == ("gumbel", "puct")
    assert onward.learner.learning_rate == 0.0002
    assert onward.selfplay.games == fresh.selfplay.games
    assert settings("pretrained", selfplay=False).learner.learning_rate > 0.001
    assert settings("pretrained", **{"search.simulations": 4}).search.simulations == 4


def test_going_on_never_searches_less_than_the_model_was_trained_with():
    assert (
        going_on(load_game("chess"), False, {"search.simulations": 99})["search.simulations"] == 99
    )


def test_the_learners_threads_are_set_before_a_network_grows(monkeypatch):
    calls = []
    monkeypatch.setattr("azero.training.preparation.prepare_to_learn", calls.append)
    monkeypatch.setattr("azero.networks.growth._agree", lambda *_: calls.append("JAX") or True)
    asked = {"game": "tic_tac_toe", "network.channels": 96}
    prepare(asked, None, "pretrained", threads=lambda config: 3)
    assert calls == [3, "JAX"]


@pytest.mark.parametrize("name", ["connect_four", "go(board_size=9)", "chess", "othello"])
def test_a_gpu_gets_a_larger_network_and_larger_batches(name):
    cpu, gpu = (recipe(load_game(name), gpu) for gpu in (False, True))
    for key in ("network.channels", "selfplay.games", "learner.batch_size"):
        assert gpu[key] > cpu[key]
    assert resolve({"game": name, "network.channels": 8}, gpu=True).network.channels == 8


def test_the_first_line_says_what_the_run_chose(cli, monkeypatch):
    monkeypatch.setattr("azero.inference.backends.has_int8_products", lambda: True)
    reply = cli("train", "tic_tac_toe", "--workers=0", "--steps=1", "--out=run", *TINY_FLAGS)
    assert reply.err.startswith("tic_tac_toe: one process on CPUs. Self-play: 8x1 in int8")
    assert tomllib.loads(Path("run/config.toml").read_text())["selfplay"]["precision"] == "auto"


@pytest.mark.parametrize("pattern", ["manifest.ocdbt", "d/*"])
def test_a_damaged_checkpoint_is_passed_over_in_one_line(run, cli, pattern):
    for path in (run.checkpoint(40) / "state").glob(pattern):
        os.truncate(path, path.stat().st_size // 2)
    reply = cli("train", "tic_tac_toe", "--out=run", "--workers=0", "--steps=1", "--json")
    assert reply.json["steps"] == 21
    assert "is damaged" in reply.err
    assert "Traceback" not in reply.err


COMPILE = """
import jax
from azero.base.kernels import kernel
from azero.networks.runtime import cache_compilations

@kernel
def double(x):
    return 2 * x

cache_compilations()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
print(double(2), jax.jit(jax.numpy.square)(3))
"""


def test_compilation_caches_that_were_cut_short_heal():
    Path("script.py").write_text(COMPILE)
    cache = Path("cache").absolute()
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": f"{cache}/numba"}

    def sizes():
        reply = subprocess.run([sys.executable, "script.py"], env=environment, capture_output=True)
        assert (reply.stdout, reply.stderr) == (b"4 9\n", b"")
        return {p: p.stat().st_size for p in Path("cache").rglob("*") if p.is_file()}

    whole = sizes()
    assert {"xla", "numba"} <= {part for path in whole for part in path.parts}
    for path, size in whole.items():
        os.truncate(path, size // 2)
    assert all(size > 0.9 * whole[path] for path, size in sizes().items())
