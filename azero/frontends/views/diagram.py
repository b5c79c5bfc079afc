"""Finds a board in a game's text, by watching what random moves change in it.

OpenSpiel's tensors do not say what their planes mean or which way is up. Its text shows both.
"""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from azero.rules.game import Game, State

_MOVES, _MOVES_A_GAME = 900, 150
_EMPTY = ".", "-", "+", "_", "·", "__"
_FULL = 0.8  # a board that has this share of a rectangle's cells has them all
_FEWEST_CELLS = 6
_RANKS = re.compile(r"((?:[\w+~]+/){4,}[\w+~]+)(.*)")  # as in a FEN
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

Place = tuple[int, int]  # a column and a line of the text
Rows = list[Sequence[str]]  # the symbols of each line
Changes = dict[Place, tuple[str, str]]  # the symbol before and after


@dataclass(frozen=True)
class Diagram:
    cells: dict[Place, int]  # with their numbers in reading order
    empty: str
    owners: dict[str, int]  # of the symbols that are one player's

    def owner(self, symbol: str) -> int | None:
        """A piece that was never seen goes by its case, if the others do."""
        alike = {p for s, p in self.owners.items() if s.isupper() == symbol.isupper()}
        by_case = len(alike) == 1 and any(map(str.isalpha, symbol))
        return self.owners.get(symbol, alike.pop() if by_case else None)


def plain(text: str) -> str:
    """Without a terminal's colours."""
    return _COLOUR.sub("", text)


def rows_of(game: Game, state: State) -> Rows:
    """Brackets around the last move are left out, and so are the bars around a wide symbol."""
    lines = plain(game.draw(state)).split("\n")
    if found := _RANKS.fullmatch(lines[0]):
        ranks = (re.sub(r"\d+", lambda gap: "." * int(gap[0]), r) for r in found[1].split("/"))
        return [*(re.findall(r"\+?[^~]~?", rank) for rank in ranks), found[2], *lines[1:]]
    return [
        re.findall(r"\|(\w\w)\|", line)
        if re.fullmatch(r"(\|\w\w\|)+", line)
        else re.sub(r"\[(\S)]", r" \1 ", line)
        for line in lines
    ]


def symbol_at(rows: Rows, place: Place) -> str:
    column, line = place
    return rows[line][column] if line < len(rows) and column < len(rows[line]) else " "


def changes(before: Rows, after: Rows) -> Changes:
    return {
        (column, line): (old, new)
        for line, pair in enumerate(itertools.zip_longest(before, after, fillvalue=""))
        if pair[0] != pair[1]
        for column, (old, new) in enumerate(itertools.zip_longest(*pair, fillvalue=" "))
        if old != new
    }


@functools.lru_cache(64)
def diagram_of(game: Game) -> Diagram | None:
    """The cells are the places that are sometimes empty. None if the text has no board."""
    moves = list(itertools.islice(_random_moves(game), _MOVES))
    swaps = [
        (place, pair)
        for _, rows, changed in moves
        for place, pair in changed.items()
        if " " not in pair and not {":", "="} & set(rows[place[1]])  # not in a line of facts
    ]
    empties = Counter(symbol for _, pair in swaps for symbol in pair if symbol in _EMPTY)
    if not empties:
        return None
    empty, first = empties.most_common(1)[0][0], moves[0][1]
    seen = {place for place, pair in swaps if empty in pair}
    seen |= {(x, y) for y, row in enumerate(first) for x, s in enumerate(row) if s == empty}
    columns, lines = ({place[axis] for place in seen} for axis in (0, 1))
    if len(seen) >= _FULL * len(columns) * len(lines):
        seen |= {p for p in itertools.product(columns, lines) if symbol_at(first, p) != " "}
    if len(seen) < _FEWEST_CELLS or min(len(columns), len(lines)) < 2:
        return None
    cells = {place: n for n, place in enumerate(sorted(seen, key=lambda place: place[::-1]))}
    owners, symbols = _owners(moves, cells, empty), {pair[1] for p, pair in swaps if p in cells}
    counts = any(symbol.isdigit() for symbol in symbols - owners.keys())  # as of seeds in a pit
    return None if counts else Diagram(cells, empty, owners)


def _random_moves(game: Game) -> Iterator[tuple[int, Rows, Changes]]:
    """The mover, the text before its move, and what that changes with any roll after it."""
    rng = np.random.default_rng(0)
    for _ in range(_MOVES):
        game.roll(state := game.initial_state(), rng)
        rows = rows_of(game, state)
        while not state.is_terminal() and state.move_number() < _MOVES_A_GAME:
            mover, before = state.current_player(), rows
            state.apply_action(game.random_action(state, rng))
            game.roll(state, rng)
            rows = rows_of(game, state)
            yield mover, before, changes(before, rows)


def _owners(
    moves: list[tuple[int, Rows, Changes]], cells: dict[Place, int], empty: str
) -> dict[str, int]:
    """A symbol is a player's if that player alone adds to it, or else if it alone moves it."""
    adders, movers = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for mover, _, changed in moves:
        old, new = (Counter(s[n] for p, s in changed.items() if p in cells) for n in (0, 1))
        for symbol in new.keys() - {empty}:
            (adders if new[symbol] > old[symbol] else movers)[symbol].add(mover)
    return {symbol: min(own) for symbol, own in (movers | adders).items() if len(own) == 1}
