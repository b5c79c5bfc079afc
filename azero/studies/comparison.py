"""Means over seeds, and which differences are real. A seed is the unit of evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

_LEVEL = 0.05


@dataclass(frozen=True)
class Difference:
    """Of a variant's final Elo from the first variant's."""

    elo: float
    interval: tuple[float, float] | None  # at 95%, by Welch's t; None without two seeds of each
    p: float | None  # after Holm's correction for the number of variants
    verdict: str  # better, worse or unclear


def interval_of(values: Sequence[float]) -> tuple[float, float] | None:
    """Of their mean, at 95%, by Student's t."""
    if len(values) < 2:
        return None
    return _around(float(np.mean(values)), float(stats.sem(values)), len(values) - 1)


def differences(base: Sequence[float], others: Sequence[Sequence[float]]) -> list[Difference]:
    """Where no variant truly differs, one study in twenty at most calls any better or worse."""
    tests = [_welch(base, other) for other in others]
    ranked = sorted((test[0], n) for n, test in enumerate(tests) if test)
    corrected, highest = {}, 0.0
    for rank, (p, n) in enumerate(ranked):
        corrected[n] = highest = max(highest, min(1.0, p * (len(ranked) - rank)))
    found = []
    for n, (other, test) in enumerate(zip(others, tests, strict=True)):
        gap, real = float(np.mean(other) - np.mean(base)), corrected.get(n, 1) < _LEVEL
        verdict = "unclear" if not real else "better" if gap > 0 else "worse"
        found.append(Difference(gap, test[1] if test else None, corrected.get(n), verdict))
    return found


def _welch(
    base: Sequence[float], other: Sequence[float]
) -> tuple[float, tuple[float, float]] | None:
    """The p-value, and the interval of the difference."""
    if min(len(base), len(other)) < 2:
        return None
    squares = [float(stats.sem(values)) ** 2 for values in (base, other)]
    if not sum(squares):
        return None
    gap, error = float(np.mean(other) - np.mean(base)), math.sqrt(sum(squares))
    freedom = error**4 / (squares[0] ** 2 / (len(base) - 1) + squares[1] ** 2 / (len(other) - 1))
    return float(2 * stats.t.sf(abs(gap) / error, freedom)), _around(gap, error, freedom)


def _around(mean: float, error: float, freedom: float) -> tuple[float, float]:
    margin = float(stats.t.isf(_LEVEL / 2, freedom)) * error
    return mean - margin, mean + margin
