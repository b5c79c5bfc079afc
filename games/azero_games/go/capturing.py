"""Takes dead stones off by playing, for an engine that would pass and leave them to count."""

from typing import NamedTuple

import numpy as np

from azero.rules.game import Game, State, side
from azero_games.go.board import EMPTY, board_of
from azero_games.go.groups import groups_of, neighbours_of
from azero_games.go.scoring import area_of

_LARGEST_SACRIFICE = 6  # stones: no larger shape in an eye kills


class _Chain(NamedTuple):
    """The one that a new stone is part of."""

    liberties: int
    stones: np.ndarray  # [P] bool


def capturing_move(game: Game, state: State, dead: np.ndarray) -> int | None:
    """A move towards taking the opponent's stones among `dead` [P], while there is one.

    It fills their outer liberties first, and connects before it goes into atari. The engine is
    asked again after each move, so it answers any resistance itself.
    """
    board, mover = board_of(state).ravel(), state.current_player()
    near, legal = neighbours_of(game.parameters["board_size"]), game.legal_actions(state)[:-1]
    prey = dead & (board == 2 - mover) & (area_of(state, dead) == side(mover))

    def chains_beside(stones: np.ndarray) -> dict[int, _Chain]:
        beside = (board == EMPTY) & stones[near].any(1)
        return {point: _chain_after(state, point) for point in legal if beside[point]}

    attacks = chains_beside(prey)
    for point in attacks:
        if (prey & (board_of(state.child(point)).ravel() == EMPTY)).any():
            return point
    if (safe := _safest(attacks)) is not None or not attacks:
        return safe
    point = min(attacks, key=lambda point: attacks[point].stones.sum())
    own = attacks[point].stones & (board != EMPTY)
    if (connection := _safest(chains_beside(own))) is not None:
        return connection
    return point if attacks[point].stones.sum() <= _LARGEST_SACRIFICE else None


def _safest(chains: dict[int, _Chain]) -> int | None:
    safe = (point for point in chains if chains[point].liberties > 1)
    return max(safe, key=lambda point: chains[point].liberties, default=None)


def _chain_after(state: State, point: int) -> _Chain:
    board = board_of(state.child(point))
    labels, liberties, _ = groups_of(board.reshape(1, -1), len(board))
    return _Chain(int(liberties[0, point]), labels[0] == labels[0, point])
