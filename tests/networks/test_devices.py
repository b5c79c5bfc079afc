"""The accelerator path, on the CPU."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from azero.cluster.pool import DEVICE
from azero.inference.merger import Merger
from azero.inference.predictor import Predictor
from azero.networks import runtime
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero.selfplay.actor import SelfPlaySettings
from azero.selfplay.jobs import Assignment, load_network, play
from support import ROOT
from support.models import random_model, random_states
from support.processes import wait_until
from support.runs import train_tiny

GAME = load_game("connect_four")
MODEL, ENCODER = random_model(GAME), GAME.encoder()
INPUTS = ENCODER.inputs(ENCODER.observe(random_states(GAME, 40)))


def test_batches_that_wait_are_merged_and_get_their_own_outputs():
    network, sizes, release = (
        Predictor(MODEL.network, ENCODER.layout, MODEL.weights),
        [],
        threading.Event(),
    )

    def held(inputs):
        sizes.append(len(inputs))
        release.wait()
        return network(inputs)

    merger, (first, *rest) = Merger(held), np.split(INPUTS, [3, 4, 25])
    futures = [merger.submit(first)]
    wait_until(lambda: sizes)
    futures += map(merger.submit, rest)
    release.set()
    for batch, future in zip([first, *rest], futures, strict=True):
        np.testing.assert_allclose(future.result(), network(batch), atol=1e-4)
    assert sizes == [3, 37]


def test_an_error_reaches_the_callers_and_the_merger_goes_on():
    merger = Merger(np.linalg.inv)
    with pytest.raises(np.linalg.LinAlgError):
        merger.submit(np.zeros((2, 2))).result()
    assert merger.submit(np.eye(2)).result().tolist() == np.eye(2).tolist()


def test_a_worker_searches_one_batch_while_its_other_is_away_and_follows_the_devices_weights():
    selfplay = SelfPlaySettings(games=2, cache_entries=0)
    assignment = Assignment(GAME.name, SearchSettings(simulations=2), selfplay, MODEL, 0, 1)
    device, both_away = {}, threading.Barrier(2)

    def meeting(job, *arguments):
        both_away.wait(60)
        return job(device, *arguments)

    load_network(device, assignment)
    assert play({DEVICE: meeting}, assignment, [0], 0).evaluations > 0

    worker = {DEVICE: lambda job, *arguments: job(device, *arguments)}
    for version in (2, 1):  # out of order
        load_network(device, assignment._replace(version=version))
    records = [r for _ in range(400) for r in play(worker, assignment, [0], 0).records]
    assert {record.version for record in records} == {0, 2}


def test_a_device_plays_the_same_games_as_a_workers_own_network():
    selfplay = SelfPlaySettings(games=2)
    assignment = Assignment(GAME.name, SearchSettings(simulations=4), selfplay, MODEL, 0, 1)
    device = {}
    load_network(device, assignment)

    def games(memory):
        harvests = [play(memory, assignment, [0], 0) for _ in range(300)]
        return {tuple(record.actions) for harvest in harvests for record in harvest.records}

    own = games({})
    assert own
    assert own < games({DEVICE: lambda job, *arguments: job(device, *arguments)})


def test_bfloat16_is_close_to_float32():
    exact, coarse = (
        Predictor(MODEL.network, ENCODER.layout, MODEL.weights, precision)(INPUTS)
        for precision in ("float32", "bfloat16")
    )
    assert coarse.dtype == np.float32
    assert 1e-4 < np.abs(exact - coarse).max() < 0.03 * np.abs(exact).max()


def test_training_in_bfloat16_keeps_float32_weights():
    settings = {"learner.precision": "bfloat16", "selfplay.precision": "bfloat16"}
    weights = Model.load(train_tiny("run", settings=settings).model).weights
    assert {array.dtype for array in weights.values()} == {np.dtype("float32")}
    assert np.any(weights["value.out.kernel"])  # it starts at zero


SHARDING = """
import numpy as np
from training.test_learning import learner_and_batch

(one, batch), (four, _) = (learner_and_batch(devices=n) for n in (1, 0))
single, sharded = one.step(lambda: batch), four.step(lambda: batch)
np.testing.assert_allclose(list(sharded.values()), list(single.values()), rtol=1e-4)
assert [s.data.shape[0] for s in four._prefetched.inputs.addressable_shards] == [4] * 4
for name, array in one.arrays().items():
    # The softmax ignores these biases, so their gradient is rounding noise, which Adam magnifies.
    if name.startswith("optimizer") or not ("policy" in name and name.endswith("bias")):
        np.testing.assert_allclose(four.arrays()[name], array, atol=1e-5, err_msg=name)
one.restore(four.arrays(), 1)
four.restore(one.arrays(), 1)
np.testing.assert_allclose(*(x.step(lambda: batch)["policy_loss"] for x in (one, four)), rtol=1e-4)
"""


def test_the_sharded_update_equals_the_single_one():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "PJRT_NPROC": "4"}
    reply = subprocess.run(
        [sys.executable, "-c", SHARDING],
        env=environment,
        cwd=ROOT / "tests",
        capture_output=True,
        text=True,
    )
    assert reply.returncode == 0, reply.stderr


def test_missing_devices_are_refused_and_the_run_is_left_as_it_was(refused):
    for command in ("train", "bench"):
        assert "JAX finds 0" in refused(command, "tic_tac_toe", "--gpus=1")
    assert not list(Path().iterdir())
    train_tiny("run")
    config = Path("run/config.toml").read_text()
    resume = "train", "tic_tac_toe", "--out=run", "--workers=0"
    assert "JAX finds 1" in refused(*resume, "--set=learner.devices=2")
    assert Path("run/config.toml").read_text() == config


def test_fewer_gpus_are_the_first_of_those_visible(monkeypatch):
    monkeypatch.setattr(runtime, "_count_gpus", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2,7")
    assert (runtime.use_gpus(None), runtime.use_gpus(2)) == (3, 2)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "5,2"


def test_the_machine_benchmark(cli):
    result = cli("bench", "tic_tac_toe", "--workers=0", "--net=8x1", "--time=0.2", "--json").json
    rates = "sims", "evaluations", "bare_evaluations", "learner_samples"
    assert all(result[f"{name}_per_second"] > 0 for name in rates)
