"""Intervals, Elo, the sequential test and the map, against simulated truth."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from azero.evaluation.ratings.elo import fit_elo
from azero.evaluation.ratings.scores import Sprt, expected_score, score_interval
from azero.evaluation.ratings.som import SelfOrganisingMap


def simulate(rng, elo, pairs, bias=0.0, draws=0.0):
    """Pairs whose true mean score is the Elo model's. An opening's `bias` favours one side."""
    spread, margin = math.hypot(1, bias), draws

    def mean(shift):
        return (norm.cdf((shift - margin) / spread) + norm.cdf((shift + margin) / spread)) / 2

    shifts = np.linspace(-12, 12, 2001)
    shift = np.interp(expected_score(elo), mean(shifts), shifts)
    edge = shift + rng.normal(0, bias, (*pairs, 1)) * (1, -1) + rng.normal(size=(*pairs, 2))
    points = ((edge > margin).sum(-1) + (edge > -margin).sum(-1)) / 2
    return np.stack([points, np.full(pairs, 2.0), np.ones(pairs)], -1)


CONDITIONS = [{}, {"draws": 0.8}, {"bias": 1.5, "draws": 0.3}]


@pytest.mark.parametrize("conditions", CONDITIONS)
@pytest.mark.parametrize("elo", [0, 150])
def test_score_intervals_cover_the_truth(elo, conditions):
    matches = simulate(np.random.default_rng(0), elo, (600, 50), **conditions)
    covered = [low <= expected_score(elo) <= high for low, high in map(score_interval, matches)]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("conditions", CONDITIONS)
@pytest.mark.parametrize("pairs", [10, 50])
def test_elo_intervals_cover_the_truth(pairs, conditions):
    rng, truth = np.random.default_rng(0), {"a": 0, "b": 120, "c": 200, "d": 450, "e": 800}
    trials = {
        (x, y): simulate(rng, truth[x] - truth[y], (400, pairs), **conditions)
        for x, y in itertools.combinations(truth, 2)
    }
    fits = [fit_elo({key: trial[n] for key, trial in trials.items()}, "a") for n in range(400)]
    covered = [fit[name].low <= truth[name] <= fit[name].high for fit in fits for name in "bcde"]
    assert 0.92 <= np.mean(covered) <= 0.98


def repeated(points, count):
    return np.tile([points, 2.0, 1.0], (count, 1))


def test_intervals_at_the_extremes():
    # Where the likelihood of 50 won pairs has fallen enough.
    bound = math.exp(-(1.959964**2) / 2 / 50)
    assert score_interval(repeated(2, 50)) == pytest.approx((bound, 1))
    assert score_interval(repeated(0, 50)) == pytest.approx((0, 1 - bound))
    assert score_interval(repeated(1, 50)) == pytest.approx((bound / 2, 1 - bound / 2))
    low, high = score_interval(np.array([[1.0, 1.0, 1.0]]))
    assert (low < 0.1, high) == (True, 1)


def test_intervals_respect_the_pairing():
    """The same 50 wins and 50 losses say far more if every pair is split."""
    split, lopsided = repeated(1, 50), np.vstack([repeated(2, 25), repeated(0, 25)])
    assert np.ptp(score_interval(split)) < 0.05
    assert np.ptp(score_interval(lopsided)) == pytest.approx(
        2 * 1.96 * 0.5 / math.sqrt(50), rel=0.03
    )


@pytest.mark.parametrize(("elo", "verdict"), [(0, "H0"), (60, "H1")])
def test_the_sprt_keeps_its_error_rate(elo, verdict):
    test = Sprt(0, 60)
    matches = simulate(np.random.default_rng(0), elo, (300, 800), bias=1, draws=0.3)
    stops = [
        next((n, v) for n in range(16, 801, 16) if (v := test.verdict(match[:n])))
        for match in matches
    ]
    assert np.mean([found == verdict for _, found in stops]) >= 0.93
    assert np.mean([n for n, _ in stops]) < 150


def test_elo_is_the_maximum_of_the_likelihood_even_with_a_cycle():
    scores = {("a", "b"): 0.3, ("b", "c"): 0.4, ("a", "c"): 0.6}

    def loss(elos):
        elo = dict(zip("abc", [0, *elos], strict=True))
        chances = {(x, y): expected_score(elo[x] - elo[y]) for x, y in scores}
        return -sum(
            s * math.log(chances[k]) + (1 - s) * math.log(1 - chances[k]) for k, s in scores.items()
        )

    fit = fit_elo({key: repeated(2 * score, 50_000) for key, score in scores.items()}, "a")
    assert fit["a"] == (0, 0, 0)
    assert [fit["b"].elo, fit["c"].elo] == pytest.approx(
        minimize(loss, [10, 10], method="Nelder-Mead").x, abs=0.1
    )


def test_a_perfect_score_has_a_finite_rating():
    fit = fit_elo({("a", "b"): repeated(0, 10), ("x", "y"): repeated(1, 10)}, "a")
    assert set(fit) == {"a", "b"}  # nothing links the others to the anchor
    assert fit["b"].elo == pytest.approx(400 * math.log10(20.5 / 0.5))
    assert 0 < fit["b"].low < fit["b"].high < 2000


@pytest.mark.parametrize("seed", range(5))
def test_the_map_reproduces_the_papers_experiment(seed):
    rates = np.array([0.5501, 0.5113, 0.5069, 0.5001, 0.6017, 0.5298, 0.5, 0.4961, 0.5212, 0.5011])
    samples = np.column_stack([rates, 1 - rates])
    som = SelfOrganisingMap.fit(samples, (3, 4), np.random.default_rng(seed))
    together = set(np.flatnonzero(som.winners(samples) == som.winners(np.array([[0.5, 0.5]]))) + 1)
    assert {4, 7, 10} <= together <= {4, 7, 8, 10}


def test_the_map_orders_itself():
    rng = np.random.default_rng(0)
    steps = np.diff(SelfOrganisingMap.fit(rng.random((100, 1)), (1, 6), rng).weights[:, 0])
    assert np.all(steps > 0) or np.all(steps < 0)
