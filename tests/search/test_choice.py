"""PUCT's choice of a move by its value, against worked examples and a solver."""

import numpy as np
import pytest

from azero.plugins.registry import load_game
from azero.search import Driver, Limits, SearchSettings, UniformEvaluator
from support.models import HashEvaluator, random_states
from support.solvers import exact_values

GAME = load_game("connect_four(rows=9,columns=7,x_in_row=9)")  # no end is in reach


def think(outputs, moves, choice, simulations, **settings):
    evaluator = HashEvaluator()
    evaluator.outputs = lambda history, count: tuple(map(np.float32, outputs(history, count)))
    settings = SearchSettings(algorithm="puct", choice=choice, fpu_reduction=0, **settings)
    driver = Driver(GAME, evaluator, settings)
    return driver.think(GAME.initial_state(), Limits(simulations, moves=moves))


def overlooked(history, count):
    """The first player's move 0 has a prior of 95%, and move 1 is better by 0.3."""
    if not history:
        return np.log([0.95, 0.05]), 0
    return np.zeros(count), 0.3 * history[0] * (-1) ** len(history)


@pytest.mark.parametrize(
    ("choice", "simulations", "played"),
    [("visits", 800, 0), ("value", 800, 1), ("value", 40, 0), ("value", 0, 0)],
)
def test_a_better_move_is_played_once_its_visits_bear_it_out(choice, simulations, played):
    result = think(overlooked, [0, 1], choice, simulations, cpuct=30).result(0)
    assert (result.action, result.policy.argmax()) == (played, 0)


def test_the_root_alone_is_explored_more():
    """All values below a root move are alike, so its visits depend on the root's rule alone."""

    def visits(choice, cpuct):
        return think(overlooked, [0, 1], choice, 200, cpuct=cpuct).result(0).visits.tolist()

    assert visits("value", 2) == visits("visits", 5) != visits("visits", 2)


@pytest.mark.parametrize(("choice", "weight"), [("visits", 1), ("value", np.exp(-4 * 0.5))])
def test_bad_replies_count_for_less(choice, weight):
    def outputs(history, count):
        """Six of the seven replies give the first player 0.5."""
        return np.zeros(count), 0.5 * (len(history) == 2 and history[1] > 0)

    (line,) = think(outputs, [3], choice, 8, cpuct=100).lines(0, 1)
    assert line.value == pytest.approx(6 * weight * 0.5 / (2 + 6 * weight))


@pytest.mark.parametrize("solve", [True, False])
@pytest.mark.parametrize("name", ["tic_tac_toe", "dots_and_boxes"])
def test_agrees_with_minimax(name, solve):
    game = load_game(name)
    states = [
        s for s in random_states(game, 60) if s.move_number() >= game.spiel.max_game_length() - 6
    ]
    settings = SearchSettings(algorithm="puct", choice="value", simulations=3000, solve=solve)
    results = Driver(game, UniformEvaluator(), settings, 64).run(states)
    assert len(results) > 10
    for state, result in zip(states, results, strict=True):
        values = exact_values(game, state)
        assert values[result.action] == max(values.values())


def test_gumbel_search_ignores_it():
    states = random_states(GAME, 4, longest=20)
    plain, valued = (
        Driver(GAME, HashEvaluator(), SearchSettings(choice=choice), 4).run(states)
        for choice in ("visits", "value")
    )
    np.testing.assert_equal([*map(tuple, plain)], [*map(tuple, valued)])
