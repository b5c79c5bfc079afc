"""Yacht. Its moves name dice by their places, which its observation does not show.

Axes: B positions, D dice, K categories.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout
from azero.rules.game import Game, State

_CATEGORIES = 12
_LEAD = 40  # points, for an input of 1


def category_scores(dice: np.ndarray) -> np.ndarray:
    """[B, K] from [B, D]."""
    counts = (dice[:, :, None] == np.arange(1, max(6, dice.max()) + 1)).sum(1)
    total, (*_, second, most) = dice.sum(1), np.sort(counts).T
    full_house = (most >= 5) | ((most >= 3) & (second >= 2))
    straights = (30 * (counts[:, low : low + 5] > 0).all(1) for low in (0, 1))
    others = total, total * (most >= 4), total * full_house, *straights, 50 * (most >= 5)
    return np.column_stack([counts[:, :6] * np.arange(1, 7), *others])


class Sheets(Encoder):
    """The dice in ascending order, each as one of its faces; the count of each face; the rolls so
    far; and what each open category would score, over 20. Then for each player from the mover on,
    the categories used; and then each score less the best other, over 40."""

    name = "sheets"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        given, self._players = spiel.get_parameters(), spiel.num_players()
        self._dice, self._faces = given["num_dice"], np.arange(1, given["dice_sides"] + 1)
        self._rolls = np.arange(given["rolls_per_turn"] + 1)
        size = (self._dice + 1) * len(self._faces) + len(self._rolls) + _CATEGORIES
        size += self._players * (_CATEGORIES + 1)
        self.layout = Layout((size,), global_slots=spiel.num_distinct_actions())

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """The dice, the rolls, and for each player its categories and then its score."""
        (tensors, movers), players, numbers = self.tensors(states), self._players, []
        for text in map(str, states):
            _, dice, rolls, rest = text.split("\n", 3)
            totals = (part.partition(")")[0] for part in rest.split("total: ")[1:])
            numbers.append([*dice.split()[1:], rolls[6:].partition("/")[0], *totals])
        turn, scores = np.split(np.array(numbers, np.int16), [self._dice + 1], 1)
        used = tensors[:, -players * (_CATEGORIES + 1) : -players].reshape(len(states), players, -1)
        seats = (movers[:, None] + np.arange(players)) % players
        sheets = np.take_along_axis(np.dstack([used, scores]), seats[..., None], 1)
        return np.hstack([turn, sheets.reshape(len(states), -1)]).astype(np.int16)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        count, dice = len(positions), np.sort(positions[:, : self._dice])
        sheets = positions[:, self._dice + 1 :].reshape(count, self._players, -1)
        faces, used, scores = dice[..., None] == self._faces, sheets[..., :-1], sheets[..., -1]
        rivals = (scores[:, None] * (1 - np.eye(self._players))).max(2)
        parts = (
            *(faces, faces.sum(1), positions[:, self._dice, None] == self._rolls),
            *(category_scores(dice) * (1 - used[:, 0]) / 20, used, (scores - rivals) / _LEAD),
        )
        return np.hstack([part.reshape(count, -1) for part in parts], dtype=np.float32)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """A roll has bit n set if it takes the n-th die in ascending order. A category's slot is
        its action."""
        ranks = np.argsort(np.argsort(positions[:, : self._dice], kind="stable"))
        taken = legal.items[:, None] >> np.arange(self._dice) & 1
        rolls = (taken << ranks[legal.rows]).sum(1)
        return np.where(legal.items >> self._dice, legal.items, rolls).astype(np.int32)


@functools.cache
def _unordered(dice: int, faces: int) -> list[tuple[int, float]]:
    """One action for each set of faces, with the odds of all its orders."""
    outcomes = []
    for roll in itertools.combinations_with_replacement(range(faces), dice):
        orders = math.factorial(dice) // math.prod(map(math.factorial, Counter(roll).values()))
        action = sum(face * faces**place for place, face in enumerate(roll))
        outcomes.append((action, orders / faces**dice))
    return sorted(outcomes)


class Yacht(Game):
    """OpenSpiel lists up to 7,776 outcomes for a roll, which takes far longer than a network."""

    encoders = (Sheets,)

    def searched_outcomes(self, state: State) -> list[tuple[int, float]]:
        return _unordered(self._rolled(state), self.parameters["dice_sides"])

    def random_action(self, state: State, rng: np.random.Generator) -> int:
        if not state.is_chance_node():
            return super().random_action(state, rng)
        return int(rng.random() * self.parameters["dice_sides"] ** self._rolled(state))

    def _rolled(self, state: State) -> int:
        dice, last = self.parameters["num_dice"], state.history()[-1:]
        return last[0].bit_count() if last and last[0] < 2**dice else dice
