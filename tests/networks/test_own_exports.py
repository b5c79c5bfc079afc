"""A user's architecture is exported, or else refused by name and still played by an engine."""

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import azero
from azero.base import parts
from azero.inference.evaluator import NetworkEvaluator
from azero.inference.quick import QuickBackend
from azero.networks.architecture import Trunk
from azero.plugins.registry import load_game
from support.models import legal_of, random_model, random_states

GAME = load_game("tic_tac_toe")


@pytest.fixture
def model_with(monkeypatch, tmp_path):
    """Makes a model whose trunk ends with that function."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(parts._parts, Trunk.kind, Trunk.offered())

    def make(last):
        class Own(Trunk):
            name = "own"

            def __init__(self, options, layout, rngs):
                self.conv = nnx.Conv(layout.shape[-1], options.channels, (3, 3), rngs=rngs)
                self.norm = nnx.BatchNorm(options.channels, rngs=rngs)
                self.dropout = nnx.Dropout(0.5, rngs=rngs)

            def __call__(self, planes):
                return last(self.dropout(self.norm(self.conv(planes))))

        (model := random_model(GAME, architecture="own")).save("own.safetensors")
        return model

    return make


def assert_an_engine_evaluates_it_alike(model):
    states = random_states(GAME, 4)
    quick, usual = (
        NetworkEvaluator(GAME, model, backend=backend).evaluate(states, legal_of(GAME, states))
        for backend in (QuickBackend(GAME, model), None)
    )
    np.testing.assert_allclose(np.concatenate(quick), np.concatenate(usual), atol=1e-4)


def test_one_with_statistics_and_dropout_exports_and_is_never_cached(model_with, tmp_path):
    assert_an_engine_evaluates_it_alike(model_with(nnx.gelu))
    assert not list(tmp_path.rglob("*.onnx"))
    assert max(azero.export_model("own.safetensors", out="out").largest_errors.values()) < 1e-4


def test_one_that_sorts_is_refused_by_name_and_an_engine_runs_it_in_jax(model_with, tmp_path):
    assert_an_engine_evaluates_it_alike(model_with(jnp.sort))
    with pytest.raises(azero.UserError, match="'sort'"):
        azero.export_model("own.safetensors", out="out")
    assert not (tmp_path / "out").exists()


def test_an_architecture_that_is_defined_again_is_compiled_again(model_with):
    values = set()
    for last in (jnp.abs, jnp.negative):
        model_with(last)
        values.add(azero.Position("tic_tac_toe").analyse("own.safetensors:sims=0").network_value)
    assert len(values) == 2
