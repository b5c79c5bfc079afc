"""Many games in plain SAN, played through side by side. It is ten times as quick as OpenSpiel.

It vouches only for games that are beyond doubt. Boards are as `bitboards` describes them.
Axes: G games, P plies, M moves.
"""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azero_games.chess.actions import ACTIONS, CASTLE_LONG
from azero_games.chess.bitboards import BISHOP, KING, KNIGHT, PAWN, QUEEN, ROOK
from azero_games.chess.features import SQUARE_CODES
from azero_games.chess.moves import EN_PASSANT, LONG, PROMOTION, moves_of
from azero_games.chess.tactics import square_codes

_SAN = re.compile(r"(?:([KQRBN])?([a-h])?([1-8])?x?([a-h][1-8])(?:=([QRBN]))?|O-O(-O)?)[+#]?[!?]*")
_GAMES_AT_ONCE = 1024  # their moves stay in the cache
_ANY = 8  # for a file or a rank that is not written
_BACK = np.array([ROOK, KNIGHT, BISHOP, QUEEN, KING, BISHOP, KNIGHT, ROOK])
_START = np.concatenate([_BACK, [PAWN] * 8, [0] * 32, [-PAWN] * 8, -_BACK]).astype(np.int8)
_MIRROR = np.arange(64) ^ 56
_LIGHT = (np.arange(64) + np.arange(64) // 8) % 2 == 1
_KING_HOME, _ROOK_HOMES = 4, np.array([0, 7])
_WINGS = ([1, 2, 3], [2, 3, 4]), ([5, 6], [4, 5, 6])  # long and short: empty, and not attacked


class Outcome(NamedTuple):
    actions: np.ndarray  # [P] int32
    value: float | None  # Black's, if the game ended on the board


@functools.lru_cache(1 << 16)
def code_of(word: str) -> int:
    """A move as six digits to the base 16, in the order of `_Named`; or 0 for any other word."""
    if not (move := _SAN.fullmatch(word)):
        return 0
    letter, file, rank, target, promotion, long = move.groups("")
    if not target:
        digits = KING, 4, _ANY, 2 if long else 6, _ANY, LONG + (not long)
    elif (letter and promotion) or (rank and not letter):
        return 0
    else:
        file = file or ("" if letter else target[0])
        digits = (
            " KQRBN".index(letter) if letter else PAWN,
            "abcdefgh".index(file) if file else _ANY,
            int(rank) - 1 if rank else _ANY,
            "abcdefgh".index(target[0]),
            int(target[1]) - 1,
            PROMOTION + "QRBN".index(promotion) if promotion else 0,
        )
    return sum(digit << 4 * place for place, digit in enumerate(digits))


class _Named(NamedTuple):
    """What the text of a move says. Each is [G, 1], and ranks are from the mover's side."""

    piece: np.ndarray
    file: np.ndarray
    rank: np.ndarray
    target_file: np.ndarray
    target_rank: np.ndarray
    kind: np.ndarray  # as in `tactics`, but 0 for en passant

    @classmethod
    def of(cls, codes: np.ndarray, black: bool) -> "_Named":
        named = cls(*(codes[:, None] >> 4 * np.arange(6)[:, None, None] & 15).astype(np.int8))
        rank, target_rank = (
            np.where(black & (rank != _ANY), 7 - rank, rank)
            for rank in (named.rank, named.target_rank)
        )
        return named._replace(rank=rank, target_rank=target_rank % _ANY)  # castling is on the first


def play_through(games: Sequence[np.ndarray]) -> list[Outcome | None]:
    """From the `code_of` each move. None if one is illegal, ambiguous, or in a dead position."""
    order, outcomes = np.argsort(list(map(len, games))).tolist(), dict[int, Outcome | None]()
    for start in range(0, len(order), _GAMES_AT_ONCE):
        some = order[start : start + _GAMES_AT_ONCE]
        outcomes.update(zip(some, _side_by_side([games[n] for n in some]), strict=True))
    return [outcomes[number] for number in range(len(games))]


def _side_by_side(games: Sequence[np.ndarray]) -> list[Outcome | None]:
    lengths = np.array(list(map(len, games)))
    starts, codes = np.cumsum(lengths) - lengths, np.concatenate(games)
    actions, sound = np.zeros(len(codes), np.int32), np.ones(len(games), bool)
    pieces, passants = np.tile(_START, (len(games), 1)), np.full(len(games), -1)
    rights = np.ones((2, len(games), 2), bool)  # to castle, by side and wing
    for ply in range(lengths.max()):
        live, black = np.flatnonzero(sound & (lengths > ply)), ply % 2
        named, boards = _Named.of(codes[starts[live] + ply], bool(black)), pieces[live]
        own_rights = rights[black, live]
        move, found = _find(boards, passants[live], own_rights, named)
        sound[live] = found & ~_is_dead(boards)
        live, boards, (source, target, kind) = live[found], boards[found], move[found].T
        is_castling = (kind >= LONG) & (kind < PROMOTION)
        plain = ACTIONS[source, target, np.maximum(kind - PROMOTION, 0)]
        actions[starts[live] + ply] = np.where(is_castling, CASTLE_LONG + kind - LONG, plain)
        passants[live] = _play(boards, source, target, kind)
        rights[black, live] &= (source[:, None] != _ROOK_HOMES) & (source[:, None] != _KING_HOME)
        rights[1 - black, live] &= target[:, None] != _ROOK_HOMES + 56
        pieces[live] = -boards[:, _MIRROR]
    values = _values(pieces, passants) * (2 * (lengths % 2) - 1) + 0.0
    return [
        Outcome(own, None if np.isnan(value) else value) if is_sound else None
        for own, value, is_sound in zip(
            np.split(actions, starts[1:]), values.tolist(), sound, strict=True
        )
    ]


def _find(
    boards: np.ndarray, passants: np.ndarray, rights: np.ndarray, named: _Named
) -> tuple[np.ndarray, np.ndarray]:
    """[G, 3] the legal move that each text names, and [G] whether there is just one."""
    castles = rights & (named.kind == [LONG, LONG + 1])
    if len(rows := np.flatnonzero(castles.any(1))):
        attacked = _attacked(boards[rows])
        for wing, (empty, safe) in enumerate(_WINGS):
            castles[rows, wing] &= ~boards[rows][:, empty].any(1) & ~attacked[:, safe].any(1)
    moves, counts = moves_of(boards, passants, castles.view(np.uint8))
    targets = moves[:, : counts.max(initial=0), 1]
    rows, columns = np.nonzero(targets == 8 * named.target_rank + named.target_file)
    (source, _, kind), wanted = moves[rows, columns].T, _Named(*(n[rows, 0] for n in named))
    fits = (columns < counts[rows]) & (boards[rows, source] == wanted.piece)
    fits &= (wanted.file == _ANY) | (wanted.file == source % 8)
    fits &= (wanted.rank == _ANY) | (wanted.rank == source // 8)
    fits &= kind * (kind != EN_PASSANT) == wanted.kind
    chosen = np.zeros((len(boards), 3), int)
    chosen[rows[fits]] = moves[rows[fits], columns[fits]]
    return chosen, np.bincount(rows[fits], minlength=len(boards)) == 1


def _play(
    boards: np.ndarray, source: np.ndarray, target: np.ndarray, kind: np.ndarray
) -> np.ndarray:
    """Makes a move on each. Gives the square that a pawn has passed, as the opponent sees it."""
    rows = np.arange(len(boards))
    piece = boards[rows, source]
    boards[rows, source] = 0
    boards[rows, target] = np.where(kind >= PROMOTION, QUEEN + kind - PROMOTION, piece)
    boards[kind == EN_PASSANT, target[kind == EN_PASSANT] - 8] = 0
    for wing, landing in enumerate((3, 5)):
        castling = kind == LONG + wing
        boards[castling, _ROOK_HOMES[wing]], boards[castling, landing] = 0, ROOK
    return np.where((piece == PAWN) & (target - source == 16), (source + 8) ^ 56, -1)


def _attacked(boards: np.ndarray) -> np.ndarray:
    """[G, 64] by the opponent."""
    return SQUARE_CODES.named(square_codes(boards))["other_attackers"] > 0


def _is_dead(boards: np.ndarray) -> np.ndarray:
    """[G]: a lone knight, or bishops of one colour, cannot mate."""
    kinds, dead = abs(boards), np.zeros(len(boards), bool)
    rows = np.flatnonzero(~((kinds == PAWN) | (kinds == ROOK) | (kinds == QUEEN)).any(1))
    knights, bishops = (kinds[rows] == KNIGHT).sum(1), kinds[rows] == BISHOP
    dead[rows] = knights + (bishops & _LIGHT).any(1) + (bishops & ~_LIGHT).any(1) <= 1
    return dead


def _values(boards: np.ndarray, passants: np.ndarray) -> np.ndarray:
    """[G] the mover's result, or NaN if the game could go on."""
    stuck = moves_of(boards, passants, np.zeros((len(boards), 2), np.uint8))[1] == 0
    mated = stuck & (_attacked(boards) & (boards == KING)).any(1)
    return np.where(mated, -1.0, np.where(stuck | _is_dead(boards), 0.0, np.nan))
