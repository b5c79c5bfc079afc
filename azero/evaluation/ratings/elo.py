"""Elo ratings by maximum likelihood over all results at once.

Axes: P players, M pairings, N pairs of games.

The model is Bradley-Terry, with a draw as half a point. Firth's penalty (1993) keeps a perfect
score's rating finite. The intervals come from a sandwich estimate over pairs of games, so they
assume nothing about draws or about the two games of an opening.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from azero.evaluation.ratings import Results
from azero.evaluation.ratings.scores import Z95

_ELO_PER_LOGIT = 400 / math.log(10)


class Elo(NamedTuple):
    elo: float
    low: float  # of the 95% interval, relative to the anchor
    high: float


def fit_elo(results: Results, anchor: str) -> dict[str, Elo]:
    """Ratings for every player whom some chain of games links to the anchor, which is 0."""
    players = _linked(results, anchor)
    pairings = [pairing for pairing in results if pairing[0] in players]
    if not pairings:
        return {anchor: Elo(0.0, 0.0, 0.0)}
    signs = [[(name == a) - (name == b) for name in players[1:]] for a, b in pairings]
    design = np.array(signs, float)  # [M, P - 1]
    pairs = [(results[pairing][:, :2], results[pairing][:, 2]) for pairing in pairings]
    points, games = np.array([weights @ scores for scores, weights in pairs]).T

    def inverse_information(games: np.ndarray, p: np.ndarray) -> np.ndarray:
        return np.linalg.inv(design.T * (games * p * (1 - p)) @ design)

    strengths = np.zeros(len(players) - 1)
    for _ in range(500):
        p = expit(design @ strengths)
        # The penalty amounts to this many extra games in each pairing, half won and half lost.
        extra = games * p * (1 - p) * np.sum(design @ inverse_information(games, p) * design, 1)
        bread = inverse_information(games + extra, p)
        step = bread @ design.T @ (points + extra / 2 - (games + extra) * p)
        strengths += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break

    squares = [w @ (scores @ (1, -q)) ** 2 for (scores, w), q in zip(pairs, p, strict=True)]
    meat = design.T * (squares + extra * (p**2 + (1 - p) ** 2) / 2) @ design
    margins = Z95 * np.sqrt(np.diag(bread @ meat @ bread)) * _ELO_PER_LOGIT
    elos = zip([0.0, *(strengths * _ELO_PER_LOGIT).tolist()], [0.0, *margins.tolist()], strict=True)
    return {
        name: Elo(elo, elo - margin, elo + margin)
        for name, (elo, margin) in zip(players, elos, strict=True)
    }


def _linked(results: Results, anchor: str) -> list[str]:
    players = [anchor]
    for name in players:
        rivals = {other for pairing in results if name in pairing for other in pairing}
        players += sorted(rivals.difference(players))
    return players
