"""ONNX Runtime computes what JAX does: exactly in float32, and nearly in 8 bits."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
from flax import nnx

import azero
from azero.base.errors import UserError
from azero.inference.backends import chosen_precision
from azero.inference.int8 import Int8Predictor
from azero.inference.onnx_session import Session
from azero.inference.predictor import XlaPredictor
from azero.networks.export import export, export_for_any_batch
from azero.networks.model import Model
from azero.networks.onnx_graphs import named_inputs, with_constants
from azero.plugins.registry import load_game
from azero.storage.library import load_model
from support import promises
from support.models import legal_of, random_model, random_states
from support.runs import train_tiny

SMALL = {"channels": 4, "blocks": 2, "heads": 2, "layers": [[2, 4, 3]]}


def built(case):
    name, *words = case.split()
    game = load_game(name)
    model = random_model(game, **SMALL | dict(word.split("=") for word in words))
    encoder, network = model.bind(game)
    return game, model, network, encoder.inputs(encoder.observe(random_states(game, 5)))


@pytest.mark.parametrize("case", promises.NETWORKS)
def test_every_architecture_exports(case):
    game, model, network, inputs = built(case)
    rng = np.random.default_rng(0)  # so that no bias is zero
    weights = {k: w + np.float32(rng.normal(0, 0.1, w.shape)) for k, w in model.weights.items()}
    graph = with_constants(export_for_any_batch(network, inputs), weights)
    onnx.checker.check_model(graph, full_check=True)
    found = np.column_stack(Session(graph).run(named_inputs(inputs)))
    wanted = np.asarray(jax.jit(network.predict)(weights, inputs))
    np.testing.assert_allclose(found, wanted, atol=1e-4 * max(1, np.abs(wanted).max()))

    if network.is_convolutional:
        rough = Int8Predictor(game, model.with_weights(weights))(inputs)
        wanted = XlaPredictor(model.network, model.bind(game)[0].layout, weights)(inputs)
        assert np.abs(rough - wanted).mean() < 0.05 * np.abs(wanted).mean()


@functools.cache
def layer(cls, *arguments, **options):
    """Made outside the trace, so that its weights are constants."""
    return cls(*arguments, **options, rngs=nnx.Rngs(0))


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: layer(nnx.Conv, 3, 6, (3, 2), strides=2, feature_group_count=3)(x),
        lambda x: layer(nnx.Conv, 3, 2, (3, 3), padding="CIRCULAR", kernel_dilation=2)(x),
        lambda x: nnx.max_pool(x, (2, 2), padding="SAME") + nnx.avg_pool(x, (3, 3), padding="SAME"),
        lambda x: nnx.gelu(x) + nnx.gelu(x, False) + nnx.silu(x) + nnx.elu(x) + nnx.softplus(x),
        lambda x: layer(nnx.GroupNorm, 3, 3)(x) + layer(nnx.RMSNorm, 3)(x),
        lambda x: layer(nnx.MultiHeadAttention, 1, 3, decode=False)(x),
        lambda x: jnp.stack(
            [x[:, ::-1], jnp.cumsum(x, 2), jnp.clip(x, 0, 1), jnp.roll(x, 1, 1)], 1
        ),
        lambda x: jnp.tile(x[:, :, np.array([2, 0])], (1, 2, 1, 1)),
        lambda x: jnp.take_along_axis(x, (x > 0).astype(int), 2),
        lambda x: jax.checkpoint(nnx.log_softmax)(x) + x.var(1, keepdims=True),
    ],
    ids=range(10),
)
def test_what_users_networks_do_exports_for_any_batch(operation):
    inputs = np.random.default_rng(0).normal(size=(2, 4, 5, 3)).astype(np.float32)

    def network(weights, x):
        logits = operation(x).reshape(len(x), -1)
        return azero.Outputs(logits, logits[:, 0])

    network.shapes, network.layout = {}, azero.Layout(inputs.shape[1:])
    wanted = network({}, inputs).logits
    found, _ = Session(export_for_any_batch(network, inputs)).run({"planes": inputs})
    np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_an_operation_that_cannot_be_exported_is_named():
    *_, network, inputs = built("nim architecture=mlp")
    network.predict = lambda weights, inputs: jax.numpy.sort(inputs)
    with pytest.raises(UserError, match="'sort'"):
        export(network, inputs)


@pytest.mark.parametrize("name", ["connect_four", "go(board_size=9)", "chess"])
def test_a_shipped_model_keeps_its_policy_and_values_in_8_bits(name):
    game = load_game(name)
    model, states = load_model("pretrained", game), random_states(game, 100, seed=1, longest=60)
    encoder, legal = model.bind(game)[0], legal_of(game, states)
    positions, slots = encoder.encode(states, legal)
    # It starts from other weights, whose scales would not fit these.
    rough = Int8Predictor(
        game, Model.untrained(game, model.network, model.play, np.random.default_rng(0))
    )
    rough(inputs := encoder.inputs(positions))
    rough.set_weights(model.weights)
    outputs = XlaPredictor(model.network, encoder.layout, model.weights)(inputs), rough(inputs)

    def divergence(row):
        logits = (each[row, slots[legal.span(row)]] for each in outputs)
        exact, near = (each - np.logaddexp.reduce(each) for each in logits)
        return np.exp(exact) @ (exact - near)

    assert not rough.is_exact
    assert 0 < np.mean([divergence(row) for row in range(len(states))]) < 0.02
    assert np.abs(outputs[0] - outputs[1])[:, -1].mean() < 0.05
    np.testing.assert_array_equal(rough(inputs[:3]), outputs[1][:3])  # whatever its batch


def test_a_network_for_which_8_bits_are_too_coarse_runs_in_float32(monkeypatch):
    game = load_game("connect_four")
    model, encoder = load_model("pretrained", game), game.encoder()
    planes = encoder.inputs(encoder.observe(random_states(game, 8)))
    wanted = XlaPredictor(model.network, encoder.layout, model.weights)(planes)
    # The same function, of an input whose first plane is 600 times as large.
    scales, inputs = np.float32([600] + [1] * 11), type(encoder).inputs
    monkeypatch.setattr(type(encoder), "inputs", lambda *given: inputs(*given) * scales)
    weights = model.weights | {"stem.kernel": model.weights["stem.kernel"] / scales[:, None]}
    found = Int8Predictor(game, model.with_weights(weights))(planes * scales)
    np.testing.assert_allclose(found, wanted, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "with_vnni", "without"),
    [
        ("connect_four", "int8", "float32"),
        ("go(board_size=9)", "int8", "int8"),
        ("dots_and_boxes", "float32", "float32"),
        ("nim", "float32", "float32"),
    ],
)
def test_integers_are_chosen_where_they_are_faster(monkeypatch, name, with_vnni, without):
    network = random_model(game := load_game(name)).bind(game)[1]
    for vnni, wanted in ((True, with_vnni), (False, without)):
        monkeypatch.setattr("azero.inference.backends.has_int8_products", lambda v=vnni: v)
        assert chosen_precision("auto", network, gpu=False) == wanted
    assert chosen_precision("auto", network, gpu=True) == "bfloat16"
    assert chosen_precision("float32", network, gpu=True) == "float32"


def test_a_run_in_int8_repeats_exactly(monkeypatch):
    monkeypatch.setattr("azero.inference.backends.has_int8_products", lambda: True)
    first, second = (Model.load(train_tiny(out, steps=12).model) for out in "ab")
    exact = Model.load(train_tiny("c", steps=12, settings={"selfplay.precision": "float32"}).model)
    assert first.digest == second.digest != exact.digest


def test_telemetry_is_off_before_onnx_runtime_is_loaded():
    Path("onnxruntime.py").write_text("import os; print(os.environ['ORT_DISABLE_TELEMETRY'])")
    command = [sys.executable, "-c", "import azero.inference.onnx_session"]
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output(command, env=environment) == b"1\n"
