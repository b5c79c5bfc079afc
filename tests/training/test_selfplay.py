"""The actor, and the games that it records."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.search import SearchSettings
from azero.selfplay.actor import Actor
from azero.selfplay.resignation import wrong_resignation
from azero.selfplay.settings import SelfPlaySettings
from azero.storage.shards import read_games, save_games
from support.grab import grab
from support.models import HashEvaluator


def self_play(name, games=30, algorithm="gumbel", **settings):
    game, records = load_game(name), []
    search = SearchSettings(simulations=6, algorithm=algorithm)
    settings = SelfPlaySettings(**{"games": 8, **settings})
    actor = Actor(game, HashEvaluator(), search, settings, np.random.default_rng(0))
    while len(records) < games:
        records += actor.play(10)
    return game, records


@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
@pytest.mark.parametrize("name", ["tic_tac_toe", "dots_and_boxes", "pig(winscore=10)"])
def test_records_follow_the_rules_after_openings_of_any_length(name, algorithm):
    game, records = self_play(name, algorithm=algorithm, opening_moves=3, restart_share=0.3)
    assert {np.isnan(record.values).argmin() % 2 for record in records} == {0, 1}
    for record in records:
        assert list(record.returns) == game.replay(record.actions.tolist()).returns()
        for move in np.flatnonzero(record.targets.lengths):
            state, span = game.replay(record.actions[:move].tolist()), record.targets.span(move)
            assert not state.is_chance_node()
            assert set(record.targets.items[span]) <= set(game.legal_actions(state))
            assert record.policy[span].sum() == pytest.approx(1, abs=0.01)


def test_recorded_values_are_player_zeros():
    _, records = self_play("tic_tac_toe")
    assert {record.returns[0] for record in records} >= {1, -1}
    assert all(record.values[-1] == record.returns[0] for record in records)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("connect_four", {"max_moves": 2}), ("go(board_size=9,max_game_length=6)", {})],
)
def test_a_game_that_is_cut_off_has_no_result(name, settings):
    _, records = self_play(name, games=8, opening_moves=0, **settings)
    assert {(record.ending, record.returns) for record in records} == {("cut off", None)}


def test_only_full_searches_are_trained_on():
    _, records = self_play("connect_four", full_search_share=0.25, fast_simulations=2)
    searched = sum(np.isfinite(record.values).sum() for record in records)
    assert sum(record.positions for record in records) / searched == pytest.approx(0.25, abs=0.07)


def test_restarts_branch_off_earlier_games():
    _, records = self_play("connect_four", opening_moves=0, restart_share=1)
    branches = [
        r.actions[: np.isnan(r.values).sum() - 1].tolist() for r in records if np.isnan(r.values[0])
    ]
    assert max(map(len, branches)) > 5
    for branch in branches:
        assert sum(r.actions[: len(branch)].tolist() == branch for r in records) >= 2


def test_the_player_who_resigns_loses_and_some_games_play_on():
    game, records = self_play("connect_four", resign_below=-0.1, playthrough_share=0.5)
    resigned = [record for record in records if record.ending == "resigned"]
    assert 0 < len(resigned) < len(records)
    for record in resigned:
        resigner = (len(record.actions) - 1) % 2
        assert record.returns[resigner] == -1
        assert (1 - 2 * resigner) * record.values[-1] < -0.099
    finished = [record for record in records if record.ending == "finished"]
    assert {wrong_resignation(game, record, -0.1) for record in finished} >= {True, False}


def test_games_survive_their_file_which_numpy_opens():
    records = self_play("pig(winscore=10)", max_moves=9, full_search_share=0.5)[1]
    assert {record.ending for record in records} == {"finished", "cut off"}
    save_games(Path("games.npz"), records)
    for loaded, record in zip(read_games(Path("games.npz")), records, strict=True):
        np.testing.assert_equal(dataclasses.astuple(loaded), dataclasses.astuple(record))
    columns = dict(np.load("games.npz", allow_pickle=False))
    assert columns["length"].sum() == len(columns["action"])


def test_games_start_near_their_end_at_first_and_ever_earlier():
    game, search = load_game("hex(board_size=8)"), SearchSettings(simulations=2)
    settings = SelfPlaySettings(games=64, first_games=64, opening_moves=0, backward_versions=10)

    def first_moves(version):
        actor = Actor(game, HashEvaluator(), search, settings, np.random.default_rng(0), version)
        return [actor.search.root(tree).move_number() for tree in range(64)]

    assert np.median(first_moves(0)) > 45 > 35 > np.median(first_moves(9)) > 0
    assert max(first_moves(10)) == 0


def test_a_share_of_a_casual_game_opens_any_board():
    for size, lines in [(2, 12), (4, 40)]:
        name = f"dots_and_boxes(num_rows={size},num_cols={size})"
        game, records = self_play(name, games=80, opening_share=0.5)
        starts = [np.isnan(record.values).argmin() for record in records]
        assert min(starts) < 0.1 * lines < 0.4 * lines < max(starts) < 0.5 * lines
    # Random lines would hand over boxes long before half of them are drawn.
    openings = [
        game.replay(record.actions[:start].tolist())
        for record, start in zip(records, starts, strict=True)
    ]
    assert np.mean([game.ownership(state).any() for state in openings]) < 0.15


def test_obvious_moves_are_seldom_searched_in_full():
    class Sure(HashEvaluator):
        def outputs(self, history, count):
            return np.float32(20) * (np.arange(count) == 0), np.float32(0)

    game, search = load_game("go(board_size=9)"), SearchSettings(simulations=4, considered=1)
    for bar, share in [(1, 1), (0.9, 0.25)]:
        settings = SelfPlaySettings(games=8, max_moves=40, opening_moves=0, obvious_prior=bar)
        records = Actor(game, Sure(), search, settings, np.random.default_rng(0)).play(500)
        assert np.mean([record.positions / 40 for record in records]) == pytest.approx(
            share, abs=0.07
        )


def test_decided_games_are_seldom_searched_in_full():
    class Won(HashEvaluator):
        def outputs(self, history, count):
            return np.zeros(count, np.float32), np.float32(0.9 * (-1) ** len(history))

    game, search = load_game("go(board_size=9)"), SearchSettings(simulations=4, considered=1)
    for bar, share in [(0.95, 1), (0.6, 0.25)]:
        settings = SelfPlaySettings(games=8, max_moves=40, opening_moves=0, decided_value=bar)
        records = Actor(game, Won(), search, settings, np.random.default_rng(0)).play(500)
        taught = sum(r.positions for r in records) / sum(len(r.actions) for r in records)
        assert taught == pytest.approx(share, abs=0.07)


def test_a_puzzle_without_dice_goes_back_to_its_best_game():
    game = Game(grab(1, depth=6)[1](), "grab")
    settings = SelfPlaySettings(games=1, opening_moves=0)
    search, rng = SearchSettings(simulations=2), np.random.default_rng(0)
    best, retraced = None, 0
    for record in Actor(game, HashEvaluator(), search, settings, rng).play(1000):
        assert record.returns == tuple(game.replay(record.actions.tolist()).returns())
        if best and record.values[0, 0] == np.float32(best.returns[0]):
            assert record.target(0) == {best.actions[0]: 1}
            retraced += 1
        best = record if not best or record.returns >= best.returns else best
    assert retraced > 10
