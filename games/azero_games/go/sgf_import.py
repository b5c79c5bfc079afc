"""From SGF to games whose moves are targets."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

import pyspiel
from sgfmill.sgf_grammar import text_value

from azero.base.errors import UserError
from azero.base.files import read_limited
from azero.rules.formats import check_length, read_each
from azero.rules.game import State, quiet_openspiel
from azero.rules.records import GameRecord, Imported
from azero_games.go.board import fixed_handicap, most_fixed_stones, rectangle, vertex
from azero_games.go.rule_sets import CHINESE, Rules, rules_named
from azero_games.go.setup import Setup, playable
from azero_games.go.sgf_syntax import Node, main_lines
from azero_games.go.sgf_terms import komi_of, result_of

_PLACING = {"B", "W", "AB", "AW", "AE"}


class MainLine(NamedTuple):
    setup: Setup  # with the komi for a count by area, which has White's points for a handicap
    moves: list[tuple[int, int]]  # the player and the action, after the set-up
    skipped: int  # the file's moves before those, which place handicap stones
    value: float | None  # for Black
    ending: str
    komi: float  # as it is written
    handicap: int  # stones
    rules: Rules | None  # if it names any that are known

    @property
    def game(self) -> str:
        return "go" if self.setup.size == 19 else f"go(board_size={self.setup.size})"


def read_sgf(file: IO[bytes]) -> Iterator[Imported | str]:
    """Each game, or why it cannot be represented."""
    return read_each(_imported, main_lines(read_limited(file)))


def main_line(nodes: list[Node]) -> MainLine:
    def field(name: str) -> str:
        values = next((node[name] for node in nodes if node.get(name)), [b""])
        return values[0].decode().strip()

    if field("GM") not in ("", "1"):
        raise UserError(f"it is not Go: it has GM[{field('GM')[:9]}]")
    sides = set((field("SZ") or "19").replace(" ", "").split(":"))
    if len(sides) > 1 or not re.fullmatch("0?[2-9]|1[0-9]", side := sides.pop()):
        raise UserError(f"its board is SZ[{field('SZ')[:9]}], and must be a square from 2 to 19")
    size = int(side)
    stones, moves = _stones_and_moves(nodes, size)
    written = len(moves)
    handicap = int(field("HA")) if re.fullmatch("[0-9]{1,3}", field("HA")) else 0
    if handicap > 1 and not stones:
        stones = dict.fromkeys(_handicap_stones(moves, handicap, size), 0)
    black, white = stones_of(stones)
    turn = field("PL").upper()[:1] or "BW"[handicap > 1]
    mover = moves[0][0] if moves else int(turn in "W2")
    # Sina and the Nihon Ki-in give the komi as KO. Fox names itself in a second AP.
    root = {name: b" ".join(nodes[0].get(name, [])).decode() for name in ("KO", "AP")}
    komi = komi_of(field("KM") or root["KO"], root["AP"], field("RU"))
    value, ending = result_of(field("RE")) if komi is not None else (None, "no result")
    komi, handicap = komi or 0.0, handicap if len(black) == handicap > 1 else 0
    rules = rules_named(field("RU")[:200])
    area_komi = (rules or CHINESE).area_komi(komi, handicap, len(black) - len(white), mover)
    setup = Setup(size, area_komi, black, white, mover)
    return MainLine(setup, moves, written - len(moves), value, ending, komi, handicap, rules)


def stones_of(owners: Mapping[int, int | None]) -> list[tuple[int, ...]]:
    """Black's points and White's, from the player who has each."""
    return [tuple(sorted(p for p in owners if owners[p] == player)) for player in (0, 1)]


def _stones_and_moves(nodes: list[Node], size: int) -> tuple[dict[int, int], list[tuple[int, int]]]:
    """Who has each set-up point, and the moves. Edits after the last one are left out."""
    stones, moves, actions = dict[int, int](), list[tuple[int, int]](), actions_by_name(size)
    edited_at = 0
    for name, value in ((k, v) for node in nodes for k in node if k in _PLACING for v in node[k]):
        if name in ("B", "W"):
            if edited_at:
                raise UserError(f"stones are added or removed after move {edited_at}")
            if (action := actions.get(value.strip().lower())) is None:
                text = value[:9].decode("ascii", "replace")
                raise UserError(f"move {len(moves) + 1}, {name}[{text}], is off the board")
            moves.append((int(name == "W"), action))
        elif moves:
            edited_at = len(moves)
        else:
            for point in points_in(value, size):
                stones.pop(point, None)
                if name != "AE":
                    stones[point] = int(name == "AW")
    check_length(moves)
    return stones, moves


@functools.cache
def actions_by_name(size: int) -> dict[bytes, int]:
    """SGF counts rows from the top."""
    passes = dict.fromkeys([b"", b"tt", b"pass"], size * size)
    return passes | {bytes([97 + p % size, 96 + size - p // size]): p for p in range(size * size)}


def points_in(value: bytes, size: int) -> list[int]:
    """One point, or a rectangle between two corners."""
    corners = [actions_by_name(size).get(text.strip().lower()) for text in value.split(b":", 1)]
    if corners == [size * size]:
        return []
    on_board = [corner for corner in corners if corner is not None and corner < size**2]
    if len(on_board) < len(corners):
        text = value[:9].decode("ascii", "replace")
        raise UserError(f"the set-up stone [{text}] is off the board")
    return rectangle(on_board, size)


def _handicap_stones(moves: list[tuple[int, int]], handicap: int, size: int) -> list[int]:
    """Where none are set up: Black's first moves, which it removes, or the fixed points."""
    placed = [n for n, (_, action) in enumerate(moves) if action < size * size][:handicap]
    if len(placed) == handicap and not any(moves[n][0] for n in placed):
        points = [moves[n][1] for n in placed]
        del moves[: placed[-1] + 1]
        return points
    if moves and moves[0][0] and handicap <= most_fixed_stones(size):
        return fixed_handicap(handicap, size)
    return []


def _imported(nodes: list[Node]) -> Imported:
    """A move out of turn gets a pass before it. That pass is no target, nor is a repetition."""
    line = main_line(nodes)
    size, turn = line.setup.size, line.setup.mover
    state, actions, taught = line.setup.state(), [], []

    def play(state: State, action: int, is_target: bool) -> State:
        state = playable(state)
        state.apply_action(action)
        actions.append(action)
        taught.append(is_target and (action == size * size or not state.is_terminal()))
        return state

    with quiet_openspiel():
        for number, (player, action) in enumerate(line.moves, line.skipped + 1):
            if player != turn:
                state = play(state, size * size, False)
            try:
                state, turn = play(state, action, True), 1 - player
            except pyspiel.SpielError:
                move = f"{'BW'[player]} {vertex(action, size)}"
                raise UserError(f"move {number}, {move}, is suicide or is on a stone") from None
    record = GameRecord.of_moves(line.game, actions, line.value, line.ending).imitating(taught)
    record = dataclasses.replace(record, start=str(line.setup))
    names = [text_value(b"\n".join(nodes[0].get(key, []))).decode().strip() for key in ("PB", "PW")]
    return Imported(record, line.skipped + len(line.moves), tuple(names))
