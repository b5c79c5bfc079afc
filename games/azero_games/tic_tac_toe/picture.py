"""The board, for the web page and for notebooks."""

from azero.rules.game import State
from azero.rules.picture import Picture, Shape, label, svg
from azero_games.tic_tac_toe.heuristics import LINES

SIDES = ("X", "#e0533f"), ("O", "#2b7de0")


def picture_of(state: State) -> Picture:
    cells, picture = "".join(str(state).split()), Picture((-0.72, -0.72, 3.44, 3.44), SIDES)
    picture.add(svg("rect", x=-0.72, y=-0.72, width=3.44, height=3.44, rx=0.09, fill="#efeae0"))
    for n in range(3):
        picture.add(label("abc"[n], n, -0.6, 0.1, "#857d6d"))
        picture.add(label(str(n + 1), -0.6, n, 0.1, "#857d6d"))
    won = {c for line in LINES if len({cells[c] for c in line}) == 1 for c in line}
    for cell, mark in enumerate(cells):
        y, x = divmod(cell, 3)
        lit = cell in won and mark != "."
        fill = "#ffe39a" if lit else "#fff6dc" if [cell] == state.history()[-1:] else "#fffefb"
        picture.add(
            svg("rect", x=x - 0.47, y=y - 0.47, width=0.94, height=0.94, rx=0.07, fill=fill)
        )
        if mark != ".":
            picture.add(_mark("xo".index(mark), x, y))
        elif not state.is_terminal():
            picture.offer(cell, (x, y), preview=_mark(state.current_player(), x, y))
    return picture


def _mark(player: int, x: int, y: int) -> Shape:
    colour = SIDES[player][1]
    if player:
        return svg("circle", cx=x, cy=y, r=0.25, fill="none", stroke=colour, stroke_width=0.1)
    cross = f"M{x - 0.23} {y - 0.23}l.46 .46m0 -.46l-.46 .46"
    return svg("path", d=cross, stroke=colour, stroke_width=0.1, stroke_linecap="round")
