"""The engine's search for short mates, against python-chess."""

import chess
import numpy as np
import pytest

from azero.plugins.registry import load_game
from azero_games.chess.notation import uci
from azero_games.chess.uci.mates import MateSearch, may_mate_in_two

GAME = load_game("chess")


def mating_moves(board, moves):
    for move in board.legal_moves:
        after = played(board, move)
        if after.is_checkmate() or (
            moves > 1
            and not after.is_game_over()
            and all(any(mating_moves(played(after, reply), 1)) for reply in after.legal_moves)
        ):
            yield move


def played(board, move):
    after = board.copy(stack=False)
    after.push(move)
    return after


@pytest.mark.parametrize(
    "fen",
    [
        "7k/8/5K2/8/8/8/8/Q7 w - - 0 1",  # with stalemates, and a queen that may be taken
        "r7/8/8/8/8/5k2/8/7K b - - 0 1",
        "k7/2P5/1K6/8/8/8/7p/8 w - - 0 1",  # with promotions
        "r5k1/5ppp/8/8/8/8/4RPPP/4R1K1 w - - 0 1",  # with mates for both
    ],
)
def test_no_mate_in_two_is_ruled_out(fen):
    rng, mates = np.random.default_rng(0), 0
    for plies in [0, *rng.integers(1, 5, 9)]:
        state = GAME.initial_state(fen)
        while len(state.history()) < plies and not state.is_terminal():
            state.apply_action(GAME.random_action(state, rng))
        if state.is_terminal():
            continue
        kept = may_mate_in_two(state, state.legal_actions())
        found = [move for move in kept if MateSearch(lambda: False).shortest(state, 2, [move])]
        truth = {move.uci() for move in mating_moves(chess.Board(str(state)), 2)}
        assert {uci(state, move) for move in found} == truth
        mates += len(truth)
    assert mates


@pytest.mark.parametrize(
    "fen",
    [
        "8/8/8/8/8/1k6/8/KN4Q1 w - - 98 90",  # the reply draws by the rule of fifty moves
        "k7/8/8/8/8/8/1R6/7K w - - 0 1",  # after Rb7 or Rb8+ it may leave bare kings
    ],
)
def test_a_reply_may_end_the_game(fen):
    state = GAME.initial_state(fen)
    assert not may_mate_in_two(state, state.legal_actions())
