"""Learning with scores of any size, and with more than two players."""

import dataclasses
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import onnx
import pytest

import azero
from azero.inference.evaluator import NetworkEvaluator
from azero.inference.onnx_session import Session
from azero.learning.losses import score_loss
from azero.learning.samples import encode
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.records import GameRecord
from support.grab import grab
from support.models import legal_of, random_model, random_states
from support.runs import metrics_of, train_tiny
from support.solvers import max_n

PIG3, QUICK = "pig(players=3,winscore=10)", {"learner.optimizer": "adamw"}


@pytest.mark.parametrize("players", [1, 3])
def test_a_target_is_the_return_still_to_come_from_the_movers_on(players):
    game, actions = Game(grab(players, scale=5000)[1](), "grab"), [1, 0, 2, 1]
    states = [game.replay(actions[:n]) for n in range(5)]
    record = GameRecord.of_game(game, actions, tuple(states[-1].returns())).imitating([True] * 4)
    (samples,) = encode([record], game, game.encoder(), 1.0)
    left = np.subtract(states[-1].returns(), [state.returns() for state in states[:-1]])
    wanted = [np.roll(row, -mover % players) for row, mover in zip(left, [0, 1, 1, 2], strict=True)]
    assert samples.value.reshape(4, -1) == pytest.approx(np.array(wanted), rel=1e-5)

    guesses = np.full((4, players), 30_000, np.float32)
    (samples,) = encode([dataclasses.replace(record, values=guesses)], game, game.encoder(), 0.0)
    assert samples.value.reshape(4, -1)[1, 0] == pytest.approx(
        30_000 - states[1].returns()[1 % players]
    )


@pytest.mark.parametrize("scale", [0.1, 1, 300])
def test_the_loss_of_a_score_is_least_at_the_mean(scale):
    scores = scale * np.array([0.0, 1, 1, 10])
    slope = jax.grad(lambda logit: score_loss(logit, scores).mean())
    assert slope(np.arcsinh(scores.mean())) == pytest.approx(0, abs=1e-5)
    assert slope(np.arcsinh(0.9 * scores.mean())) < 0 < slope(np.arcsinh(1.1 * scores.mean())) < 0.1
    assert jax.grad(score_loss)(1.0, np.nan) == 0


@pytest.mark.parametrize(
    ("name", "architecture"),
    [(PIG3, "mlp"), ("2048", "resnet"), ("quoridor(board_size=3,players=4)", "transformer")],
)
def test_the_cache_and_the_export_give_the_networks_own_values(name, architecture):
    game = load_game(name)
    model, states = random_model(game, architecture=architecture, blocks=1), random_states(game, 4)
    evaluator, legal = NetworkEvaluator(game, model), legal_of(game, states)
    values, evaluations = evaluator.evaluate(states, legal)[1], evaluator.evaluations
    assert values.shape == (4, *evaluator.encoder.layout.value_shape)
    assert np.array_equal(evaluator.evaluate(states, legal)[1], values)
    assert evaluator.evaluations == evaluations
    model.save("m.safetensors")
    azero.export_model("m.safetensors", out="out")
    vectors = dict(np.load("out/vectors.npz"))
    _, exported = Session(onnx.load("out/model.onnx")).run(vectors)
    assert exported == pytest.approx(vectors["value"], rel=1e-3, abs=1e-3)
    assert exported.shape[1:] == values.shape[1:]


@pytest.mark.parametrize("terms", ["3, scale=40_000", "2, utility='IDENTICAL', scale=0.001"])
def test_a_plug_in_with_rewards_learns_its_exact_values(without_plugins, terms):
    name = f"grab_{terms[0]}"
    Path("mine.py").write_text(
        "import pyspiel\nfrom support.grab import grab\n"
        f"kind, Base = grab({terms}, depth=3, name={name!r})\n"
        "class Mine(Base): pass\npyspiel.register_game(kind, Mine)\n"
    )
    assert azero.load_plugin("mine.py") == [name]
    settings = QUICK | {"search.simulations": 16, "learner.learning_rate": 0.01}
    run = train_tiny("run", name, 400, settings | {"selfplay.opening_moves": 2})
    start = azero.Position(name)
    bare, exact = start.analyse(f"{run.model}:sims=0"), max_n(start.state)
    assert max_n(start.play(bare.move).state) == exact
    assert bare.values == pytest.approx(exact, rel=0.15)


@pytest.fixture(scope="module")
def puzzle(tmp_path_factory):
    settings = QUICK | {"evaluation.share": 0.1, "evaluation.games": 4, "evaluation.simulations": 2}
    settings |= {"evaluation.gate_steps": 10, "evaluation.gate_games": 2}
    return train_tiny(tmp_path_factory.mktemp("puzzle") / "run", "2048(max_tile=32)", 20, settings)


def test_a_puzzles_run_keeps_its_best_game_and_its_curve_is_its_score(puzzle):
    game, best = load_game(puzzle.game), json.loads(puzzle.solution.read_text())
    rated = list(map(json.loads, (puzzle.run / "evaluation.jsonl").read_text().splitlines()))
    scores = [game.replay(r.actions.tolist()).returns()[0] for r in azero.load_games(puzzle.run)]
    assert puzzle.best_return == max(scores + [row["score"] for row in rated])
    assert game.replay(best["actions"]).returns() == best["returns"] == [puzzle.best_return]
    last = metrics_of(puzzle.run, "evaluation")[-1]
    assert last["mean_return"] == np.mean([row["score"] for row in rated[-4:]])
    assert {row["score"] for row in metrics_of(puzzle.run, "gate")} <= {0, 0.25, 0.5, 0.75, 1}


def test_a_lost_solution_is_found_again_in_the_runs_games(puzzle):
    (Path(shutil.copytree(puzzle.run, "run")) / "best.jsonl").unlink()
    result = azero.train(puzzle.game, "run", steps=1, workers=0, settings={"evaluation.share": 0})
    assert result.best_return == max(record.returns[0] for record in azero.load_games("run"))


def test_a_solution_can_be_reviewed_in_points(puzzle, cli):
    result = azero.review(puzzle.solution, f"{puzzle.model}:sims=4", out="review.jsonl")
    assert result.scored
    assert result.moves[-1].score == puzzle.best_return
    assert json.loads(Path("review.jsonl").read_text())["returns"] == [puzzle.best_return]


def test_three_players_train_climb_the_ladder_and_make_a_data_set():
    settings = QUICK | {
        "evaluation.share": 0.1,
        "evaluation.games": 2,
        "evaluation.ladder": ["random"],
    }
    run = train_tiny("run", PIG3, 10, settings)
    last = metrics_of("run", "train")[-1]
    assert sum(last[f"player{n}_win_share"] for n in range(3)) == pytest.approx(1)
    assert (run.evaluation.opponent, run.solution) == ("random", None)
    assert {record.values.shape[1] for record in azero.load_games("run")} == {3}

    azero.generate_data(PIG3, "mcts:sims=5", "data", games=60, value="search")
    assert azero.export_data("data", "arrays").arrays["train/value.npy"][1:] == (3,)
    fitted = azero.fit("data", "fit", steps=2, init="run", settings={"learner.batch_size": 16})
    assert Model.load(fitted.model).game == PIG3
    assert azero.validate("data", "fit", split="train").value_mse < 1


@pytest.mark.parametrize("setting", ["selfplay.resign_below=-0.9", "search.margin_weight=0.5"])
def test_settings_for_duels_are_refused_elsewhere(refused, setting):
    assert "is for zero-sum games of two players" in refused("train", PIG3, "--set", setting)


@pytest.mark.parametrize("name", ["catch(rows=4,columns=3)", "pig(players=3,winscore=4,horizon=6)"])
def test_labels_keep_each_players_value(name):
    game = load_game(name)
    model = random_model(game, blocks=1)
    model.save("m.safetensors")
    azero.generate_data(name, "random", "games", games=12)
    shares = {"random_share": 0.3, "stray_share": 0.3, "finish_share": 0.3}
    azero.label_data("games", "m.safetensors:sims=0", "labels", **shares)
    records = azero.load_games("labels")
    assert {record.ending for record in records} >= {"random play", "strayed"}
    for record in records:
        for move in np.flatnonzero(record.targets.lengths):
            position = azero.Position(name, actions=record.actions[:move].tolist())
            said = position.analyse("m.safetensors:sims=0").values
            assert record.values[move] == pytest.approx(said, abs=1e-4)
