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
from azero.inference.int8 import Int8Predictor
from azero.inference.onnx_session import Session
from azero.inference.predictor import XlaPredictor
from azero.networks.export import export, export_for_any_batch
from azero.networks.onnx_graphs import named_inputs, with_constants
from azero.plugins.registry import load_game
from support import promises
from support.models import random_model, random_states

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


def test_telemetry_is_off_before_onnx_runtime_is_loaded():
    Path("onnxruntime.py").write_text("import os; print(os.environ['ORT_DISABLE_TELEMETRY'])")
    command = [sys.executable, "-c", "import azero.inference.onnx_session"]
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output(command, env=environment) == b"1\n"
