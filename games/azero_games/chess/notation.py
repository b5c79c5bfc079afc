"""FEN, SAN and UCI text. OpenSpiel trusts what it is given, so it is checked here first."""

import re

import pyspiel

from azero.errors import UserError
from azero.game import State, quiet_openspiel

_FEN = re.compile(
    r"((?:[KQRBNPkqrbnp1-8]{1,8}/){7}[KQRBNPkqrbnp1-8]{1,8}) ([wb]) (-|[KQkq]{1,4}) (-|[a-h][36])"
    r"(?: (\d{1,4})(?: (\d{1,4}))?)?"
)
_MOVE = re.compile(r"([KQRBNP])?([a-h])?([1-8])?[-x:]?([a-h][1-8])=?([QRBNqrbn])?")
_CASTLING = {"K": "e1K h1R", "Q": "e1K a1R", "k": "e8k h8r", "q": "e8k a8r"}


def state_from_fen(spiel: pyspiel.Game, fen: str) -> State:
    def bad(reason: str) -> UserError:
        return UserError(f"bad FEN {fen[:100]!r}: {reason}")

    fields = _FEN.fullmatch(" ".join(fen.split()))
    if not fields:
        raise bad("expected the board, the side to move, castling and en passant")
    layout, mover, castling, passant, clock, number = fields.groups()
    ranks = re.sub(r"\d", lambda gap: "." * int(gap[0]), layout).split("/")[::-1]
    if any(len(rank) != 8 for rank in ranks):
        raise bad("a rank does not have 8 squares")
    board = {
        f"{f}{r}": p
        for r, rank in enumerate(ranks, 1)
        for f, p in zip("abcdefgh", rank, strict=True)
    }
    if layout.count("K") != 1 or layout.count("k") != 1:
        raise bad("each side needs one king")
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
    if any(board[uci(state, action)[2:4]] in "Kk" for action in state.legal_actions()):
        raise bad("the side that is not to move is in check")
    return state


def uci(state: State, action: int) -> str:
    return str(pyspiel.chess.action_to_move(action, state.board()).to_lan())


def matching_actions(state: State, text: str) -> list[int]:
    """The legal moves that fit SAN, long algebraic or UCI text: one, if the text is good."""
    text = text.strip().removesuffix("e.p.").rstrip("+#!? ")
    sans = {action: state.action_to_string(action).rstrip("+#") for action in state.legal_actions()}
    if (castle := text.upper().replace("0", "O")) in ("O-O", "O-O-O"):
        return [action for action, san in sans.items() if san == castle]
    if not (move := _MOVE.fullmatch(text)):
        return []
    piece, file, rank, target, promotion = move.groups("")
    piece = piece or ("" if file and rank else "P")
    pattern = f"{file or '.'}{rank or '.'}{target}{promotion.lower()}"
    return [
        action
        for action, san in sans.items()
        if re.fullmatch(pattern, uci(state, action))
        and piece in ("", "P" if san[0].islower() else san[0].replace("O", "K"))
    ]
