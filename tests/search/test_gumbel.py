"""Gumbel search against mctx, on trees that both are given."""

import functools

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest
from mctx._src.seq_halving import get_sequence_of_considered_visits

from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero.search.selection import halving_level
from support.searching import PlainSearch

GAME = load_game("connect_four(rows=32,columns=6,x_in_row=32)")  # nothing ends this soon
ACTIONS, NODES, TREES = 6, 10_007, 12
RNG = np.random.default_rng(0)
LOGITS = RNG.normal(size=(NODES, ACTIONS)).astype(np.float32)
VALUES = RNG.uniform(-1, 1, NODES).astype(np.float32)


def child(node, action):
    return (node * 31 + action + 1) % NODES


def node_of(state):
    return functools.reduce(child, state.history(), 0)


class TableEvaluator:
    def evaluate(self, states, legal):
        nodes = [node_of(state) for state in states]
        return LOGITS[nodes].ravel(), VALUES[nodes]


class GivenNoise:
    def __init__(self, noise):
        self.noise = noise

    def gumbel(self, size):
        return self.noise


def recurrent(params, key, action, node):
    node = child(node, action)
    output = mctx.RecurrentFnOutput(
        reward=jnp.zeros(TREES),
        discount=-jnp.ones(TREES),
        prior_logits=jnp.asarray(LOGITS)[node],
        value=jnp.asarray(VALUES)[node],
    )
    return output, node


@pytest.mark.parametrize(
    ("simulations", "considered", "scale", "rescale"),
    [(5, 16, 0.1, True), (24, 4, 0.1, True), (40, 16, 0.1, False), (17, 3, 1.0, False)],
)
def test_agrees_with_mctx(simulations, considered, scale, rescale):
    states = [GAME.replay([t % ACTIONS] * (1 + t // ACTIONS)) for t in range(TREES)]
    nodes = np.array([node_of(state) for state in states], np.int32)
    expected = mctx.gumbel_muzero_policy(
        None,
        jax.random.key(1),
        mctx.RootFnOutput(prior_logits=LOGITS[nodes], value=VALUES[nodes], embedding=nodes),
        recurrent,
        simulations,
        max_num_considered_actions=considered,
        qtransform=functools.partial(
            mctx.qtransform_completed_by_mix_value, value_scale=scale, rescale_values=rescale
        ),
    )
    settings = SearchSettings(
        simulations=simulations, considered=considered, value_scale=scale, rescale_values=rescale
    )
    noise = [GivenNoise(row) for row in np.asarray(expected.search_tree.extra_data.root_gumbel)]
    results = PlainSearch(GAME, TableEvaluator(), settings, TREES).run(states, noise)

    assert [result.action for result in results] == expected.action.tolist()
    visits = expected.search_tree.summary().visit_counts
    np.testing.assert_array_equal([result.visits for result in results], visits)
    np.testing.assert_allclose([r.policy for r in results], expected.action_weights, atol=1e-4)


@pytest.mark.parametrize("considered", [1, 2, 3, 7, 16, 33])
@pytest.mark.parametrize("budget", [1, 5, 32, 200])
def test_sequential_halving_agrees_with_mctx(considered, budget):
    levels = tuple(halving_level(considered, budget, i) for i in range(budget))
    assert levels == get_sequence_of_considered_visits(considered, budget)
