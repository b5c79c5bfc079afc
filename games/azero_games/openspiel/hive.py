"""Hive. A move names tiles, such as the second ant, which the observation does not tell apart."""

import numpy as np

from azero.base.kernels import kernel
from azero.rules.game import Game, State
from azero_games.openspiel.extended import ExtendedEncoder

# The tiles in the order of their actions, White's and then Black's: wQ, wA1, wA2, wA3, wG1...
_NUMBERS = np.tile([1, 1, 2, 3, 1, 2, 3, 1, 2, 1, 2, 1, 1, 1], 2)
_TILES = len(_NUMBERS)
_STEPS = np.array(
    [(-1, 1), (0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (0, 0)]
)  # the last is on top
_ACTIONS_A_TILE = _TILES * len(_STEPS)
_OTHER_PLANES = 7  # after those of each player's kinds of bug


@kernel
def _places(actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which tiles are in play, and each one's row and column from where the first was laid."""
    played, places = np.zeros(_TILES, np.bool_), np.zeros((_TILES, 2), np.int64)
    for action in actions:
        tile, rest = divmod(action, _ACTIONS_A_TILE)
        if tile < _TILES:  # or else it is a pass
            neighbour, direction = divmod(rest, len(_STEPS))
            played[tile], places[tile] = True, places[neighbour] + _STEPS[direction]
    return played, places


class HiveEncoder(ExtendedEncoder):
    """With each side's second and third tiles of a kind, and the tile that has just moved."""

    added = 5

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        if not (actions := state.history()):
            return
        played, places = _places(np.array(actions))
        cells = places @ (self.layout.shape[1], 1)
        # OpenSpiel shifts the hive when it nears the edge.
        cells += observed[:-_OTHER_PLANES].any(0).argmax() - cells[played].min()
        tiles = np.flatnonzero(played & (_NUMBERS > 1))
        theirs = 2 * tiles // _TILES != state.current_player()
        extra[2 * theirs + _NUMBERS[tiles] - 2, cells[tiles]] = 1
        if (moved := actions[-1] // _ACTIONS_A_TILE) < _TILES:
            extra[-1, cells[moved]] = 1


class Hive(Game):
    encoders = (HiveEncoder,)

    def is_cut_off(self, state: State) -> bool:
        """A true draw has both queens surrounded. The others ran out of moves, or of board."""
        if self.value(state):
            return False
        planes = np.reshape(state.observation_tensor(0), self.spiel.observation_tensor_shape())
        taken = np.pad(planes[:-_OTHER_PLANES].any(0), 1)
        around = np.argwhere(planes[0])[:, None] + 1 + _STEPS[:-1]  # player 0's queen, if laid
        return not (around.size and taken[around[..., 0], around[..., 1]].all())
