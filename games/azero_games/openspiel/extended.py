"""The generic encoder, with what a game's own observation leaves out."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from azero.rules.game import State
from azero.rules.generic_encoder import GenericEncoder


class ExtendedEncoder(GenericEncoder):
    version = 2
    added: ClassVar[int]
    """The planes that follow OpenSpiel's; or the numbers, if its observation is flat."""

    def shape(self) -> Sequence[int]:
        planes, *board = super().shape()
        return planes + self.added, *board

    def features(self, states: Sequence[State]) -> tuple[np.ndarray, np.ndarray]:
        tensors, movers = self.tensors(states)
        cells = self.layout.cells or 1
        extras = np.zeros((len(states), self.added, cells), np.float32)
        for state, tensor, extra in zip(states, tensors, extras, strict=True):
            self.fill(extra, state, tensor.reshape(-1, cells))
        return np.hstack([tensors, extras.reshape(-1, self.added * cells)]), movers

    @abstractmethod
    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        """Writes into the zeros of `extra`. Both arrays are [planes, cells]."""
