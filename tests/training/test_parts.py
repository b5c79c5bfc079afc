"""Networks, losses, optimisers and rules of search from plug-ins."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flax import nnx

import azero
from azero.learning.added_losses import losses_of
from azero.learning.batches import batch_of
from azero.learning.learner import Learner
from azero.learning.samples import encode
from azero.learning.settings import LearnerSettings
from azero.networks.model import Model
from azero.plugins import catalogue
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero.search import SearchSettings
from azero.training.config import resolve
from azero.training.preparation import prepare
from support.models import HashEvaluator, random_model
from support.parts import load_examples
from support.runs import TINY_FLAGS, metrics_of, train_tiny
from support.searching import PlainSearch

GAME = load_game("tic_tac_toe")
X_WINS = GameRecord.of_moves(GAME.name, [0, 3, 1, 4, 2], 1).imitating([True] * 5)
ALL_FOUR = {
    "network.architecture": "normed",
    "network.dropout": 0.2,
    "learner.losses.moves_left.weight": 0.5,
    "learner.optimizer": "signum",
    "search.algorithm": "greedy",
    "search.options.bonus": 3,
}


@pytest.fixture(autouse=True, scope="module")
def plugin(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalogue, "_loaded", {})
        yield load_examples(tmp_path_factory.mktemp("plugin"))


class Noting(azero.Loss):
    name, size = "noting", 2

    def targets(self, game):
        return np.column_stack([game.results, game.values])


class Puct(azero.SearchRule):
    """azero's own rule, from its formula."""

    name = "my_puct"

    class Options(azero.Settings):
        fault: bool = False

    @staticmethod
    def scores(node, options):
        scores = np.empty(len(node.prior))
        for i in range(len(scores) + options.fault):
            bonus = 1.5 * np.sqrt(node.visits.sum() + 1) * node.prior[i] / (1 + node.visits[i])
            scores[i] = node.values[i] + bonus
        return scores


class Misshapen(azero.Trunk):
    name = "misshapen"

    def __init__(self, options, layout, rngs):
        self.layer = nnx.Linear(3, 5, rngs=rngs)

    def __call__(self, planes):
        return self.layer(planes)


def learner_and_batch(model, **settings):
    settings = LearnerSettings(**{"learning_rate": 0.02, "warmup_steps": 0, **settings})
    (samples,) = encode([X_WINS], GAME, GAME.encoder(), 1, losses=losses_of(settings.losses))
    batch = batch_of(samples, np.arange(5), GAME.encoder())
    return Learner(model.bind(GAME)[1], model.weights, settings), batch


def metrics_over(steps, learner, batch):
    for _ in range(steps):
        learner.step(batch)
    learner.wait()
    return learner.take_metrics()


def test_dropout_and_batch_statistics_apply_in_training_only():
    model = random_model(GAME, architecture="normed", dropout=0.5)
    assert (model.weights["trunk.norm.scale"] == 1).all()
    learner, batch = learner_and_batch(model, optimizer="sgd", learning_rate=1e-9, average_steps=1)
    losses = [row["policy_loss"] for row in metrics_over(100, learner, batch)]
    assert np.std(losses) > 0.01  # the weights have hardly moved

    weights, network = learner.weights(), model.bind(GAME)[1]
    planes = np.pad(batch.inputs, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(planes, (3, 3), (1, 2))
    convolved = np.einsum("bhwiyx,yxio->bhwo", windows, weights["trunk.conv.kernel"])
    np.testing.assert_allclose(weights["trunk.norm.mean"], convolved.mean((0, 1, 2)), atol=1e-3)
    alone, together = (network.predict(weights, batch.inputs[:count]) for count in (1, 5))
    np.testing.assert_allclose(alone[0], together[0], atol=1e-5)


def test_targets_are_the_movers_and_lie_side_by_side():
    record = X_WINS.teaching({n: (X_WINS.actions[n : n + 1], np.ones(1)) for n in (0, 3)}, {3: 0.5})
    losses = losses_of({"noting": {}, "moves_left": {}})
    (samples,) = encode([record], GAME, GAME.encoder(), 1, losses=losses)
    np.testing.assert_equal(samples.targets, [[5, 1, np.nan], [2, -1, -0.5]])


def test_an_added_loss_is_learned_by_a_head_that_stays_out_of_the_model():
    model = random_model(GAME, architecture="linear")
    settings = {"losses": {"moves_left": {"scale": 5}}, "optimizer": "adam"}
    learner, batch = learner_and_batch(model, optimizer_options={"b1": 0.8}, **settings)
    first, *_, last = metrics_over(100, learner, batch)
    assert first["moves_left_loss"] == pytest.approx(np.mean((np.arange(1, 6) / 5) ** 2 / 2))
    assert last["moves_left_loss"] < 0.001
    assert (last["value_accuracy"], last["policy_kl"]) == (1, pytest.approx(last["policy_loss"]))
    assert last["policy_entropy"] < first["policy_entropy"] < np.log(9)
    assert learner.weights().keys() == model.weights.keys()


def test_a_rule_with_pucts_formula_searches_as_puct_does():
    game = load_game("connect_four")
    states = [game.replay(moves) for moves in ([], [3], [3, 3, 2, 2, 1])]

    def search(algorithm, **options):
        settings = {"simulations": 200, "leaves": 3, "fpu_reduction": 0, "options": options}
        return PlainSearch(game, HashEvaluator(), SearchSettings(algorithm=algorithm, **settings))

    for own, built_in in zip(
        *(search(name).run(states) for name in ("my_puct", "puct")), strict=True
    ):
        assert own.visits.tolist() == built_in.visits.tolist()
        np.testing.assert_allclose(own.policy, built_in.policy, atol=1e-6)
        assert own.value == pytest.approx(built_in.value, abs=1e-6)
    with pytest.raises(azero.UserError, match=r"Puct\.scores raised an error"):
        search("my_puct", fault=True).run(states)


def test_a_run_with_all_four_names_them_in_its_model_and_resumes():
    train_tiny("run", steps=25, settings=ALL_FOUR)
    model = Model.load("run/model.safetensors")
    assert (model.network.architecture, model.network.own) == ("normed", {"dropout": 0.2})
    config = model.provenance["config"]
    assert config["learner"]["losses"] == {"moves_left": {"scale": 10, "weight": 0.5}}
    assert (config["learner"]["optimizer"], config["search"]["algorithm"]) == ("signum", "greedy")
    assert metrics_of("run", "train")[-1]["moves_left_loss"] > 0
    assert train_tiny("run", steps=2, settings={"search.algorithm": "puct"}).steps == 27


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network.architecture": "normed", "network.dropot": 0}, "mean 'network.dropout'"),
        ({"network.architecture": "misshapen"}, r"shape \(3, 3, 5\)"),
        ({"learner.losses.moves_lef.weight": 1}, "Did you mean 'moves_left'"),
        ({"learner.losses.moves_left.scal": 1}, "mean 'learner.losses.moves_left.scale'"),
        ({"learner.optimizer": "lion", "learner.optimizer_options.b9": 1}, "b9"),
        ({"learner.optimizer": "clip"}, "unknown optimizer 'clip'"),
        (
            {"search.algorithm": "greedy", "search.options.bonus": 1, "play.options.a": 1},
            "play.opt",
        ),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(azero.UserError, match=message):
        prepare({"game": GAME.name, **settings}, None, None)


def test_a_plug_in_cannot_take_the_name_of_a_built_in_part():
    Path("clash.py").write_text("import azero\nclass Mine(azero.Trunk):\n    name = 'resnet'")
    with pytest.raises(azero.UserError, match="its own architecture 'resnet'"):
        azero.load_plugin("clash.py")
    assert "pool_every" in resolve({"game": GAME.name}).network.own


@pytest.mark.slow
def test_all_four_reach_a_ray_worker_and_a_model_asks_for_its_plug_in(plugin):
    def command(*words):
        return subprocess.run(
            [sys.executable, "-m", "azero", *words], capture_output=True, text=True
        )

    flags = *TINY_FLAGS, *(f"--set={key}={value}" for key, value in ALL_FOUR.items())
    run = "--out=run", "--workers=1", "--steps=5", f"--plugin={plugin}"
    reply = command("train", GAME.name, *run, *flags)
    assert reply.returncode == 0, reply.stderr
    assert "os.fork" not in reply.stderr
    assert "--plugin FILE" in command("match", GAME.name, "run", "random").stderr
