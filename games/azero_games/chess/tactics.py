"""Kernels for the moves of a position, and for what they win and lose at once.

They take positions as [64] int8 pieces, and lay each on a board: see `bitboards`. A stake is what
the other side wins by an exchange on a piece's square, in pawns. Axes: B positions, M moves.
"""

import numpy as np

from azero.base.kernels import kernel
from azero_games.chess.bitboards import BISHOP, KING, KNIGHT, PAWN, QUEEN, ROOK, Board, board_kernel
from azero_games.integers import leading_zeros, signed, trailing_zeros, unsigned

MOST_MOVES = 288  # no reachable position has over 218
SOURCE, TARGET, KIND = range(3)  # the columns of a move
PLAIN, EN_PASSANT, LONG, SHORT, PROMOTION = range(5)  # its kind; then promotions to R, B and N
WORTH = np.array([0, 50, 9, 5, 3, 3, 1])

_NONE, _ONE, _MOVER, _OPPONENT = unsigned(0), unsigned(1), signed(1), signed(-1)
_FIRST_FILE, _RANK = unsigned(0x0101010101010101), unsigned(8)  # its squares; a shift by one


@kernel
def _bit(square: int) -> int:
    return _ONE << unsigned(square)


@kernel
def _first(squares: int) -> int:
    return signed(trailing_zeros(squares)) & 63


@kernel
def _count(squares: int) -> int:
    count = 0
    while squares:
        squares, count = squares & squares - _ONE, count + 1
    return count


@kernel
def _line(board: Board, square: int, direction: int, occupied: int) -> int:
    """Both ways from a square, as far as the first piece."""
    up, down = board.rays[unsigned(square), direction], board.rays[unsigned(square), direction + 1]
    nearest_below = _bit(63 - signed(leading_zeros(down & occupied | _ONE)))
    return (up | down) & (up & occupied ^ (up & occupied) - nearest_below)


@kernel
def _slides(board: Board, square: int, occupied: int) -> tuple[int, int]:
    """What a rook there would attack, and a bishop."""
    straight = _line(board, square, 0, occupied) | _line(board, square, 2, occupied)
    return straight, _line(board, square, 4, occupied) | _line(board, square, 6, occupied)


@kernel
def _reach(board: Board, square: int) -> int:
    """What a piece attacks or defends."""
    piece = board.pieces[unsigned(square)]
    reach = board.reach[unsigned(6 + piece), unsigned(square)]
    if QUEEN <= abs(piece) <= BISHOP:
        straight, diagonal = _slides(board, square, ~board.kinds[0])
        reach &= straight | diagonal
    return reach


@kernel
def _attackers(board: Board, square: int, side: int, occupied: int) -> int:
    """That side's pieces which attack a square, if there were none but on `occupied`."""
    (straight, diagonal), at = _slides(board, square, occupied), unsigned(square)
    found = straight & (board.kinds[ROOK] | board.kinds[QUEEN])
    found |= diagonal & (board.kinds[BISHOP] | board.kinds[QUEEN])
    for kind in (KING, KNIGHT, PAWN):
        found |= board.reach[unsigned(6 - side * kind), at] & board.kinds[kind]
    return found & board.sides[unsigned(1 + side)] & occupied


@kernel
def _attacker(board: Board, square: int, side: int, occupied: int) -> int:
    """The cheapest of those, or -1. Among equals, the first by its direction from the square."""
    attackers = cheapest = _attackers(board, square, side, occupied)
    if not attackers:
        return -1
    for kind in range(QUEEN, PAWN + 1):
        cheapest = attackers & board.kinds[kind] or cheapest
    found = _first(cheapest)
    while cheapest & cheapest - _ONE:
        cheapest &= cheapest - _ONE
        if board.directions[square, _first(cheapest)] < board.directions[square, found]:
            found = _first(cheapest)
    return found


@kernel
def _king(board: Board, side: int) -> int:
    return _first(board.kinds[KING] & board.sides[1 + side])


@kernel
def _checker(board: Board, side: int) -> int:
    """The piece that checks that side's king, or -1."""
    return _attacker(board, _king(board, side), -side, ~board.kinds[0])


@kernel
def _set(board: Board, square: int, piece: int) -> None:
    for either in (signed(board.pieces[unsigned(square)]), piece):
        board.kinds[unsigned(abs(either))] ^= _bit(square)
        board.sides[unsigned(1 + (either > 0) - (either < 0))] ^= _bit(square)
    board.pieces[unsigned(square)] = piece


@kernel
def _lay(board: Board, pieces: np.ndarray) -> None:
    for square in range(64):
        _set(board, square, signed(pieces[square]))


@kernel
def _put(board: Board, square: int, piece: int) -> None:
    board.changed[board.changes, 0], board.changed[board.changes, 1] = square, board.pieces[square]
    board.changes += 1
    _set(board, square, piece)


@kernel
def _take_back(board: Board) -> None:
    while board.changes:
        board.changes -= 1
        _set(board, board.changed[board.changes, 0], board.changed[board.changes, 1])


@kernel
def _play(board: Board, source: int, target: int, kind: int) -> int:
    """A move of the mover's. Returns the kind of piece that it takes, or 0."""
    piece, victim, nothing = signed(board.pieces[source]), max(0, -board.pieces[target]), signed(0)
    _put(board, source, nothing)
    if kind == EN_PASSANT:
        _put(board, target - 8, nothing)
    elif LONG <= kind <= SHORT:  # the outermost rook on that wing: chess960 has it on any file
        step = 1 if kind == LONG else -1
        for square in range(0 if step > 0 else 7, source, step):
            if board.pieces[square] == ROOK:
                _put(board, square, nothing)
                _put(board, target + step, signed(ROOK))
                break
    _put(board, target, QUEEN + kind - PROMOTION if kind >= PROMOTION else piece)
    return PAWN if kind == EN_PASSANT else victim


@kernel
def _targets(board: Board, source: int, side: int, passant: int, exposing: int) -> tuple[int, int]:
    """Where a piece can go, but for castling; and where it may, without leaving a check.

    Only en passant, and moves from the squares of `exposing`, can do that.
    """
    kind, empty, passing = abs(board.pieces[source]), board.kinds[0], _NONE
    targets = _reach(board, source) & ~board.sides[1 + side]
    if kind == PAWN:
        passing = targets & _bit(passant) if passant >= 0 else _NONE
        step = _bit(source + 8 * side) & empty
        if step and source // 8 == (1 if side > 0 else 6):
            step |= _bit(source + 16 * side) & empty
        targets = targets & ~empty | passing | step
    legal, doubtful = targets, targets if exposing & _bit(source) else passing
    while doubtful:
        target, doubtful = _first(doubtful), doubtful & doubtful - _ONE
        taken = _bit(target - 8 * side if _bit(target) == passing else target)
        occupied = ~(empty | _bit(source) | taken) | _bit(target)
        king = target if kind == KING else _king(board, side)
        if _attackers(board, king, -side, occupied) & ~taken:
            legal ^= _bit(target)
    return targets, legal


@kernel
def _generate(board: Board, passant: int, moves: np.ndarray) -> int:
    """Lists the mover's legal moves other than castling, and returns their number."""
    count, sources, king = 0, board.sides[2], _king(board, _MOVER)
    straight, diagonal = _slides(board, king, ~board.kinds[0])
    exposing = sources if _checker(board, _MOVER) >= 0 else straight | diagonal | _bit(king)
    while sources:
        source, sources, n = _first(sources), sources & sources - _ONE, 0
        targets, allowed = _targets(board, source, _MOVER, passant, exposing)
        piece = board.pieces[source]
        while targets:
            target, n = signed(board.order[6 + piece, source, n]), n + 1
            legal, targets = allowed & _bit(target) != _NONE, targets & ~_bit(target)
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
        _lay(board, pieces[b])
        own, king = moves[b], _king(board, _MOVER)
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
    _lay(board, pieces)
    return _checker(board, _OPPONENT) >= 0


@kernel
def _stake(board: Board, square: int) -> int:
    """Either side may stop when it likes. Pins are ignored."""
    piece, occupied = board.pieces[unsigned(square)], ~board.kinds[0]
    side = _OPPONENT if piece > 0 else _MOVER
    won, least, most = 0, 0, WORTH[unsigned(abs(piece))]  # so far; and the bounds of the result
    while True:
        source = _attacker(board, square, side, occupied)
        if source < 0:
            return least
        won += WORTH[unsigned(abs(piece))]
        most, piece, occupied = min(most, won), board.pieces[source], occupied ^ _bit(source)
        source = _attacker(board, square, -side, occupied) if least < most else -1
        if source < 0:
            return max(least, most)
        won -= WORTH[unsigned(abs(piece))]
        least, piece, occupied = max(least, won), board.pieces[source], occupied ^ _bit(source)
        if least >= most:
            return most


@kernel
def _attacked(board: Board, side: int) -> int:
    """That side's pieces, but for the king, which the other side attacks."""
    others, occupied, kinds = board.sides[1 - side], ~board.kinds[0], board.kinds
    pawns = others & kinds[PAWN]
    beside = (pawns & ~_FIRST_FILE) >> _ONE | pawns << _ONE & ~_FIRST_FILE
    attacked = beside >> _RANK if side > 0 else beside << _RANK
    # One kind at a time, which spares the processor a guess at each piece.
    for kind in (KING, KNIGHT):
        squares = others & kinds[kind]
        while squares:
            attacked |= board.reach[6 + kind, unsigned(_first(squares))]
            squares &= squares - _ONE
    for kind, direction in ((ROOK, 0), (BISHOP, 4)):
        squares = others & (kinds[kind] | kinds[QUEEN])
        while squares:
            square, squares = _first(squares), squares & squares - _ONE
            attacked |= _line(board, square, direction, occupied)
            attacked |= _line(board, square, direction + 2, occupied)
    return attacked & board.sides[1 + side] & ~board.kinds[KING]


@kernel
def _stakes(board: Board, side: int) -> tuple[int, int]:
    """The two largest stakes among a side's pieces."""
    first, second, squares = 0, 0, _attacked(board, side)
    while squares:
        stake, squares = _stake(board, _first(squares)), squares & squares - _ONE
        first, second = max(first, stake), max(second, min(first, stake))
    return first, second


@kernel
def _replies(board: Board, passant: int) -> int:
    """The opponent's legal moves, when it is in check."""
    count, sources = 0, board.sides[0]
    while sources:
        source, sources = _first(sources), sources & sources - _ONE
        promotes = board.pieces[source] == -PAWN and source < 16
        _, legal = _targets(board, source, _OPPONENT, passant, ~_NONE)
        count += _count(legal) * (1 + 3 * promotes)
    return count


@board_kernel
def square_codes(board: Board, pieces: np.ndarray) -> np.ndarray:
    """[8, B, 64] uint8, as `features.SQUARE_CODES` names them."""
    codes = np.zeros((8, len(pieces), 64), np.uint8)
    for b in range(len(pieces)):
        _lay(board, pieces[b])
        occupied = squares = ~board.kinds[0]
        while squares:
            square, squares = _first(squares), squares & squares - _ONE
            kind, side = abs(pieces[b, square]), _MOVER if pieces[b, square] > 0 else _OPPONENT
            targets, king = _reach(board, square), _king(board, side)
            codes[7, b, square] = _count(targets & ~board.sides[1 + side])
            while targets:
                target, targets = _first(targets), targets & targets - _ONE
                codes[1 - side, b, target] |= 1 << kind - 1 - (kind >= KNIGHT)
                codes[2 - side, b, target] += 1
            if kind != KING:
                codes[4, b, square] = _stake(board, square)
                uncovered = _attacker(board, king, -side, occupied ^ _bit(square))
                codes[5, b, square] = uncovered >= 0 and uncovered != _checker(board, side)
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
        _lay(board, pieces[b])
        ring = board.reach[6 + KING, _king(board, _OPPONENT)]
        for m in range(counts[b]):
            source, target = signed(moves[b, m, SOURCE]), signed(moves[b, m, TARGET])
            kind = signed(moves[b, m, KIND])
            victim, check = _play(board, source, target, kind), 0
            checker = _checker(board, _OPPONENT)
            if checker >= 0:
                double_step = board.pieces[target] == PAWN and target - source == 16
                replies = _replies(board, source + 8 if double_step else -1)
                check = 1 + (checker != target) + 2 * replies
            found = (source, target, kind, victim, _stake(board, target))
            stakes = _stakes(board, _MOVER) + _stakes(board, _OPPONENT)
            for k, code in enumerate(
                (*found, *stakes, check, _count(_reach(board, target) & ring))
            ):
                codes[k, b, m] = code
            _take_back(board)
    return codes


@board_kernel
def forcing(board: Board, pieces: np.ndarray, moves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[B, M]: 1 for a check, and a half for any other capture."""
    weights = np.zeros(moves.shape[:2], np.float32)
    for b in range(len(pieces)):
        _lay(board, pieces[b])
        for m in range(counts[b]):
            source, target = signed(moves[b, m, SOURCE]), signed(moves[b, m, TARGET])
            victim = _play(board, source, target, signed(moves[b, m, KIND]))
            weights[b, m] = 1 if _checker(board, _OPPONENT) >= 0 else (victim > 0) / 2
            _take_back(board)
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
        _lay(board, pieces[b])
        own, count = edges[:, b], 2 * counts[b]
        for m in range(counts[b]):
            _link(own, counts[b] + m, signed(own[1, m]), signed(own[0, m]), signed(1))
        for source in range(64):
            piece, targets, n = pieces[b, source], _reach(board, source), 0
            while targets:
                target, n = signed(board.order[6 + piece, source, n]), n + 1
                reached, targets = targets & _bit(target) != _NONE, targets & ~_bit(target)
                defends = piece * pieces[b, target] > 0
                if reached and (defends or piece < 0) and count + 2 <= edges.shape[2]:
                    _link(own, count, source, target, 2 + 2 * defends)
                    _link(own, count + 1, target, source, 3 + 2 * defends)
                    count += 1 + (pieces[b, target] != 0)
        counts[b] = count
