"""Connect Four. A move is a column's number, from 1 at the left."""

from collections.abc import Mapping

import numpy as np

from azero.rules.game import Game, Heuristic, State
from azero.rules.picture import Picture
from azero.rules.position_rules import PositionRules
from azero_games.connect_four.encoder import ConnectFourEncoder
from azero_games.connect_four.legend import LEGENDS
from azero_games.connect_four.lines import open_lines, winning_lines
from azero_games.connect_four.picture import picture_of
from azero_games.connect_four.pons import pons
from azero_games.connect_four.rules import ConnectFourRules


class ConnectFour(Game):
    family = "connect_four"
    legends = LEGENDS
    encoders = (ConnectFourEncoder,)
    limits = {"rows": (1, 32), "columns": (1, 32), "x_in_row": (2, 32)}
    cheap_moves = True
    ladder = (*Game.ladder, "mcts:sims=10000")
    boards = {
        "7x6": "connect_four",
        "5x4": "connect_four(columns=5,rows=4)",
        "9x7": "connect_four(columns=9,rows=7)",
    }
    suites = {"pons": pons}

    def position_rules(self) -> PositionRules | None:
        if type(self) is not ConnectFour:
            return None  # a subclass may have other rules
        columns, in_a_row = self.parameters["columns"], self.parameters["x_in_row"]
        return ConnectFourRules(ConnectFourEncoder(self.spiel), columns, in_a_row)

    def heuristics(self) -> Mapping[str, Heuristic]:
        rows, columns, length = (self.parameters[key] for key in ("rows", "columns", "x_in_row"))
        lines = winning_lines(rows, columns, length)
        # The text has the top row first, and a line break after each.
        offsets = (rows - 1 - lines // columns) * (columns + 1) + lines % columns
        return {"lines": lambda s: open_lines(np.frombuffer(str(s).encode(), np.uint8), offsets)}

    def draw(self, state: State) -> str:
        numbers = [str(column + 1) for column in range(self.parameters["columns"])]
        rows = [*str(state).upper().split(), numbers]
        return "\n".join(" ".join(cell.rjust(len(numbers[-1])) for cell in row) for row in rows)

    def picture(self, state: State, viewer: int) -> Picture:
        return picture_of(state, self.parameters["x_in_row"])

    def side_name(self, player: int) -> str:
        return "XO"[player]

    def format_action(self, state: State, action: int) -> str:
        return str(action + 1)
