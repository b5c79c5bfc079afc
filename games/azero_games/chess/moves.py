"""Kernels for attacks and legal moves.

They take positions as [64] int8 pieces, and lay each on a board: see `bitboards`.
Axes: B positions, M moves.
"""

import numpy as np

from azero.base.kernels import kernel
from azero_games.chess.bitboards import BISHOP, KING, KNIGHT, PAWN, QUEEN, ROOK, Board, board_kernel
from azero_games.integers import leading_zeros, signed, trailing_zeros, unsigned

MOST_MOVES = 288  # no reachable position has over 218
SOURCE, TARGET, KIND = range(3)  # the columns of a move
PLAIN, EN_PASSANT, LONG, SHORT, PROMOTION = range(5)  # its kind; then promotions to R, B and N
NONE, ONE = unsigned(0), unsigned(1)  # sets of squares
MOVER, OPPONENT = signed(1), signed(-1)


@kernel
def bit_of(square: int) -> int:
    return ONE << unsigned(square)


@kernel
def first_square(squares: int) -> int:
    return signed(trailing_zeros(squares)) & 63


@kernel
def count_of(squares: int) -> int:
    count = 0
    while squares:
        squares, count = squares & squares - ONE, count + 1
    return count


@kernel
def line_through(board: Board, square: int, direction: int, occupied: int) -> int:
    """Both ways from a square, as far as the first piece."""
    up, down = board.rays[unsigned(square), direction], board.rays[unsigned(square), direction + 1]
    nearest_below = bit_of(63 - signed(leading_zeros(down & occupied | ONE)))
    return (up | down) & (up & occupied ^ (up & occupied) - nearest_below)


@kernel
def slides_from(board: Board, square: int, occupied: int) -> tuple[int, int]:
    """What a rook there would attack, and a bishop."""
    straight = line_through(board, square, 0, occupied) | line_through(board, square, 2, occupied)
    return straight, line_through(board, square, 4, occupied) | line_through(
        board, square, 6, occupied
    )


@kernel
def reach_of(board: Board, square: int) -> int:
    """What a piece attacks or defends."""
    piece = board.pieces[unsigned(square)]
    reach = board.reach[unsigned(6 + piece), unsigned(square)]
    if QUEEN <= abs(piece) <= BISHOP:
        straight, diagonal = slides_from(board, square, ~board.kinds[0])
        reach &= straight | diagonal
    return reach


@kernel
def attackers_of(board: Board, square: int, side: int, occupied: int) -> int:
    """That side's pieces which attack a square, if there were none but on `occupied`."""
    (straight, diagonal), at = slides_from(board, square, occupied), unsigned(square)
    found = straight & (board.kinds[ROOK] | board.kinds[QUEEN])
    found |= diagonal & (board.kinds[BISHOP] | board.kinds[QUEEN])
    for kind in (KING, KNIGHT, PAWN):
        found |= board.reach[unsigned(6 - side * kind), at] & board.kinds[kind]
    return found & board.sides[unsigned(1 + side)] & occupied


@kernel
def cheapest_attacker(board: Board, square: int, side: int, occupied: int) -> int:
    """The cheapest of those, or -1. Among equals, the first by its direction from the square."""
    attackers = cheapest = attackers_of(board, square, side, occupied)
    if not attackers:
        return -1
    for kind in range(QUEEN, PAWN + 1):
        cheapest = attackers & board.kinds[kind] or cheapest
    found = first_square(cheapest)
    while cheapest & cheapest - ONE:
        cheapest &= cheapest - ONE
        if board.directions[square, first_square(cheapest)] < board.directions[square, found]:
            found = first_square(cheapest)
    return found


@kernel
def king_of(board: Board, side: int) -> int:
    return first_square(board.kinds[KING] & board.sides[1 + side])


@kernel
def checker_of(board: Board, side: int) -> int:
    """The piece that checks that side's king, or -1."""
    return cheapest_attacker(board, king_of(board, side), -side, ~board.kinds[0])


@kernel
def _set(board: Board, square: int, piece: int) -> None:
    for either in (signed(board.pieces[unsigned(square)]), piece):
        board.kinds[unsigned(abs(either))] ^= bit_of(square)
        board.sides[unsigned(1 + (either > 0) - (either < 0))] ^= bit_of(square)
    board.pieces[unsigned(square)] = piece


@kernel
def lay(board: Board, pieces: np.ndarray) -> None:
    for square in range(64):
        _set(board, square, signed(pieces[square]))


@kernel
def put(board: Board, square: int, piece: int) -> None:
    board.changed[board.changes, 0], board.changed[board.changes, 1] = square, board.pieces[square]
    board.changes += 1
    _set(board, square, piece)


@kernel
def take_back(board: Board, kept: int) -> None:
    """All but that many of its changes."""
    while board.changes > kept:
        board.changes -= 1
        _set(board, board.changed[board.changes, 0], board.changed[board.changes, 1])


@kernel
def play(board: Board, source: int, target: int, kind: int) -> int:
    """A move of the mover's. Returns the kind of piece that it takes, or 0."""
    piece, victim, nothing = signed(board.pieces[source]), max(0, -board.pieces[target]), signed(0)
    put(board, source, nothing)
    if kind == EN_PASSANT:
        put(board, target - 8, nothing)
    elif LONG <= kind <= SHORT:  # the outermost rook on that wing: chess960 has it on any file
        step = 1 if kind == LONG else -1
        for square in range(0 if step > 0 else 7, source, step):
            if board.pieces[square] == ROOK:
                put(board, square, nothing)
                put(board, target + step, signed(ROOK))
                break
    put(board, target, QUEEN + kind - PROMOTION if kind >= PROMOTION else piece)
    return PAWN if kind == EN_PASSANT else victim


@kernel
def targets_of(
    board: Board, source: int, side: int, passant: int, exposing: int
) -> tuple[int, int]:
    """Where a piece can go, but for castling; and where it may, without leaving a check.

    Only en passant, and moves from the squares of `exposing`, can do that.
    """
    kind, empty, passing = abs(board.pieces[source]), board.kinds[0], NONE
    targets = reach_of(board, source) & ~board.sides[1 + side]
    if kind == PAWN:
        passing = targets & bit_of(passant) if passant >= 0 else NONE
        step = bit_of(source + 8 * side) & empty
        if step and source // 8 == (1 if side > 0 else 6):
            step |= bit_of(source + 16 * side) & empty
        targets = targets & ~empty | passing | step
    legal, doubtful = targets, targets if exposing & bit_of(source) else passing
    while doubtful:
        target, doubtful = first_square(doubtful), doubtful & doubtful - ONE
        taken = bit_of(target - 8 * side if bit_of(target) == passing else target)
        occupied = ~(empty | bit_of(source) | taken) | bit_of(target)
        king = target if kind == KING else king_of(board, side)
        if attackers_of(board, king, -side, occupied) & ~taken:
            legal ^= bit_of(target)
    return targets, legal


@kernel
def _generate(board: Board, passant: int, moves: np.ndarray) -> int:
    """Lists the mover's legal moves other than castling, and returns their number."""
    count, sources, king = 0, board.sides[2], king_of(board, MOVER)
    straight, diagonal = slides_from(board, king, ~board.kinds[0])
    exposing = sources if checker_of(board, MOVER) >= 0 else straight | diagonal | bit_of(king)
    while sources:
        source, sources, n = first_square(sources), sources & sources - ONE, 0
        targets, allowed = targets_of(board, source, MOVER, passant, exposing)
        piece = board.pieces[source]
        while targets:
            target, n = signed(board.order[6 + piece, source, n]), n + 1
            legal, targets = allowed & bit_of(target) != NONE, targets & ~bit_of(target)
            promotes = piece == PAWN and target >= 56
            first = PROMOTION if promotes else EN_PASSANT * (piece == PAWN and target == passant)
            for kind in range(first, first + (4 if promotes else 1)):
                moves[count, SOURCE], moves[count, TARGET], moves[count, KIND] = (
                    source,
                    target,
                    kind,
                )
                count = min(count + legal, MOST_MOVES - 2)
    return count


@board_kernel
def moves_of(
    board: Board, pieces: np.ndarray, passants: np.ndarray, castles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[B, M, 3] legal moves, and [B] their numbers. [B, 2] `castles` says which are legal now."""
    moves, counts = np.zeros((len(pieces), MOST_MOVES, 3), np.int8), np.zeros(len(pieces), np.int32)
    for b in range(len(pieces)):
        lay(board, pieces[b])
        own, king = moves[b], king_of(board, MOVER)
        count = _generate(board, passants[b], own)
        for wing in range(2):
            if castles[b, wing]:
                own[count, SOURCE], own[count, TARGET] = king, 2 + 4 * wing
                own[count, KIND], count = LONG + wing, count + 1
        counts[b] = count
    return moves, counts


@board_kernel
def attacks_king(board: Board, pieces: np.ndarray) -> bool:
    """Whether the mover could take the other king, which no legal position allows."""
    lay(board, pieces)
    return checker_of(board, OPPONENT) >= 0
