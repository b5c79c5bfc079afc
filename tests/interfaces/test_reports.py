"""From a run's metrics to curves, and to a report."""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import azero
from azero.frontends.web import charts
from azero.storage.discovery import find_runs, game_of
from azero.storage.folder import RunFolder
from azero.storage.history import MAX_POINTS, History
from azero.storage.tournaments import tournaments_in
from support import SAMPLES
from support.runs import made_up_run, metrics_of, row


def train(steps, loss=1.0, **values):
    return row("train", steps, seconds=steps / 10, policy_loss=loss, **values)


def rated(steps, elo):
    return row("evaluation", steps, elo=elo, elo_low=elo - 5, elo_high=elo + 7)


def history_of(*rows):
    (history := History(made_up_run(Path("made"), *rows))).update()
    return history


def test_a_live_log_is_read_as_it_grows():
    history = history_of(row("start", 0), train(10, 3.0), train(20, 2.0)[:-9])
    assert history.curve("train", "policy_loss").values == [3]
    with history.run.metrics.open("a") as file:
        file.write(train(20, 2.0)[-9:] + "damaged\n[]\n" + train(30, float("nan")) + train(40))
    history.update()
    assert history.curve("train", "policy_loss")[:3] == ([10, 20, 40], [1, 2, 4], [3, 2, 1])

    history.run.metrics.write_text(row("start", 0, time=1) + train(5, 9.0) * 20)  # a new run
    history.update()
    assert set(history.curve("train", "policy_loss").values) == {9}


def test_steps_that_a_crash_undid_are_left_out():
    history = history_of(train(10, 3.0), train(30, 2.0), rated(30, 1), row("start", 20), train(25))
    assert history.curve("train", "policy_loss").steps == [10, 25]
    assert history.curve("evaluation", "elo") is None


def test_a_rating_has_its_checkpoints_time_and_its_last_interval():
    history = history_of(train(100), rated(50, 200), rated(50, 300), train(200), rated(150, 400))
    curve = history.curve("evaluation", "elo")
    assert curve == ([50, 150], [5, 15], [300, 400], [295, 395], [307, 407])


def test_a_long_curve_is_averaged_down():
    history = history_of(*(train(n, n % 3) for n in range(3 * MAX_POINTS)))
    curve = history.curve("train", "policy_loss")
    assert (curve.values, curve.steps) == ([1] * MAX_POINTS, list(range(1, 3 * MAX_POINTS, 3)))


def test_a_tournaments_ratings_are_a_curve():
    run = RunFolder(shutil.copytree(SAMPLES / "v1/run", Path("run")))
    result = azero.rate("tic_tac_toe", ["run:sims=0", "random"], games=4)
    (own,) = [rating for rating in result.ratings if rating.run]
    (tournament,) = tournaments_in([run])
    ((options, curve),) = tournament.curves(run)
    assert (options, tournament.zero) == ("sims=0", "random")
    expected = [own.steps, own.elo, *own.elo_interval]
    assert [*curve.steps, *curve.values, *curve.low, *curve.high] == pytest.approx(
        expected, abs=0.06
    )


def test_health_is_summed_up():
    history = history_of(row("start", 0, workers=4), train(1, workers=3))
    summary = charts.summary("made", history)
    assert (summary["workers"], summary["workers_wanted"]) == (3, 4)


def test_a_run_is_live_while_a_trainer_holds_it_however_long_ago_it_wrote():
    history = history_of(row("start", 0), train(1, time=time.time() - 3600))
    with history.run.writing():
        assert charts.summary("made", history)["live"]
    history.run.metrics.write_text(train(1, time=time.time()))
    history.update()
    assert not charts.summary("made", history)["live"]


def test_a_newer_format_is_refused(refused):
    assert not history_of(train(1).replace('"format": 1', '"format": 2')).latest
    assert "upgrade" in refused("report", "made")


def test_runs_are_found_below_a_folder_and_named_apart():
    for name in ("a/one", "a/sweep/one", "b/one"):
        made_up_run(Path(name))
    Path("a/notes").mkdir()
    found = {name: str(run.path) for name, run in find_runs([Path("a"), Path("b/one")]).items()}
    assert found == {"one": "a/one", "sweep/one": "a/sweep/one", "one-2": "b/one"}


def test_a_report_holds_the_runs_numbers_and_needs_no_jax(run):
    command = [sys.executable, "-X", "importtime", "-m", "azero", "report", "run", "--json"]
    reply = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(reply.stdout) == {"file": "report.html", "runs": ["run"]}
    assert "jax" not in {line.split("|")[-1].strip() for line in reply.stderr.splitlines()}
    data = json.loads(re.search('id="data">(.*?)</script>', Path("report.html").read_text())[1])
    (chart,) = [chart for chart in data["charts"] if chart["title"] == "Value loss"]
    logged = [each["value_loss"] for each in metrics_of("run", "train") if "value_loss" in each]
    assert chart["curves"][0]["values"] == pytest.approx(logged)


def test_a_report_replaces_only_a_report(cli, refused):
    made_up_run(Path("runs/one"), train(1))
    assert cli("report", "runs").status == cli("report", "runs").status == 0
    Path("mine.html").write_text("<p>mine")
    assert "not a report" in refused("report", "runs", "--out=mine.html")
    assert "not a report" in refused("report", "runs", "--out=runs")
    assert Path("mine.html").read_text() == "<p>mine"
    assert "no run at missing" in refused("report", "runs", "missing")
    for number in range(8):
        made_up_run(Path(f"runs/{number}"))
    assert "1 to 8 runs" in refused("report", "runs")


def test_a_run_that_is_named_twice_is_found_once():
    made_up_run(Path("runs/a"), row("start", 0))
    assert list(find_runs([Path("runs"), Path("runs/a").absolute()])) == ["a"]


@pytest.mark.parametrize(
    ("data", "game"),
    [(b'\xef\xbb\xbfgame = "chess"\r\n', "chess"), (b"game = ", ""), (b"\xff\x00\x81", "")],
)
def test_a_run_is_listed_with_the_game_of_a_config_that_an_editor_saved(tmp_path, data, game):
    run = RunFolder(tmp_path)
    run.config.write_bytes(data)
    assert game_of(run) == game
