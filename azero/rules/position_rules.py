"""A game's rules once more, on an encoder's positions. Axes: B positions, D numbers in one."""

from typing import NamedTuple, Protocol

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder


class Children(NamedTuple):
    positions: np.ndarray  # [B, D] as the encoder would observe them
    players: np.ndarray  # [B] int64, as `State.current_player` gives them
    returns: np.ndarray  # [B, players] float32, as `Game.returns`; zero until the end


class PositionRules(Protocol):
    """For a game without chance or scores, whose positions decide all that can follow them.

    Self-play then searches without OpenSpiel's states, which in a simple game cost more than its
    network. Every move that is played still goes through OpenSpiel.
    """

    encoder: Encoder

    def children(self, positions: np.ndarray, actions: np.ndarray) -> Children:
        """After one legal action in each."""

    def legal_actions(self, positions: np.ndarray) -> Ragged:
        """As `Game.searched_actions`, where the game is not over."""
