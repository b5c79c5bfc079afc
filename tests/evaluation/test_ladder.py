"""Rating checkpoints during a run."""

from pathlib import Path

import pytest

from azero.evaluation.ladder import LadderEvaluator
from azero.evaluation.settings import EvaluationSettings
from azero.networks.model import Model
from azero.plugins.registry import load_game
from support.models import random_model


def test_the_evaluator_climbs_the_ladder_within_its_share(tiny_run, monkeypatch):
    now = [0.0]

    def tick():
        now[0] += 1
        return now[0]

    monkeypatch.setattr("azero.evaluation.ladder.time", type("Clock", (), {"monotonic": tick}))
    settings = EvaluationSettings(share=0.1, early_share=0, games=40, simulations=200)
    evaluator = LadderEvaluator(load_game("tic_tac_toe"), settings, Path("evaluation.jsonl"))
    evaluator.offer(40, Model.load(tiny_run / "model.safetensors"))
    ratings = []
    while len(ratings) < 2:
        if evaluator.is_due and (rating := evaluator.work()):
            ratings.append(rating)
    first, second = ratings
    assert (first.opponent, second.opponent) == ("random", "mcts:sims=20")
    assert first.score > 0.75
    assert 0 < first.elo_low < first.elo < first.elo_high
    assert evaluator.seconds == pytest.approx(0.1 * now[0], abs=2)


def test_the_evaluator_keeps_few_checkpoints_in_its_fit(monkeypatch):
    monkeypatch.setattr("azero.evaluation.ladder._LINKS", 2)
    game = load_game("tic_tac_toe")
    settings = EvaluationSettings(share=0.9, games=2, simulations=0, ladder=("random",))
    evaluator = LadderEvaluator(game, settings, Path("results.jsonl"))
    for steps in range(6):
        evaluator.offer(steps, random_model(game, seed=steps))
        while not (evaluation := evaluator.work()):
            pass
        assert evaluation.steps == steps
    assert len(evaluator._store.results()) == 3


def test_beside_the_learner_it_rates_alike_without_joining_xlas_queue(monkeypatch):
    game = load_game("connect_four")
    model, settings = random_model(game), EvaluationSettings(games=10, ladder=("random",))
    (final,) = filter(None, LadderEvaluator(game, settings, Path("final.jsonl")).rate(7, model))

    monkeypatch.setattr("azero.evaluation.ladder.on_accelerator", lambda: False)
    monkeypatch.delattr("azero.inference.backends.XlaPredictor")
    evaluator = LadderEvaluator(game, settings, Path("during.jsonl"))
    evaluator.offer(7, model)
    while not (during := evaluator.work()):
        pass
    assert during == final
