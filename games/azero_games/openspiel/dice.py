"""Race games whose returns OpenSpiel gets wrong."""

import pyspiel

from azero.rules.game import Game, State
from azero_games.openspiel.backgammon import Race
from azero_games.openspiel.draws import Decisive


class Maedn(Game):
    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        super().__init__(spiel, name)
        self.best_return = spiel.num_players() - 1.0  # the declared 3 is for four players


class Backgammon(Decisive):
    encoders = (Race,)

    def value(self, state: State) -> float:
        if not self.parameters["hyper_backgammon"]:
            return super().value(state)
        # OpenSpiel names no winner before 15 checkers are off, and this variant has 3.
        scores = str(state).rpartition("Scores")[2]
        return float("X: 3" in scores) - float("O: 3" in scores)
