"""Dots and Boxes. A line is its two dots, such as a1-b1, from a1 at the top left."""

import re
import string
from collections.abc import Mapping

from azero.game import Game, Heuristic, State
from azero_games.dots_and_boxes.encoder import DotsAndBoxesEncoder


class DotsAndBoxes(Game):
    family = "dots_and_boxes"
    encoders = (DotsAndBoxesEncoder,)
    limits = {"num_rows": (1, 25), "num_cols": (1, 25)}
    opening_moves = 2

    def heuristics(self) -> Mapping[str, Heuristic]:
        # OpenSpiel draws each box with its owner's number.
        return {"boxes": lambda state: (text := str(state)).count("1") - text.count("2")}

    def draw(self, state: State) -> str:
        letters = "   ".join(string.ascii_lowercase[: self.parameters["num_cols"] + 1])
        rows = str(state).rstrip().splitlines()
        labelled = [f"{'' if n % 2 else n // 2 + 1:>2} {row}" for n, row in enumerate(rows)]
        return "\n".join([f"   {letters}", *labelled])

    def format_action(self, state: State, action: int) -> str:
        rows, columns = self.parameters["num_rows"], self.parameters["num_cols"]
        down = action >= (rows + 1) * columns
        row, column = divmod(action - down * (rows + 1) * columns, columns + down)
        dots = (row, column), (row + down, column + 1 - down)
        return "-".join(f"{string.ascii_lowercase[c]}{r + 1}" for r, c in dots)

    def parse_action(self, state: State, text: str) -> int:
        """The dots may come in either order, with or without the dash."""
        if dots := re.fullmatch(r"\s*([a-z])(\d\d?)[\s-]*([a-z])(\d\d?)\s*", text.lower()):
            ends = sorted([(dots[1], int(dots[2])), (dots[3], int(dots[4]))])
            text = "-".join(f"{letter}{number}" for letter, number in ends)
        return super().parse_action(state, text)
