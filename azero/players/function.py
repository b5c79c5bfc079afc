"""A user's function from a state to an action, as a player."""

import uuid
from collections.abc import Callable

import numpy as np

from azero.base.settings import Settings
from azero.rules.game import State
from azero.rules.player import SerialPlayer
from azero.rules.table import check_move


class FunctionPlayer(SerialPlayer):
    class Options(Settings):
        name: str
        function: Callable[[State], int]

    def move(self, state: State, rng: np.random.Generator) -> int:
        action = self.options.function(state.clone())  # it may try moves on its copy
        check_move(self.options.name, self.game, state, action)
        return int(action)

    def fingerprint(self) -> bytes:
        """Always new: a function's moves may depend on anything, so no stored game is its own."""
        return uuid.uuid4().bytes
