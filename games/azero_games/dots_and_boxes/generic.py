"""OpenSpiel's own observation, which it declares as a board with a row for each dot."""

from collections.abc import Sequence

import numpy as np

from azero.rules.game import State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.placement import Placement, no_placement


class DotsEncoder(GenericEncoder):
    """A cell for each dot, with the owners of the lines to its right and below, and of the box."""

    version = 2

    def shape(self) -> Sequence[int]:
        parameters = self.spiel.get_parameters()
        return 9, parameters["num_rows"] + 1, parameters["num_cols"] + 1

    def placement(self, rows: int, columns: int) -> Placement:
        return no_placement(self.spiel)

    def features(self, states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
        tensors, movers = self.tensors(states)
        planes = tensors.reshape(len(states), 3, -1, 3).swapaxes(2, 3)
        return planes.reshape(len(states), -1), movers
