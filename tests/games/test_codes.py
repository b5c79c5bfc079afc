"""Bit fields and codebooks, against plain arithmetic, with NumPy and with JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import azero.networks.network  # noqa: F401  (it lets JAX return Graphs)
from azero.plugins.registry import load_game
from azero.rules.graphs import arrays_of
from azero_games.codes import BitFields, Codebook


@given(st.lists(st.integers(1, 8), min_size=1, max_size=9), st.integers(0, 99))
def test_bit_fields_give_back_what_fits_and_clip_the_rest(widths, seed):
    fields = BitFields(**{f"field{k}": width for k, width in enumerate(widths)})
    codes = np.random.default_rng(seed).integers(256, size=(len(widths), 2, 3), dtype=np.uint8)
    codes[..., 1:] >>= 8 - np.array(widths, np.uint8)[:, None, None]
    packed = fields.pack(codes, 4)
    assert packed.shape == (2, 4 * -(-sum(widths) // 8))
    for found, code, width in zip(fields.unpack(packed).values(), codes, widths, strict=True):
        assert found.tolist() == [[*row, 0] for row in np.minimum(code, 2**width - 1).tolist()]


@pytest.mark.parametrize("xp", [np, jnp])
def test_a_codebook_joins_the_rows_of_its_tables(xp):
    book = Codebook(pair=[[1, 2], [3, 4]], half=[0, 0.5, 1])
    codes = {"half": xp.array([[2], [1]]), "pair": xp.array([[0, 1], [1, 1]])}
    found = book.expand(codes, 2, xp.array([2, 1]))
    assert found.tolist() == [[[1, 2, 1], [3, 4, 1]], [[3, 4, 0.5], [0, 0, 0]]]


@pytest.mark.parametrize(
    ("name", "encoder_name", "start", "moves"),
    [
        ("chess", "tactics", "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -", []),
        (
            "chess",
            "tactics",
            "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -",
            ["Kh1"],
        ),
        ("chess", "tactics", "qqqq1k2/qqqq1ppp/8/8/8/8/PPP1QQQQ/1K2QQQQ w - -", []),
        ("chess", "lines", "3r2k1/5ppp/7N/8/8/1Q6/5PPP/6K1 b - -", []),
        ("go(board_size=5)", "rich", "komi=-70 black=C3 white= mover=B", ["A1", "pass"]),
        ("connect_four(rows=3,columns=9,x_in_row=2)", "lines", "", ["1", "9", "4"]),
        ("dots_and_boxes(num_rows=25,num_cols=25)", "coins", "", ["a1-b1", "a2-b2"]),
    ],
)
def test_extreme_positions_survive_packing(name, encoder_name, start, moves):
    game = load_game(name)
    encoder, state = game.encoder(encoder_name), game.initial_state(start)
    for move in moves:
        state.apply_action(game.parse_action(state, move))
    positions = encoder.observe([state])
    unpacked = jax.jit(encoder.unpack)(encoder.pack(positions))
    for found, wanted in zip(*map(arrays_of, (unpacked, encoder.inputs(positions))), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-6)
