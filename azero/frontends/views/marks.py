"""What an analysis draws over a board. One unit is one cell."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from azero.base.points import points
from azero.frontends.views.analysis import Opinion
from azero.frontends.views.graph import Edge, LaidGraph
from azero.frontends.views.grid import picture_of
from azero.rules.game import Game, State
from azero.rules.picture import Move, Picture, Point, Shape, label, svg

READINGS = "visits", "policy", "value", "line"

_BEST, _WRONG, _OTHER, _PLAYED = "#0b7a6a", "#d12f24", "#55627a", "#c25e00"
_RELATIONS = "#7a36c9", "#d1242f", "#0b7a6a", "#1a5fd0"
_SHOWN = 10  # candidates, or half as many arrows
_FAINTEST = 0.13  # the weight of a candidate that is still shown


class _Mark(NamedTuple):
    move: Move
    text: str
    fill: str
    ink: str = "#fff"
    weight: float = 1


def readings(
    game: Game, state: State, viewer: int, opinion: Opinion, played: int | None = None
) -> dict[str, list[Shape]]:
    """The marks of each of `READINGS`, if there is a picture. The `played` move is always shown."""
    if not (picture := picture_of(game, state, viewer)):
        return {name: [] for name in READINGS}
    line = _best_line(picture, game, state, viewer, opinion.candidates[0].actions)
    frame = [_frame(picture.moves[played])] if played in picture.moves else []
    figures = (name for name in READINGS if name != "line")
    found = {n: _candidates(game, picture, opinion, available(n, opinion), played) for n in figures}
    return {name: frame + shapes for name, shapes in (found | {"line": line}).items()}


def available(name: str, opinion: Opinion) -> str:
    """Without a search, the policy stands in for visits, and for values if there are none."""
    valued = name == "value" and opinion.candidates[0].value is not None
    return name if opinion.simulations or name == "line" or valued else "policy"


def answer(picture: Picture, action: int | None, good: Sequence[int]) -> list[Shape]:
    """A test position's good moves, and whether `action` is one."""
    moves, verdict = picture.moves, ("✓", _BEST) if action in good else ("✕", _WRONG)
    played = [_Mark(moves[action], *verdict)] if action is not None and action in moves else []
    return _pointers(
        picture, played + [_Mark(moves[a], "", _BEST, weight=0) for a in good if a in moves]
    )


def ownership(picture: Picture, owners: Sequence[float]) -> list[Shape]:
    """A square on each place, as large as its owner is certain."""
    squares = []
    for (x, y), owner in zip(picture.places, owners, strict=False):
        side, fill = abs(owner) / 2, picture.sides[owner <= 0][1]
        corner = {"x": x - side / 2, "y": y - side / 2}
        squares.append(svg("rect", width=side, height=side, fill=fill, class_="owner", **corner))
    return [svg("g", *squares, opacity=0.8)]


def graph(laid: LaidGraph) -> list[Shape]:
    """Edges are coloured by their relation. A node for several places ties them together."""
    purple = _RELATIONS[0]
    pairs = (ends for node in laid.nodes for ends in itertools.combinations(node.members, 2))
    ties = [ends for ends in pairs if math.dist(*ends) < 1.01]
    return [
        svg("g", *(_segment(ends, purple, 0.3) for ends in ties), opacity=0.55),
        *(_segment(edge.ends, _colour(edge), 0.04) for edge in laid.edges),
        *(_arrowhead(edge) for edge in laid.edges if edge.directed),
        *(_dot(edge.ends[1], 0.05, "#fff", purple) for edge in laid.edges if edge.outside),
        *(_dot(n.at, 0.2 if len(n.members) > 1 else 0.09, purple, "#fff") for n in laid.nodes),
    ]


def _candidates(
    game: Game, picture: Picture, opinion: Opinion, name: str, played: int | None
) -> list[Shape]:
    """The chosen move and the likeliest, each with its visits, policy or expected score."""
    by_policy = name == "policy" or not opinion.simulations
    sizes = {c: c.policy if by_policy else c.visits for c in opinion.candidates}
    marks, largest = [], max(sizes.values())
    best, *others = sizes
    for candidate in (best, *sorted(others, key=lambda c: (c.action != played, -sizes[c]))):
        weight = math.sqrt(sizes[candidate] / largest)
        wanted = candidate is best or candidate.action == played or weight > _FAINTEST
        if wanted and candidate.action in picture.moves:
            percent = 100 * candidate.policy
            texts = {
                "visits": f"{candidate.visits}",
                "policy": f"{percent:.{int(percent < 0.95)}f}",
                "value": "?" if candidate.value is None else _brief(game, candidate.value),
            }
            fill = _BEST if candidate is best else _PLAYED if candidate.action == played else _OTHER
            marks.append(_Mark(picture.moves[candidate.action], texts[name], fill, weight=weight))
    return _pointers(picture, marks[: _SHOWN // 2 if _has_arrows(marks) else _SHOWN])


def _brief(game: Game, value: float) -> str:
    score = game.payoffs.score(value)
    return points(score).replace(",", "") if game.payoffs.is_scored else f"{100 * score:.0f}"


def _best_line(
    picture: Picture, game: Game, state: State, viewer: int, actions: Iterable[int]
) -> list[Shape]:
    """Its moves are numbered in their players' colours."""
    marks = []
    for number, action in enumerate(actions, 1):
        then = picture_of(game, state, viewer)
        if then and action in then.moves and state.current_player() >= 0:
            fill = picture.sides[state.current_player()][1]
            marks.append(_Mark(then.moves[action], str(number), fill, _ink_on(fill)))
        state = state.child(action)
    marks = marks[: _SHOWN // 2] if _has_arrows(marks) else marks
    ghosts = (m.move.preview for m in marks if m.move.preview and not _has_arrows([m]))
    return [svg("g", *ghosts, opacity=0.6), *_pointers(picture, marks)]


def _pointers(picture: Picture, marks: list[_Mark]) -> list[Shape]:
    """The foremost comes first. Badges lie over all arrows, and stay small on a small board."""
    distinct: dict[tuple, _Mark] = {}
    for mark in marks:
        distinct.setdefault((mark.move.at, *mark.move.spots), mark)
    arrows, badges = [], []
    for mark in reversed(distinct.values()):
        spot, at = mark.move.spots[-1], mark.move.at
        radius = min(0.46 * min(spot.width, spot.height) ** 2, picture.box[2] / 36 + 0.09)
        if _has_arrows([mark]):
            (x, y, *_), radius = mark.move.spots[0], 0.65 * radius
            length = max(math.dist((x, y), at), 0.6)
            arrows.append(_arrow(mark, length))
            at = at[0] - 0.55 * (at[0] - x) / length, at[1] - 0.55 * (at[1] - y) / length
        badges.append(_badge(mark, at, radius))
    return arrows + badges


def _has_arrows(marks: list[_Mark]) -> bool:
    return any(len(mark.move.spots) > 1 for mark in marks)


def _badge(mark: _Mark, at: Point, radius: float) -> Shape:
    size = radius * (0.66 if len(mark.text) > 3 else 0.8 if len(mark.text) > 2 else 1)
    disc = _dot(at, radius, mark.fill, mark.ink, radius / 12)
    text = label(mark.text, *at, size, mark.ink)
    return svg("g", disc, text, opacity=0.6 + 0.4 * mark.weight, font_weight=650, class_="badge")


def _frame(move: Move) -> Shape:
    """Around where the move ends."""
    (x, y), side = move.at, 0.94 * min(move.spots[-1].width, move.spots[-1].height, 1)
    square = {"x": x - side / 2, "y": y - side / 2, "width": side, "height": side, "rx": 0.1}
    return svg("rect", fill="none", stroke=_PLAYED, stroke_width=0.06, class_="played", **square)


def _arrow(mark: _Mark, length: float) -> Shape:
    half, neck = 0.03 + 0.05 * mark.weight, length - 0.32
    return svg(
        "path",
        d=f"M.25 {half:.3f}H{neck:.3f}v.13L{length:.3f} 0L{neck:.3f} {-half - 0.13:.3f}v.13H.25z",
        transform=_along(mark.move.spots[0][:2], mark.move.at, origin=mark.move.spots[0][:2]),
        fill=mark.fill,
        opacity=0.8,
        stroke="#0008",
        stroke_width=0.015,
    )


def _arrowhead(edge: Edge) -> Shape:
    turned = _along(*edge.ends, origin=edge.ends[1])
    return svg("path", d="M-.1 0l-.2 .08v-.16z", transform=turned, fill=_colour(edge))


def _along(start: Point, end: Point, origin: Point) -> str:
    """A transform whose x axis points the way from `start` to `end`."""
    degrees = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
    return f"translate({origin[0]:g} {origin[1]:g}) rotate({degrees:.1f})"


def _segment(ends: tuple[Point, Point], colour: str, width: float) -> Shape:
    path = "M{:g} {:g}L{:g} {:g}".format(*ends[0], *ends[1])
    return svg("path", d=path, stroke=colour, stroke_width=width, stroke_linecap="round")


def _dot(at: Point, radius: float, fill: str, rim: str, width: float = 0.035) -> Shape:
    return svg("circle", cx=at[0], cy=at[1], r=radius, fill=fill, stroke=rim, stroke_width=width)


def _colour(edge: Edge) -> str:
    return _RELATIONS[edge.relation % len(_RELATIONS)]


def _ink_on(colour: str) -> str:
    """Black or white, whichever can be read on it. It takes any but #rrggbb for dark."""
    try:
        red, green, blue = bytes.fromhex(colour[1:])
    except ValueError:
        return "#fff"
    return "#17181b" if 0.3 * red + 0.6 * green + 0.1 * blue > 150 else "#fff"
