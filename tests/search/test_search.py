"""The search, against solvers and worked values."""

import itertools

import numpy as np
import pytest

from azero.plugins.registry import load_game
from azero.search import SearchSettings, UniformEvaluator
from azero.search.search import sample
from support.models import HashEvaluator, random_states
from support.searching import PlainSearch
from support.solvers import exact_values

TIC_TAC_TOE, CONNECT_FOUR = load_game("tic_tac_toe"), load_game("connect_four")
PIG = load_game("pig(winscore=4,diceoutcomes=3,horizon=6)")
either = pytest.mark.parametrize("algorithm", ["puct", "gumbel"])


def searcher(game, evaluator=None, trees=64, **settings):
    return PlainSearch(game, evaluator or UniformEvaluator(), SearchSettings(**settings), trees)


def finish(search, rng=None, simulations=None):
    search.start(0, rng, simulations)
    while not search.step():
        pass
    return search.result(0)


@pytest.mark.parametrize("leaves", [1, 8])
@pytest.mark.parametrize(("name", "shortest"), [("tic_tac_toe", 2), ("dots_and_boxes", 5)])
@either
def test_agrees_with_minimax(algorithm, name, shortest, leaves):
    game = load_game(name)
    states = [s for s in random_states(game, 80) if s.move_number() >= shortest]
    search = searcher(
        game, algorithm=algorithm, simulations=20_000, leaves=leaves, value_scale=0.02
    )
    results = search.run(states)
    for state, result in zip(states, results, strict=True):
        values = exact_values(game, state)
        assert values[result.action] == max(values.values())
        if result.proven:
            assert result.value == max(values.values())
    assert np.mean([result.proven for result in results]) > 0.7


@either
def test_values_follow_the_player_through_extra_turns_without_proofs(algorithm):
    game = load_game("dots_and_boxes")
    states = [s for s in random_states(game, 120) if 7 <= s.move_number() <= 10]
    assert any(
        s.child(a).current_player() == s.current_player() for s in states for a in s.legal_actions()
    )
    results = searcher(game, algorithm=algorithm, simulations=1500, solve=False).run(states)
    for state, result in zip(states, results, strict=True):
        values = exact_values(game, state)
        assert not result.proven
        assert values[result.action] == max(values.values())
        assert round(result.value) == max(values.values())


@pytest.mark.parametrize("leaves", [1, 4])
@either
def test_agrees_with_expectimax_on_pig(algorithm, leaves):
    states = list({str(s) + str(s.move_number()): s for s in random_states(PIG, 200)}.values())
    results = searcher(PIG, algorithm=algorithm, simulations=20_000, leaves=leaves).run(states)
    assert any(0.05 < abs(result.value) < 0.95 for result in results)
    for state, result in zip(states, results, strict=True):
        values = exact_values(PIG, state)
        assert values[result.action] == pytest.approx(max(values.values()), abs=1e-5)
        assert result.value == pytest.approx(
            max(values.values()), abs=1e-5 if result.proven else 0.03
        )


@either
def test_batch_neighbours_change_no_result(algorithm):
    states = random_states(CONNECT_FOUR, 12, longest=20)

    def run(indices, trees):
        search = searcher(CONNECT_FOUR, HashEvaluator(), trees, algorithm=algorithm, leaves=3)
        return search.run([states[i] for i in indices], [np.random.default_rng(i) for i in indices])

    for index, together in enumerate(run(range(12), trees=5)):
        (alone,) = run([index], trees=1)
        np.testing.assert_equal(tuple(alone), tuple(together))


@either
def test_a_simulation_is_one_descent(algorithm):
    search = searcher(CONNECT_FOUR, HashEvaluator(), algorithm=algorithm, simulations=50, leaves=8)
    (result,) = search.run([CONNECT_FOUR.initial_state()])
    assert result.visits.sum() == search.simulations == 50


@either
def test_one_position_fills_a_batch_with_distinct_leaves(algorithm):
    evaluator, game = HashEvaluator(0.2), load_game("go(board_size=9)")
    searcher(game, evaluator, algorithm=algorithm, simulations=400, leaves=16).run(
        [game.initial_state()]
    )
    leaves = list(itertools.chain(*evaluator.batches))
    assert len(set(leaves)) == len(leaves)
    assert len(leaves) / len(evaluator.batches) > 10


@either
def test_no_simulations_plays_the_policy(algorithm):
    evaluator, state = HashEvaluator(), CONNECT_FOUR.replay([3] * 6)
    (result,) = searcher(CONNECT_FOUR, evaluator, algorithm=algorithm, simulations=0).run([state])
    logits, value = evaluator.outputs(state.history(), 6)
    assert result.actions.tolist() == [0, 1, 2, 4, 5, 6]
    assert result.action == result.actions[logits.argmax()]
    assert result.policy == pytest.approx(np.exp(logits) / np.exp(logits).sum(), rel=1e-5)
    assert result.value == pytest.approx(value)


@either
def test_only_legal_moves_are_tried_at_any_depth(algorithm):
    game, evaluator = load_game("connect_four(rows=2,columns=5)"), HashEvaluator()
    search = searcher(game, evaluator, algorithm=algorithm, simulations=300)
    search.run([game.initial_state()], [np.random.default_rng(0)])
    histories = list(itertools.chain(*evaluator.batches))
    assert max(map(len, histories)) > 4
    assert all(game.replay(history).history() == list(history) for history in histories)


@either
def test_a_reused_subtree_keeps_its_visits_and_evaluations(algorithm):
    evaluator = HashEvaluator(0.3)
    search = searcher(CONNECT_FOUR, evaluator, algorithm=algorithm, simulations=60, solve=False)
    search.set_root(0, CONNECT_FOUR.initial_state())
    result = finish(search)
    for _ in range(5):
        inherited = result.visits[result.actions == result.action][0] - 1
        search.advance(0, result.action)
        result = finish(search)
        assert result.visits.sum() == inherited + 60
    leaves = list(itertools.chain(*evaluator.batches))
    assert len(set(leaves)) == len(leaves)


def test_a_reused_subtree_equals_a_fresh_search_of_its_size():
    search = searcher(CONNECT_FOUR, HashEvaluator(), algorithm="puct", simulations=200)
    search.set_root(0, CONNECT_FOUR.initial_state())
    search.advance(0, finish(search).action)
    reused = finish(search)
    fresh = searcher(
        CONNECT_FOUR, HashEvaluator(), algorithm="puct", simulations=int(reused.visits.sum())
    )
    np.testing.assert_equal(tuple(reused), tuple(fresh.run([search.root(0)])[0]))


class Spike:
    """Stands in for a generator: all of the noise falls on one legal move."""

    def __init__(self, index):
        self.index, self.sizes = index, []

    def dirichlet(self, alpha):
        self.sizes.append(len(alpha))
        return np.eye(len(alpha))[self.index]


def noisy_search(evaluator=None, **settings):
    settings = {"noise_fraction": 1, "temperature": 0, "solve": False, **settings}
    return searcher(CONNECT_FOUR, evaluator, algorithm="puct", **settings)


def test_root_noise_covers_legal_moves_only_and_spares_inner_nodes():
    evaluator = HashEvaluator(0)
    evaluator.outputs = lambda history, count: (np.zeros(count, np.float32), np.float32(0))
    search, noise = noisy_search(evaluator, simulations=7, fpu_reduction=0), Spike(4)
    search.set_root(0, CONNECT_FOUR.replay([0] * 6))
    assert finish(search, noise).visits.tolist() == [0, 0, 0, 0, 7, 0]
    assert noise.sizes == [6]
    assert [batch[0][6:] for batch in evaluator.batches[2:]] == [
        (5, reply) for reply in range(1, 7)
    ]


def test_a_reused_root_gets_noise_of_its_own():
    search = noisy_search(simulations=30, fpu_reduction=0)
    search.set_root(0, CONNECT_FOUR.initial_state())
    search.advance(0, finish(search, Spike(2)).action)
    before = finish(search, simulations=0).visits
    assert (finish(search, Spike(5)).visits - before).tolist() == [0, 0, 0, 0, 0, 30, 0]


def test_first_play_urgency_narrows_the_search():
    def breadth(reduction):
        search = searcher(CONNECT_FOUR, algorithm="puct", simulations=7, fpu_reduction=reduction)
        return np.count_nonzero(search.run([CONNECT_FOUR.initial_state()])[0].visits)

    assert (breadth(0), breadth(5)) == (7, 1)


def test_forced_playouts_are_made_and_then_pruned_from_the_target():
    def run(k):
        search = noisy_search(
            HashEvaluator(), simulations=300, noise_fraction=0, cpuct=0.3, forced_playouts=k
        )
        search.set_root(0, CONNECT_FOUR.initial_state())
        return finish(search, Spike(0))

    plain, forced = run(0), run(2)
    logits, _ = HashEvaluator().outputs([], 7)
    owed = np.sqrt(2 * 299 * np.exp(logits) / np.exp(logits).sum())
    visited = forced.visits > 0
    assert np.all(forced.visits[visited] >= np.floor(owed[visited]))
    assert np.any((plain.visits > 0) & (plain.visits < np.floor(owed)))
    assert forced.policy.max() > forced.visits.max() / 300


def test_temperature_neither_overflows_nor_picks_unvisited_moves():
    rng, visits = np.random.default_rng(0), np.array([0, 999_999, 1_000_000, 10])
    assert {sample(visits / visits.sum(), 1e-9, rng) for _ in range(50)} == {2}
    draws = [sample(np.array([0, 1 / 3, 2 / 3]), 0.5, rng) for _ in range(4000)]
    assert np.bincount(draws) / 4000 == pytest.approx([0, 0.2, 0.8], abs=0.02)


@either
def test_a_proof_ends_the_search_and_is_the_target(algorithm):
    search = searcher(CONNECT_FOUR, algorithm=algorithm, simulations=5000)
    (result,) = search.run([CONNECT_FOUR.replay([2, 2, 3, 3])])  # 1 or 4 makes an open three
    assert (result.proven, result.value) == (True, 1)
    assert set(result.actions[result.policy > 0]) <= {1, 4}
    assert search.simulations < 5000


@either
def test_a_lost_player_holds_out_longest(algorithm):
    state = TIC_TAC_TOE.replay([0, 1, 4])  # O must block at 8, and then loses to a fork
    (result,) = searcher(TIC_TAC_TOE, algorithm=algorithm, simulations=5000).run([state])
    assert (result.action, result.value) == (8, -1)


def test_repeating_positions_makes_no_cycle():
    game = load_game("chess")
    state = game.initial_state("k7/p7/P7/8/8/8/8/K7 w - - 0 1")  # the kings can only shuffle
    search = searcher(game, algorithm="puct", simulations=3000, fpu_reduction=2)
    (result,) = search.run([state])
    assert result.visits.sum() == 3000


def test_a_finished_game_cannot_be_searched():
    with pytest.raises(ValueError, match="player to move"):
        searcher(TIC_TAC_TOE).run([TIC_TAC_TOE.replay([0, 3, 1, 4, 2])])


def test_the_first_outcome_to_be_searched_follows_the_odds():
    game, evaluator = load_game("pig"), HashEvaluator()
    states = random_states(game, 600, longest=30)
    searcher(game, evaluator, simulations=4, algorithm="puct").run(states)
    roots = {tuple(state.history()) for state in states}
    first = {}
    for history in itertools.chain(*evaluator.batches):
        if history[:-2] in roots and history[-2:-1] == (0,) and history not in roots:
            first.setdefault(history[:-2], history[-1])
    shares = np.bincount(list(first.values()), minlength=6) / len(first)
    assert len(first) > 300
    assert shares == pytest.approx([1 / 6] * 6, abs=0.07)


def test_a_node_with_very_many_outcomes_is_sampled_and_never_proven():
    game = load_game("pig(winscore=200,diceoutcomes=200,horizon=2)")
    search = searcher(game, trees=1, simulations=500, algorithm="puct")
    (result,) = search.run([game.initial_state()])
    assert not result.proven
    assert 30 < search._forest.nodes["count"].max() <= 65


def test_a_prior_temperature_flattens_the_policy():
    game, evaluator = load_game("tic_tac_toe"), HashEvaluator()
    settings = SearchSettings(simulations=0, prior_temperature=2)
    (result,) = PlainSearch(game, evaluator, settings).run([game.initial_state()])
    roots = np.sqrt(np.exp(evaluator.outputs([], 9)[0]))
    assert result.policy == pytest.approx(roots / roots.sum(), abs=1e-5)


def test_the_line_of_a_proven_win_ends_in_that_win():
    search, proofs = (
        searcher(CONNECT_FOUR, HashEvaluator(), 1, algorithm="puct", simulations=500),
        0,
    )
    for state in random_states(CONNECT_FOUR, 150):
        search.set_root(0, state)
        if (result := finish(search)).proven and result.value:
            end = CONNECT_FOUR.replay(state.history() + search.lines(0, 1)[0].actions)
            assert end.returns()[state.current_player()] == result.value
            proofs += 1
    assert proofs > 30


def test_a_length_limit_is_no_draw_for_the_search():
    game, evaluator = load_game("go(board_size=5,max_game_length=3)"), HashEvaluator()
    state = game.replay([0, 1])
    (result,) = searcher(game, evaluator, simulations=64).run([state])
    assert result.value == pytest.approx(evaluator.outputs([0, 1], 24)[1])
