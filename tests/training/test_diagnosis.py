"""What a run says about why it may not be learning, and its ratings."""

import numpy as np
import pytest

from azero.evaluation.ladder import Evaluation
from azero.plugins.registry import load_game
from azero.rules.records import GameRecord
from azero.storage.history import History
from azero.storage.shards import GameColumns
from azero.training.diagnosis import Diagnosis
from support.runs import made_up_run, metrics_of, row, train_tiny

GAME = load_game("tic_tac_toe")


def games(results, different=1000):
    records = [GameRecord.of_moves("g", [n % different], v) for n, v in enumerate(results)]
    return [GameColumns.of(records[start : start + 30]) for start in range(0, len(records), 30)]


def warnings_of(played=(), rows=(), elos=()):
    diagnosis = Diagnosis(GAME)
    diagnosis.add_games(played)
    for figures in rows:
        diagnosis.add_figures(figures)
    for number, elo in enumerate(elos, 1):
        diagnosis.add_rating(Evaluation(1000 * number, "random", 0.5, elo, elo - 80, elo + 80))
    diagnosis.update()
    return diagnosis.warnings


def test_the_figures_are_over_the_latest_games():
    diagnosis = Diagnosis(GAME)
    diagnosis.add_games(games([-1] * 700 + [1, 1, -1, 0, None] * 100, different=50))
    shares = {"player0_win": 0.4, "player1_win": 0.2, "draw": 0.2, "distinct_game": 0.1}
    assert diagnosis.game_figures() == {f"{name}_share": share for name, share in shares.items()}


def test_a_lopsided_game_is_named_with_its_side():
    (warning,) = warnings_of(games([-1] * 164 + [1] * 36)).values()
    assert "O won 82% of the last 200 games" in warning


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({"played": games([1, -1, 0] * 100), "elos": [50, 300, 250, 280, 320]}, []),
        ({"played": games([1] * 199)}, []),
        ({"played": games([0] * 200)}, ["draws"]),
        ({"played": games([None, None, 1] * 100)}, ["cut off"]),
        ({"played": games([1, -1] * 100, different=20)}, ["repeats"]),
        ({"rows": [{"value_loss": 0.3, "fresh_value_loss": 0.6}] * 5}, []),
        ({"rows": [{"value_loss": 0.3, "fresh_value_loss": 0.6}] * 6}, ["value overfits"]),
        ({"rows": [{"policy_entropy": 0.01}] * 6}, ["collapse"]),
        ({"elos": [600, 300, 350, 300]}, ["weaker"]),
        ({"elos": [10, -20, 40]}, ["no progress"]),
    ],
)
def test_each_fault_has_its_warning(evidence, expected):
    assert list(warnings_of(**evidence)) == expected


def test_the_history_has_the_warnings_of_the_latest_call(tmp_path):
    run = made_up_run(tmp_path / "run", row("start", 0), row("warnings", 5, warnings=["Look."]))
    (history := History(run)).update()
    assert history.warnings == ["Look."]
    run.metrics.write_text(run.metrics.read_text() + row("start", 5))
    history.update()
    assert history.warnings == []


def test_a_run_logs_its_diagnostics_and_rates_its_final_weights():
    rating = {"evaluation.share": 1e-9, "evaluation.games": 2, "evaluation.ladder": ["random"]}
    result = train_tiny("run", steps=60, settings=rating | {"checkpoints.parts": 2})
    assert result.evaluation.steps == metrics_of("run", "evaluation")[-1]["steps"] == 60
    assert sorted(int(path.name) for path in result.run.glob("checkpoints/*")) == [0, 30, 60]
    rows = metrics_of("run", "train")
    assert any(0 < each.get("fresh_value_loss", 0) < 2 for each in rows)
    shares = [rows[-1][f"{kind}_share"] for kind in ("player0_win", "player1_win", "draw")]
    assert np.sum(shares) == pytest.approx(1)
    assert 0 < rows[-1]["working_cpu_seconds"] < rows[-1]["cpu_seconds"]
