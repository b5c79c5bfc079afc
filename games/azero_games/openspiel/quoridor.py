"""Quoridor, whose observation has no walls.

Its grid has the pawns' squares where both coordinates are even, and the walls' grooves between. A
wall's action is its first cell. A pawn's is where the step would lead from the cell (2, 2).
"""

from collections.abc import Sequence

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder
from azero.rules.game import State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.payoffs import Returns
from azero.rules.placement import Placement, by_number
from azero_games.openspiel.draws import Decisive
from azero_games.openspiel.quoridor_paths import Paths, walls_of


class QuoridorEncoder(GenericEncoder):
    """With a plane for the walls, and each move on the cell that it goes to."""

    version = 2

    def shape(self) -> Sequence[int]:
        planes, *board = super().shape()
        return planes + 1, *board

    def placement(self, rows: int, columns: int) -> Placement:
        return by_number(self.spiel)

    def features(self, states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
        tensors, movers = self.tensors(states)
        return np.hstack([tensors, walls_of(states, self.layout.shape[1])]), movers

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        cells, width = self.layout.cells, self.layout.shape[1]
        pawns = positions[:, : self.players * cells].reshape(-1, self.players, cells).argmax(2)
        own = pawns[np.arange(len(pawns)), positions[:, -1].astype(int)]
        targets = (own[legal.rows] + legal.items - 2 * (width + 1)) % cells
        return np.where(legal.items % 2, legal.items, targets).astype(np.int32)


class Quoridor(Decisive):
    """With more than two players, OpenSpiel pays the wrong one, and botches a forced pass."""

    encoders = (Paths, QuoridorEncoder)

    def all_encoders(self) -> list[type[Encoder]]:
        return [e for e in super().all_encoders() if e is not Paths or not self.payoffs.is_duel]

    def returns(self, state: State, margin_weight: float = 0.0) -> Returns:
        """OpenSpiel lists them in the order of play, in which player 2 comes before player 1."""
        first, *others = super().returns(state, margin_weight)
        return first, *others[1::-1], *others[2:]

    def legal_actions(self, state: State) -> list[int]:
        """For a pass OpenSpiel offers the pawn's cell, and then reads that as a step from it."""
        actions = state.legal_actions()
        if len(actions) != 1 or self.payoffs.is_duel:
            return actions
        planes = np.reshape(state.observation_tensor(), self.spiel.observation_tensor_shape())
        width, pawn = planes.shape[1], int(planes[state.current_player()].argmax())
        return [2 * width + 2] if actions == [pawn] and _is_shut_in(state, planes) else actions


def _is_shut_in(state: State, planes: np.ndarray) -> bool:
    width, players = planes.shape[1], state.num_players()
    walls = np.pad(walls_of([state], width).reshape(width, width), 4, constant_values=1)
    pawns = np.pad(planes[:players].any(0), 4)
    pawn = np.argwhere(planes[state.current_player()])[0] + 4

    def opens(start: np.ndarray, step: np.ndarray) -> bool:
        return not walls[*(start + step)] and not pawns[*(start + 2 * step)]

    for step in np.array([(0, 1), (1, 0), (0, -1), (-1, 0)]):
        if not walls[*(pawn + step)]:
            other = pawn + 2 * step
            jumps = (step[::-1], -step[::-1]) if walls[*(other + step)] else (step,)
            if opens(pawn, step) or any(opens(other, jump) for jump in jumps):
                return False
    return True
