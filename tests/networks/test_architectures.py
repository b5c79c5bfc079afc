"""Each architecture's settings and initialisers, the transformer, and growing a network."""

import jax
import numpy as np
import pytest

from azero.base.errors import UserError
from azero.networks.growth import CannotGrow, grown
from azero.networks.model import Model
from azero.networks.settings import NetworkSettings
from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero.training.config import resolve
from support.models import random_model, random_states

DOTS, GO = "dots_and_boxes(num_rows=2,num_cols=2)", "go(board_size=5)"


def shaken(model):
    rng = np.random.default_rng(1)
    noise = {k: rng.normal(0, 0.1, w.shape).astype("f4") for k, w in model.weights.items()}
    return model.with_weights({k: w + noise[k] for k, w in model.weights.items()})


def outputs(model, game, states):
    encoder, network = model.bind(game)
    return jax.jit(network.predict)(model.weights, encoder.inputs(encoder.observe(states)))


def test_a_config_has_the_settings_of_its_own_architecture_alone():
    def own(**network):
        asked = {f"network.{key}": value for key, value in network.items()}
        return resolve({"game": "tic_tac_toe", **asked}).network.own

    assert own(graph_layer="gcn") == {"block": "basic", "pool_every": 2, "value_from_count": False}
    assert own(architecture="mlp") == {}
    assert own(architecture="transformer", heads=2)["heads"] == 2
    for network, message in [
        ({"pool_evry": 1}, "Did you mean 'network.pool_every'"),
        ({"pool_every": -1}, "network.pool_every = -1"),
        ({"architecture": "transformer", "heads": 5}, "multiple of heads"),
        ({"architecture": "transfomer"}, "Did you mean 'transformer'"),
    ]:
        with pytest.raises(UserError, match=message):
            own(**network)


def test_a_transformer_keeps_its_initialisers_and_plays_any_board():
    game, larger = load_game(GO), load_game("go(board_size=11)")
    settings = NetworkSettings(architecture="transformer", channels=8, blocks=1)
    model = Model.untrained(game, settings, SearchSettings(), np.random.default_rng(0))
    assert (model.weights["trunk.norm.scale"] == 1).all()
    assert not model.weights["trunk.blocks.0.out.kernel"].any()
    # Only their offsets from the stone tell these two empty cells apart.
    (found,) = outputs(shaken(model), larger, [larger.replay([60])])
    assert found.shape == (123,)
    assert abs(found[58] - found[57]) > 1e-5


@pytest.mark.parametrize(
    ("name", "network"),
    [
        (GO, {}),
        ("connect_four", {"block": "bottleneck"}),
        ("breakthrough(rows=5,columns=4)", {}),
        ("nim", {}),
        (DOTS, {"architecture": "gnn"}),
    ],
)
def test_a_wider_and_deeper_network_starts_with_the_same_outputs(name, network):
    game = load_game(name)
    old, states = shaken(random_model(game, **network)), random_states(game, 8, seed=5)
    larger = old.network.model_copy(update={"channels": 14, "blocks": 3})
    new = grown(old, game, larger, np.random.default_rng(0))
    np.testing.assert_allclose(outputs(new, game, states), outputs(old, game, states), atol=1e-4)
    stem = new.weights.get("stem.kernel", new.weights.get("graph_stem.kernel"))
    assert stem.all()  # the new channels are alive


def test_a_network_that_sees_more_starts_with_the_same_outputs():
    game = load_game("chess")
    old = shaken(random_model(game, encoder="tactics", trunk="board"))
    states, rng = random_states(game, 8, seed=5), np.random.default_rng(0)
    new = grown(old, game, old.network.model_copy(update={"encoder": "lines"}), rng)
    np.testing.assert_allclose(outputs(new, game, states), outputs(old, game, states), atol=1e-4)
    with pytest.raises(CannotGrow, match="encoder = 'lines'"):
        grown(new, game, old.network, rng)


def test_a_network_whose_outputs_would_change_is_not_widened():
    game = load_game("tic_tac_toe")
    old = shaken(random_model(game, architecture="transformer", blocks=0))
    with pytest.raises(CannotGrow, match="channels = 8"):
        grown(old, game, old.network.model_copy(update={"channels": 16}), np.random.default_rng(0))
