"""The features of chess' graphs, from the codes of `tactics`. Axes: B positions, M moves.

The functions work on a CPU and on an accelerator alike.
"""

import numpy as np

from azero_games.chess.bitboards import KING, PAWN, QUEEN
from azero_games.chess.encoder import PLANE_FEATURES
from azero_games.chess.lines import LEAST, MATE, MOST, QUIET
from azero_games.chess.moves import PROMOTION
from azero_games.chess.tactics import WORTH
from azero_games.codes import Array, BitFields, Codebook, Codes

SQUARE_CODES = BitFields(
    own_attacks=5,  # a bit for each of K, Q, R, B or N, and P
    own_attackers=5,
    other_attacks=5,
    other_attackers=5,
    stake=4,
    pinned=1,
    passed=1,
    mobility=5,
)
MOVE_CODES = BitFields(
    source=6,
    target=6,
    kind=3,
    victim=3,
    stake=4,  # of the piece that moved
    loss=4,  # the two largest stakes of the mover's pieces after it
    second_loss=4,
    threat=4,  # and of the opponent's
    second_threat=4,
    check=7,  # 0 for none; or 1, plus 1 if by another piece, plus twice the replies
    ring=3,  # the squares beside the other king that the piece attacks
)
LINE_SQUARE_CODES = BitFields(
    **SQUARE_CODES.widths,
    raider=1,  # the opponent's best forcing line, if the mover passed, would start here
    danger=4,  # its outcome, where that move ends
)
LINE_MOVE_CODES = BitFields(**MOVE_CODES.widths, line=5)  # its outcome, less `LEAST`
PIECES = np.array([0, *range(1, 7), *range(-1, -7, -1), 0], np.int8)  # by a position's square

_ZERO = 320  # the code for no pawns, where there may be fewer
_COUNT, _PAWNS = np.arange(_ZERO), np.arange(-_ZERO, _ZERO)
_ROOTS, _FLAG = np.sqrt(_COUNT / 3), [0, 1]
_SQUARES = np.arange(64)
_FILES, _RANKS = _SQUARES % 8, _SQUARES // 8
_AXIS = (np.arange(8) / 3.5 - 1).astype(np.float32)
_PLACES = np.stack([_AXIS[_FILES], _AXIS[_RANKS]], 1)
_CROSSED = (_AXIS - _AXIS[:, None]).ravel()  # by 8 * from + to
_NEARNESS = 1 / (1 + np.maximum(*(abs(x - x[:, None]) for x in (_FILES, _RANKS))))
_ATTACKS = np.arange(32)[:, None] >> np.arange(5) & 1
_MATERIAL = (np.sign(PIECES) * WORTH[abs(PIECES)] * (abs(PIECES) != KING)).astype(np.int16)
_GAINS = np.add.outer([0] * PROMOTION + [*WORTH[QUEEN:PAWN] - 1], [*WORTH, 0]).astype(np.int16)
_CHECKS = [
    (0, 0, 0, 0),
    *((1, other, 2 / (1 + n), 2 * (n == 0)) for n in range(127) for other in (0, 1)),
]

NODES = Codebook(**PLANE_FEATURES.tables, square=np.hstack([_PLACES, abs(_PLACES)]))
TACTICAL_NODES = Codebook(
    **NODES.tables,
    # For the mover and then the opponent: attacks by each kind of piece, and their number; the
    # stake of its piece here; nearness to its king.
    own_attacks=_ATTACKS,
    own_attackers=_COUNT / 2,
    own_stake=_ROOTS,
    own_king=_NEARNESS.ravel(),
    other_attacks=_ATTACKS,
    other_attackers=_COUNT / 2,
    other_stake=_ROOTS,
    other_king=_NEARNESS.ravel(),
    pinned=_FLAG,
    passed=_FLAG,
    mobility=_COUNT / 8,
    # Alike on all squares.
    check=_FLAG,
    lead=np.tanh(_PAWNS[:, None] / [2, 8]),
    material=_COUNT / 78,
    best_capture=_ROOTS,
)
EDGES = Codebook(victim=np.arange(8) > 0, kind=np.eye(8)[:, 1:], files=_CROSSED, ranks=_CROSSED)
TACTICAL_EDGES = Codebook(
    **EDGES.tables,
    taken=_ROOTS,
    exchange=np.column_stack([np.tanh(_PAWNS / 4), _PAWNS > 0, _PAWNS < 0]),
    loss=_ROOTS,
    second_loss=_ROOTS,
    threat=_ROOTS,
    second_threat=_ROOTS,
    net=np.tanh(_PAWNS / 4),  # what it takes, less the largest loss
    regret=np.tanh(_COUNT / 2),  # that, against the best move's
    outlook=np.tanh(_PAWNS / 4),  # and the lead that it leaves
    check=_CHECKS,  # check, by another piece, with few replies, and mate
    ring=_COUNT / 2,
)

_OUTCOMES, _DANGERS = np.arange(LEAST, QUIET + 1), np.arange(MATE + 1)
_READ = _OUTCOMES != QUIET
LINE_NODES = Codebook(
    **TACTICAL_NODES.tables,
    raider=_FLAG,
    danger=_ROOTS,
    # Alike on all squares.
    worst_danger=np.column_stack([np.sqrt(_DANGERS / 3), 2 * (_DANGERS == MATE)]),
    best_line=np.column_stack([np.tanh(_PAWNS / 4), 2 * (_PAWNS == MATE)]),
    best_surprise=np.tanh(_PAWNS / 2),
    best_outlook=np.tanh(_PAWNS[:, None] / [2, 8]),
)
LINE_EDGES = Codebook(
    **TACTICAL_EDGES.tables,
    line=np.column_stack([_READ, _READ * np.tanh(_OUTCOMES / 4), 2 * (_OUTCOMES == MATE)]),
    surprise=np.tanh(_PAWNS / 2),  # a move's promise, less its net
    line_regret=np.tanh(_COUNT / 2),  # its promise, against the best move's
)


def node_codes(squares: Array, codes: Codes) -> Codes:
    """For `TACTICAL_NODES`, from a position's squares [B, 64] and their `SQUARE_CODES`."""
    xp = squares.__array_namespace__()
    material, stakes = xp.take(_MATERIAL, squares), codes["stake"]
    own_king, other_king = (squares == KING), (squares == PAWN + KING)
    return codes | {
        "own_stake": stakes * (material > 0),
        "other_stake": (theirs := stakes * (material < 0)),
        "own_king": 64 * own_king.argmax(1)[:, None] + _SQUARES,
        "other_king": 64 * other_king.argmax(1)[:, None] + _SQUARES,
        "check": (own_king & (codes["other_attackers"] > 0)).any(1, keepdims=True),
        "lead": _ZERO + material.sum(1, keepdims=True),
        "material": abs(material).sum(1, keepdims=True),
        "best_capture": theirs.max(1, keepdims=True),
    }


def taken_by(codes: Codes) -> Array:
    """[B, M] the pawns that each move gains at once, by a capture and a promotion."""
    xp = codes["kind"].__array_namespace__()
    return xp.take(_GAINS.ravel(), 8 * codes["kind"] + codes["victim"])


def edge_codes(squares: Array, codes: Codes, counts: Array) -> Codes:
    """For `TACTICAL_EDGES`, from a position's squares [B, 64] and its `MOVE_CODES` [B, M]."""
    xp, sources, targets = squares.__array_namespace__(), codes["source"], codes["target"]
    taken = taken_by(codes)
    net, lead = taken - codes["loss"], xp.take(_MATERIAL, squares).sum(1, keepdims=True)
    return codes | {
        "files": 8 * (sources & 7) + (targets & 7),
        "ranks": (sources & 56) + (targets >> 3),
        "taken": taken,
        "exchange": _ZERO + taken - codes["stake"],
        "net": _ZERO + net,
        "regret": _best(net, counts) - net,
        "outlook": _ZERO + lead + net,
    }


def with_lines(nodes: Codes, edges: Codes, counts: Array) -> tuple[Codes, Codes]:
    """For `LINE_NODES` and `LINE_EDGES`. A move's promise is its line's outcome, or its net."""
    xp = counts.__array_namespace__()
    net = xp.clip(edges["net"] - _ZERO, LEAST, MOST)
    outcome = edges["line"].astype(np.int16) + LEAST
    promise = xp.where(outcome == QUIET, net, outcome)
    best = _best(promise, counts)
    nodes = nodes | {
        "worst_danger": nodes["danger"].max(1, keepdims=True),
        "best_line": _ZERO + best,
        "best_surprise": _ZERO + best - _best(net, counts),
        "best_outlook": nodes["lead"] + best,
    }
    return nodes, edges | {"surprise": _ZERO + promise - net, "line_regret": best - promise}


def _best(values: Array, counts: Array) -> Array:
    """[B, 1] the largest of the legal moves' [B, M] values."""
    xp = values.__array_namespace__()
    legal = xp.arange(values.shape[1]) < counts[:, None]
    return xp.where(legal, values, -_ZERO).max(1, keepdims=True)
