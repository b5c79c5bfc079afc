"""The board, for the web page and for notebooks."""

import itertools

from azero.rules.game import State
from azero.rules.picture import Picture, Point, Shape, label, svg
from azero_games.chess.notation import LAST_QUIET_PLY, is_in_check, ranks_of, reopened, uci

SIDES = ("Black", "#34363d"), ("White", "#fdfcf7")
_FILES = "abcdefgh"
_LIGHT, _DARK, _OUTLINE = "#eee3cb", "#a98a66", "#1b1c20"


def _ball(x: float, y: float, r: float) -> str:
    return f"M{x - r} {y}a{r} {r} 0 1 0 {2 * r} 0a{r} {r} 0 1 0 {-2 * r} 0z"


def _bar(y: float, width: float, height: float) -> str:
    end = f"a{height / 2} {height / 2} 0 0 1 0"
    return f"M{50 - width / 2} {y}h{width}{end} {height}h{-width}{end} {-height}z"


# On a square of 100: the parts of each piece from back to front, and then its engraving.
_FOOT = "M25 88h50a2 2 0 0 0 2-2v-3c0-5-4-8-8-8H31c-4 0-8 3-8 8v3a2 2 0 0 0 2 2z"
_PIECES = {
    "p": (
        [
            "M28 88c-2-13 13-14 16-36h12c3 22 18 23 16 36z",
            _ball(50, 34, 12),
            _bar(45, 22, 7),
        ],
        "",
    ),
    "r": (
        ["M32 75l4-35h28l4 35z", "M28 17h10v8h7v-8h10v8h7v-8h10v16l-7 7H35l-7-7z", _FOOT],
        "M38 40h24M35 75h30",
    ),
    "n": (
        [
            "M32 75c0-13 13-16 17-28-5 3-10 4-14 6-3 2-4 6-8 6-5-1-10-5-9-11 3-7 8-12 12-19 "
            "2-3 4-5 7-6l1-11 9 9c20 1 29 22 24 54z",
            _FOOT,
        ],
        "M36 34l1.5-1.5M25 49l.5-1M53 28c10 6 13 20 11 39M35 75h30",
    ),
    "b": (
        [
            "M35 75l7-11h16l7 11z",
            "M50 20c11 9 18 18 18 27 0 6-4 11-8 14H40c-4-3-8-8-8-14 0-9 7-18 18-27z",
            _ball(50, 16, 5),
            _bar(60, 24, 6),
            _FOOT,
        ],
        "M56 34l-7 13M35 75h30",
    ),
    "q": (
        [
            "M31 75L16 33l18 18-2-29 12 26 6-31 6 31 12-26-2 29 18-18-15 42z",
            *(_ball(x, y, 4.5) for x, y in [(15, 30), (31, 20), (50, 15), (69, 20), (85, 30)]),
            _FOOT,
        ],
        "M34 66c10-4 22-4 32 0M35 75h30",
    ),
    "k": (
        [
            "M47 7h6v6h6v6h-6v10h-6V19h-6v-6h6z",
            "M50 26c6 0 9 5 9 9 0 7-9 20-9 20s-9-13-9-20c0-4 3-9 9-9z",
            "M32 75c-2-10-16-14-16-26 0-8 6-13 14-13 9 0 16 7 20 16 4-9 11-16 20-16 8 0 14 5 14 13 "
            "0 12-14 16-16 26z",
            _FOOT,
        ],
        "M50 54v9M34 66c10-4 22-4 32 0M35 75h30",
    ),
}


def picture_of(state: State, viewer: int) -> Picture:
    def place(square: str) -> Point:
        x, y = _FILES.index(square[0]), 8 - int(square[1])
        return (x, y) if viewer else (7 - x, 7 - y)

    layout, mover = str(state).split()[:2]
    letters = "".join(reversed(ranks_of(layout)))
    squares = [file + rank for rank, file in itertools.product("87654321", _FILES)]
    pieces = {square: p for square, p in zip(squares, letters, strict=True) if p != "."}
    last = "".join(move.to_lan() for move in state.moves_history()[-1:])

    ranks = "12345678" if mover == "w" else "87654321"  # encoders see the board as the mover does
    cells = [place(file + rank) for rank, file in itertools.product(ranks, _FILES)]
    picture = Picture((-0.8, -0.8, 8.6, 8.6), SIDES, cells=cells, caption=_caption(state))
    picture.add(svg("rect", x=-0.8, y=-0.8, width=8.6, height=8.6, rx=0.12, fill="#4f3d2b"))
    for n, name in enumerate(_FILES):
        x, y = place(f"{name}{n + 1}")
        picture.add(label(name, x, 7.64, 0.18, _LIGHT), label(str(n + 1), -0.65, y, 0.18, _LIGHT))
    picture.add(svg("rect", x=-0.5, y=-0.5, width=8, height=8, fill=_LIGHT))
    picture.add(*(_square(at, _DARK) for at in map(place, squares) if sum(at) % 2))
    picture.add(*(_square(place(s), "#f5d33f80") for s in (last[:2], last[2:4]) if s))
    if is_in_check(state):
        x, y = place(squares[letters.index("K" if mover == "w" else "k")])
        picture.add(svg("circle", cx=x, cy=y, r=0.48, fill="#e5281bb0", class_="check"))
    picture.add(*(_piece(letter, place(square)) for square, letter in pieces.items()))

    for action in [] if state.is_chance_node() else state.legal_actions():
        move = uci(state, action)
        origin, target, letter = place(move[:2]), place(move[2:4]), move[4:] or pieces[move[:2]]
        piece = _piece(letter.upper() if mover == "w" else letter, target)
        picture.offer(action, origin, target, preview=piece)
    return picture


def _caption(state: State) -> str:
    if not state.is_terminal():
        return "Check." if is_in_check(state) else ""
    if not state.board().has_legal_moves():
        return "Checkmate." if state.returns()[0] else "Stalemate."
    if reopened(state).is_terminal():
        return "Drawn: neither side has enough material to mate."
    if int(str(state).split()[4]) > LAST_QUIET_PLY:
        return "Drawn by the fifty-move rule."
    return "Drawn by threefold repetition."


def _square(place: Point, colour: str) -> Shape:
    return svg("rect", x=place[0] - 0.5, y=place[1] - 0.5, width=1, height=1, fill=colour)


def _piece(letter: str, place: Point) -> Shape:
    (parts, engraving), white = _PIECES[letter.lower()], letter.isupper()
    return svg(
        "g",
        *(svg("path", d=part) for part in parts),
        svg("path", d=engraving, fill="none", stroke=_OUTLINE if white else "#d9d6cc"),
        transform=f"translate({place[0] - 0.5} {place[1] - 0.5}) scale(.01)",
        fill=SIDES[white][1],
        stroke=_OUTLINE,
        stroke_width=2.8,
        stroke_linejoin="round",
        stroke_linecap="round",
    )
