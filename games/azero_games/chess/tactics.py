"""Kernels for the moves of a position, and for what they win and lose at once.

A board is [64] int8, rank by rank from the mover's side. The mover's pieces are positive, and the
opponent's negative. Axes: B boards, M moves, E edges.
"""

import numpy as np

from azero.base.kernels import kernel

KING, QUEEN, ROOK, BISHOP, KNIGHT, PAWN = range(1, 7)
MOST_MOVES = 288  # no reachable position has over 218
SOURCE, TARGET, PROMOTION, SPECIAL = range(4)  # the columns of a move
EN_PASSANT, LONG, SHORT = 1, 2, 3  # special moves
SQUARE_FEATURES, MOVE_FEATURES, RELATIONS = 24, 16, 6

_WORTH = np.array([0, 50, 9, 5, 3, 3, 1])
# Straight, diagonal, and a knight's. Direction d ^ 1 is the opposite of d.
_STEPS = [(0, 1), (1, 0), (1, 1), (-1, 1), (1, 2), (2, 1), (-1, 2), (-2, 1)]
_STEPS = [(sign * files, sign * ranks) for files, ranks in _STEPS for sign in (1, -1)]


def _tables() -> tuple[np.ndarray, np.ndarray]:
    """[square, direction, step] the squares passed, then -1; [6 + piece, direction] its range."""
    rays, ranges = np.full((64, 16, 8), -1, np.int8), np.zeros((13, 16), np.int8)
    for square, direction, step in np.ndindex(64, 16, 7):
        file, rank = np.array(divmod(square, 8)[::-1]) + (step + 1) * np.array(_STEPS[direction])
        if 0 <= file < 8 and 0 <= rank < 8 and (direction < 8 or not step):
            rays[square, direction, step] = 8 * rank + file
    for side in (1, -1):
        own = ranges[6::side]
        own[KING, :8] = own[KNIGHT, 8:] = own[PAWN, 4 + (side < 0) : 8 : 2] = 1
        own[QUEEN, :8] = own[ROOK, :4] = own[BISHOP, 4:8] = 7
    return rays, ranges


_RAYS, _RANGES = _tables()


@kernel
def _reach(board: np.ndarray, square: int, out: np.ndarray) -> int:
    """Lists the squares that a piece attacks or defends, and returns their number."""
    count = 0
    for direction in range(16):
        for step in range(_RANGES[6 + board[square], direction]):
            target = _RAYS[square, direction, step]
            if target < 0:
                break
            out[count] = target
            count += 1
            if board[target]:
                break
    return count


@kernel
def _attacker(board: np.ndarray, square: int, side: int) -> int:
    """The square of that side's cheapest piece that attacks this one, or -1."""
    found, kind = -1, 0
    for direction in range(16):
        for step in range(7):
            source = _RAYS[square, direction, step]
            if source < 0:
                break
            piece = board[source]
            if piece:
                if side * piece > kind and _RANGES[6 + piece, direction ^ 1] > step:
                    found, kind = source, side * piece
                break
    return found


@kernel
def _king(board: np.ndarray, side: int) -> int:
    for square in range(64):
        if board[square] == side * KING:
            return square
    return 0


@kernel
def attacks_king(board: np.ndarray) -> bool:
    """Whether the mover could take the other king, which no legal position allows."""
    return _attacker(board, _king(board, -1), 1) >= 0


@kernel
def _play(board: np.ndarray, move: np.ndarray, after: np.ndarray) -> None:
    for square in range(64):
        after[square] = board[square]
    source, target = move[SOURCE], move[TARGET]
    after[source] = 0
    if move[SPECIAL] == EN_PASSANT:
        after[target - 8] = 0
    elif move[SPECIAL]:  # the outermost rook on that wing: chess960 has it on any file
        step = 1 if move[SPECIAL] == LONG else -1
        for square in range(0 if step > 0 else 7, source, step):
            if board[square] == ROOK:
                after[square], after[target + step] = 0, ROOK
                break
    after[target] = move[PROMOTION] or board[source]


@kernel
def _generate(board: np.ndarray, passant: int, moves: np.ndarray) -> int:
    """Lists the legal moves other than castling, and returns their number."""
    count, king = 0, _king(board, 1)
    targets, after = np.empty(32, np.int8), np.empty(64, np.int8)
    for source in range(64):
        piece = board[source]
        if piece <= 0:
            continue
        attacks = total = _reach(board, source, targets)
        if piece == PAWN:
            for target in range(source + 8, source + (24 if source < 16 else 16), 8):
                if board[target]:
                    break
                targets[total] = target
                total += 1
        for n in range(total):
            target, pawn_capture = targets[n], piece == PAWN and n < attacks
            if board[target] > 0 or (pawn_capture and not board[target] and target != passant):
                continue
            promotes = piece == PAWN and target >= 56
            for promotion in range(QUEEN, PAWN) if promotes else range(1):
                move = moves[min(count, MOST_MOVES - 3)]
                move[SOURCE], move[TARGET], move[PROMOTION] = source, target, promotion
                move[SPECIAL] = EN_PASSANT * (pawn_capture and target == passant)
                _play(board, move, after)
                count += _attacker(after, target if piece == KING else king, -1) < 0
    return min(count, MOST_MOVES - 2)


@kernel
def moves_of(
    boards: np.ndarray, passants: np.ndarray, castles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[B, M, 4] legal moves, and [B] their numbers. [B, 2] `castles` says which are legal now."""
    moves, counts = np.zeros((len(boards), MOST_MOVES, 4), np.int8), np.zeros(len(boards), np.int32)
    for b in range(len(boards)):
        count = _generate(boards[b], passants[b], moves[b])
        for wing in range(2):
            if castles[b, wing]:
                moves[b, count] = _king(boards[b], 1), 2 + 4 * wing, 0, LONG + wing
                count += 1
        counts[b] = count
    return moves, counts


@kernel
def _stake(board: np.ndarray, square: int) -> int:
    """What the other side wins by an exchange on a piece's square, in pawns. Pins are ignored."""
    side, victim = -1 if board[square] > 0 else 1, abs(board[square])
    source = _attacker(board, square, side)
    if source < 0:
        return 0
    board, gains, count = board.copy(), np.empty(64, np.int8), 0
    while source >= 0:
        gains[count], victim = _WORTH[victim], abs(board[source])
        board[source], side, count = 0, -side, count + 1
        source = _attacker(board, square, side)
    best = 0
    for n in range(count - 1, -1, -1):
        best = max(0, gains[n] - best)
    return best


@kernel
def _stakes(board: np.ndarray, side: int) -> tuple[int, int]:
    """The two largest stakes among a side's pieces."""
    first = second = 0
    for square in range(64):
        if side * board[square] > KING:
            stake = _stake(board, square)
            first, second = max(first, stake), max(second, min(first, stake))
    return first, second


@kernel
def _distance(first: int, second: int) -> int:
    return max(abs(first % 8 - second % 8), abs(first // 8 - second // 8))


@kernel
def _is_passed(board: np.ndarray, square: int) -> bool:
    side, file = np.sign(board[square]), square % 8
    for rank in range(square // 8 + side, 7 if side > 0 else 0, side):
        for other in range(max(0, file - 1), min(8, file + 2)):
            if board[8 * rank + other] == -side * PAWN:
                return False
    return True


@kernel
def _is_pinned(board: np.ndarray, square: int, king: int) -> bool:
    piece, side = board[square], np.sign(board[square])
    before = _attacker(board, king, -side)
    board[square] = 0
    pinned = _attacker(board, king, -side) != before
    board[square] = piece
    return pinned


@kernel
def square_features(boards: np.ndarray, out: np.ndarray) -> None:
    """Fills [B, 64, SQUARE_FEATURES], which must hold zeros.

    For the mover and then the opponent: attacks by K, Q, R, B or N, and P, and their number; the
    stake of its piece here; nearness to its king. Then the piece's pin, passed pawn and mobility.
    Then, alike on all squares: check, the lead in material twice, all material, the best capture.
    """
    targets = np.empty(32, np.int8)
    for b in range(len(boards)):
        board, own = boards[b].copy(), out[b]
        kings, lead, total, capture = (_king(board, 1), _king(board, -1)), 0, 0, 0
        for square in range(64):
            own[square, 7] = 1 / (1 + _distance(square, kings[0]))
            own[square, 15] = 1 / (1 + _distance(square, kings[1]))
            piece = board[square]
            if not piece:
                continue
            kind, theirs = abs(piece), int(piece < 0)
            for target in targets[: _reach(board, square, targets)]:
                own[target, 8 * theirs + kind - 1 - (kind >= KNIGHT)] = 1
                own[target, 8 * theirs + 5] += 0.5
                own[square, 18] += (board[target] * piece <= 0) / 8
            if kind != KING:
                stake = _stake(board, square)
                own[square, 8 * theirs + 6] = np.sqrt(stake / 3)
                own[square, 16] = _is_pinned(board, square, kings[theirs])
                own[square, 17] = kind == PAWN and _is_passed(board, square)
                lead, total = lead + np.sign(piece) * _WORTH[kind], total + _WORTH[kind]
                capture = max(capture, theirs * stake)
        own[:, 19] = _attacker(board, kings[0], -1) >= 0
        own[:, 20], own[:, 21] = np.tanh(lead / 2), np.tanh(lead / 8)
        own[:, 22], own[:, 23] = total / 78, np.sqrt(capture / 3)


@kernel
def _replies(after: np.ndarray, move: np.ndarray, scratch: np.ndarray) -> int:
    turned = np.empty(64, np.int8)
    for square in range(64):
        turned[square] = -after[square ^ 56]
    double_step = after[move[TARGET]] == PAWN and move[TARGET] - move[SOURCE] == 16
    return _generate(turned, (move[SOURCE] + 8) ^ 56 if double_step else -1, scratch)


@kernel
def move_features(
    boards: np.ndarray, moves: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None:
    """Fills [B, M, MOVE_FEATURES], which must hold zeros.

    What a move takes; the exchange on its square, and whether that wins or loses; the two largest
    stakes of each side after it; what it takes less the largest loss, that against the best move's,
    and the lead that it leaves; check, by another piece, with few replies, and mate; and how many
    squares beside the other king the piece attacks.
    """
    after, targets = np.empty(64, np.int8), np.empty(32, np.int8)
    scratch, nets = np.empty((MOST_MOVES, 4), np.int8), np.empty(MOST_MOVES)
    for b in range(len(boards)):
        board, king, lead = boards[b], _king(boards[b], -1), 0
        for piece in board:
            lead += np.sign(piece) * _WORTH[abs(piece)]
        for m in range(counts[b]):
            move, own, target = moves[b, m], out[b, m], moves[b, m, TARGET]
            _play(board, move, after)
            taken = _WORTH[max(0, -board[target])] + (move[SPECIAL] == EN_PASSANT)
            taken += _WORTH[move[PROMOTION]] - (move[PROMOTION] > 0)
            exchange = taken - _stake(after, target)
            own[0], own[1] = np.sqrt(taken / 3), np.tanh(exchange / 4)
            own[2], own[3] = exchange > 0, exchange < 0
            losses, threats = _stakes(after, 1), _stakes(after, -1)
            for n in range(2):
                own[4 + n], own[6 + n] = np.sqrt(losses[n] / 3), np.sqrt(threats[n] / 3)
            nets[m] = taken - losses[0]
            own[8], own[10] = np.tanh(nets[m] / 4), np.tanh((lead + nets[m]) / 4)
            checker = _attacker(after, king, 1)
            if checker >= 0:
                replies = _replies(after, move, scratch)
                own[11], own[12] = 1, checker != target
                own[13], own[14] = 2 / (1 + replies), 2 * (replies == 0)
            for square in targets[: _reach(after, target, targets)]:
                own[15] += (_distance(square, king) == 1) / 2
        if counts[b]:
            best = nets[: counts[b]].max()
            for m in range(counts[b]):
                out[b, m, 9] = np.tanh((best - nets[m]) / 2)


@kernel
def forcing(boards: np.ndarray, moves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[B, M]: 1 for a check, and a half for any other capture."""
    weights, after = np.zeros(moves.shape[:2], np.float32), np.empty(64, np.int8)
    for b in range(len(boards)):
        board, king = boards[b], _king(boards[b], -1)
        for m in range(counts[b]):
            _play(board, moves[b, m], after)
            captures = board[moves[b, m, TARGET]] < 0 or moves[b, m, SPECIAL] == EN_PASSANT
            weights[b, m] = 1 if _attacker(after, king, 1) >= 0 else captures / 2
    return weights


@kernel
def _link(edges: np.ndarray, at: int, sender: int, receiver: int, relation: int) -> None:
    edges[0, at], edges[1, at], edges[2, at] = sender, receiver, relation


@kernel
def add_relations(boards: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    """Adds to the moves in [3, B, E] senders, receivers and relations, and raises the counts.

    Relation 0 is a move, 2 an attack by the opponent and 4 a defence by either side. Each odd one
    reverses the one before; of attacks, only those on a piece. Edges past E are dropped.
    """
    targets, room = np.empty(32, np.int8), edges.shape[2]
    for b in range(len(boards)):
        board, own, count = boards[b], edges[:, b], 2 * counts[b]
        for m in range(counts[b]):
            _link(own, counts[b] + m, own[1, m], own[0, m], 1)
        for source in range(64):
            for target in targets[: _reach(board, source, targets)]:
                defends = board[source] * board[target] > 0
                if (defends or board[source] < 0) and count + 2 <= room:
                    _link(own, count, source, target, 2 + 2 * defends)
                    _link(own, count + 1, target, source, 3 + 2 * defends)
                    count += 1 + (board[target] != 0)
        counts[b] = count
