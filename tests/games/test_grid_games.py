"""Games that are written with `azero.GridGame`."""

from pathlib import Path

import pytest

import azero
from azero.plugins.registry import load_game
from support import ROOT

pytestmark = pytest.mark.usefixtures("without_plugins")

HEXAPAWN = """
import numpy as np
import azero

class Hexapawn(azero.GridGame):
    name, rows, columns = "hexapawn", 3, 3
    kinds = "left", "ahead", "right"

    def set_up(self):
        self.board[0], self.board[2] = 1, 2

    def moves(self):
        for row, column in np.argwhere(self.board == self.mover + 1):
            for kind in range(3):
                to = row + 1 - 2 * self.mover, column + kind - 1
                if 0 <= to[1] < 3 and self.board[to] == (0 if kind == 1 else 2 - self.mover):
                    yield row, column, kind

    def play(self, row, column, kind):
        self.board[row, column] = 0
        self.board[row + 1 - 2 * self.mover, column + kind - 1] = self.mover + 1
        if row == 1:
            self.end(self.mover)

    def stuck(self):
        self.end(1 - self.mover)
"""


def hexapawn(old="", new=""):
    Path("pawns.py").write_text(HEXAPAWN.replace(old, new))
    azero.load_plugin("pawns.py")
    return load_game("hexapawn")


def test_the_example_keeps_squavas_rules(cli):
    azero.load_plugin(ROOT / "examples" / "squava.py")
    assert azero.Position("squava", "a1 a5 b1 b5 d1 d5 c1").result == 1
    assert azero.Position("squava", "a1 a5 b2 b5 c3").result == -1
    assert azero.Position("squava", "a1 a5 b2 b5 e1 c5").result == 1
    assert azero.Position("squava", "a1 a5 b2").result is None
    report = cli("games", "check", "squava", "--moves=300")
    assert report.status == 0
    assert "all 8 commute" in report.out


def test_hexapawn_is_the_second_players_win():  # as Martin Gardner showed
    game = hexapawn()
    assert azero.Position("hexapawn", "b1-ahead").legal == [
        "a3-ahead",
        "a3-right",
        "c3-left",
        "c3-ahead",
    ]
    result = azero.match("hexapawn", "perfect", "perfect", games=6, opening=0)
    assert [side.score for side in result.by_side] == [0, 1]
    assert len(game.encoder().symmetries.sources) == 2


def test_a_long_game_is_cut_off():
    hexapawn("    kinds =", "    max_moves = 2\n    kinds =")
    assert azero.match("hexapawn", "random", "random", games=4, opening=0).cut_off == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("yield row, column, kind", "yield row, column", r"moves must give \(row, column, kind\)"),
        ("yield row, column, kind", "yield row, column - 1, kind", "on the board"),
        ("self.end(self.mover)", "self.end(self.mover + 1)", "must end with 0, 1 or None, not 2"),
        ("self.end(1 - self.mover)", "pass", "stuck must end the game"),
        ("def play", "def make", "must define play"),
        ('"hexapawn", 3, 3', '"hexapawn", 3, 30', "columns must be from 2 to 26"),
        ("    kinds =", "    marks = '.X'\n    kinds =", "a mark for each board number"),
    ],
)
def test_a_mistake_is_explained(old, new, message):
    with pytest.raises(azero.UserError, match=message):
        hexapawn(old, new)
    hexapawn()  # OpenSpiel never forgets a game, so later tests must find a sound one
