"""Small models and runs, and solvers that share no code with azero's."""

import functools
import hashlib
import time
import zlib
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.data.store import Dataset
from azero.errors import UserError
from azero.files import read_json_log
from azero.nets.model import Model
from azero.nets.settings import NetworkSettings
from azero.players.engine import find_program
from azero.ragged import Ragged
from azero.registry import load_game
from azero.search import SearchSettings
from azero_games.go.setup import Setup

TINY = {
    "network.channels": 8,
    "network.blocks": 1,
    "search.simulations": 4,
    "selfplay.games": 8,
    "learner.batch_size": 16,
    "learner.publish_steps": 5,
    "evaluation.share": 0,
    "checkpoints.every": 3600,
    "checkpoints.early": 3600,
}
TINY_FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]


def train_tiny(out, game="tic_tac_toe", steps=10, settings=None, **options):
    return azero.train(
        game, out, steps=steps, workers=0, settings=TINY | (settings or {}), **options
    )


def random_model(game, seed=0, **network):
    """Unlike a new network, it has an opinion on everything."""
    rng = np.random.default_rng(seed)
    settings = NetworkSettings(**{"channels": 8, "blocks": 2, **network})
    model = Model.untrained(game, settings, SearchSettings(), rng)
    return model.with_weights(model.bind(game)[1].initial_weights(rng, last_layers=0.5))


def random_states(game, count, seed=0, longest=200):
    """States with a player to move, from random games."""
    rng = np.random.default_rng(seed)
    longest = min(longest, game.spiel.max_game_length())
    return [game.random_opening(int(rng.integers(longest)), rng) for _ in range(count)]


def legal_of(game, states):
    return Ragged.of([game.legal_actions(state) for state in states])


class HashEvaluator:
    """Arbitrary but repeatable outputs, which depend on the history alone."""

    def __init__(self, value_range=0.9):
        self.value_range = value_range
        self.batches = []

    def outputs(self, history, count):
        rng = np.random.default_rng(zlib.crc32(repr(list(history)).encode()))
        value = rng.uniform(-self.value_range, self.value_range)
        return rng.normal(size=count).astype(np.float32), np.float32(value)

    def evaluate(self, states, legal):
        self.batches.append([tuple(state.history()) for state in states])
        logits, values = zip(*map(self.outputs, self.batches[-1], legal.lengths), strict=True)
        return np.concatenate(logits), np.array(values)


def expectimax(state, memo):
    """Player 0's exact value: plain recursion, without pruning."""
    dice = state.get_game().max_chance_outcomes()
    key = tuple(state.history()) if dice else (str(state), state.current_player())
    if key not in memo:
        if state.is_terminal():
            memo[key] = state.returns()[0]
        elif state.is_chance_node():
            memo[key] = sum(
                p * expectimax(state.child(a), memo) for a, p in state.chance_outcomes()
            )
        else:
            values = [expectimax(state.child(a), memo) for a in state.legal_actions()]
            memo[key] = max(values) if state.current_player() == 0 else min(values)
    return memo[key]


@functools.cache
def _memo(game):
    return {}


def exact_values(game, state):
    """The exact value of each move, for the mover."""
    sign = 1 if state.current_player() == 0 else -1
    return {a: sign * expectimax(state.child(a), _memo(game)) for a in state.legal_actions()}


def games_of(path):
    return [r for file in sorted(Path(path).glob("games/*.npz")) for r in azero.load_games(file)]


def metrics_of(path, kind):
    return [row for _, row in read_json_log(Path(path) / "metrics.jsonl") if row["kind"] == kind]


def fingerprint(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def wait_until(condition, seconds=180):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def dots(rows, columns):
    return load_game(f"dots_and_boxes(num_rows={rows},num_cols={columns})")


def drawn(picture):
    """The game of Dots and Boxes in a picture of +, - and |, and its state. Rows go in first."""
    rows = picture.split("\n")
    game = dots(len(rows) // 2, len(rows[0]) // 2)
    marks = "".join(row[1::2] for row in rows[::2]) + "".join(row[::2] for row in rows[1::2])
    assert len(marks) == game.spiel.num_distinct_actions()
    return game, game.replay([action for action, mark in enumerate(marks) if mark != " "])


def records_in(dataset, split="all"):
    data = Dataset(dataset)
    return [record for shard in data.shards(split) for record in data.read(shard)]


def go(size):
    return load_game(f"go(board_size={size})")


def go_position(picture, komi=7.5, mover=0):
    """The game and the state in a picture of X, O and dots."""
    rows = [row.split() for row in picture.strip().splitlines()][::-1]
    black, white = (tuple(np.flatnonzero(np.array(rows) == stone).tolist()) for stone in "XO")
    return go(len(rows)), Setup(len(rows), komi, black, white, mover).state()


def needs(program):
    try:
        find_program(program, "")
    except UserError:
        return pytest.mark.skip(reason=f"{program} is not installed")
    return lambda test: test
