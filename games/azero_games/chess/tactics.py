"""Kernels for what moves win and lose at once.

A stake is what the other side wins by an exchange on a piece's square, in pawns.
Axes: B positions, M moves.
"""

import numpy as np

from azero.base.kernels import kernel
from azero_games.chess.bitboards import BISHOP, KING, KNIGHT, PAWN, QUEEN, ROOK, Board, board_kernel
from azero_games.chess.moves import (
    KIND,
    MOVER,
    NONE,
    ONE,
    OPPONENT,
    SOURCE,
    TARGET,
    bit_of,
    cheapest_attacker,
    checker_of,
    count_of,
    first_square,
    king_of,
    lay,
    line_through,
    play,
    reach_of,
    take_back,
    targets_of,
)
from azero_games.integers import signed, unsigned

WORTH = np.array([0, 50, 9, 5, 3, 3, 1])

_FIRST_FILE, _RANK = unsigned(0x0101010101010101), unsigned(8)  # its squares; a shift by one


@kernel
def stake_on(board: Board, square: int) -> int:
    """Either side may stop when it likes. Pins are ignored."""
    piece, occupied = board.pieces[unsigned(square)], ~board.kinds[0]
    side = OPPONENT if piece > 0 else MOVER
    won, least, most = 0, 0, WORTH[unsigned(abs(piece))]  # so far; and the bounds of the result
    while True:
        source = cheapest_attacker(board, square, side, occupied)
        if source < 0:
            return least
        won += WORTH[unsigned(abs(piece))]
        most, piece, occupied = min(most, won), board.pieces[source], occupied ^ bit_of(source)
        source = cheapest_attacker(board, square, -side, occupied) if least < most else -1
        if source < 0:
            return max(least, most)
        won -= WORTH[unsigned(abs(piece))]
        least, piece, occupied = max(least, won), board.pieces[source], occupied ^ bit_of(source)
        if least >= most:
            return most


@kernel
def _attacked(board: Board, side: int) -> int:
    """That side's pieces, but for the king, which the other side attacks."""
    others, occupied, kinds = board.sides[1 - side], ~board.kinds[0], board.kinds
    pawns = others & kinds[PAWN]
    beside = (pawns & ~_FIRST_FILE) >> ONE | pawns << ONE & ~_FIRST_FILE
    attacked = beside >> _RANK if side > 0 else beside << _RANK
    # One kind at a time, which spares the processor a guess at each piece.
    for kind in (KING, KNIGHT):
        squares = others & kinds[kind]
        while squares:
            attacked |= board.reach[6 + kind, unsigned(first_square(squares))]
            squares &= squares - ONE
    for kind, direction in ((ROOK, 0), (BISHOP, 4)):
        squares = others & (kinds[kind] | kinds[QUEEN])
        while squares:
            square, squares = first_square(squares), squares & squares - ONE
            attacked |= line_through(board, square, direction, occupied)
            attacked |= line_through(board, square, direction + 2, occupied)
    return attacked & board.sides[1 + side] & ~board.kinds[KING]


@kernel
def _stakes(board: Board, side: int) -> tuple[int, int]:
    """The two largest stakes among a side's pieces."""
    first, second, squares = 0, 0, _attacked(board, side)
    while squares:
        stake, squares = stake_on(board, first_square(squares)), squares & squares - ONE
        first, second = max(first, stake), max(second, min(first, stake))
    return first, second


@kernel
def _replies(board: Board, passant: int) -> int:
    """The opponent's legal moves, when it is in check."""
    count, sources = 0, board.sides[0]
    while sources:
        source, sources = first_square(sources), sources & sources - ONE
        promotes = board.pieces[source] == -PAWN and source < 16
        _, legal = targets_of(board, source, OPPONENT, passant, ~NONE)
        count += count_of(legal) * (1 + 3 * promotes)
    return count


@board_kernel
def square_codes(board: Board, pieces: np.ndarray) -> np.ndarray:
    """[8, B, 64] uint8, as `features.SQUARE_CODES` names them."""
    codes = np.zeros((8, len(pieces), 64), np.uint8)
    for b in range(len(pieces)):
        lay(board, pieces[b])
        occupied = squares = ~board.kinds[0]
        while squares:
            square, squares = first_square(squares), squares & squares - ONE
            kind, side = abs(pieces[b, square]), MOVER if pieces[b, square] > 0 else OPPONENT
            targets, king = reach_of(board, square), king_of(board, side)
            codes[7, b, square] = count_of(targets & ~board.sides[1 + side])
            while targets:
                target, targets = first_square(targets), targets & targets - ONE
                codes[1 - side, b, target] |= 1 << kind - 1 - (kind >= KNIGHT)
                codes[2 - side, b, target] += 1
            if kind != KING:
                codes[4, b, square] = stake_on(board, square)
                uncovered = cheapest_attacker(board, king, -side, occupied ^ bit_of(square))
                codes[5, b, square] = uncovered >= 0 and uncovered != checker_of(board, side)
                stoppers = board.ahead[1 + side, square] & board.kinds[PAWN] & board.sides[1 - side]
                codes[6, b, square] = kind == PAWN and not stoppers
    return codes


@board_kernel
def move_codes(
    board: Board, pieces: np.ndarray, moves: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """[11, B, M] uint8, as `features.MOVE_CODES` names them."""
    codes = np.zeros((11, len(pieces), moves.shape[1]), np.uint8)
    for b in range(len(pieces)):
        lay(board, pieces[b])
        ring = board.reach[6 + KING, king_of(board, OPPONENT)]
        for m in range(counts[b]):
            source, target = signed(moves[b, m, SOURCE]), signed(moves[b, m, TARGET])
            kind = signed(moves[b, m, KIND])
            victim, check = play(board, source, target, kind), 0
            checker = checker_of(board, OPPONENT)
            if checker >= 0:
                double_step = board.pieces[target] == PAWN and target - source == 16
                replies = _replies(board, source + 8 if double_step else -1)
                check = 1 + (checker != target) + 2 * replies
            found = (source, target, kind, victim, stake_on(board, target))
            stakes = _stakes(board, MOVER) + _stakes(board, OPPONENT)
            for k, code in enumerate(
                (*found, *stakes, check, count_of(reach_of(board, target) & ring))
            ):
                codes[k, b, m] = code
            take_back(board, signed(0))
    return codes


@board_kernel
def forcing(board: Board, pieces: np.ndarray, moves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[B, M]: 1 for a check, and a half for any other capture."""
    weights = np.zeros(moves.shape[:2], np.float32)
    for b in range(len(pieces)):
        lay(board, pieces[b])
        for m in range(counts[b]):
            source, target = signed(moves[b, m, SOURCE]), signed(moves[b, m, TARGET])
            victim = play(board, source, target, signed(moves[b, m, KIND]))
            weights[b, m] = 1 if checker_of(board, OPPONENT) >= 0 else (victim > 0) / 2
            take_back(board, signed(0))
    return weights


@kernel
def _link(edges: np.ndarray, at: int, sender: int, receiver: int, relation: int) -> None:
    edges[0, at], edges[1, at], edges[2, at] = sender, receiver, relation


@board_kernel
def add_relations(board: Board, pieces: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    """Adds to the moves in [3, B, E] senders, receivers and relations, and raises the counts.

    Relation 0 is a move, 2 an attack by the opponent and 4 a defence by either side. Each odd one
    reverses the one before; of attacks, only those on a piece. Edges past E are dropped.
    """
    for b in range(len(pieces)):
        lay(board, pieces[b])
        own, count = edges[:, b], 2 * counts[b]
        for m in range(counts[b]):
            _link(own, counts[b] + m, signed(own[1, m]), signed(own[0, m]), signed(1))
        for source in range(64):
            piece, targets, n = pieces[b, source], reach_of(board, source), 0
            while targets:
                target, n = signed(board.order[6 + piece, source, n]), n + 1
                reached, targets = targets & bit_of(target) != NONE, targets & ~bit_of(target)
                defends = piece * pieces[b, target] > 0
                if reached and (defends or piece < 0) and count + 2 <= edges.shape[2]:
                    _link(own, count, source, target, 2 + 2 * defends)
                    _link(own, count + 1, target, source, 3 + 2 * defends)
                    count += 1 + (pieces[b, target] != 0)
        counts[b] = count
