"""FEN, SAN and UCI text. OpenSpiel trusts what it is given, so it is checked here first."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel

from azero.base.errors import UserError
from azero.rules.game import State, quiet_openspiel
from azero_games.chess.actions import ACTIONS, CASTLE_LONG, CASTLE_SHORT
from azero_games.chess.encoder import WHITE
from azero_games.chess.moves import SOURCE, TARGET, attacks_king, moves_of

LAST_QUIET_PLY = 99  # of the fifty-move clock, before OpenSpiel ends the game

_FEN = re.compile(
    r"((?:[KQRBNPkqrbnp1-8]{1,8}/){7}[KQRBNPkqrbnp1-8]{1,8}) ([wb]) (-|[KQkq]{1,4}) (-|[a-h][36])"
    r"(?: (\d{1,4})(?: (\d{1,4}))?)?"
)
_MOVE = re.compile(r"([KQRBNP])?([a-h])?([1-8])?[-x:]?([a-h][1-8])[=/]?([QRBNqrbn])?")
# Figurines, the Cyrillic twins of a, c, e, x and O, a dash and a multiplication sign.
_SYMBOLS = str.maketrans(
    "♔♕♖♗♘♙♚♛♜♝♞♟\u0430\u0441\u0435\u0445\u041e\u2013\xd7", "KQRBNPKQRBNPacexO-x"
)
_MARKS = re.compile(r"(?:(?<=[2-7O+!?])N|\W)+$")  # such as +, !? and the N of a novelty
_TYPES = {
    letter: getattr(pyspiel.chess, name)
    for letter, name in zip(
        [*"KQRBNP", ""], ["KING", "QUEEN", "ROOK", "BISHOP", "KNIGHT", "PAWN", "EMPTY"], strict=True
    )
}
_CASTLING = {"K": "e1K h1R", "Q": "e1K a1R", "k": "e8k h8r", "q": "e8k a8r"}


def state_from_fen(spiel: pyspiel.Game, fen: str) -> State:
    def bad(reason: str) -> UserError:
        return UserError(f"bad FEN {fen[:100]!r}: {reason}")

    fields = _FEN.fullmatch(" ".join(fen.split()))
    if not fields:
        raise bad("expected the board, the side to move, castling and en passant")
    layout, mover, castling, passant, clock, number = fields.groups()
    ranks = ranks_of(layout)
    if any(len(rank) != 8 for rank in ranks):
        raise bad("a rank does not have 8 squares")
    board = {
        f"{f}{r}": p
        for r, rank in enumerate(ranks, 1)
        for f, p in zip("abcdefgh", rank, strict=True)
    }
    if layout.count("K") != 1 or layout.count("k") != 1:
        raise bad("each side needs one king")
    if max(sum(map(side, layout)) for side in (str.isupper, str.islower)) > 16:
        raise bad("a side has over 16 pieces")
    if "p" in (ranks[0] + ranks[7]).lower():
        raise bad("a pawn is on the first or last rank")
    for right in castling.strip("-"):
        if any(board[place[:2]] != place[2] for place in _CASTLING[right].split()):
            raise bad(f"the king or rook for castling right {right} is not at home")
    if passant != "-":
        rank, pawn_rank, pawn = ("6", "5", "p") if mover == "w" else ("3", "4", "P")
        if passant[1] != rank or board[passant] != "." or board[passant[0] + pawn_rank] != pawn:
            raise bad(f"no pawn has just passed {passant}")
    rights = "".join(right for right in "KQkq" if right in castling) or "-"
    try:
        with quiet_openspiel():
            state = spiel.new_initial_state(
                f"{layout} {mover} {rights} {passant} {clock or 0} {max(1, int(number or 1))}"
            )
    except pyspiel.SpielError:
        raise bad("OpenSpiel cannot set it up") from None
    if attacks_king(_board(layout, mover)):
        raise bad("the side that is not to move is in check")
    return state


def uci(state: State, action: int) -> str:
    return str(pyspiel.chess.action_to_move(action, state.board()).to_lan())


def reopened(state: State) -> State:
    """The position without its past. A full fifty-move clock is set back by one ply.

    Where neither side can mate, it is still terminal: see `playable`.
    """
    *position, clock, number = str(state).split()
    fen = " ".join([*position, str(min(int(clock), LAST_QUIET_PLY)), number])
    return state.get_game().new_initial_state(fen)


def is_in_check(state: State) -> bool:
    """Whether the side to move is."""
    layout, mover = str(state).split()[:2]
    return bool(attacks_king(_board(layout, "b" if mover == "w" else "w")))


def playable(state: State) -> list[int]:
    """The moves that the rules of chess allow, also where OpenSpiel has declared a draw."""
    if legal := state.legal_actions() or reopened(state).legal_actions():
        return list(legal)
    boards = _board(*str(state).split()[:2])[None]
    moves, (count,) = moves_of(boards, np.array([-1]), np.zeros((1, 2), np.uint8))
    return sorted(ACTIONS[moves[0, :count, SOURCE], moves[0, :count, TARGET], 0].tolist())


def _board(layout: str, mover: str) -> np.ndarray:
    """As the kernels take it."""
    pieces = "".join(ranks_of(layout) if mover == "w" else ranks_of(layout.swapcase())[::-1])
    return np.array(["pnbrqk.KQRBNP".index(piece) - 6 for piece in pieces], np.int8)


def ranks_of(layout: str) -> list[str]:
    """From the first to the eighth, with a dot for each empty square."""
    return re.sub(r"\d", lambda gap: "." * int(gap[0]), layout).split("/")[::-1]


def matching_actions(state: State, text: str, legal: Sequence[int]) -> list[int]:
    """Those that fit SAN, long algebraic or UCI text: one, if the text is good."""
    mover = state.current_player()
    white = mover == WHITE if mover >= 0 else " w " in str(state)
    actions, pieces, squares = _meaning(text, white)
    board, found = state.board(), []
    for action in actions.intersection(legal):
        move = pyspiel.chess.action_to_move(action, board)
        if not pieces or (
            (move.piece.type, move.promotion_type) in pieces
            and (action < CASTLE_LONG or squares.fullmatch(move.to_lan()))
        ):
            found.append(action)
    # In Chess960, a king may step to the square where castling would put it.
    return sorted([action for action in found if action < CASTLE_LONG] or found)


@functools.lru_cache(1 << 15)
def _meaning(text: str, white: bool) -> tuple[frozenset[int], set[tuple[Any, Any]], re.Pattern]:
    """The actions that fit its squares, each piece and promotion that fits, and its UCI's form."""
    text = re.sub(r"\s*e\.?p\.?", "", text.strip().translate(_SYMBOLS))
    text = _MARKS.sub("", text)
    wing = {"OO": CASTLE_SHORT, "OOO": CASTLE_LONG}.get(re.sub("[0o]", "O", text.replace("-", "")))
    if wing or not (move := _MOVE.fullmatch(text)):
        return frozenset([wing] if wing else []), set(), _MOVE
    piece, file, rank, target, promotion = move.groups("")
    if not piece and not rank:
        piece, file = "P", file or target[0]
    squares = re.compile(f"{file or '.'}{rank or '.'}{target}")
    names = [f + r for r in ("12345678" if white else "87654321") for f in "abcdefgh"]
    sources = [n for n, name in enumerate(names) if squares.fullmatch(name + target)]
    actions = ACTIONS[sources, names.index(target), "qrbn".index(promotion.lower())].tolist()
    pieces = {(_TYPES[each], _TYPES[promotion.upper()]) for each in piece or "KQRBNP"}
    return frozenset([*actions, CASTLE_LONG, CASTLE_SHORT]), pieces, squares


def action_named(state: State, text: str, legal: Sequence[int]) -> int:
    actions = matching_actions(state, text[:40], legal)
    if len(actions) > 1:
        choices = " or ".join(state.action_to_string(WHITE, action) for action in actions)
        raise UserError(f"{text!r} is ambiguous: write {choices}")
    if not actions:
        raise UserError(f"{text[:40]!r} is not a legal move here; write SAN (Nf3) or UCI (g1f3)")
    return actions[0]


def play_on(state: State, text: str) -> tuple[State, int, bool]:
    """Makes the move, also past an unclaimed draw, in this state or a reopened one.

    Returns that state, the action, and whether OpenSpiel took it for a legal one.
    """
    if not (legal := state.legal_actions()):
        legal = (state := reopened(state)).legal_actions()
    action = action_named(state, text, legal or playable(state))
    state.apply_action(action)
    return state, action, bool(legal)
