"""`azero tune`."""

import tomllib
from pathlib import Path

import pytest

import azero
from azero.api import tuning
from azero.base.errors import Diverged, RunError, Unreachable, UserError
from azero.training.config import read_values
from support.runs import fingerprint

SPACE = """
network = { channels = 4, blocks = 0 }
learner = { batch_size = 16, optimizer = "sgd", warmup_steps = 0 }
fit.validation_positions = 0

[tune]
learner.learning_rate = { low = 1e-6, high = 0.3, log = true }
"learner.frozen" = [[], ["value."]]
"""


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    out = tmp_path_factory.mktemp("tune") / "data"
    return azero.generate_data("tic_tac_toe", "perfect", out, games=200).dataset


def test_a_search_over_fits_resumes_and_keeps_the_best(dataset, cli, refused):
    Path("space.toml").write_text(SPACE)
    command = "tune", "space.toml", "--out=search", f"--dataset={dataset}", "--steps=20"
    (first,) = cli(*command, "--trials=1", "--json").json["trials"]
    with Path("search/trials.log").open("a") as journal:
        journal.write('{"op_code":4,"wor')  # as a crash leaves it
    result = cli(*command, "--trials=2", "--json").json
    best, other = result["trials"]
    assert first in (best, other)
    assert best["settings"] != other["settings"]
    found = azero.validate(dataset, best["run"], split="validation")
    assert found.policy_loss + found.value_mse == pytest.approx(best["score"])
    assert best["score"] < other["score"]
    for config in (result["best"], f"{best['run']}/config.toml"):
        assert read_values(Path(config)).items() >= best["settings"].items()
    assert f"azero fit {dataset} --config search/best.toml\n" in cli(*command, "--trials=2").out
    before = fingerprint(Path("search"))
    assert "another steps" in refused(*command, "--steps=21")
    assert fingerprint(Path("search")) == before


@pytest.mark.parametrize(("passing", "own"), [(RunError, Diverged), (Unreachable, UserError)])
def test_a_trial_is_spent_on_bad_settings_alone(dataset, monkeypatch, passing, own):
    faults, fit = [passing("the disk is full"), own("NaN")], tuning.fit

    def failing(*arguments, **options):
        if faults:
            raise faults.pop()
        return fit(*arguments, **options)

    monkeypatch.setattr(tuning, "fit", failing)
    Path("space.toml").write_text(SPACE)
    options = {"dataset": dataset, "trials": 2, "steps": 1}
    with pytest.raises(passing, match="disk is full"):
        azero.tune("space.toml", "search", **options)
    trials = azero.tune("space.toml", "search", **options).trials
    assert [trial.failure for trial in trials] == [None, "NaN"]


def test_an_address_alone_gives_the_trials_the_whole_cluster(monkeypatch):
    def train(*arguments, workers, address, **options):
        raise RunError(f"{workers} on {address}")

    monkeypatch.setattr(tuning, "train", train)
    Path("space.toml").write_text(f'game = "tic_tac_toe"\n{SPACE}')
    with pytest.raises(RunError, match="None on auto"):
        azero.tune("space.toml", "search", address="auto")


def test_a_data_set_of_another_game_is_refused_before_any_trial(dataset, refused):
    Path("space.toml").write_text(f'game = "nim"\n{SPACE}')
    assert "not of nim" in refused("tune", "space.toml", "--out=search", f"--dataset={dataset}")
    assert not Path("search").exists()


def test_a_search_over_self_play_is_judged_by_a_match():
    Path("space.toml").write_text(f'game = "tic_tac_toe"\nplay.simulations = 4\n{SPACE}')
    settings = {"selfplay.games": 4, "search.simulations": 2, "evaluation.share": 0}
    options = {"trials": 1, "steps": 1, "opponent": "random", "games": 10, "settings": settings}
    result = azero.tune("space.toml", "search", **options)
    (trial,) = result.trials
    assert trial.score == azero.match("tic_tac_toe", trial.run, "random", games=10).score
    assert tomllib.loads(result.best.read_text())["game"] == "tic_tac_toe"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "nothing to tune"),
        ("seed = [1, 2]", "nothing to tune"),  # --set fixes it
        ("network.blocks = 3", "give a list of choices"),
        ("network.block = []", "give a list of choices"),
        ("network.blokcs = [1]", "Did you mean 'network.blocks'"),
        ("network.blocks = [1, 500]", "network.blocks = 500"),
        ("network.blocks = { low = 3, high = 1 }", "low must be below high"),
        ("network.blocks = { low = 1 }", "'high' is required"),
        ("network.blocks = { low = 1.5, high = 3 }", "network.blocks = 1.5"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(dataset, refused, line, message):
    Path("space.toml").write_text(f"[tune]\n{line}")
    assert message in refused(
        "tune", "space.toml", "--out=search", f"--dataset={dataset}", "--set=seed=1"
    )
    assert not Path("search").exists()
