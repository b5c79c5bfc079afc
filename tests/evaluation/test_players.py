"""The fixed opponents, and the names of players."""

import dataclasses
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.networks.model import Model
from azero.players.minimax import Minimax
from azero.players.names import PlayerSpec, parse_entrants, parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.search import SearchSettings
from azero_games.tic_tac_toe.heuristics import open_lines, weighted_lines
from support import SAMPLES
from support.models import random_model, random_states
from support.solvers import exact_values

TIC_TAC_TOE = load_game("tic_tac_toe")


@pytest.mark.parametrize(
    "name", ["tic_tac_toe", "dots_and_boxes", "pig(winscore=4,diceoutcomes=3,horizon=6)"]
)
def test_perfect_agrees_with_plain_recursion(name):
    game = load_game(name)
    states = random_states(game, 60)
    rngs = [np.random.default_rng(seed) for seed in range(60)]
    moves = parse_player("perfect", game).build(game).choose(states, rngs)
    for state, move in zip(states, moves, strict=True):
        values = exact_values(game, state)
        assert values[move] == pytest.approx(max(values.values()))


@pytest.mark.parametrize("opponent", ["random", "mcts:sims=50", "alphabeta:depth=2", "perfect"])
def test_perfect_never_loses_at_tic_tac_toe(opponent):
    result = azero.match("tic_tac_toe", "perfect", opponent, games=300)
    assert result.losses == 0
    assert result.distinct_games > 100


@pytest.mark.parametrize(
    "game", ["connect_four", "go", "chess", "pig", "dots_and_boxes(num_rows=9)"]
)
def test_perfect_is_refused_before_any_search(game, refused, monkeypatch):
    monkeypatch.delattr(Minimax, "value")
    assert "too large" in refused("match", game, "perfect", "random")


@pytest.mark.parametrize(
    ("name", "depth"), [("tic_tac_toe", 4), ("connect_four", 4), ("dots_and_boxes", 3)]
)
def test_pruning_and_the_table_save_nodes_and_change_no_score(name, depth):
    game = load_game(name)
    heuristic = next(iter(game.heuristics().values()))
    plain = Minimax(game, heuristic, prune=False, remember=False)
    pruned, full = Minimax(game, heuristic, remember=False), Minimax(game, heuristic)
    for state in random_states(game, 20):
        scores = plain.scores(state, depth)
        assert scores == pruned.scores(state, depth) == full.scores(state, depth)
        move = Minimax(game, heuristic).choose(state, depth, np.random.default_rng(0))
        assert scores[move] == max(scores.values())
    assert plain.nodes > pruned.nodes > full.nodes


def test_plain_minimax_visits_the_whole_game_tree():
    search = Minimax(TIC_TAC_TOE, prune=False, remember=False)
    assert search.value(TIC_TAC_TOE.replay([4]), math.inf) == 0
    assert search.nodes == 55_505  # the well-known size of the tree below a centre opening


@pytest.mark.parametrize(
    ("moves", "h", "h1"),
    [
        ([], 0, 0),
        ([4], 4, 4),  # the centre is on four lines
        ([4, 1], 2, 2),
        ([4, 0], 1, 1),
        ([4, 1, 0], 3 - 0 + 4 - 2, 4),  # X threatens a line, and O can block it
        ([1, 4, 2, 0, 3], 1 - 0 - 4, 0),  # O threatens, and O is to move
        ([1, 4, 7, 0], 1 - 3 - 4 + 2, -3),  # O threatens, and X can block
    ],
)
def test_the_papers_heuristics_on_positions_worked_by_hand(moves, h, h1):
    state = TIC_TAC_TOE.replay(moves)
    assert (weighted_lines(state), open_lines(state)) == (h, h1)


@pytest.mark.parametrize(
    ("game", "player"),
    [
        ("connect_four", "mcts:sims=200"),
        ("connect_four", "alphabeta:depth=3"),
        ("dots_and_boxes(num_rows=3,num_cols=3)", "alphabeta:depth=2"),
        ("go(board_size=4)", "mcts:sims=100"),
        ("chess", "alphabeta:depth=1"),
    ],
)
def test_fixed_opponents_beat_random_play(game, player):
    assert azero.match(game, player, "random", games=20).score_interval[0] > 0.5


@pytest.mark.parametrize(
    ("player", "message"),
    [
        ("rnadom", "Did you mean 'random'"),
        ("mcts:sim=10", "Did you mean 'sims'"),
        ("mcts:100", "NAME:key=value"),
        ("mcts:sims=many", "valid integer"),
        ("mcts:sims=-1", "greater than"),
        ("random:depth=2", "unknown random option"),
        ("alphabeta:heuristic=h2", "Choose from: h, h1, none"),
        ("gnugo", "plays go"),
        ("missing/model.safetensors", "no model file"),
        (".", "holds no model"),
        ("", "unknown player"),
        ("c4.safetensors", "plays connect_four, not tic_tac_toe"),
        ("cut.safetensors", "truncated"),
        ("run:simulations=3", "unknown model option"),
        ("run@7", "it has [0, 20, 40]"),
    ],
)
def test_bad_players_are_explained(player, message, refused, tiny_run):
    Path("run").symlink_to(tiny_run)
    random_model(load_game("connect_four")).save("c4.safetensors")
    Path("cut.safetensors").write_bytes(Path("run/model.safetensors").read_bytes()[:999])
    assert message in refused("match", "tic_tac_toe", player, "random")


def test_identity_follows_play_and_not_spelling(tiny_run):
    shutil.copytree(tiny_run, "odd:name, x=1")

    def identities(*names):
        return len({parse_player(name, TIC_TAC_TOE).identity for name in names})

    assert identities("mcts", "mcts:sims=1000", "mcts: sims = 1000 ") == 1
    assert identities(f"{tiny_run}:sims=3", "odd:name, x=1:sims=3", f"{tiny_run}@40:sims=3") == 1
    assert identities(f"{tiny_run}:sims=3", f"{tiny_run}:sims=4", f"{tiny_run}@20:sims=3") == 3


def test_a_run_stands_for_its_checkpoints(tiny_run):
    names = [player.name for player in parse_entrants(f"{tiny_run}:sims=2", TIC_TAC_TOE)]
    assert names == [f"{tiny_run}@{step}:sims=2" for step in (0, 20, 40)]


@pytest.mark.parametrize(
    ("name", "identity"),
    [
        ("random", "random"),
        ("mcts", "mcts:sims=1000,uct=1.4142135623730951"),
        ("alphabeta", "alphabeta:depth=4,heuristic="),
        ("perfect", "perfect"),
        ("MODEL", "model-cd02758c57dba508:algorithm=puct,simulations=64"),
        ("MODEL:sims=0,cpuct=2", "model-cd02758c57dba508:algorithm=puct,cpuct=2.0,simulations=0"),
    ],
)
def test_identities_are_those_of_stored_results(name, identity):
    name = name.replace("MODEL", str(SAMPLES / "v1/run/model.safetensors"))
    assert parse_player(name, load_game("tic_tac_toe")).identity == identity


def test_a_new_default_of_the_search_makes_a_new_identity():
    class Later(SearchSettings):
        cpuct: float = 2.5

    model = Model.load(SAMPLES / "v1/run/model.safetensors")
    models = [dataclasses.replace(model, play=play) for play in (SearchSettings(), Later())]
    old, new = (PlayerSpec.of_model("", m, NetworkPlayer.Options()).identity for m in models)
    assert new == f"{old}:cpuct=2.5"
