"""`azero match` and `azero rate`."""

import csv
import json
import shutil
from pathlib import Path

import chess.pgn
import pytest

import azero
from azero.base.files import locked
from azero.evaluation import arena
from azero.players.classical import RandomPlayer
from azero.plugins.registry import load_game
from support.models import random_model

FIELD = ["random", "mcts:sims=10", "perfect"]


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_match_reports_what_its_games_show(cli):
    result = cli(
        "match", "dots_and_boxes", "mcts:sims=9", "random", "--games=41", "--save=out/g", "--json"
    ).json
    game, saved = load_game("dots_and_boxes"), lines_of("out/g")
    returns = [
        game.replay(g["actions"]).returns()[g["players"].index("mcts:sims=9")] for g in saved
    ]
    counts = [result[key] for key in ("games", "wins", "draws", "losses")]
    assert counts == [41, *map(returns.count, (1, 0, -1))]
    assert result["score"] == pytest.approx((sum(returns) / 41 + 1) / 2)
    assert result["score_interval"][0] < result["score"] < result["score_interval"][1]
    assert result["distinct_games"] == len({tuple(g["actions"]) for g in saved})


@pytest.mark.parametrize("opening", [3, 4])
def test_openings_are_played_in_pairs_with_sides_swapped(opening):
    azero.match("connect_four", "alphabeta:depth=1", "random", games=20, opening=opening, save="g")
    games = lines_of("g")
    for first, second in zip(games[::2], games[1::2], strict=True):
        assert first["actions"][:opening] == second["actions"][:opening]
        assert first["players"] == second["players"][::-1]
    assert len({tuple(game["actions"][:opening]) for game in games}) > 7


def test_the_seed_decides_a_match_and_the_batches_do_not(monkeypatch):
    def games(seed, name):
        azero.match("pig(winscore=20)", "mcts:sims=9", "random", games=12, seed=seed, save=name)
        return lines_of(name)

    together = games(1, "a")
    monkeypatch.setattr(arena.Player, "batch", 1)
    assert together == games(1, "b") != games(2, "c")


def test_deterministic_players_do_not_repeat_one_game(cli):
    random_model(load_game("connect_four")).save("m.safetensors")
    players = ["connect_four", "m.safetensors:sims=0", "m.safetensors:sims=2", "--games=40"]
    assert cli("match", *players, "--json").json["distinct_games"] > 35
    assert "2 of the games are distinct: try a longer" in cli("match", *players, "--opening=0").out


@pytest.mark.parametrize(
    ("game", "player"), [("connect_four", "mcts:sims=10"), ("tic_tac_toe", "random")]
)
def test_equal_players_score_a_half(game, player):
    low, high = azero.match(game, player, player, games=600).score_interval
    assert 0.43 < low < 0.5 < high < 0.57


def test_a_whitewash_is_valid_json_and_readable_text(cli):
    arguments = ["match", "connect_four", "random", "mcts:sims=500", "--games=6", "--opening=0"]
    result = cli(*arguments, "--json").json
    assert (result["score"], result["elo"], result["score_interval"][0]) == (0, None, 0)
    assert "Elo    -inf" in cli(*arguments).out


@pytest.mark.parametrize(("first", "verdict"), [("mcts:sims=30", "H1"), ("random", "H0")])
def test_the_sprt_stops_a_match_early(first, verdict):
    result = azero.match("connect_four", first, "random", games=10_000, sprt=(0, 100))
    assert (result.sprt.verdict, result.games < 500) == (verdict, True)


def test_an_endless_game_is_cut_off(monkeypatch):
    monkeypatch.setattr(load_game("chess"), "max_moves", 10)
    result = azero.match("chess", "random", "random", games=2, save="g.pgn")
    assert result.cut_off == result.draws == 2
    with Path("g.pgn").open() as file:
        assert [chess.pgn.read_game(file).headers["Result"] for _ in range(2)] == ["*", "*"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--games=0", "from 1 to"),
        ("--games=ten", "--games"),
        ("--seed=-1", "at least 0"),
        ("--opening=-1", "from 0 to"),
        ("--workers=-1", "from 0 to"),
        ("--sprt=5", "two Elo differences"),
        ("--sprt=5,0", "below the second"),
        ("--sprt=nan,1", "from -1000 to 1000"),
        ("--save=mine", "exists already"),
        ("--save=mine/games", "cannot write"),
    ],
)
def test_bad_match_options_are_explained(flag, message, refused):
    Path("mine").write_text("keep")
    assert message in refused("match", "tic_tac_toe", "random", "random", flag)
    assert Path("mine").read_text() == "keep"


def test_a_tournament_ranks_players_and_writes_its_files(cli):
    result = cli("rate", "tic_tac_toe", *FIELD[::-1], "--games=100", "--save", "--json").json
    assert [rating["player"] for rating in result["ratings"]] == FIELD[::-1]
    assert (result["anchor"], result["ratings"][-1]["elo"]) == ("random", 0)
    assert result["new_games"] == 300
    with Path(result["files"]["csv"]).open() as file:
        assert [float(row["elo"]) for row in csv.DictReader(file)] == pytest.approx(
            [rating["elo"] for rating in result["ratings"]], abs=0.06
        )
    assert Path(result["files"]["plot"]).read_bytes().startswith(b"\x89PNG")
    assert len(lines_of(result["files"]["games"])) == 300

    moved = azero.rate("tic_tac_toe", FIELD, games=100, anchor="perfect")
    assert moved.ratings[-1].elo == pytest.approx(-result["ratings"][0]["elo"])


def test_one_name_or_a_flags_text_serves_from_python():
    assert len(azero.rate("tic_tac_toe", "perfect", anchor="random", games=2).ratings) == 2
    assert azero.match("nim", "random", "random", games=2, sprt="0,30").sprt.elo1 == 30
    data = azero.generate_data("hex", "random", "d", games=2, boards="hex(board_size=3)")
    assert len(data.boards) == 2


def test_only_new_games_are_played(tiny_run):
    shutil.copytree(tiny_run, "run")
    newest = shutil.move("run/checkpoints/000000040", "aside")

    def new_games(games=4):
        return azero.rate("tic_tac_toe", ["run:sims=0"], games=games).new_games

    assert new_games() == 4 * 10  # two checkpoints and the ladder's three
    assert new_games() == 0
    shutil.move(newest, "run/checkpoints/000000040")
    assert new_games() == 4 * 5
    assert new_games(6) == 2 * 15
    ratings = azero.rate("tic_tac_toe", ["run:sims=0"], games=6).ratings
    assert sorted(r.steps for r in ratings if r.run == "run:sims=0") == [0, 20, 40]


def test_an_interrupted_tournament_keeps_its_finished_games():
    def interrupt(done, total):
        if done >= 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        azero.rate("tic_tac_toe", FIELD, out="cut", report=interrupt)
    with Path("cut/results.jsonl").open("a") as file:
        file.write('{"format": 1, "gam')
    resumed = azero.rate("tic_tac_toe", FIELD, out="cut")
    assert resumed.new_games == 20
    assert resumed.ratings == azero.rate("tic_tac_toe", FIELD, out="whole").ratings
    assert len(lines_of("cut/results.jsonl")) == 60


def test_clusters_group_players_of_a_kind():
    weak, strong = ["random", "mcts:sims=2"], ["perfect", "mcts:sims=500", "alphabeta:depth=9"]
    result = azero.rate("tic_tac_toe", weak + strong, games=40, clusters=True)
    assert list(map(set, result.clusters)) == [set(strong), set(weak)]
    assert result.files["map"].read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_in_the_csv_and_the_plot(tiny_run):
    name = "=1+$\\bad{$"
    shutil.copytree(tiny_run, name)
    result = azero.rate("tic_tac_toe", [f"{name}:sims=0", "random"], games=2, out="out")
    with result.files["csv"].open() as file:
        cells = [cell for row in csv.reader(file) for cell in row if name in cell]
    assert len(cells) == 6
    assert all(cell.startswith("'=") for cell in cells)


@pytest.mark.parametrize("name", ["ratings.csv", "elo.png", "clusters.png", "games.jsonl"])
def test_a_tournament_overwrites_no_file_of_the_user_s(refused, name):
    Path(name).write_text("mine")
    assert name in refused("rate", "tic_tac_toe", *FIELD, "--out=.")
    assert Path(name).read_text() == "mine"


def test_bad_tournaments_are_explained(refused):
    assert "different players, not 1" in refused("rate", "tic_tac_toe", "mcts", "mcts:sims=1000")
    with locked(Path("out"), ""):
        assert "another tournament" in refused("rate", "tic_tac_toe", *FIELD, "--out=out")
    Path("out/results.jsonl").write_text("\n[1]\n")
    assert "line 2" in refused("rate", "tic_tac_toe", *FIELD, "--out=out")


def test_an_interrupted_match_scores_no_game_for_being_short(monkeypatch):
    azero.match("tic_tac_toe", "random", "random", games=32, opening=0, save="whole")
    choose, sizes = RandomPlayer.choose, []

    def interrupted(player, states, rngs):
        sizes.append(len(states))
        if max(sizes) > 32 and len(sizes) - sizes.index(max(sizes)) > 6:  # some games have ended
            raise KeyboardInterrupt
        return choose(player, states, rngs)

    monkeypatch.setattr(RandomPlayer, "choose", interrupted)
    result = azero.match("tic_tac_toe", "random", "random", games=100, opening=0, save="cut")
    assert (result.interrupted, result.games) == (True, 32)
    assert lines_of("cut") == lines_of("whole")


def test_a_repeated_game_is_no_new_evidence():
    random_model(load_game("connect_four")).save("m.safetensors")
    players = "m.safetensors:sims=8", "m.safetensors:sims=0"
    two, many = (
        azero.match("connect_four", *players, games=n, opening=0, sprt=(0, 30)) for n in (2, 64)
    )
    assert (many.games, many.sprt.verdict) == (64, None)
    assert many.score_interval == pytest.approx(two.score_interval)

    def interval(games, seed):
        options = {"games": games, "seed": seed, "opening": 0, "ladder": False}
        ratings = azero.rate("connect_four", players, **options).ratings
        return next(rating.elo_interval for rating in ratings if rating.player == players[1])

    once = interval(2, 0)
    assert interval(20, 0) == pytest.approx(once)
    assert interval(2, 1) == pytest.approx(once)


def test_runs_that_share_a_checkpoint_both_keep_it(tiny_run):
    for name in ("one", "two"):
        shutil.copytree(tiny_run, name)
    shutil.rmtree("two/checkpoints/000000040")
    result = azero.rate("tic_tac_toe", ["one:sims=0", "two:sims=0", "random"], games=2)
    elos = {(rating.run, rating.steps): rating.elo for rating in result.ratings}
    assert all(elos["one:sims=0", steps] == elos["two:sims=0", steps] for steps in (0, 20))
    assert result.new_games == 2 * 6


def test_the_sprt_stops_at_the_same_game_whatever_the_batches(monkeypatch):
    def games():
        return azero.match("tic_tac_toe", "perfect", "random", games=999, sprt=(0, 30)).games

    whole = games()
    monkeypatch.setattr(RandomPlayer, "batch", 6)
    assert games() == whole < 999
