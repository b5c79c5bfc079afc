"""Kernels that read out forcing lines: captures, promotions and checks.

A line's outcome is the material that a side gains by it, in pawns, when both choose their best.
A side in check must answer it, and any other may stop. Each has some credit for moves that seldom
work, which keeps the reading short. `legend` has the exact rules. Axes: B positions, M moves.
"""

import numpy as np

from azero.base.kernels import kernel
from azero_games.chess.bitboards import (
    BISHOP,
    KING,
    KNIGHT,
    LONGEST_LINE,
    PAWN,
    QUEEN,
    ROOK,
    Board,
    board_kernel,
)
from azero_games.chess.moves import (
    KIND,
    MOVER,
    NONE,
    ONE,
    OPPONENT,
    PROMOTION,
    SOURCE,
    TARGET,
    attackers_of,
    bit_of,
    first_square,
    king_of,
    lay,
    play,
    put,
    slides_from,
    take_back,
    targets_of,
)
from azero_games.chess.tactics import WORTH, stake_on
from azero_games.integers import signed, unsigned

LEAST, MOST = -5, 12  # outcomes are clipped to these,
MATE = MOST + 1  # but for a mate
QUIET = MATE + 1  # stands for the outcome of a move that is not read out

ATTACKERS_CREDIT, DEFENDERS_CREDIT = signed(5), signed(2)
SACRIFICE, IDLE_CHECK = 3, 2  # what those cost
BUDGET = 2000  # positions, for one move

_WON, _MATED = signed(100), signed(-200)  # no material reaches the first, or makes up for the other
_UNAFFORDABLE = ATTACKERS_CREDIT + 1
_LAST_RANKS = unsigned(0xFF000000000000FF)


@kernel
def _checkers(board: Board, side: int) -> int:
    """The pieces that check that side's king."""
    return attackers_of(board, king_of(board, side), -side, ~board.kinds[0])


@kernel
def _evasions(board: Board, king: int, checkers: int) -> int:
    """The squares on which another piece ends the check."""
    if checkers & checkers - ONE:
        return NONE
    checker = first_square(checkers)
    direction = board.directions[king, checker]
    if direction >= 8:  # a knight's
        return checkers
    return checkers | board.rays[king, direction] & board.rays[checker, direction ^ 1]


@kernel
def _list_moves(board: Board, side: int, checkers: int, checks: bool, moves: np.ndarray) -> int:
    """Those that may be forcing, or answer the check, and their number. Some may be illegal.

    A move is its rank, source and target in one number: large victims first, by cheap pieces.
    """
    occupied, other_king, count = ~board.kinds[0], king_of(board, -side), 0
    straight, diagonal = slides_from(board, other_king, occupied) if checks else (NONE, NONE)
    evasions = _evasions(board, king_of(board, side), checkers) if checkers else NONE
    sources = board.sides[1 + side]
    while sources:
        source, sources = first_square(sources), sources & sources - ONE
        kind, wanted = abs(board.pieces[unsigned(source)]), board.sides[1 - side]
        if checkers:
            wanted = ~NONE if kind == KING else evasions
        elif (straight | diagonal) & bit_of(source) and attackers_of(
            board, other_king, side, occupied ^ bit_of(source)
        ):
            wanted = ~NONE  # it may uncover a check
        elif kind >= KNIGHT:
            wanted |= board.reach[6 - side * kind, other_king] if checks else NONE
            wanted |= _LAST_RANKS if kind == PAWN else NONE
        elif kind != KING:
            wanted |= (straight if kind != BISHOP else NONE) | (diagonal if kind != ROOK else NONE)
        targets = targets_of(board, source, side, signed(-1), NONE)[0] & wanted
        while targets and count < len(moves):
            target, targets = first_square(targets), targets & targets - ONE
            rank = 8 * WORTH[unsigned(abs(board.pieces[unsigned(target)]))] + kind
            moves[count], count = (rank * 64 + source) * 64 + target, count + 1
    return count


@kernel
def _next_move(moves: np.ndarray, count: int) -> tuple[int, int]:
    """Takes the highest from the list, which is then one shorter."""
    best = 0
    for m in range(1, count):
        best = m if moves[m] > moves[best] else best
    move, moves[best] = moves[best], moves[count - 1]
    return move >> 6 & 63, move & 63


@kernel
def _outcome(
    board: Board, side: int, alpha: int, beta: int, credit: int, others_credit: int, ply: int
) -> int:
    """For the side to move, by alpha-beta. The best move at ply 0 is left in `board.best`."""
    board.budget -= 1
    if ply == LONGEST_LINE or board.budget < 0:
        return 0
    checkers = _checkers(board, side)
    best, changes, moves = _MATED if checkers else 0, board.changes, board.lists[ply]
    if best >= beta:
        return best
    for count in range(_list_moves(board, side, checkers, credit >= IDLE_CHECK, moves), 0, -1):
        source, target = _next_move(moves, count)
        piece, bar = signed(board.pieces[unsigned(source)]), max(alpha, best)
        gain = WORTH[unsigned(abs(board.pieces[unsigned(target)]))]
        if abs(piece) == PAWN and bit_of(target) & _LAST_RANKS:
            piece, gain = side * QUEEN, gain + WORTH[QUEEN] - WORTH[PAWN]
        put(board, source, signed(0))
        put(board, target, piece)
        cost = _cost(board, side, target, gain, bar) if not checkers else 0
        if cost <= credit and not _checkers(board, side):
            reply = _outcome(
                board, -side, gain - beta, gain - bar, others_credit, credit - cost, ply + 1
            )
            if gain - reply > best:
                best = gain - reply
                if ply == 0:
                    board.best[SOURCE], board.best[TARGET] = source, target
        take_back(board, changes)
        if best >= beta:
            break
    return best


@kernel
def _cost(board: Board, side: int, target: int, gain: int, bar: int) -> int:
    """Of the move just played. None can afford it if it is not forcing, or cannot pass the bar."""
    if gain <= max(bar, 0) and not _checkers(board, -side):
        return _UNAFFORDABLE
    return SACRIFICE if stake_on(board, target) > gain else 0 if gain else IDLE_CHECK


@kernel
def _clipped(board: Board, outcome: int) -> int:
    if board.budget < 0:
        return QUIET
    return MATE if outcome >= _WON else min(max(outcome, LEAST), MOST)


@board_kernel
def line_codes(
    board: Board, pieces: np.ndarray, moves: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[2, B, 64] and [1, B, M] uint8: what `features` adds to the codes of squares and moves."""
    threats = np.zeros((2, len(pieces), 64), np.uint8)
    outcomes = np.zeros((1, len(pieces), moves.shape[1]), np.uint8)
    first, attack, defence = signed(0), ATTACKERS_CREDIT, DEFENDERS_CREDIT
    for b in range(len(pieces)):
        lay(board, pieces[b])
        in_check = _checkers(board, MOVER) != NONE
        for m in range(counts[b]):
            source, target = signed(moves[b, m, SOURCE]), signed(moves[b, m, TARGET])
            kind, outcome, board.budget = signed(moves[b, m, KIND]), QUIET, BUDGET
            gain = WORTH[play(board, source, target, kind)]
            gain += WORTH[QUEEN + kind - PROMOTION] - WORTH[PAWN] if kind >= PROMOTION else 0
            if gain or in_check or _checkers(board, OPPONENT) != NONE:
                reply = _outcome(board, OPPONENT, gain - _WON, gain - LEAST, defence, attack, first)
                outcome = _clipped(board, gain - reply)
            outcomes[0, b, m] = outcome - LEAST
            take_back(board, first)
        if not in_check:
            board.budget = BUDGET
            threat = _clipped(board, _outcome(board, OPPONENT, first, _WON, attack, defence, first))
            if 0 < threat <= MATE:
                threats[0, b, board.best[SOURCE]], threats[1, b, board.best[TARGET]] = 1, threat
    return threats, outcomes
