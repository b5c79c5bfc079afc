"""The board, for the web page and for notebooks."""

import numpy as np

from azero.rules.game import State
from azero.rules.picture import Picture, Shape, label, svg
from azero_games.connect_four.lines import winning_lines

SIDES = ("Red", "#e5483c"), ("Yellow", "#f7c72e")
_RIMS = "#b93025", "#d19e0b"


def picture_of(state: State, in_a_row: int) -> Picture:
    cells = np.array([list(row) for row in str(state).split()])  # the top row first
    rows, columns = cells.shape
    box = left, top, width, height = -0.7, -0.7, columns + 0.4, rows + 0.7
    picture = Picture(box, SIDES)
    picture.add(svg("rect", x=left, y=top, width=width, height=height, rx=0.22, fill="#2458c5"))
    for (y, x), mark in np.ndenumerate(cells):
        picture.add(svg("circle", cx=x, cy=y - 0.02, r=0.43, fill="#183f96"))
        hole = svg("circle", cx=x, cy=y, r=0.4, fill="#eef2fb")
        picture.add(hole if mark == "." else _disc("xo".index(mark), x, y))
    picture.add(*(label(str(x + 1), x, rows - 0.29, 0.24, "#c4d4f7") for x in range(columns)))

    empty = (cells == ".").sum(0).tolist()
    for x in state.legal_actions():
        y = empty[x] - 1
        disc = _disc(state.current_player(), x, y)
        picture.offer(x, (x, (rows - 1) / 2, 1, rows + 0.4), preview=disc, at=(x, y))
    for x in state.history()[-1:]:
        picture.add(svg("circle", cx=x, cy=empty[x], r=0.08, fill="#fff"))
    if state.is_terminal():
        for line in winning_lines(rows, columns, in_a_row):
            if set(cells.flat[line]) in ({"x"}, {"o"}):
                (y1, x1), (y2, x2) = (divmod(int(line[end]), columns) for end in (0, -1))
                path = f"M{x1} {y1}L{x2} {y2}"
                picture.add(
                    svg("path", d=path, stroke="#fff", stroke_width=0.12, stroke_linecap="round")
                )
    return picture


def _disc(player: int, x: int, y: int) -> Shape:
    return svg(
        "g",
        svg("circle", cx=x, cy=y, r=0.4, fill=SIDES[player][1]),
        svg("circle", cx=x, cy=y, r=0.28, fill="none", stroke=_RIMS[player], stroke_width=0.035),
    )
