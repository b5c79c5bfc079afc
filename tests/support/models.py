"""Small networks, stand-ins for them, and states to show them."""

import zlib

import numpy as np

from azero.base.ragged import Ragged
from azero.networks.model import Model
from azero.networks.settings import NetworkSettings
from azero.search import SearchSettings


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
