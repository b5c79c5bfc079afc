"""The board, for the web page and for notebooks."""

import numpy as np

from azero.rules.game import State
from azero.rules.picture import Picture, Point, Shape, label, svg
from azero_games.go.board import COLUMNS, board_of, fixed_handicap, most_fixed_stones
from azero_games.go.judge import Verdict, final_verdict
from azero_games.go.scoring import black_lead
from azero_games.go.setup import terms_of

SIDES = ("Black", "#17181b"), ("White", "#f7f6f1")
_INK = "#4b3716"


def _gradient(name: str, light: str, dark: str) -> Shape:
    stops = svg("stop", offset=0, stop_color=light), svg("stop", offset=1, stop_color=dark)
    return svg("radialGradient", *stops, id=name, cx=0.36, cy=0.3, r=0.8)


_GRADIENTS = svg(
    "defs",
    _gradient("go-wood", "#ecca8a", "#dbb068"),
    _gradient("go-0", "#585b62", "#08080a"),
    _gradient("go-1", "#ffffff", "#d3d1c8"),
)


def picture_of(state: State, legal: list[int]) -> Picture:
    stones, size = board_of(state).ravel(), len(board_of(state))
    margin = 0.75 + size / 40
    side = size - 1 + 2 * margin
    places: list[Point] = [(point % size, size - 1 - point // size) for point in range(size**2)]
    verdict = final_verdict(state)
    box, caption = (-margin, -margin, side, side), _caption(state, verdict)
    picture = Picture(box, SIDES, places=places, caption=caption)
    wood = svg(
        "rect", x=-margin, y=-margin, width=side, height=side, rx=side / 70, fill="url(#go-wood)"
    )
    picture.add(_GRADIENTS, wood, *_grid(size, margin))
    for x, y in (places[point] for point in _stars(size)):
        picture.add(svg("circle", cx=x, cy=y, r=0.09, fill=_INK))

    if verdict:
        dead = (_stone(int(stones[p]) - 1, places[p]) for p in np.flatnonzero(verdict.dead))
        picture.add(svg("g", *dead, opacity=0.4, class_="dead"))
        stones = stones * ~verdict.dead
        for point in np.flatnonzero(verdict.area * (stones == 0)).tolist():
            (x, y), fill = places[point], SIDES[int(verdict.area[point] < 0)][1]
            picture.add(svg("rect", x=x - 0.13, y=y - 0.13, width=0.26, height=0.26, fill=fill))
    taken = np.flatnonzero(stones).tolist()
    shadows = (svg("circle", cx=places[p][0] + 0.03, cy=places[p][1] + 0.05, r=0.48) for p in taken)
    picture.add(svg("g", *shadows, opacity=0.25))
    picture.add(*(_stone(int(stones[point]) - 1, places[point]) for point in taken))
    for point in set(state.history()[terms_of(state).laid :][-1:]).intersection(taken):
        (x, y), ink = places[point], SIDES[2 - stones[point]][1]
        picture.add(svg("circle", cx=x, cy=y, r=0.22, fill="none", stroke=ink, stroke_width=0.06))
    for point in legal[:-1]:  # the last is the pass
        picture.offer(point, places[point], preview=_stone(state.current_player(), places[point]))
    return picture


def _grid(size: int, margin: float) -> list[Shape]:
    last, out, text = size - 1, (margin + 0.5) / 2, 0.1 + margin * size / 80
    lines = "".join(f"M0 {n}h{last}M{n} 0v{last}" for n in range(size))
    return [
        svg("path", d=lines, stroke=_INK, stroke_width=0.028, stroke_linecap="square"),
        *(label(COLUMNS[n], n, last + out, text, _INK) for n in range(size)),
        *(label(str(size - n), -out, n, text, _INK) for n in range(size)),
    ]


def _stars(size: int) -> list[int]:
    count = most_fixed_stones(size)
    return fixed_handicap(min(count, 5) if size < 15 else count, size) if count else []


def _stone(player: int, place: Point) -> Shape:
    return svg("circle", cx=place[0], cy=place[1], r=0.475, fill=f"url(#go-{player})")


def _caption(state: State, verdict: Verdict | None) -> str:
    terms = terms_of(state)
    komi = f"Komi {terms.komi:g}."
    if not verdict:
        passed = state.history()[terms.laid :][-1:] == [board_of(state).size]
        return f"{komi} Another pass ends the game." if passed else komi
    if not (dead := int(verdict.dead.sum())):
        return f"{komi} By area, {_score(verdict.lead)}."
    counted = (
        f"{komi} By area, without {dead} dead stone{'s' * (dead > 1)}, {_score(verdict.lead)}."
    )
    if np.sign(strict := black_lead(state)) == np.sign(verdict.lead):
        return counted
    return f"{counted} With every stone alive, as self-play counts, {_score(strict)}."


def _score(lead: float) -> str:
    return f"{SIDES[lead < 0][0]} leads by {abs(lead):g}" if lead else "the score is level"
