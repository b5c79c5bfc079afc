"""Between an engine's centipawns and values in [-1, 1]."""

import math

_SLOPE = 0.00368  # Lichess's fit of winning chances to centipawns
_MATE, _MATE_STEP, _LONGEST_MATE = 100_000, 100, 200


def mate_score(moves: int) -> int:
    """Centipawns for a mate in that many moves, or for being mated if it is not positive."""
    score = _MATE - _MATE_STEP * min(abs(moves), _LONGEST_MATE)
    return score if moves > 0 else -score


def value_of(centipawns: float) -> float:
    """2 / (1 + exp(-0.00368 x centipawns)) - 1, which is 1 for a mate."""
    return math.tanh(_SLOPE * centipawns / 2)


def centipawns_of(value: float) -> int:
    return round(2 * math.atanh(max(-0.9999, min(value, 0.9999))) / _SLOPE)
