"""The accelerator path, on the CPU."""

import functools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from azero.base.errors import DeviceLost
from azero.cluster.pool import Memory
from azero.inference.accelerator import Accelerator
from azero.inference.channel import Channel
from azero.inference.predictor import XlaPredictor
from azero.inference.server import InferenceServer
from azero.networks import runtime
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero.selfplay.assignment import Assignment, Harvest
from azero.selfplay.jobs import load_network, play
from azero.selfplay.settings import SelfPlaySettings
from support import ROOT
from support.models import random_model, random_states
from support.processes import wait_until
from support.runs import train_tiny

GAME = load_game("connect_four")
MODEL, ENCODER = random_model(GAME), GAME.encoder()
POSITIONS = ENCODER.observe(random_states(GAME, 40))
INPUTS = ENCODER.inputs(POSITIONS)


@functools.cache
def exact(seed=0):
    """[40, 43] from the plain network."""
    model = random_model(GAME, seed)
    return np.asarray(model.bind(GAME)[1].predict(model.weights, INPUTS))


def ask(backend, rows=slice(None), seed=0):
    """Some outputs for those positions, and what they should be."""
    wanted = exact(seed)[rows]
    picks = np.random.default_rng(0).permutation(wanted.size).astype(np.int32)[: wanted.size // 3]
    return backend.run(backend.prepare(POSITIONS[rows]), picks), wanted.take(picks)


class Held(Accelerator):
    """Its batches stay on the device until they are released."""

    def __init__(self):
        super().__init__(GAME, MODEL, "float32")
        self.sizes, self.release = [], threading.Event()

    def launch(self, packed, picks):
        self.sizes.append(len(packed))
        outputs, release = super().launch(packed, picks), self.release

        class Pending:
            def __array__(self, *_, **__):
                release.wait(60)
                return np.asarray(outputs)

        return Pending()


@pytest.fixture
def serve():
    servers = []
    yield lambda network: servers.append(InferenceServer(network, 0)) or servers[-1]
    for server in servers:
        server.close()


def test_an_accelerator_gives_the_outputs_that_were_picked():
    np.testing.assert_allclose(*ask(Accelerator(GAME, MODEL, "float32")), atol=1e-4)


def test_more_picks_than_a_bucket_has_room_for_take_a_larger_one():
    picks = np.arange(43, dtype=np.int32).repeat(40)
    found = Accelerator(GAME, MODEL, "float32").run(ENCODER.pack(POSITIONS[:1]), picks)
    np.testing.assert_allclose(found, exact()[0].repeat(40), atol=1e-4)


def test_requests_that_wait_are_merged_and_get_their_own_outputs(serve):
    server, parts = serve(held := Held()), [slice(0, 3), slice(3, 4), slice(4, 15), slice(15, 25)]
    with ThreadPoolExecutor(4) as threads:
        channels = [Channel(server.address, ENCODER, 40) for _ in parts]
        replies = [threads.submit(ask, channels[0], parts[0])]
        wait_until(lambda: held.sizes)
        replies += [
            threads.submit(ask, *each) for each in zip(channels[1:], parts[1:], strict=True)
        ]
        wait_until(lambda: len(server._waiting) == 3)
        held.release.set()
        for reply in replies:
            np.testing.assert_allclose(*reply.result(), atol=1e-4)
    assert held.sizes == [16, 128]


def test_a_full_batch_is_launched_while_another_is_on_the_device(serve, monkeypatch):
    monkeypatch.setattr("azero.inference.server.BUCKETS", (16,))
    server = serve(held := Held())
    with ThreadPoolExecutor(2) as threads:
        for _ in range(2):
            threads.submit(ask, Channel(server.address, ENCODER, 16), slice(16))
        wait_until(lambda: len(held.sizes) == 2)
        held.release.set()
    assert held.sizes == [16, 16]


def test_a_worker_that_dies_while_it_waits_holds_up_nobody(serve):
    server = serve(held := Held())

    def die():
        wait_until(lambda: held.sizes)
        raise SystemExit

    dying = Channel(server.address, ENCODER, 40, waiting=die)
    with pytest.raises(SystemExit):
        ask(dying)
    dying._socket.close()
    held.release.set()
    np.testing.assert_allclose(*ask(Channel(server.address, ENCODER, 40)), atol=1e-4)
    assert server.error is None


def test_a_fault_of_the_device_reaches_its_workers(serve):
    network = Accelerator(GAME, MODEL, "float32")
    network.launch = lambda *_: 1 / 0
    server = serve(network)
    for _ in range(2):  # one that was waiting, and one that comes later
        with pytest.raises(DeviceLost):
            ask(Channel(server.address, ENCODER, 40))
    wait_until(lambda: isinstance(server.error, ZeroDivisionError))


def test_replies_follow_the_newest_weights(serve):
    server = serve(Accelerator(GAME, MODEL, "float32"))
    for version in (2, 1):  # out of order
        server.set_weights(random_model(GAME, version).weights, version)
    channel = Channel(server.address, ENCODER, 40)
    np.testing.assert_allclose(*ask(channel, seed=2), atol=1e-4)
    assert channel.version == 2


def test_a_worker_beside_a_device_plays_its_own_games_and_as_many_again(monkeypatch):
    monkeypatch.setattr("azero.inference.accelerator.BUCKETS", (16,))
    selfplay = SelfPlaySettings(games=2, precision="float32")
    assignment = Assignment(GAME.name, SearchSettings(simulations=4), selfplay, MODEL, 0, 1)
    device = Memory()
    worker = Memory(lambda job, *arguments: job(device, *arguments))

    def games(memory):
        harvests = [play(memory, assignment, [0], 0) for _ in range(300)]
        parts = Harvest.total(harvests).games
        return {(r.version, *r.actions) for part in parts for r in part.records()}

    own = games(Memory())
    assert own
    assert own < games(worker)
    load_network(device, assignment._replace(version=3))
    assert {game[0] for game in games(worker)} == {0, 3}


def test_bfloat16_is_close_to_float32():
    fine, coarse = (
        XlaPredictor(MODEL.network, ENCODER.layout, MODEL.weights, precision)(INPUTS)
        for precision in ("float32", "bfloat16")
    )
    assert coarse.dtype == np.float32
    assert 1e-4 < np.abs(fine - coarse).max() < 0.03 * np.abs(fine).max()


def test_training_in_bfloat16_keeps_float32_weights():
    settings = {"learner.precision": "bfloat16", "selfplay.precision": "bfloat16"}
    weights = Model.load(train_tiny("run", settings=settings).model).weights
    assert {array.dtype for array in weights.values()} == {np.dtype("float32")}
    assert np.any(weights["value.out.kernel"])  # it starts at zero


SHARDING = """
import numpy as np
from training.test_learning import learner_and_batch, stepped

(one, batch), (four, _) = (learner_and_batch(devices=n) for n in (1, 0))
single, sharded = stepped(one, batch), stepped(four, batch)
np.testing.assert_allclose(list(sharded.values()), list(single.values()), rtol=1e-4)
assert four._split.shard_shape(batch.value.shape) == (4,)
for name, array in one.arrays().items():
    # The softmax ignores these biases, so their gradient is rounding noise, which Adam magnifies.
    if name.startswith("optimizer") or not ("policy" in name and name.endswith("bias")):
        np.testing.assert_allclose(four.arrays()[name], array, atol=1e-5, err_msg=name)
one.restore(four.arrays(), 1)
four.restore(one.arrays(), 1)
np.testing.assert_allclose(*(stepped(x, batch)["policy_loss"] for x in (one, four)), rtol=1e-4)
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
