"""The search with one, three and four players, against max-n and expectimax."""

import numpy as np
import pytest

from azero.base.settings import Settings
from azero.players.classical import PerfectPlayer, RolloutPlayer
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.search import SearchSettings, UniformEvaluator
from support.grab import grab
from support.models import HashEvaluator, random_states
from support.searching import PlainSearch
from support.solvers import max_n

either = pytest.mark.parametrize("algorithm", ["puct", "gumbel"])
CASES = {
    "a puzzle": {"players": 1},
    "a puzzle with dice": {"players": 1, "dice": True, "depth": 3},
    "two, with any sum": {"players": 2},
    "three, with a zero sum": {"players": 3, "utility": "ZERO_SUM"},
    "three, with dice": {"players": 3, "dice": True, "depth": 3},
    "four": {"players": 4, "depth": 5},
    "four, with dice and a zero sum": {
        "players": 4,
        "dice": True,
        "depth": 3,
        "utility": "ZERO_SUM",
    },
}


def game_of(**terms):
    return Game(grab(**terms)[1](), "grab")


def searched(game, states, evaluator=None, **settings):
    search = PlainSearch(
        game, evaluator or UniformEvaluator(), SearchSettings(**settings), len(states)
    )
    return search.run(states)


class Oracle:
    """What a perfect network would say: the return still to come, from the mover's on."""

    def evaluate(self, states, legal):
        rows = [np.roll(np.subtract(max_n(s), s.returns()), -s.current_player()) for s in states]
        return np.zeros(len(legal.items), np.float32), np.array(rows, np.float32)


@pytest.mark.parametrize("leaves", [1, 4])
@pytest.mark.parametrize("case", CASES)
@either
def test_a_proof_agrees_with_plain_recursion(algorithm, case, leaves):
    game = game_of(**CASES[case])
    states = random_states(game, 6)
    gently = {"cpuct": 20, "value_scale": 0.002}  # so that it gets to every move
    results = searched(game, states, algorithm=algorithm, simulations=5000, leaves=leaves, **gently)
    for state, result in zip(states, results, strict=True):
        assert result.proven
        assert result.values == pytest.approx(max_n(state), abs=1e-5)
        assert max_n(state.child(result.action)) == max_n(state)
        assert result.value == result.values[state.current_player()]


@pytest.mark.parametrize("case", ["a puzzle", "three, with a zero sum", "four"])
@either
def test_without_proofs_each_mover_still_takes_what_is_best_for_itself(algorithm, case):
    game = game_of(**CASES[case] | {"depth": 2})
    states = [game.replay(actions) for actions in ([], [0], [1], [2])]
    results = searched(
        game, states, algorithm=algorithm, simulations=10_000, solve=False, value_scale=0.01
    )
    for state, result in zip(states, results, strict=True):
        assert not result.proven
        assert max_n(state.child(result.action)) == max_n(state)
        assert result.values == pytest.approx(max_n(state), abs=0.05)


@pytest.mark.parametrize("players", [1, 3, 4])
def test_a_network_gives_what_is_still_to_come_from_the_movers_side(players):
    game = game_of(players=players, depth=5, scale=1000)
    states = [game.replay(actions) for actions in ([1], [1, 2], [2, 0, 1], [1, 1, 1])]
    for state, result in zip(states, searched(game, states, Oracle(), simulations=0), strict=True):
        assert result.values == pytest.approx(max_n(state), rel=1e-5)
    for state, result in zip(states, searched(game, states, Oracle(), simulations=3), strict=True):
        assert max_n(state.child(result.action)) == max_n(state)


@either
def test_the_scale_of_a_score_changes_no_choice(algorithm):
    found = []
    for scale in (2.0**-10, 1, 2.0**14):
        game = game_of(players=1, depth=8, scale=scale)
        (result,) = searched(game, [game.initial_state()], algorithm=algorithm, simulations=60)
        found.append([*result.visits, *result.policy, result.value / scale])
    assert found[0] == pytest.approx(found[1]) == found[2]
    assert max(result.policy) > 0.4


@either
def test_a_reused_subtree_keeps_every_players_value(algorithm):
    game = game_of(players=3, depth=4)
    search = PlainSearch(
        game, UniformEvaluator(), SearchSettings(algorithm=algorithm, cpuct=20, value_scale=0.002)
    )
    search.set_root(0, game.initial_state())
    for simulations, action in ((50, 1), (5000, 2)):
        search.start(0, simulations=simulations)
        while not search.step():
            pass
        state, result = search.root(0), search.result(0)
        search.advance(0, action)
    assert result.values == pytest.approx(max_n(state), abs=1e-5)


@pytest.mark.parametrize(
    "name", ["catch(rows=4,columns=3)", "cliff_walking(height=3,width=3,horizon=5)"]
)
def test_openspiels_puzzles_are_solved(name):
    game = load_game(name)
    states = random_states(game, 6)
    results = searched(
        game, states, HashEvaluator(), algorithm="puct", simulations=20_000, cpuct=50
    )
    assert [result.value for result in results] == [max_n(state)[0] for state in states]


@pytest.mark.parametrize("case", ["a puzzle", "three, with a zero sum", "four"])
def test_the_fixed_players_find_the_best_move(case):
    game = game_of(**CASES[case] | {"depth": 3})
    states = random_states(game, 6)
    for player in (
        PerfectPlayer(game, Settings()),
        RolloutPlayer(game, RolloutPlayer.Options(uct=20)),
    ):
        actions = player.choose(states, [np.random.default_rng(0)] * len(states))
        assert [max_n(s.child(a)) for s, a in zip(states, actions, strict=True)] == list(
            map(max_n, states)
        )
