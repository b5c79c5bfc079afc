"""A board to click for a game that draws none of its own, from the diagram in its text."""

import functools
import itertools
import math
import re
from collections.abc import Iterable

import numpy as np

from azero.frontends.views.diagram import (
    Changes,
    Diagram,
    Place,
    Rows,
    changes,
    diagram_of,
    rows_of,
    symbol_at,
)
from azero.rules.game import Game, State
from azero.rules.generic_encoder import GenericEncoder
from azero.rules.picture import Picture, Point, Shape, Spot, label, svg

_WOOD, _CELL, _LAST, _INK = "#d9b877", "#ead3a0", "#f5e06a", "#4b3716"
_DARK, _LIGHT, _NEUTRAL, _RED = "#23252a", "#fbfaf5", "#b9b2a2", "#b3261e"
_TINTS = "#6aa9f0", "#f08a7a", "#6fcf97", "#f2c94c", "#bb96ec", "#62cdd6"  # beyond duels
_STROKES = {  # their ends, in halves of a character from its centre
    "-": ((-1, 0), (1, 0)),
    "_": ((-1, 1), (1, 1)),
    "|": ((0, -1), (0, 1)),
    "/": ((-1, 1), (1, -1)),
    "\\": ((-1, -1), (1, 1)),
}
# A line with words, or a FEN's last fields; but not one of coordinates.
_WORDS = re.compile(r"^\S$|[:=,[]|^[wb] \S+ [-\d]|(?!abc|ABC)\b[^\W\d]{3}")


def picture_of(game: Game, state: State, viewer: int) -> Picture | None:
    """The game's own, or else one from its text. None if that shows no board."""
    if own := game.picture(state, viewer):
        return own
    return grid.picture(state) if (grid := _grid(game)) else None


@functools.lru_cache(64)
def _grid(game: Game) -> "_Grid | None":
    diagram = diagram_of(game)
    return _Grid(game, diagram) if diagram else None


class _Grid:
    def __init__(self, game: Game, diagram: Diagram) -> None:
        self._game, self._diagram, cells = game, diagram, list(diagram.cells)
        pairs = list(itertools.pairwise(cells))
        across = min((b[0] - a[0] for a, b in pairs if a[1] == b[1]), default=1)
        down = min(b[1] - a[1] for a, b in pairs if a[1] != b[1])
        self._hexagonal = down == 1 and any((column - cells[0][0]) % across for column, _ in cells)
        self._scale = 1 / across, (math.sqrt(0.75) if self._hexagonal else 1) / down
        self._lines = range(cells[0][1], cells[-1][1] + 1)
        pale = [p for s, p in diagram.owners.items() if s[0] in "wWoO"]
        pale += [p for s, p in diagram.owners.items() if s.isupper()]
        self._pale = [*pale, 1][0]  # the player whose pieces are light

    def picture(self, state: State) -> Picture:
        game, cells, rows = self._game, self._diagram.cells, rows_of(self._game, state)
        texts = {line: "".join(row).strip() for line, row in enumerate(rows)}
        words = {n: t for n, t in texts.items() if n not in self._lines and _WORDS.search(t)}
        points = list(map(self._point, cells))
        around, extent = self._surroundings(rows, texts.keys() - words.keys())
        low, high = np.min([*points, *extent], 0) - 0.65, np.max([*points, *extent], 0) + 0.65
        (left, top), (width, height) = low.tolist(), (high - low).tolist()
        names = (game.side_name(player) for player in range(game.payoffs.players))
        sides = [(name[:1].upper() + name[1:], self._fill(n)) for n, name in enumerate(names)]
        picture = Picture((left, top, width, height), sides, caption=" · ".join(words.values()))
        picture.add(svg("rect", x=left, y=top, width=width, height=height, rx=0.15, fill=_WOOD))
        last = self._last_change(state, rows)
        picture.add(*(self._cell(p, _LAST if p in last else _CELL) for p in cells), *around)
        symbols = {place: symbol_at(rows, place) for place in cells}
        taken = {p: s for p, s in symbols.items() if s not in (self._diagram.empty, " ")}
        picture.add(*(self._piece(symbol, place) for place, symbol in taken.items()))
        if state.current_player() >= 0:
            for action in game.legal_actions(state):
                self._offer(picture, state, rows, action)
        return picture

    def _offer(self, picture: Picture, state: State, rows: Rows, action: int) -> None:
        """At the cells that the action changes. One that those do not explain gets a button."""
        diagram, mover = self._diagram, state.current_player()
        child = state.child(action)
        if rolled := child.is_chance_node():
            child.apply_action(child.legal_actions()[0])
        changed = changes(rows, rows_of(self._game, child))
        own = {place: pair for place, pair in changed.items() if place in diagram.cells}
        if place := self._numbered_cells.get((mover, action)):
            return picture.offer(action, self._point(place))
        if not own:
            return self._offer_between(picture, action, changed)
        left = [place for place, (_, new) in own.items() if new == diagram.empty]
        reached = [place for place in own if place not in left]
        if len(left) > 1:  # the others are captures
            left = [place for place in left if diagram.owner(own[place][0]) == mover]
        if len(reached) > 1 and not left:  # the others are turned over
            reached = [place for place in reached if own[place][0] == diagram.empty]
        if len(left) <= 1 and len(reached) <= 1 and (left or reached):
            # A roll that follows a move on one cell may decide what it shows.
            shown = reached and (left or not rolled)
            preview = self._piece(own[reached[0]][1], reached[0]) if shown else None
            picture.offer(action, *map(self._point, left + reached), preview=preview)
        return None

    def _offer_between(self, picture: Picture, action: int, changed: Changes) -> None:
        """A wall is put up by a click on its first half."""
        drawn = [p for p, (_, new) in changed.items() if p[1] in self._lines and new in "-|"]
        if drawn:
            (x, y), upright = self._point(drawn[0]), changed[drawn[0]][1] == "|"
            spot = Spot(x, y, 0.3, 0.7) if upright else Spot(x + self._scale[0], y, 0.7, 0.3)
            strokes = (self._stroke(changed[place][1], place) for place in drawn)
            picture.offer(action, spot, preview=svg("g", *strokes))

    @functools.cached_property
    def _numbered_cells(self) -> dict[tuple[int, int], Place]:
        """By mover and action, if the board starts empty and a cell has several moves.

        Such a move may turn the board too, so its changes say little. But the encoder has its cell.
        """
        game, cells = self._game, list(self._diagram.cells)
        rows = rows_of(game, game.initial_state())
        bare = all(symbol_at(rows, place) == self._diagram.empty for place in cells)
        if not bare or game.spiel.num_distinct_actions() < 2 * len(cells):
            return {}
        encoder = game.encoder()
        if not isinstance(encoder, GenericEncoder) or encoder.layout.cells != len(cells):
            return {}
        kinds, slots = encoder.layout.cell_slots, np.ndenumerate(encoder.slot_of_action)
        return {(p, a): cells[slot // kinds] for (p, a), slot in slots if slot < kinds * len(cells)}

    def _last_change(self, state: State, rows: Rows) -> Changes:
        start, actions = self._game.retrace(state)
        if not actions:
            return {}
        return changes(rows_of(self._game, self._game.replay(actions[:-1], start)), rows)

    def _surroundings(self, rows: Rows, lines: Iterable[int]) -> tuple[list[Shape], list[Point]]:
        """What is not a cell: coordinates, walls and links. Also the points that those take."""
        shapes, points = [], []
        for line in sorted(lines):
            cells = self._diagram.cells
            rest = "".join(" " if (n, line) in cells else s[0] for n, s in enumerate(rows[line]))
            for found in re.finditer(r"\d+|\S", rest):
                place = (found.start() + found.end() - 1) / 2, line
                points.append(self._point(place))
                if found[0] == "+":  # a joint in a wall, which runs the way of its neighbours
                    flat = symbol_at(rows, (found.start() - 1, line)) == "-"
                    shapes.append(self._stroke("-" if flat else "|", place))
                elif found[0] in _STROKES:
                    shapes.append(self._stroke(found[0], place))
                else:
                    shapes.append(label(found[0], *points[-1], 0.32, _INK))
        return shapes, points

    def _point(self, place: tuple[float, float]) -> Point:
        return round(place[0] * self._scale[0], 3), round(place[1] * self._scale[1], 3)

    def _stroke(self, symbol: str, place: tuple[float, float]) -> Shape:
        start, end = (
            self._point((place[0] + x / 2, place[1] + y / 2)) for x, y in _STROKES[symbol]
        )
        path = "M{} {}L{} {}".format(*start, *end)
        return svg("path", d=path, stroke=_INK, stroke_width=0.08, stroke_linecap="round")

    def _cell(self, place: Place, fill: str) -> Shape:
        x, y = self._point(place)
        if not self._hexagonal:
            return svg("rect", x=x - 0.47, y=y - 0.47, width=0.94, height=0.94, rx=0.06, fill=fill)
        return svg(
            "path", d=f"M{x} {y - 0.55:.3f}l.475 .275v.55l-.475 .275-.475-.275v-.55z", fill=fill
        )

    def _fill(self, owner: int | None) -> str:
        if owner is not None and not self._game.payoffs.is_duel:
            return _TINTS[owner % len(_TINTS)]
        return _NEUTRAL if owner is None else _LIGHT if owner == self._pale else _DARK

    def _piece(self, symbol: str, place: Place) -> Shape:
        """It shows its symbol, unless it is its player's plain piece."""
        (x, y), diagram = self._point(place), self._diagram
        fill = self._fill(owner := diagram.owner(symbol))
        disc = svg("circle", cx=x, cy=y, r=0.41, fill=fill, stroke=_DARK, stroke_width=0.03)
        kinds = [own for own, player in diagram.owners.items() if player == owner]
        if len(kinds) <= 2 and kinds[:1] == [symbol]:
            return disc
        ink = _LIGHT if fill == _DARK else _RED if owner is None and symbol.isupper() else _DARK
        return svg("g", disc, label(symbol.upper(), x, y, 0.5 / len(symbol) ** 0.5, ink))
