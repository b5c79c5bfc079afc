"""The limits of a search."""

import itertools

import pytest

from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.search import Driver, Limits, SearchSettings, driver
from support.models import HashEvaluator, random_states

GAME = load_game("connect_four")
START = GAME.initial_state()
BOTH = pytest.mark.parametrize("algorithm", ["gumbel", "puct"])


def driver_of(algorithm, trees=1):
    return Driver(GAME, HashEvaluator(), SearchSettings(algorithm=algorithm, simulations=60), trees)


@pytest.fixture
def _a_second_a_step(monkeypatch):
    monkeypatch.setattr(driver, "monotonic", itertools.count().__next__)


@BOTH
@pytest.mark.usefixtures("_a_second_a_step")
def test_neither_company_nor_a_generous_clock_changes_a_search(algorithm):
    states, one = random_states(GAME, 7, longest=20), driver_of(algorithm)
    next(one.ponder(START))  # and nor does a search that was left
    for state, result in zip(states, driver_of(algorithm, 3).run(states), strict=True):
        alone = one.think(state, Limits(seconds=100)).result(0)
        assert (alone.action, alone.visits.tolist()) == (result.action, result.visits.tolist())


@BOTH
def test_only_the_root_is_held_to_the_allowed_moves(algorithm):
    search = driver_of(algorithm, 2)
    state = GAME.replay([3, 3])
    held, free = search.begin(state, Limits(500, moves=[5, 2, 5])), search.begin(state)
    while len(search.idle) < 2:
        search.step()
    assert search.search.result(held).actions.tolist() == [2, 5]
    assert {action for line in search.search.lines(held, 2) for action in line.actions} > {2, 5}
    assert len(search.search.result(free).actions) == 7
    assert len(search.think(state).result(held).actions) == 7


@pytest.mark.usefixtures("_a_second_a_step")
def test_gumbel_still_narrows_its_search_when_it_is_cut_far_short():
    """One round planned for them all would still be giving each move the same visits."""
    steps = itertools.count()
    for limits in (
        Limits(100_000, seconds=300),
        Limits(100_000, stop=lambda: next(steps) == 300, open_ended=True),
    ):
        visits = driver_of("gumbel").think(START, limits).result(0).visits
        assert 290 <= visits.sum() <= 300
        assert visits.max() > 2 * visits.min()


@BOTH
def test_an_open_ended_search_keeps_to_its_bound(algorithm):
    result = driver_of(algorithm).think(START, Limits(300, open_ended=True)).result(0)
    assert result.visits.sum() == 300


def test_a_finished_game_is_refused():
    with pytest.raises(UserError, match="no player is to move"):
        driver_of("puct").think(GAME.replay([0, 1, 0, 1, 0, 1, 0]))
