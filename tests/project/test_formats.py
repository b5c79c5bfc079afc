"""What an earlier release stored must open whole. Never rewrite a sample: add a new version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.data import store
from azero.frontends.serving.shelf import Shelf
from azero.frontends.web.game_files import open_games
from azero.inference.evaluator import NetworkEvaluator
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from support import SAMPLES
from support.models import legal_of
from support.runs import records_in


@pytest.fixture
def run():
    return RunFolder(shutil.copytree(SAMPLES / "v1/run", Path("run")))


def test_a_model_gives_the_outputs_that_it_gave(run):
    game = load_game("tic_tac_toe")
    states = [game.replay([4, 0, 1, 7, 5])]
    evaluator = NetworkEvaluator(game, Model.load(run.model))
    logits, values = evaluator.evaluate(states, legal_of(game, states))
    outputs = [-7.081e-05, -9.441e-05, -0.0001939, 6.056e-05, 0.004854]
    assert np.append(logits, values).tolist() == pytest.approx(outputs, rel=1e-2)


def test_games_replay_to_their_results(run):
    game = load_game("tic_tac_toe")
    records = azero.load_games(run.games / "0000000008-000000000012.npz")
    assert (len(records), sum(record.positions for record in records)) == (8, 12)
    for record in records:
        assert tuple(game.replay(record.actions.tolist()).returns()) == record.returns
        assert record.policy.sum() == pytest.approx(record.positions, abs=0.01)


def test_games_keep_a_teachers_estimates():
    plain, labelled = azero.load_games(SAMPLES / "v2/estimates.npz")
    assert plain.estimates is None
    assert [part.tolist() for part in labelled.estimates] == [[1], [0.5], [[127, 64, 0, -127]]]


def test_games_and_results_keep_a_value_for_each_player():
    (record,) = azero.load_games(SAMPLES / "v3/players.npz")
    assert (record.returns, record.values[0].tolist()) == ((1, -0.5, -0.5), [0.5, -0.125, -0.375])
    shutil.copytree(SAMPLES / "v2/ratings", "ratings")
    for game, players in (("catch", "mcts:sims=2"), ("pig(players=3,winscore=2)", "hold")):
        assert azero.rate(game, [players, "random"], games=2, out="ratings").new_games == 0


def test_a_run_resumes_with_its_config_state_and_metrics(run):
    config, metrics = run.config.read_text(), run.metrics.read_text()
    checkpoint = newest_checkpoint(run)
    assert (checkpoint.counters.steps, checkpoint.counters.games) == (6, 8)
    assert azero.train(run.config, run.path, steps=1, workers=0).steps == 7
    assert set(config.splitlines()) <= set(run.config.read_text().splitlines())
    assert run.metrics.read_text().startswith(metrics)
    assert {json.loads(line)["kind"] for line in metrics.splitlines()} == {"start", "train"}


def test_stored_results_are_not_played_again(run):
    assert azero.rate("tic_tac_toe", ["run:sims=2", "random"], games=2).new_games == 0


def test_a_saved_game_opens_on_the_page():
    data = (SAMPLES / "v1/game.jsonl").read_bytes()
    (game,) = open_games(data, "game.jsonl", load_game("nim"), Shelf([]))["games"]
    assert (game["line"]["game"], game["line"]["actions"]) == ("tic_tac_toe", [0, 3, 1, 4, 2])
    assert (game["names"], game["value"]) == (("You", "random"), 1)


def test_a_data_set_holds_the_games_that_it_held():
    path, game = SAMPLES / "v1/dataset", load_game("go(board_size=5)")
    assert azero.export_data(path, "arrays", encoder="stones").positions == 5
    first, second = sorted(records_in(path), key=lambda record: record.start)
    assert (first.actions.tolist(), second.actions.tolist()) == ([12, 17, 25], [12, 16])
    assert game.initial_state(first.start).current_player() == 1
    assert np.load("arrays/train/value.npy").tolist() == [-1, 1, -1, -1, 1]


def test_a_data_set_says_whether_it_was_finished():
    assert azero.data_info(SAMPLES / "v1/dataset").finished
    info = azero.data_info(shutil.copytree(SAMPLES / "v2/dataset", "data"))
    assert (info.games, info.finished) == (1, False)
    info = azero.generate_data("tic_tac_toe", "random", "data", games=3)
    assert (info.games, info.finished) == (3, True)


def test_a_field_added_later_spoils_no_data_set(monkeypatch):
    class Later(store.Manifest):
        added: int = 0

    monkeypatch.setattr(store, "Manifest", Later)
    assert store.Dataset(SAMPLES / "v1/dataset").manifest.added == 0


def test_a_search_for_settings_keeps_its_trial():
    shutil.copytree(SAMPLES / "v1/tuning", "search")
    Path("space.toml").write_text('game = "tic_tac_toe"\ntune.network.blocks = [0]')
    options = {"trials": 1, "steps": 1, "opponent": "random", "games": 2}
    (trial,) = azero.tune("space.toml", "search", **options).trials
    assert (trial.settings, trial.score) == ({"network.blocks": 0}, 0.75)
    assert not trial.run.exists()  # the sample has no run, and none was made
