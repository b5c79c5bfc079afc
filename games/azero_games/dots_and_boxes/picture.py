"""The board, for the web page and for notebooks. The dots lie at whole numbers."""

import itertools
import string

from azero.rules.game import State
from azero.rules.picture import Picture, Point, Shape, label, svg
from azero_games.dots_and_boxes.board import Board

SIDES = ("Blue", "#2b7de0"), ("Red", "#e0533f")
_TINTS = {1: "#bcd8f8", -1: "#f8c9c1"}  # by owner
_DIAMOND = 0.5**0.5  # the side of the square whose diagonal is a line


def picture_of(board: Board, state: State) -> Picture:
    margin = 0.3 + 0.06 * max(board.rows, board.columns)
    width, height = board.columns + 2 * margin, board.rows + 2 * margin
    centres = [(column / 2, row / 2) for row, column in board.pixels.tolist()]
    owners = board.owners(state).tolist()
    picture = Picture((-margin, -margin, width, height), SIDES, places=centres[board.lines :])
    picture.caption = f"Boxes: Blue {owners.count(1)}, Red {owners.count(-1)}"
    paper = svg("rect", x=-margin, y=-margin, width=width, height=height, rx=0.12, fill="#fffdf6")
    picture.add(paper, *_coordinates(board, margin))

    for (x, y), owner in zip(picture.places, owners, strict=True):
        if owner:
            name, colour = SIDES[owner < 0]
            picture.add(svg("rect", x=x - 0.5, y=y - 0.5, width=1, height=1, fill=_TINTS[owner]))
            picture.add(label(name[0], x, y, 0.32, colour))
    picture.add(*(_line(centre, "#e8e2d4", 0.03) for centre in centres[: board.lines]))
    picture.add(*(_line(centres[line], "#ffd75e", 0.22) for line in state.history()[-1:]))
    picture.add(*(_line(centres[m.action], SIDES[m.player][1]) for m in state.full_history()))
    for x, y in itertools.product(range(board.columns + 1), range(board.rows + 1)):
        picture.add(svg("circle", cx=x, cy=y, r=0.075, fill="#33302a"))

    for line in state.legal_actions():
        preview = _line(centres[line], SIDES[state.current_player()][1])
        picture.offer(line, (*centres[line], _DIAMOND, _DIAMOND, 45), preview=preview)
    return picture


def _coordinates(board: Board, margin: float) -> list[Shape]:
    out, size, colour = -0.66 * margin, 0.28 * margin, "#857d6d"
    letters = string.ascii_lowercase[: board.columns + 1]
    return [
        *(label(letter, x, out, size, colour) for x, letter in enumerate(letters)),
        *(label(str(y + 1), out, y, size, colour) for y in range(board.rows + 1)),
    ]


def _line(centre: Point, colour: str, width: float = 0.09) -> Shape:
    x, y = centre
    path = f"M{x - 0.5} {y}h1" if x % 1 else f"M{x} {y - 0.5}v1"
    return svg("path", d=path, stroke=colour, stroke_width=width, stroke_linecap="round")
