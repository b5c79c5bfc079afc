import jax
import jax.numpy as jnp
import numpy as np
import pytest

from azero.base.machine_code import processor_has
from azero.learning.learner import learner_precision
from azero.learning.settings import LearnerSettings
from azero.networks.bfloat16 import convolve_in_bfloat16
from azero.networks.block_products import FEATURES
from azero.networks.convolution import convolve
from azero.plugins.registry import load_game
from support.models import random_model

needs_instructions = pytest.mark.skipif(not processor_has(*FEATURES), reason="needs AVX512-BF16")


def all_passes(function, x, kernel, bias, dy):
    y, backward = jax.vjp(function, x, kernel, bias)
    return y, *backward(dy)


@needs_instructions
@pytest.mark.parametrize(
    ("board", "batch", "size", "inputs", "outputs", "threads"),
    [
        ((6, 7), 16, 3, 12, 32, 1),
        ((1, 4), 1, 3, 1, 5, 16),
        ((3, 2), 13, 7, 48, 80, 3),
        ((4, 4), 8, 2, 64, 48, 2),
    ],
)
def test_small_whole_numbers_give_xlas_own_convolution_and_gradients(
    monkeypatch, board, batch, size, inputs, outputs, threads
):
    monkeypatch.setattr("azero.networks.block_products.cpu_threads", lambda: threads)
    shapes = (*board, batch, inputs), (size, size, inputs, outputs), (outputs,)
    rng = np.random.default_rng(0)
    given = [
        rng.integers(-9, 10, shape).astype("f4") for shape in (*shapes, (*board, batch, outputs))
    ]
    found = jax.jit(all_passes, static_argnums=0)(convolve_in_bfloat16, *given)
    wanted = all_passes(lambda x, kernel, bias: convolve(x, kernel) + bias, *given)
    for each, truth in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(each, truth)


@needs_instructions
def test_operands_are_rounded_to_the_nearest_and_nan_stays():
    x = np.float32([1 + 2**-9, 1 + 3 * 2**-9, -1 - 3 * 2**-9, np.nan]).reshape(1, 1, 4, 1)
    y = convolve_in_bfloat16(x, jnp.ones((1, 1, 1, 1)), jnp.zeros(1))
    np.testing.assert_array_equal(y.ravel(), [1, 1 + 2**-7, -1 - 2**-7, np.nan])


@pytest.mark.parametrize(
    ("name", "settings", "has_instructions", "asked", "wanted"),
    [
        ("connect_four", {}, True, "auto", "bfloat16"),
        ("connect_four", {}, True, "float32", "float32"),
        ("connect_four", {}, False, "auto", "float32"),
        ("dots_and_boxes", {}, True, "auto", "float32"),
        ("go", {"encoder": "rich+graph"}, True, "auto", "bfloat16"),
        ("go", {"encoder": "rich+graph", "architecture": "gnn"}, True, "auto", "float32"),
        ("go", {"architecture": "dcnn", "head": "pooled", "stride": 2}, True, "auto", "float32"),
    ],
)
def test_a_cpu_learns_in_bfloat16_only_where_that_is_faster(
    monkeypatch, name, settings, has_instructions, asked, wanted
):
    monkeypatch.setattr("azero.networks.network.processor_has", lambda *_: has_instructions)
    network = random_model(game := load_game(name), **settings).bind(game)[1]
    assert learner_precision(LearnerSettings(precision=asked), network) == wanted
