"""Intervals and sequential tests for a match's mean score.

Two games from one opening are not independent, so the unit is the pair. Both methods profile the
multinomial likelihood of the pairs' scores, as in Van den Bergh's generalised SPRT.
That assumes no model of draws, and still works when every game is won.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

Z95 = 1.959964
_EPSILON = 1e-9


def expected_score(elo: float) -> float:
    return 1 / (1 + 10 ** (-elo / 400))


def elo_of(score: float, rivals: int = 1) -> float | None:
    """From the share of wins against that many. None at 0% and 100%, where it is infinite."""
    return 400 * math.log10(rivals * score / (1 - score)) if 0 < score < 1 else None


def mean_of(returns: Sequence[float], size: int = 1) -> tuple[float, tuple[float, float] | None]:
    """With Student's 95% interval over rounds of `size` games; None if there is only one round."""
    mean, starts = float(np.mean(returns)), np.arange(0, len(returns), size)
    if (rounds := len(starts)) < 2:
        return mean, None
    excess = np.add.reduceat(np.subtract(returns, mean), starts)
    error = math.sqrt(rounds / (rounds - 1) * (excess**2).sum()) / len(returns)
    margin = float(stdtrit(rounds - 1, 0.975)) * error
    return mean, (mean - margin, mean + margin)


def log_likelihood(pairs: np.ndarray, mean: float) -> float:
    """Of the likeliest distribution with that mean, relative to the likeliest of all.

    `pairs` is [N, 3]: each opening's points, its games (one for each player, or fewer in the
    last), and its weight as evidence.
    """
    excess = (pairs[:, 0] - mean * pairs[:, 1]) / max(2, pairs[:, 1].max())
    weights = pairs[:, 2]

    def slope(multiplier: float) -> float:
        return float(weights @ (excess / (1 + multiplier * excess)))

    # At a bound, some probability goes to a score of 0 or 1 that was never seen.
    low, high = -(1 - _EPSILON) / (1 - mean), (1 - _EPSILON) / mean
    multiplier = low if slope(low) <= 0 else high if slope(high) >= 0 else brentq(slope, low, high)
    return -float(weights @ np.log1p(multiplier * excess))


def score_interval(pairs: np.ndarray) -> tuple[float, float]:
    """The 95% likelihood-ratio interval."""
    points, games = pairs[:, 2] @ pairs[:, :2]
    score = float(np.clip(points / games, _EPSILON, 1 - _EPSILON))

    def slack(mean: float) -> float:
        return log_likelihood(pairs, mean) + Z95**2 / 2

    low = brentq(slack, _EPSILON, score) if slack(_EPSILON) < 0 else 0.0
    high = brentq(slack, score, 1 - _EPSILON) if slack(1 - _EPSILON) < 0 else 1.0
    return low, high


@dataclass(frozen=True)
class Sprt:
    """Tests whether the first player is `elo1` stronger (H1), or only `elo0` (H0)."""

    elo0: float
    elo1: float
    error: float = 0.05  # of either kind

    @property
    def bound(self) -> float:
        return math.log((1 - self.error) / self.error)

    def llr(self, pairs: np.ndarray) -> float:
        h0, h1 = (log_likelihood(pairs, expected_score(elo)) for elo in (self.elo0, self.elo1))
        return h1 - h0

    def verdict(self, pairs: np.ndarray) -> Literal["H0", "H1"] | None:
        llr = self.llr(pairs)
        return "H1" if llr >= self.bound else "H0" if llr <= -self.bound else None
