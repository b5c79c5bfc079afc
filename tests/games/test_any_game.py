"""OpenSpiel's games by name, with no code of their own."""

import json
import subprocess
import sys
import zlib

import numpy as np
import pytest

import azero
from azero.base.ragged import Ragged
from azero.plugins import contract
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import load_game
from azero.training.config import resolve
from azero.training.defaults import derived_settings
from support.models import random_states
from support.runs import train_tiny

# Stored models depend on these: version 1's layout, and a checksum of its slots for both players.
GENERIC = {
    "amazons": ((10, 10, 6), 1, 0, 3942253264),
    "antichess": ((8, 8, 18), 76, 0, 3502139651),
    "backgammon": ((202,), 0, 1352, 978953527),
    "banqi": ((516,), 0, 1056, 2330738586),
    "breakthrough": ((8, 8, 5), 12, 0, 2048311895),
    "checkers": ((8, 8, 7), 8, 0, 3020711075),
    "chess": ((8, 8, 22), 73, 2, 3444400195),
    "chinese_checkers": ((367,), 0, 727, 1264961058),
    "clobber": ((5, 6, 5), 4, 0, 1521360302),
    "connect_four": ((6, 7, 5), 0, 7, 2271206694),
    "crazyhouse": ((8, 8, 40), 73, 322, 2764901726),
    "cursor_go": ((19, 19, 8), 0, 6, 1771959192),
    "dots_and_boxes": ((9, 3, 5), 0, 12, 2864739915),
    "einstein_wurfelt_nicht": ((302,), 0, 300, 2208754000),
    "go": ((19, 19, 6), 1, 1, 256409267),
    "gomoku": ((15, 15, 5), 1, 0, 1321360338),
    "havannah": ((15, 15, 5), 1, 0, 1321360338),
    "hex": ((11, 11, 11), 1, 0, 2003127162),
    "hive": ((17, 17, 25), 0, 5489, 3910921217),
    "lines_of_action": ((8, 8, 5), 128, 0, 3406055855),
    "maedn": ((240,), 0, 45, 2762591761),
    "mancala": ((18,), 0, 14, 2778863051),
    "mnk": ((15, 15, 5), 1, 0, 1321360338),
    "nim": ((41,), 0, 29, 2540639287),
    "nine_mens_morris": ((7, 7, 7), 0, 600, 3952437432),
    "othello": ((8, 8, 5), 1, 1, 1553439239),
    "oware": ((16,), 0, 6, 1771959192),
    "pentago": ((6, 6, 5), 8, 0, 3668691364),
    "pig": ((305,), 0, 2, 3483525215),
    "quoridor": ((17, 17, 7), 0, 289, 252870402),
    "shogi": ((9, 9, 47), 162, 567, 3737449604),
    "tic_tac_toe": ((3, 3, 5), 1, 0, 3613591575),
    "twixt": ((8, 6, 14), 0, 64, 2477348911),
    "ultimate_tic_tac_toe": ((256,), 0, 9, 3613591575),
    "xiangqi": ((10, 9, 17), 90, 0, 4134006281),
    "y": ((19, 19, 5), 1, 0, 3439327663),
    "yacht": ((40,), 0, 44, 3444260171),
}

PUZZLES = ["2048", "catch", "cliff_walking", "morpion_solitaire", "stones_and_gems"]


def test_the_list_has_every_suitable_game_and_a_reason_for_the_rest(cli):
    command = [sys.executable, "-m", "azero", "games", "--json"]  # no other test's games are there
    listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    playable = {game["name"]: game for game in listed["playable"]}
    assert set(playable) == {*GENERIC, *PUZZLES}
    assert [name for name, game in playable.items() if game["players"] == 1] == PUZZLES
    dice = {name for name, game in playable.items() if game["chance"]} - set(PUZZLES)
    assert dice == {"backgammon", "banqi", "einstein_wurfelt_nicht", "maedn", "pig", "yacht"}
    assert playable["connect_four"]["pretrained"]
    reasons = {game["name"]: game["reason"] for game in listed["unplayable"]}
    assert all(reasons.values())
    assert reasons["kuhn_poker"] == "hidden information"
    assert "\nsimultaneous moves\n  blotto, " in cli("games").out


@pytest.mark.parametrize("name", GENERIC)
def test_the_generic_layout_never_changes(name):
    game = load_game(name)
    encoder, actions = game.encoder("generic", 1), range(game.spiel.num_distinct_actions())
    slots = encoder.slots(np.array([[0], [1]]), Ragged.of([actions, actions]))
    assert (*encoder.layout[:3], zlib.crc32(slots.astype("<i4").tobytes())) == GENERIC[name]


@pytest.mark.parametrize("name", [*GENERIC, *PUZZLES])
def test_every_game_keeps_the_contract(name):
    findings = contract.findings(Trial(load_game(name), "", seed=0, moves=200))
    assert [finding for finding in findings if finding.status not in ("ok", "warning")] == []


@pytest.mark.parametrize(
    ("name", "cell_of"),
    [
        ("othello", lambda text: 8 * (int(text[1]) - 1) + ord(text[0]) - 97),
        ("breakthrough(rows=6,columns=5)", lambda text: 5 * (6 - int(text[1])) + ord(text[0]) - 97),
        ("antichess", None),
    ],
)
def test_a_move_gets_the_cell_that_it_starts_from(name, cell_of):
    game = load_game(name)
    encoder = game.encoder("generic")
    for state in random_states(game, 20, longest=30):
        actions, position = game.legal_actions(state), encoder.observe([state])
        cells = encoder.slots(position, Ragged.of([actions])) // encoder.layout.cell_slots
        if cell_of:
            assert cells.tolist() == [cell_of(state.action_to_string(a)) for a in actions]
        else:  # White is player 1, and each kind of piece has a white plane and then a black one
            own = encoder.inputs(position).reshape(64, -1)[:, 1 - state.current_player() : 12 : 2]
            assert own[cells].any(1).all()


def test_counts_are_squashed():
    game = load_game("mancala")
    inputs = (encoder := game.encoder()).inputs(encoder.observe([game.initial_state()]))
    assert inputs[0, :3].tolist() == pytest.approx([0, 1 + np.log(4), 1 + np.log(4)], abs=1e-3)


def test_defaults_follow_a_games_length_and_size():
    short, long = (resolve({"game": name}) for name in ("nim", "shogi"))
    assert (short.selfplay.games, short.selfplay.backward_versions) == (128, 0)
    assert (long.selfplay.games, long.selfplay.backward_versions) == (32, 50)
    assert long.replay.capacity * 2 * 9 * 9 * 45 < 2**30 < short.replay.capacity * 2 * 9 * 9 * 45
    assert derived_settings(load_game("cursor_go"), False)["selfplay.games"] == 32
    dice = resolve({"game": "backgammon"})
    assert (dice.selfplay.backward_versions, dice.replay.td_lambda > 0.95) == (0, True)
    assert resolve({"game": "2048"}).selfplay.max_moves > 2000


@pytest.mark.parametrize("name", ["einstein_wurfelt_nicht", "lines_of_action"])
def test_a_game_trains_by_name_and_plays(name):
    result = train_tiny("run", name, steps=2, settings={"learner.optimizer": "adamw"})
    assert azero.match(name, f"{result.model}:sims=2", "random", games=2).games == 2
