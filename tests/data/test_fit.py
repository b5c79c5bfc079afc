"""Supervised training, its validation, and named models."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.networks.model import Model
from azero.plugins.registry import load_game
from support.boards import dots
from support.models import random_model
from support.runs import TINY, fingerprint, metrics_of, records_in, train_tiny

TTT = load_game("tic_tac_toe")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "data"
    return azero.generate_data(TTT.name, "perfect", path, games=600, random_share=0.4).dataset


def test_a_fit_learns_its_teacher_and_self_play_goes_on_from_it(data, cli):
    flags = ["--epochs", 8, "--set", "network.channels=16", "--set", "learner.batch_size=32"]
    result = cli("fit", data, "--out", "fit", *flags, "--json").json
    assert result["finished"]
    assert result["steps"] == -(-8 * azero.data_info(data).splits["train"].positions // 32)
    assert metrics_of("fit", "validation")[-1]["top1"] == result["validation"]["top1"]
    accuracy = cli("validate", data, result["model"], "--json").json
    assert accuracy["top1"] > 0.93 > 0.65 > accuracy["uniform_top1"]
    assert accuracy["value_mse"] < accuracy["constant_mse"]
    assert azero.suite("tic-tac-toe", "fit:sims=0").share > 0.95

    assert azero.fit(data, "fit").steps == result["steps"]
    azero.train(TTT.name, "run", init="fit", steps=1, workers=0)
    assert Model.load("run/model.safetensors").provenance["init"]["dataset"]["value"] == "outcome"
    shown = cli("models", "show", "run").out
    assert "games labelled by perfect" in shown
    assert "games of self-play" in shown


def test_a_resumed_fit_is_the_same_as_an_unbroken_one(data):
    settings = TINY | {"fit.buffer": 300, "fit.validation_positions": 0}
    whole = azero.fit(data, "whole", steps=50, settings=settings)
    azero.fit(data, "parts", steps=23, settings=settings)
    parts = azero.fit(shutil.copytree(data, "moved"), "parts", steps=27)
    assert (parts.steps, parts.finished) == (50, False)
    assert Model.load(parts.model).digest == Model.load(whole.model).digest


@pytest.mark.parametrize("encoder", ["history", "coins"])
def test_a_fit_mixes_boards_and_plays_for_the_margin_that_it_learned(encoder):
    options = {"games": 40, "boards": [dots(1, 3).name], "value": "margin"}
    azero.generate_data("dots_and_boxes", "hard", "data", **options)
    result = azero.fit("data", "fit", steps=8, settings=TINY | {"network.encoder": encoder})
    assert Model.load(result.model).play.margin_weight == 1
    assert azero.validate("data", "fit", split="all").games == 40
    # Half of each board's games, whose lengths differ.
    half = azero.data_info("data").positions // 2
    assert azero.validate("data", "fit", split="all", positions=half).games in (20, 21, 22)


def test_a_network_of_a_fixed_size_leaves_out_other_boards_and_resumes_on_its_own(cli):
    azero.generate_data("dots_and_boxes", "easy", "data", games=20, boards=[dots(1, 3).name])
    flat = {"network.architecture": "mlp", "network.encoder": "planes", "game": dots(1, 3).name}
    azero.fit("data", "fit", steps=1, settings=TINY | flat)
    reply = cli("fit", "data", "--out", "fit", "--steps", 1, "--json")
    assert (reply.json["steps"], reply.json["game"]) == (2, dots(1, 3).name)
    assert "does not fit dots_and_boxes:" in reply.err
    assert azero.validate("data", "fit", split="all").games == 10


def test_validation_agrees_with_a_plain_loop(data):
    model = random_model(TTT)
    model.save("m.safetensors")
    hits, errors, chances = [], [], []
    encoder, network = model.bind(TTT)
    for record in records_in(data, "test"):
        hits.append([])
        for move in np.flatnonzero(record.targets.lengths):
            state = TTT.replay(record.actions[:move].tolist())
            legal, good = state.legal_actions(), record.targets.items[record.targets.span(move)]
            outputs = network(model.weights, encoder.inputs(encoder.observe([state])))
            hits[-1].append(max(legal, key=np.array(outputs.logits[0]).item) in good)
            errors.append(np.tanh(outputs.value_logit[0]) - record.returns[state.current_player()])
            chances.append(len(good) / len(legal))
    result = azero.validate(data, "m.safetensors")
    assert (result.games, result.positions) == (len(hits), len(errors))
    assert result.top1 == result.top_n[0] == pytest.approx(np.concatenate(hits).mean())
    assert result.top_n[8] == 1
    assert result.value_mse == pytest.approx(np.mean(np.square(errors)), abs=1e-4)
    assert result.uniform_top1 == pytest.approx(np.mean(chances))
    draws = np.random.default_rng(0).integers(len(hits), size=(2000, len(hits)))
    right, asked = (np.array(list(map(count, hits)))[draws].sum(1) for count in (sum, len))
    assert result.top1_error == pytest.approx((right / asked).std(), rel=0.1)
    assert 20 <= azero.validate(data, "m.safetensors", positions=20).positions < 30


def test_fits_and_runs_do_not_mix(data, refused):
    azero.fit(data, "fit", steps=1, settings=TINY)
    train_tiny("run", steps=1)
    azero.generate_data(TTT.name, "random", "other", games=3)
    Path("config.toml").write_text('game = "tic_tac_toe"  # mine')
    before = fingerprint(Path())
    assert "--init fit" in refused("train", TTT.name, "--out", "fit")
    assert "overwrite your config" in refused("fit", data, "--out", ".")
    assert "overwrite your config" in refused("train", "config.toml", "--out", ".")
    assert "batch_size = 16" in refused("fit", data, "--out=fit", "--set=learner.batch_size=64")
    assert "decides search.margin" in refused("fit", data, "--set=search.margin_weight=0.5")
    assert "not a data set" in refused("fit", "~nobody-at-all/data")
    assert "too long" in refused("validate", data, "m" * 300)
    assert "--init fit" in refused("train", TTT.name, "--fork", "fit")
    assert "self-play run" in refused("fit", data, "--out", "run")
    assert "another data set" in refused("fit", "other", "--out", "fit")
    assert "cannot resume" in refused("fit", data, "--out", "fit", "--set", "network.blocks=5")
    assert "not of go" in refused("fit", data, "--set", "game=go")
    assert "no validation positions" in refused("validate", "other", "fit", "--split", "validation")
    assert "Did you mean 'test'" in refused("validate", data, "fit", "--split", "tests")
    assert "Did you mean 'validation'" in refused("validate", data, "fit", "--split", "val")
    assert "unknown model 'random'" in refused("validate", data, "random")
    assert fingerprint(Path()) == before


def test_a_setting_that_a_fit_ignores_brings_a_warning(cli, data):
    flags = "--set=search.simulations=5", "--set=replay.augment=false", "--set=network.blocks=0"
    warnings = cli("fit", data, "--steps=1", *flags).err
    assert "search.simulations is for self-play" in warnings
    assert warnings.count("warning") == 1


def test_a_named_model_serves_wherever_a_model_does(cli, data, run):
    made = cli("models", "create", "v1.2", "--from", "run", "--description", "First", "--json").json
    assert made["sha256"] == Model.load(run.model).digest
    shutil.rmtree("run")
    listed = {model["name"]: model for model in cli("models", "list", "--json").json["models"]}
    assert (listed["v1.2"]["description"], listed["v1.2"]["provenance"]["steps"]) == ("First", 40)
    assert azero.show_model("go/pretrained-19").sha256 == listed["go/pretrained-19"]["sha256"]
    assert azero.match(TTT.name, "v1.2:sims=2", "random", games=2).games == 2
    assert azero.validate(data, "v1.2").positions > 0
    tuned = azero.fit(data, "fit", init="v1.2", steps=1)
    assert Model.load(tuned.model).provenance["init"]["sha256"] == made["sha256"]


def test_a_new_model_has_the_architecture_asked_for(cli):
    flags = ["--set", "network.architecture=plain", "--set", "network.encoder=greyscale"]
    cli("models", "create", "first", "dots_and_boxes", *flags, "--set", "network.channels=64")
    shown = cli("models", "show", "first", "--json").json
    assert shown["parameters"] == (9 + 1) * 64 + (9 * 64 + 1) * (5 * 64 + 3)
    assert "training    none" in cli("models", "show", "first").out


def test_a_clashing_or_bad_name_is_refused(cli, refused, run):
    cli("models", "create", "Mine", "tic_tac_toe")
    before = fingerprint(Path())
    for name in ("Mine", "mine"):
        assert "exists" in refused("models", "create", name, "--from", "run")
    for name in ("random", "Hard", "pretrained", "gnugo"):
        assert "built-in" in refused("models", "create", name, "tic_tac_toe")
    for name in ("", "../up", "a:b", "a@1", ".hidden", "a b", "x" * 65, "m.safetensors", "a\n"):
        assert "bad model name" in refused("models", "create", name, "tic_tac_toe")
    assert "GAME" in refused("models", "create", "new")
    assert "name the game" in refused("models", "show", "pretrained")
    assert "Did you mean 'Mine'" in refused("models", "show", "Mind")
    assert "neither" in refused("models", "create", "new", "go", "--set", "learner.batch_size=1")
    assert fingerprint(Path()) == before
    cli("models", "create", "run", "tic_tac_toe")
    assert "./run" in refused("suite", "tic-tac-toe", "run")
    assert azero.show_model("./run").provenance["steps"] == 40


def test_descriptions_stay_text_and_a_damaged_model_spoils_only_itself(cli):
    for name in ("good", "bad"):
        made = azero.create_model(name, "tic_tac_toe", description="\x1b[2J\nhello")
    made.path.write_bytes(b"")
    reply = cli("models", "list")
    assert "\\x1b[2J\\nhello" in reply.out
    assert "bad.safetensors is truncated" in reply.err
