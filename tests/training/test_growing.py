"""Another network on a run's games, a schedule of simulations, and what a resume says."""

import numpy as np
import pytest

import azero
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.search import SearchSettings, UniformEvaluator
from azero.selfplay.actor import Actor
from azero.selfplay.settings import SelfPlaySettings
from support.runs import metrics_of, train_tiny

MLP = {"network.architecture": "mlp", "network.channels": 4, "network.blocks": 0}


def test_a_fork_widens_the_network_and_keeps_its_outputs_and_games(run):
    positions = metrics_of("run", "train")[-1]["positions"]
    result = train_tiny("wide", steps=1, fork="run", settings={"network.channels": 12})
    assert (result.steps, Model.load(result.model).network.channels) == (41, 12)
    assert metrics_of("wide", "train")[-1]["window"] >= positions
    position = azero.Position("tic_tac_toe", "b2")
    before, after = (position.analyse(f"{name}:sims=0") for name in ("run", "wide@40"))
    assert after.network_value == pytest.approx(before.network_value, abs=1e-4)


def test_a_fork_to_another_architecture_first_learns_from_the_sources_games(run, caplog):
    games = metrics_of("run", "train")[-1]["games"]
    results = [train_tiny("new", steps=5, fork="run", settings=MLP) for _ in range(2)]
    assert [(result.steps, result.games) for result in results] == [(5, games), (10, games)]
    assert "learns anew" in caplog.text


def test_a_runs_games_are_a_data_set_even_as_it_goes_on(run):
    settings = MLP | {"learner.batch_size": 16, "fit.validation_positions": 0}
    azero.fit("run", "fit", steps=2, settings=settings)
    count = sum(record.positions for record in azero.load_games("run"))
    assert azero.validate("run", "fit", split="all").positions == count
    first = Model.load("fit/model.safetensors").provenance
    assert train_tiny("run", steps=10).positions > count
    assert azero.fit("run", "fit", steps=2).steps == 4
    assert Model.load("fit/model.safetensors").provenance["positions"] == first["positions"]
    with pytest.raises(azero.UserError, match="no games of self-play"):
        azero.fit("fit", "again")


@pytest.mark.parametrize(("steps", "simulations"), [(9, 3), (10, 5), (500, 8)])
def test_simulations_follow_the_schedule(steps, simulations):
    settings = SelfPlaySettings(games=1, opening_moves=0, schedule=[[100, 8], [10, 5]])
    search, rng = SearchSettings(simulations=3), np.random.default_rng(0)
    actor = Actor(load_game("connect_four"), UniformEvaluator(), search, settings, rng, 0, steps)
    while not actor.search.root(0).history():
        actor.play(1)
    assert actor.search.simulations == simulations


def test_a_resume_says_what_it_changed(run, cli):
    flags = "--out=run", "--workers=0", "--steps=1", "--set=search.simulations=6"
    assert "Resuming with search.simulations 4 -> 6." in cli("train", "tic_tac_toe", *flags).err
    assert metrics_of("run", "start")[-1]["changed"] == {"search.simulations": [4, 6]}
