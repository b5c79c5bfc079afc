"""What the search asks about its leaves."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder
from azero.rules.game import State


class Evaluator(Protocol):
    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Logits in line with `legal.items`, and each state's values; float32.

        The values are as `Payoffs.as_outputs` gives them: in a duel or a puzzle, the mover's alone.
        """


@runtime_checkable
class PositionEvaluator(Evaluator, Protocol):
    """One that sees only what an encoder observes, as a network does."""

    def reads(self, encoder: Encoder) -> bool:
        """Whether it takes that encoder's positions."""

    def evaluate_positions(
        self, positions: np.ndarray, legal: Ragged
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `evaluate` of their states."""


class UniformEvaluator:
    """Knows nothing: every move is as likely, and every position is even."""

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(legal.items), np.float32), np.zeros(len(states), np.float32)

    def reads(self, encoder: Encoder) -> bool:
        return True

    def evaluate_positions(
        self, positions: np.ndarray, legal: Ragged
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(legal.items), np.float32), np.zeros(len(positions), np.float32)
