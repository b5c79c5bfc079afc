"""Predicting how a game ends: the moves left, with the preference for a near win, and draws."""

import numpy as np
import pytest

from azero.learning.added_losses import Played, losses_of
from azero.networks.export import public_outputs
from azero.plugins.registry import load_game
from azero.training.preparation import settle
from support.models import legal_of, random_model, random_states

CHESS = load_game("chess")
DRAWN, LENGTH = losses_of({"drawn": {}, "length": {}})


def played(*moves):
    states = [CHESS.initial_state()]
    for move in moves:
        states.append(states[-1].child(CHESS.parse_action(states[-1], move)))
    return Played(states[:-1], None, None, states[-1])


def test_only_a_game_that_is_played_to_a_win_has_a_length():
    mate = played("f3", "e5", "g4", "Qh4#")
    assert LENGTH.targets(mate) == pytest.approx([4 / 34, 3 / 33, 2 / 32, 1 / 31])
    reopened = mate._replace(states=[*mate.states[2:], *mate.states])
    for game in (played("f3", "e5"), played(*["Nf3", "Nf6", "Ng1", "Ng8"] * 2), reopened):
        assert np.isnan(LENGTH.targets(game)).all()


@pytest.mark.parametrize(
    ("value_logit", "length_logit", "value"),
    [(20, -20, 1), (20, 20, 0.8), (-20, 0, -0.9), (0.1, 20, np.tanh(0.1))],
)
def test_a_sure_result_counts_for_less_if_it_is_far_off(value_logit, length_logit, value):
    model = random_model(CHESS, encoder="graph", trunk="board", blocks=0, hurry=0.2)
    (encoder, network), weights = model.bind(CHESS), dict(model.weights)
    for head, logit in (("value", value_logit), ("length", length_logit)):
        weights[f"{head}.out.kernel"] = 0 * weights[f"{head}.out.kernel"]
        weights[f"{head}.out.bias"] = np.full(1, logit, np.float32)
    states = random_states(CHESS, 1)
    inputs = encoder.inputs(encoder.encode(states, legal_of(CHESS, states))[0])
    assert network.predict(weights, inputs)[0, -1] == pytest.approx(value, abs=1e-4)


def test_a_game_without_a_result_is_no_draw():
    targets = DRAWN.targets(Played(None, None, np.array([1, 0, -1, np.nan]), None))
    np.testing.assert_array_equal(targets, [0, 1, 0, np.nan])


@pytest.mark.parametrize(
    ("value", "drawn_logit", "wdl"), [(0.2, 0, [0.35, 0.5, 0.15]), (-0.6, 20, [0, 0.4, 0.6])]
)
def test_the_draws_split_the_value_into_three_chances(value, drawn_logit, wdl):
    model = random_model(CHESS, encoder="graph", trunk="board", blocks=0, draws=True)
    (encoder, network), weights = model.bind(CHESS), dict(model.weights)
    for head, logit in (("value", np.arctanh(value)), ("drawn", drawn_logit)):
        weights[f"{head}.out.kernel"] = 0 * weights[f"{head}.out.kernel"]
        weights[f"{head}.out.bias"] = np.full(1, logit, np.float32)
    inputs = encoder.inputs(encoder.observe([CHESS.initial_state()]))
    assert public_outputs(network, weights, inputs)["wdl"][0] == pytest.approx(wdl, abs=1e-5)


@pytest.mark.parametrize(("asked", "weight"), [({}, 2), ({"learner.losses.length.weight": 5}, 5)])
def test_a_model_in_a_hurry_goes_on_learning_the_length(asked, weight):
    config, _ = settle({"game": "chess", **asked}, None, "pretrained", selfplay=True)
    assert config.learner.losses["length"] == {"weight": weight}
