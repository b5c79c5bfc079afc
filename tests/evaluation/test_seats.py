"""Matches and ratings of puzzles, and of games for more than two."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import azero
from azero.evaluation.ratings.scores import mean_of
from azero.plugins.registry import load_game
from azero.rules.player import Forfeit

PIG3 = "pig(players=3,winscore=20)"


def saved(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


def test_the_seats_rotate_and_each_rotation_has_the_same_dice(cli):
    names = ["hold:at=6", "hold:at=12", "random"]
    found = cli("match", PIG3, *names, "--games=12", "--opening=0", "--save=g.jsonl", "--json").json
    rows, game = saved("g.jsonl"), load_game(PIG3)
    assert [row["players"] for row in rows[:3]] == [np.roll(names, n).tolist() for n in range(3)]
    rolls = [
        [m.action for m in game.replay(r["actions"]).full_history() if m.player < 0] for r in rows
    ]
    for first in range(0, 12, 3):
        assert all(len(set(each)) == 1 for each in zip(*rolls[first : first + 3], strict=False))
    assert rolls[0][:5] != rolls[3][:5]

    own = [[row["returns"][row["players"].index(name)] for row in rows] for name in names]
    assert found["mean_returns"] == pytest.approx(np.mean(own, 1))
    assert (found["wins"], found["score"]) == (own[0].count(1), own[0].count(1) / 12)
    assert [side["games"] for side in found["by_side"]] == [4, 4, 4]
    rounds = np.reshape(own[0], (4, 3)).mean(1)
    interval = stats.t.interval(0.95, 3, rounds.mean(), stats.sem(rounds))
    assert found["mean_return_intervals"][0] == pytest.approx(interval)


def test_equal_players_with_the_same_dice_are_exactly_even():
    result = azero.match(PIG3, "hold", "hold", "hold", games=30)
    assert (result.score, result.elo) == pytest.approx((1 / 3, 0))
    assert result.mean_returns == [0, 0, 0]


@pytest.mark.parametrize(
    "name", ["2048", "maedn(players=4)", "dots_and_boxes(utility_margin=true)"]
)
def test_mean_returns_are_in_the_games_own_units(name):
    game = load_game(name)
    seats = game.payoffs.players
    result = azero.match(name, *["random"] * seats, games=5, save="g.jsonl")
    ends = [game.replay(row["actions"]).returns() for row in saved("g.jsonl")]
    own = [np.roll(returns, -number) for number, returns in enumerate(ends)]
    assert result.mean_returns == pytest.approx(np.mean(own, 0))


def test_a_puzzles_match_has_a_mean_and_no_winner(cli):
    assert "return 1 (1 to 1)" in cli("match", "catch(rows=5)", "perfect", "--games=8").out
    found = cli("match", "catch", "random", "--games=1", "--json").json
    assert (found["score"], found["by_side"], found["mean_return_intervals"]) == (None, [], [None])


def test_a_player_that_gives_up_loses_alone():
    class Quitter(azero.Player):
        batch = 1

        def choose(self, states, rngs):
            raise Forfeit("no more")

    result = azero.match(PIG3, "hold", Quitter, "hold", games=3, opening=0)
    assert result.mean_returns[1] < 0 < result.mean_returns[0]
    assert {forfeit["player"] for forfeit in result.forfeits} == {"Quitter"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([PIG3, "random", "random"], "takes 3 players, one for each seat, not 2"),
        (["nim", "random"], "takes 2 players"),
        (
            ["catch", "random", "random"],
            "takes one player, not 2. To compare several, use azero rate",
        ),
        (["catch", "random", "--sprt=0,30"], "--sprt compares two opponents"),
    ],
)
def test_the_wrong_number_of_players_is_refused(refused, arguments, message):
    assert message in refused("match", *arguments)


def test_the_interval_of_a_mean_covers_the_truth():
    rng = np.random.default_rng(0)
    trials = rng.gamma(4, 1000, (400, 20, 1)) + rng.normal(0, 300, (400, 20, 3))
    intervals = [mean_of(returns.ravel(), 3)[1] for returns in trials]
    assert 0.92 <= np.mean([low < 4000 < high for low, high in intervals]) <= 0.98


def test_at_a_larger_table_two_rated_players_take_turns_to_sit_alone():
    result = azero.rate(PIG3, ["hold:at=10", "random"], games=60, save=True)
    assert [rating.player for rating in result.ratings] == ["hold:at=10", "random"]
    assert result.ratings[0].elo_interval[0] > 0
    seats = np.array([row["players"] for row in saved(result.files["games"])]) == "random"
    assert (seats.mean(0).tolist(), set(seats.sum(1))) == ([0.5] * 3, {1, 2})
    assert azero.rate(PIG3, ["hold:at=10", "random"], games=60).ratings == result.ratings


def test_a_puzzles_players_are_rated_by_their_scores(cli):
    game, names = "catch(rows=5)", ["perfect", "random"]
    result = azero.rate(game, names, games=30)
    best, worst = result.ratings
    assert (result.new_games, best.games, best.mean_return) == (60, 30, 1)
    assert worst.mean_return == azero.match(game, "random", games=30).mean_returns[0] < 0
    assert result.files["csv"].read_text().splitlines()[1].endswith(",1.0,1.0,1.0")
    out = cli("rate", game, *names, "--games=30").out
    assert ("mean return" in out, "Played 0 new games" in out) == (True, True)
