"""Variants over several seeds, on one scale."""

import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import azero
from azero.studies.comparison import differences, interval_of
from azero.studies.plan import Plan
from azero.studies.rating import meetings
from support import ROOT
from support.runs import fingerprint

BASE = """
game = "tic_tac_toe"
study = { seeds = 2, points = 2, games = 4, simulations = 0 }
stop.steps = 4
network = { architecture = "mlp", channels = 4, blocks = 0 }
search.simulations = 2
selfplay.games = 4
learner = { batch_size = 8, optimizer = "sgd" }
"""


def written(text):
    Path("s.toml").write_text(BASE + text)
    return Path("s.toml")


def test_differences_are_welchs_with_holms_correction():
    base, others = [10, 30, 20], [[100, 140, 150], [45, 55, 50, 60], [0, 60, 25], [99]]
    tests = [stats.ttest_ind(other, base, equal_var=False) for other in others[:3]]
    found = differences(base, others)
    for gap, test in zip(found, tests, strict=False):
        assert gap.interval == pytest.approx(tuple(test.confidence_interval()))
    lowest, middle, highest = sorted(test.pvalue for test in tests)
    holm = np.maximum.accumulate([3 * lowest, 2 * middle, highest])
    assert sorted(gap.p for gap in found[:3]) == pytest.approx(holm)
    assert [gap.verdict for gap in found] == ["better", "better", "unclear", "unclear"]
    assert interval_of(base) == pytest.approx(
        tuple(stats.ttest_1samp(base, 0).confidence_interval())
    )


def test_the_games_grow_only_as_the_runs_do():
    runs = [[SimpleNamespace(identity=f"{r} {n}") for n in range(4)] for r in range(50)]
    pairs = list(meetings(runs, SimpleNamespace(identity="anchor")))
    assert len(pairs) == 50 * (4 + 3 * 2 + 6)  # of the 20,100 in which all would play all


def test_a_grid_is_crossed_with_the_variants():
    text = '[variants]\n"lr 0.1" = { learner.learning_rate = 0.1 }\n[grid]\nnetwork.blocks = [1, 2]'
    variants = Plan.read(written(text), {}).variants
    assert [
        (v.name, v.config.learner.learning_rate, v.config.network.blocks) for v in variants
    ] == [
        ("base, network.blocks=1", 0.003, 1),
        ("base, network.blocks=2", 0.003, 2),
        ("lr 0.1, network.blocks=1", 0.1, 1),
        ("lr 0.1, network.blocks=2", 0.1, 2),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs [variants] or a [grid]"),
        ("variants.a = 3", "give each a table"),
        ("grid.network.blocks = 3", "give each setting a list"),
        ("variants.a.search.simulatons = 3", "'a': unknown setting"),
        ("variants.a.stop.steps = 3", "the same for all variants"),
        ('variants.".." = {}', "rename the variant"),
        ("variants.a = {}\nstop.time = 5", "one limit"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(text, message, refused):
    assert message in refused("study", written(text))
    assert not Path("runs").exists()


def test_the_ablation_is_a_study():
    assert len(Plan.read(ROOT / "experiments/ablation/study.toml", {}).variants) == 16


def test_a_study_concludes_and_resumes(cli, refused):
    path = written('variants."=wild".learner.value_weight = 1e38')
    base, wild = cli("study", path, "--workers=0", "--json").json["variants"]
    assert [point["steps"] for point in base["points"]] == [2, 4]
    assert base["points"][-1]["elo"] == pytest.approx(np.mean(base["points"][-1]["elos"]))
    assert (len(wild["failures"]), wild["points"]) == (2, [])
    rows = list(csv.DictReader(Path("runs/s/study.csv").read_text().splitlines()))
    assert float(rows[-1]["elo_low"]) == pytest.approx(
        base["points"][-1]["elo_interval"][0], abs=0.1
    )
    assert Path("runs/s/study.pdf").read_bytes().startswith(b"%PDF")

    before, games = fingerprint(Path("runs/s/variants")), Path("runs/s/results.jsonl").read_text()
    assert "Left out: =wild, seed-0" in cli("study", path, "--workers=0").out
    assert fingerprint(Path("runs/s/variants")) == before
    assert Path("runs/s/results.jsonl").read_text() == games
    assert "was run with network.channels = 4" in refused("study", path, "--set=network.channels=8")
    longer = azero.study(path, workers=0, settings={"stop.steps": 6, "study.seeds": 1})
    assert longer.variants[0].points[-1].steps == 6


PLAIN = """
import azero, optax
SCALE = 0.5
class Plain(azero.Optimizer):
    name = "plain"
    def build(self):
        return optax.sgd(0.01 * SCALE)
"""


@pytest.mark.usefixtures("without_plugins")
def test_an_edit_to_a_variants_code_is_refused_and_other_edits_are_not(cli, refused):
    path = written('variants.mine.learner.optimizer = "plain"')
    study = "study", path, "--workers=0", "--set=study.seeds=1", "--plugin=mine.py"
    for text in (PLAIN, PLAIN + "UNUSED = 1  # for another variant\n"):
        Path("mine.py").write_text(text)
        assert cli(*study).status == 0
    Path("mine.py").write_text(PLAIN.replace("0.5", "0.25"))
    assert "code of the variant 'mine' has changed" in refused(*study)
