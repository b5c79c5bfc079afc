"""The shipped games' planes and symmetries."""

import chess
import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

from azero.plugins.registry import load_game
from support.models import legal_of, random_states

SYMMETRIES = {
    "tic_tac_toe": 8,
    "connect_four": 2,
    "connect_four(rows=5,columns=5)": 2,
    "dots_and_boxes(num_rows=3,num_cols=3)": 8,
    "dots_and_boxes(num_rows=2,num_cols=4)": 4,
    "go(board_size=5)": 8,
    "chess": 1,
    "havannah(board_size=4)": 4,
    "breakthrough(rows=6,columns=6)": 2,
    "pig(winscore=10)": 1,
    "backgammon": 1,
}


def planes_encoder(game):
    return game.encoder("chains" * (game.family == "dots_and_boxes"))


def view(game, state):
    encoder = planes_encoder(game)
    positions = encoder.observe([state])
    slots = encoder.slots(positions, legal_of(game, [state]))
    return encoder.inputs(positions)[0], dict(
        zip(game.legal_actions(state), slots.tolist(), strict=True)
    )


@pytest.mark.parametrize("name", SYMMETRIES)
def test_shapes_and_slots(name):
    game = load_game(name)
    encoder, states = planes_encoder(game), random_states(game, 20)
    positions, legal = encoder.observe(states), legal_of(game, states)
    inputs, slots = encoder.inputs(positions), encoder.slots(positions, legal)
    assert (inputs.shape, inputs.dtype) == ((20, *encoder.layout.shape), np.float32)
    assert slots.dtype == np.int32
    assert 0 <= slots.min() <= slots.max() < encoder.layout.slots
    assert len(set(zip(legal.rows, slots, strict=True))) == len(slots)
    assert len(np.unique(encoder.symmetries.sources, axis=0)) == SYMMETRIES[name]
    for row, state in enumerate(states):
        np.testing.assert_array_equal(inputs[row], view(game, state)[0])


@pytest.mark.parametrize("name", [name for name, count in SYMMETRIES.items() if count > 1])
@given(seed=st.integers(0, 2**32), turn=st.integers(1, 7))
def test_symmetries_commute_with_moves(name, seed, turn):
    """A game and its image, played side by side by the rules, stay images of each other."""
    game, rng = load_game(name), np.random.default_rng(seed)
    encoder = planes_encoder(game)
    sources, images = (table[turn % len(table)] for table in encoder.symmetries)
    state, image = game.initial_state(), game.initial_state()
    while not state.is_terminal():
        position, turned = encoder.observe([state, image])
        np.testing.assert_array_equal(position[sources], turned)
        slots = view(game, state)[1]
        image_actions = {slot: action for action, slot in view(game, image)[1].items()}
        assert {images[slot] for slot in slots.values()} == set(image_actions)
        action = game.random_action(state, rng)
        state.apply_action(action)
        image.apply_action(image_actions[images[slots[action]]])
    assert (image.is_terminal(), image.returns()) == (True, state.returns())


def test_tic_tac_toe_is_seen_from_the_movers_side():
    game = load_game("tic_tac_toe")
    planes, _ = view(game, game.replay([0, 4, 8]))
    assert [np.flatnonzero(planes[..., p]).tolist() for p in (0, 1)] == [[4], [0, 8]]


@pytest.mark.parametrize("name", ["connect_four", "connect_four(egocentric_obs_tensor=true)"])
def test_connect_four_planes(name):
    game = load_game(name)
    planes, slots = view(game, game.replay([1, 1, 2, 2, 3]))
    cells = [np.flatnonzero(planes[..., p]).tolist() for p in range(12)]
    assert cells[:4] == [[8, 9], [1, 2, 3], [], [0, 4]]
    assert cells[9] == sorted(slots.values()) == [0, 4, 5, 6, 10, 15, 16]
    assert planes[:, 0, 10].tolist() == [0, 1, 0, 1, 0, 1]
    assert cells[11] == []


def test_go_sees_komi_the_last_move_and_a_pass():
    game = load_game("go(board_size=5)")
    white, _ = view(game, game.replay([7]))
    black, _ = view(game, game.replay([7, 25]))
    assert white[1, 2].tolist() == [0, 1, 0, 1, 0, 0.75]
    assert black[1, 2].tolist() == [1, 0, 0, 0, 1, -0.75]
    assert not view(game, game.initial_state())[0][..., 3:5].any()


def chess_moves(game, state):
    board = state.board()
    slots = view(game, state)[1].items()
    return {pyspiel.chess.action_to_move(a, board).to_lan(): slot for a, slot in slots}


FENS = [
    "1n1n3k/2P5/8/8/8/8/8/K7 w - - 3 9",
    "r3k2r/8/8/3pP3/8/8/8/R3K2R w Kq d6 0 9",
    "4k3/8/8/8/pP6/8/8/4K3 b - b3 0 9",
]


def test_chess_agrees_with_python_chess_and_its_mirror():
    game = load_game("chess")
    for fen in FENS + [str(state) for state in random_states(game, 40)]:
        board, state = chess.Board(fen), game.initial_state(fen)
        mirror = game.initial_state(board.mirror().fen(en_passant="fen"))
        planes = view(game, state)[0]
        np.testing.assert_array_equal(planes, view(game, mirror)[0])

        white, as_white = (board, state) if board.turn else (board.mirror(), mirror)
        for plane, symbol in enumerate("KQRBNPkqrbnp"):
            squares = sorted(
                s for s, piece in white.piece_map().items() if piece.symbol() == symbol
            )
            assert np.flatnonzero(planes[..., plane]).tolist() == squares
        passant = [white.ep_square] if white.has_pseudo_legal_en_passant() else []
        assert np.flatnonzero(planes[..., 12]).tolist() == passant
        rights = [bool(white.castling_rights & chess.BB_SQUARES[s]) for s in (0, 7, 56, 63)]
        assert planes[0, 0, 13:17].tolist() == rights

        # Every move, each promotion included, keeps its slot in the mirror, at its source square.
        flip = str.maketrans("12345678", "87654321")
        moves = chess_moves(game, state)
        assert set(moves) == {move.uci() for move in board.legal_moves}
        assert {m.translate(flip): slot for m, slot in moves.items()} == chess_moves(game, mirror)
        for move, slot in chess_moves(game, as_white).items():
            castles = white.is_castling(chess.Move.from_uci(move))
            assert slot // 73 == (64 if castles else chess.parse_square(move[:2]))


def test_chess_sees_a_repetition():
    game = load_game("chess")
    state = game.initial_state()
    for move in ["Nf3", "Nf6", "Ng1", "Ng8"]:
        assert view(game, state)[0][0, 0, 18] == 0
        state.apply_action(game.parse_action(state, move))
    assert view(game, state)[0][0, 0, 17:19].tolist() == pytest.approx([0.04, 1])


def test_the_generic_encoder_shows_who_moves():
    game = load_game("nim")
    assert view(game, game.initial_state())[0][-2:].tolist() == [1, 0]
    assert view(game, game.replay([0]))[0][-2:].tolist() == [0, 1]
