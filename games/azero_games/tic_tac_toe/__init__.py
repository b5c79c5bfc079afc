"""Tic-tac-toe. A cell is a column letter and a row number, from a1 at the top left."""

from collections.abc import Mapping

import numpy as np

from azero.rules.game import Game, Heuristic, State
from azero.rules.picture import Picture
from azero_games.tic_tac_toe.encoder import TicTacToeEncoder
from azero_games.tic_tac_toe.heuristics import open_lines, weighted_lines
from azero_games.tic_tac_toe.legend import LEGENDS
from azero_games.tic_tac_toe.picture import picture_of
from azero_games.tic_tac_toe.solution import every_position, good_moves


class TicTacToe(Game):
    family = "tic_tac_toe"
    legends = LEGENDS
    encoders = (TicTacToeEncoder,)
    cheap_moves = True
    ladder = ("random", "mcts:sims=20", "perfect")
    suites = {"tic-tac-toe": every_position}

    def match_opening(self, moves: int, rng: np.random.Generator) -> State:
        """Most random openings are already lost for one side. These are all still drawn."""
        state = self.initial_state()
        for _ in range(min(moves, 8)):
            state.apply_action(int(rng.choice(good_moves(self, state))))
        return state

    def heuristics(self) -> Mapping[str, Heuristic]:
        return {"h": weighted_lines, "h1": open_lines}

    def draw(self, state: State) -> str:
        rows = [f"{n} {' '.join(row)}" for n, row in enumerate(str(state).upper().split(), 1)]
        return "\n".join(["  a b c", *rows])

    def picture(self, state: State, viewer: int) -> Picture:
        return picture_of(state)

    def side_name(self, player: int) -> str:
        return "XO"[player]

    def format_action(self, state: State, action: int) -> str:
        return f"{'abc'[action % 3]}{action // 3 + 1}"
