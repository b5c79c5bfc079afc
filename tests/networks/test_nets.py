"""Board networks, the evaluation cache and the model file."""

import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.signal import correlate

from azero.base.errors import RunError, UserError
from azero.inference.evaluator import NetworkEvaluator
from azero.networks import model as model_module
from azero.networks.convolution import convolve, transform_kernel
from azero.networks.model import Model
from azero.plugins.registry import load_game
from support.models import legal_of, random_model, random_states

CONNECT_FOUR, GO = load_game("connect_four"), load_game("go(board_size=5)")


def evaluate(game, evaluator, states):
    return evaluator.evaluate(states, legal_of(game, states))


@pytest.mark.parametrize(
    "name", ["connect_four", "pig(winscore=10)", "breakthrough(rows=5,columns=4)"]
)
def test_batch_neighbours_and_padding_change_no_output(name):
    game = load_game(name)
    states, evaluator = random_states(game, 45), NetworkEvaluator(game, random_model(game), 0)
    logits, values = evaluate(game, evaluator, states)
    alone = [evaluate(game, evaluator, [state]) for state in states]
    assert values.std() > 0.001
    np.testing.assert_allclose(logits, np.concatenate([a for a, _ in alone]), atol=1e-4)
    np.testing.assert_allclose(values, np.concatenate([v for _, v in alone]), atol=1e-5)


@pytest.mark.parametrize("entries", [3, 4096])
def test_the_cache_changes_no_output(entries):
    model, states = random_model(GO), random_states(GO, 60, longest=8)
    cached, plain = NetworkEvaluator(GO, model, entries), NetworkEvaluator(GO, model, 0)
    for batch in (states[:40], states[20:], states[::-1]):
        for got, wanted in zip(
            evaluate(GO, cached, batch), evaluate(GO, plain, batch), strict=True
        ):
            np.testing.assert_allclose(got, wanted, atol=1e-4)
    assert cached.evaluations <= (60 if entries > 60 else plain.evaluations)


def test_mirror_images_and_transpositions_share_one_evaluation():
    evaluator = NetworkEvaluator(CONNECT_FOUR, random_model(CONNECT_FOUR))
    first, mirror, transposed = (
        evaluate(CONNECT_FOUR, evaluator, [CONNECT_FOUR.replay(moves)])[0]
        for moves in ([0, 1, 2], [6, 5, 4], [2, 1, 0])
    )
    assert evaluator.evaluations == 1
    assert first.tolist() == mirror[::-1].tolist() == transposed.tolist()
    assert first.tolist() != mirror.tolist()


def test_the_cache_tells_apart_all_that_the_network_sees():
    """The same stones and mover: after different last moves, and after a pass."""
    evaluator = NetworkEvaluator(GO, random_model(GO))
    for moves in ([0, 7, 1, 13], [0, 13, 1, 7], [0, 7, 25, 13, 1, 25]):
        evaluate(GO, evaluator, [GO.replay(moves)])
    assert evaluator.evaluations == 3


def test_the_cache_does_not_outlive_its_weights():
    old, new = random_model(CONNECT_FOUR, 0), random_model(CONNECT_FOUR, 1)
    states, evaluator = random_states(CONNECT_FOUR, 16), NetworkEvaluator(CONNECT_FOUR, old)
    before = evaluate(CONNECT_FOUR, evaluator, states)
    evaluator.backend.set_weights(new.weights)
    evaluator.forget()
    after = evaluate(CONNECT_FOUR, evaluator, states)
    np.testing.assert_equal(
        after, evaluate(CONNECT_FOUR, NetworkEvaluator(CONNECT_FOUR, new), states)
    )
    assert not np.allclose(before[1], after[1])


def test_a_nan_from_the_network_is_noticed():
    model = random_model(CONNECT_FOUR)
    model.weights["value.out.bias"][:] = np.nan
    with pytest.raises(RunError, match="NaN"):
        evaluate(
            CONNECT_FOUR, NetworkEvaluator(CONNECT_FOUR, model), [CONNECT_FOUR.initial_state()]
        )


@pytest.mark.parametrize("block", ["basic", "bottleneck"])
def test_one_model_plays_any_board_size(block):
    model, larger = random_model(GO, block=block), load_game("go(board_size=9)")
    logits, values = evaluate(larger, NetworkEvaluator(larger, model), [larger.initial_state()])
    assert (logits.shape, values.shape) == ((82,), (1,))


def test_global_pooling_reaches_across_the_board():
    game = load_game("go(board_size=19)")

    def far_corner_moves(pool_every):
        encoder, network = (model := random_model(game, pool_every=pool_every)).bind(game)
        inputs = encoder.inputs(encoder.observe([game.replay([0]), game.replay([1])]))
        logits = np.asarray(network(model.weights, inputs).logits)
        return abs(logits[0, 360] - logits[1, 360]) > 1e-4

    assert (far_corner_moves(0), far_corner_moves(1)) == (False, True)


def test_the_count_adds_up_ownership_for_the_margin_and_the_value():
    model = random_model(GO, encoder="rich", value_from_count=True)
    encoder, network = model.bind(GO)
    weights = {name: 0 * weight for name, weight in model.weights.items()}
    weights["scores.ownership.out.bias"] += np.arctanh(0.4)  # 10 of the 25 points, on balance
    weights["scores.margin.out.bias"] -= 0.25
    weights["count.slopes.out.bias"] += [1, 0.5]
    outputs = network(weights, encoder.inputs(encoder.observe([GO.initial_state()])))
    assert outputs.margin_logit[0] == pytest.approx(10 / (2 * 5) - 0.25, abs=1e-5)
    assert outputs.value_logit[0] == pytest.approx(4 * 0.5 * 0.75, abs=1e-5)
    with pytest.raises(UserError, match="teaches ownership"):
        random_model(CONNECT_FOUR, value_from_count=True)


def test_a_model_refuses_a_game_that_it_does_not_fit():
    with pytest.raises(UserError, match="plays connect_four, not go"):
        random_model(CONNECT_FOUR).bind(GO)
    with pytest.raises(UserError, match="do not fit"):
        random_model(load_game("pig")).bind(load_game("pig(players=3)"))
    with pytest.raises(UserError, match="version 9"):
        dataclasses.replace(random_model(GO), encoder_version=9).bind(GO)


def test_a_model_survives_its_file_even_with_transposed_arrays():
    model = random_model(GO)
    model = model.with_weights({k: np.asfortranarray(w) for k, w in model.weights.items()}, steps=7)
    model.save("m")
    loaded = Model.load("m")
    np.testing.assert_equal(loaded.weights, model.weights)
    assert dataclasses.replace(loaded, weights={}) == dataclasses.replace(model, weights={})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:5],
        lambda data: data[:300],
        lambda data: data[:-1],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data.replace(b"azero", b"other"),
    ],
)
def test_a_damaged_model_is_refused(damage):
    path = Path("m")
    random_model(GO).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match="truncated, damaged"):
        Model.load(path)


def test_a_model_from_the_future_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_module, "MODEL_FORMAT", 99)
        random_model(GO).save("m")
    with pytest.raises(UserError, match="upgrade azero"):
        Model.load("m")


@pytest.mark.parametrize(
    "board", [(1, 2), (3, 3), (6, 7), (8, 8), (9, 9), (13, 5), (17, 9), (4, 18), (19, 19)]
)
def test_winograd_agrees_with_scipys_correlation(board):
    rng = np.random.default_rng(0)
    x, kernel = rng.normal(size=(*board, 2, 4)), rng.normal(size=(3, 3, 4, 3)) / 6
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0), (0, 0)))
    expected = [correlate(padded, kernel[:, :, None, :, o], "valid") for o in range(3)]
    x, kernel = jnp.asarray(x), jnp.asarray(kernel)
    for form in (kernel, transform_kernel(kernel, *board)):
        np.testing.assert_allclose(
            jax.jit(convolve)(x, form), np.concatenate(expected, -1), atol=3e-4
        )
