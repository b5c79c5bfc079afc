"""An accelerator sees exactly the inputs that a CPU does."""

import jax
import numpy as np
import pytest

from azero.plugins.registry import load_game
from azero.rules.graphs import arrays_of
from support import promises


@pytest.mark.parametrize("case", promises.encoders())
def test_unpacking_gives_the_inputs_back(case):
    name, encoder_name, version = case.split()
    game, rng = load_game(name), np.random.default_rng(0)
    encoder = game.encoder(encoder_name, int(version))
    positions = encoder.observe([game.random_opening(moves, rng) for moves in range(0, 90, 3)])
    packed = encoder.pack(positions)
    assert packed.dtype == np.uint8
    assert encoder.pack(positions[:1]).shape == (1, packed.shape[1])
    unpacked = arrays_of(jax.jit(encoder.unpack)(packed))
    for found, wanted in zip(unpacked, arrays_of(encoder.inputs(positions)), strict=True):
        assert found.dtype == wanted.dtype
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-7)


def test_a_subclass_with_other_inputs_does_not_inherit_the_packing():
    game = load_game("connect_four")

    class Doubled(game.encoder_class()):
        def inputs(self, positions):
            return 2 * game.encoder().inputs(positions)

    encoder = Doubled(game.spiel)
    positions = encoder.observe([game.replay([3, 3, 4])])
    unpacked = jax.jit(encoder.unpack)(encoder.pack(positions))
    np.testing.assert_array_equal(unpacked, encoder.inputs(positions))
