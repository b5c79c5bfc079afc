"""Dead stones and seki, in positions whose truth is known."""

from pathlib import Path

import numpy as np
import pytest

import azero
from azero_games.go.judge import judge
from azero_games.go.setup import Setup

EMPTY = " ........."

# X and O live, x and o are dead, and B and W are in seki. The number is Black's lead by area.
POSITIONS = {
    "a lone stone in a wide area": (
        ".......XO.... " * 2
        + "...X...XO.... ..o....XO.... "
        + ".......XO.... " * 6
        + "...X...XO.... "
        + ".......XO.... " * 2,
        13 * (8 - 5),
    ),
    "an invader on each side": ("...XO.... .o.XO.... ...XO..x. " + "...XO.... " * 6, -9),
    "a seki of three groups": (
        "..OX..... " * 3 + "..OXXXXXX ..OOOOOOO ..OOOOOO. OOOOBBOOO OBBBBWBBB OB.B.W.B.",
        -3,
    ),
    "three stones in a row, in seki": (".BBB.WX.. WWWWWWX.. XXXXXXX.." + EMPTY * 6, 81 - 2 - 2 * 7),
    "three stones that become a square": (
        "XX.oX.... X.ooX.... oooXX.... XXXX....." + EMPTY * 5,
        81,
    ),
    "a false eye": (".o.oX.... ooXXX.... XXX......" + EMPTY * 6, 81),
    "two eyes": (".O.OX.... OOOOX.... XXXXX...." + EMPTY * 6, 81 - 2 * 8),
    "four points in a row": ("....OX... OOOOOX... XXXXXX..." + EMPTY * 6, 81 - 2 * 10),
    "an opening": (EMPTY * 2 + " ..X...O.." + EMPTY * 3 + " ..O...X.." + EMPTY * 2, 0),
}


def marked(marks, symbols):
    return np.isin(marks, list(symbols))


def state_of(marks):
    black, white = (tuple(np.flatnonzero(marked(marks, s)).tolist()) for s in ("XxB", "OoW"))
    return Setup(len(marks), 0, black, white).state()


@pytest.mark.parametrize("name", POSITIONS)
def test_every_view_of_a_position_gets_its_true_verdict(name):
    diagram, lead = POSITIONS[name]
    for turns in range(4):
        swap = str.maketrans("XxBOoW", "OoWXxB") if turns % 2 else {}
        marks = np.rot90(list(map(list, diagram.translate(swap).split())), turns)
        verdict = judge(state_of(marks))
        assert verdict.dead.tolist() == marked(marks, "xo").ravel().tolist()
        assert verdict.seki.tolist() == marked(marks, "BW").ravel().tolist()
        assert verdict.lead == lead * (-1) ** turns


@pytest.mark.parametrize(("komi", "winner"), [(24.5, "B"), (25.5, "W")])
def test_a_match_counts_a_game_that_reaches_its_limit(komi, winner):
    """Black owns all 25 points, but only 20 while White's last stone stands."""
    black, white = [*range(1, 25, 5), *range(3, 25, 5), 2, 12, 22], [25] * 12 + [10]

    def script(state):
        return (black, white)[state.current_player()][state.move_number() // 2]

    game = f"go(board_size=5,komi={komi},max_game_length=26)"
    result = azero.match(game, script, script, games=2, opening=0, save="games.sgf")
    assert (result.draws, result.cut_off) == (0, 0)
    assert [side.wins for side in result.by_side] == [winner == "B", winner == "W"]
    assert Path("games.sgf").read_text().count(f"RE[{winner}+]") == 2
