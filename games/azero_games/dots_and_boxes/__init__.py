"""Dots and Boxes. A line is its two dots, such as a1-b1, from a1 at the top left."""

import re
import string
from collections.abc import Mapping

import numpy as np
import pyspiel

from azero.rules.game import Game, Heuristic, State
from azero.rules.picture import Picture
from azero_games.dots_and_boxes.berlekamp import berlekamp
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.encoders import ChainsEncoder, CoinsEncoder
from azero_games.dots_and_boxes.generic import DotsEncoder
from azero_games.dots_and_boxes.images import GreyscaleEncoder, HistoryEncoder, PlanesEncoder
from azero_games.dots_and_boxes.legend import LEGENDS
from azero_games.dots_and_boxes.picture import picture_of
from azero_games.dots_and_boxes.players import Easy, Expert, Hard, Medium, OpenLines, Perfect

_CARELESS_SHARE = 0.03  # of casual moves, so that self-play also meets early sacrifices


def box_lead(state: State) -> int:
    """Player 0's. OpenSpiel draws each box with its owner's number."""
    text = str(state)
    return text.count("1") - text.count("2")


class DotsAndBoxes(Game):
    family = "dots_and_boxes"
    legends = LEGENDS
    encoders = (
        CoinsEncoder,
        ChainsEncoder,
        GreyscaleEncoder,
        PlanesEncoder,
        HistoryEncoder,
        DotsEncoder,
    )
    limits = {"num_rows": (1, 25), "num_cols": (1, 25)}
    players = {"easy": Easy, "medium": Medium, "hard": Hard, "expert": Expert, "perfect": Perfect}
    ladder = ("random", "easy", "medium", "hard", "expert")
    boards = {
        "2x2": "dots_and_boxes",
        **{f"{n}x{n}": f"dots_and_boxes(num_cols={n},num_rows={n})" for n in (3, 4, 5, 7)},
    }
    opening_moves = 2
    suites = {"berlekamp": berlekamp}

    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        super().__init__(spiel, name)
        self._board = board_of(spiel)

    def margin(self, state: State) -> float:
        return box_lead(state) / self._board.boxes

    def ownership(self, state: State) -> np.ndarray:
        return self._board.owners(state)

    def casual_action(self, state: State, rng: np.random.Generator) -> int:
        if rng.random() < _CARELESS_SHARE:
            return self.random_action(state, rng)
        lines = OpenLines(self._board, state).plain_moves()
        return int(lines[rng.integers(len(lines))])

    def heuristics(self) -> Mapping[str, Heuristic]:
        return {"boxes": box_lead}

    def draw(self, state: State) -> str:
        letters = "   ".join(string.ascii_lowercase[: self.parameters["num_cols"] + 1])
        rows = str(state).rstrip().splitlines()
        labelled = [f"{'' if n % 2 else n // 2 + 1:>2} {row}" for n, row in enumerate(rows)]
        return "\n".join([f"   {letters}", *labelled])

    def picture(self, state: State, viewer: int) -> Picture:
        return picture_of(self._board, state)

    def side_name(self, player: int) -> str:
        return f"player {player + 1}"  # as OpenSpiel marks the boxes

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
