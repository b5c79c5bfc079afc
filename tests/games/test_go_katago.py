"""KataGo as a player and a teacher: a stand-in for its protocol, and the real one if it is here."""

import dataclasses
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.learning.samples import encode
from azero.players.names import parse_player
from azero.rules.records import OWNED
from support.boards import go
from support.models import random_model
from support.processes import needs

# The mover owns the top row and leads by 3, and the policy likes the top left point best.
STAND_IN = """
import json, sys
for line in sys.stdin:
    print(line, end="", file=open("queries", "a"), flush=True)
    size = json.loads(line).get("boardXSize", 0)
    print(json.dumps({"warning": "unused field"}))
    print(json.dumps({
        "version": "1", "moveInfos": [], "rootInfo": {"winrate": 0.75, "scoreLead": 3},
        "policy": [0.5] + [0.01] * size**2, "ownership": [0.5] * size + [-1] * (size**2 - size),
        "padding": "x" * 200_000,
    }), flush=True)
"""


@pytest.fixture
def stand_in(monkeypatch):
    Path("bin").mkdir()
    Path("net.bin.gz").touch()
    Path("bin/katago").write_text(f"#!{sys.executable}{STAND_IN}")
    Path("bin/katago").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    return "katago:visits=1,model=net.bin.gz"


def test_its_labels_become_targets_for_the_mover(stand_in):
    Path("a.sgf").write_text("(;SZ[5]KM[0.5]RU[Chinese]HA[2]AB[bd][db];W[cc];B[dd];W[bb])")
    azero.import_data(["a.sgf"], "games")
    azero.label_data("games", stand_in, "labels", random_share=0, workers=0)
    (record,) = azero.load_games("labels")
    samples = next(encode([record], go(5), go(5).encoder("rich"), td_lambda=0))
    assert samples.value.tolist() == [0.5] * 3
    assert samples.margin == pytest.approx([np.tanh(3 / 10)] * 3, abs=1e-3)
    assert samples.ownership / OWNED == pytest.approx(np.tile([-1] * 20 + [0.5] * 5, (3, 1)), 0.01)
    assert max(record.target(0), key=record.target(0).get) == 20
    last = json.loads(Path("queries").read_text().splitlines()[-1])
    assert (last["komi"], last["initialPlayer"]) == (2.5, "W")
    assert last["initialStones"] == [["B", "B2"], ["B", "D4"]]
    assert last["moves"] == [["W", "C3"], ["B", "D2"]]


def test_kept_moves_take_the_score_and_ownership_of_the_next_label(stand_in):
    Path("a.sgf").write_text("(;SZ[5];B[cc];W[dd];B[bb])")
    azero.import_data(["a.sgf"], "games")
    azero.label_data("games", stand_in, "labels", per_game=1, random_share=0, keep_moves=True)
    (record,) = azero.load_games("labels")
    assert record.estimates.moves.tolist() == [2]
    samples, signs = next(encode([record], go(5), go(5).encoder("rich"), 0)), np.array([1, -1, 1])
    assert samples.margin == pytest.approx(signs * np.tanh(3 / 10), abs=1e-3)
    assert samples.ownership / OWNED == pytest.approx(np.outer(signs, [-1] * 20 + [0.5] * 5), 0.01)


def test_its_values_get_the_share_of_the_margin_that_a_models_endings_have(stand_in):
    game = "go(board_size=5,max_game_length=4)"
    azero.generate_data(game, stand_in, "games", games=2, value="search", workers=0)
    model = random_model(go(5))
    zeros = {name: 0 * weight for name, weight in model.weights.items()}
    play = model.play.model_copy(update={"margin_weight": 0.25})
    dataclasses.replace(model, weights=zeros, play=play).save("model.safetensors")
    found = azero.validate("games", "model.safetensors", split="all")
    assert found.value_mse == pytest.approx((0.75 * 0.5 + 0.25 * np.tanh(0.3)) ** 2, abs=1e-3)


def test_generated_games_keep_its_ownership(stand_in):
    game = "go(board_size=5,max_game_length=4)"
    azero.generate_data(game, stand_in, "games", games=3, opening=0, value="search", workers=0)
    for record in azero.load_games("games"):
        assert record.estimates.moves.tolist() == [0, 1, 2, 3]
        assert record.estimates.ownership[:, 0].tolist() == [-OWNED, OWNED] * 2


@pytest.mark.parametrize(("temperature", "share"), [(0, 1), (1, 0.5 / 0.59), (2, 0.707 / 1.607)])
def test_a_temperature_draws_from_its_policy(stand_in, temperature, share):
    game, rng = go(3), np.random.default_rng(0)
    with parse_player(f"{stand_in},temperature={temperature}", game).build(game) as player:
        moves = player.choose([game.initial_state()] * 150, [rng] * 150)
    assert moves.count(6) / 150 == pytest.approx(share, abs=0.1)


def test_a_missing_network_is_explained(stand_in, refused):
    assert "give model= a network's file" in refused("match", "go", "katago", "random")


@needs("katago")
@pytest.mark.parametrize("visits", [1, 20])
def test_the_real_one_knows_who_owns_what(visits):
    game, rng = go(7), np.random.default_rng(0)
    rows = {row: ",".join(f"{column}{row}" for column in "ABCDEFG") for row in (3, 4)}
    state = game.initial_state(f"komi=0.5 black={rows[4]} white={rows[3]} mover=W")
    with parse_player(f"katago:visits={visits}", game).build(game) as player:
        (advice,) = player.advise([state], [rng])
    assert advice.value < -0.8
    assert 14 * np.arctanh(advice.margin) == pytest.approx(21 - 28 + 0.5, abs=3)
    assert advice.ownership[:21].mean() > 0.7 > -0.7 > advice.ownership[21:].mean()
    assert advice.policy.sum() == pytest.approx(1)


@needs("katago")
def test_the_real_one_beats_random_play_to_the_end():
    result = azero.match("go(board_size=7)", "katago:visits=2", "random", games=2)
    assert (result.wins, result.cut_off, result.forfeits) == (2, 0, [])
