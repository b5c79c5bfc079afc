"""What an engine's labels cost, and how near they come to those of a deep search."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from azero.data.store import Dataset
from azero.learning.samples import taught_states
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from experiments.studies import Config


def teachers(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """On positions that are drawn from a data set's test games."""
    game, data, rng = load_game("chess"), Dataset(config["test"]), np.random.default_rng(seed)
    every = [state for record in data.records("test") for state in taught_states(record, game)[0]]
    states = [every[n] for n in rng.permutation(len(every))[: config["positions"]]]

    def labels(name: str) -> tuple[np.ndarray, np.ndarray, float]:
        with parse_player(name, game).build(game) as teacher:
            teacher.advise(states[-1:], [rng])  # the engine starts
            started = time.perf_counter()
            advices = teacher.advise(states, [rng] * len(states))
            milliseconds = 1000 * (time.perf_counter() - started) / len(states)
        moves, values = np.transpose([(advice.action, advice.value) for advice in advices])
        return moves, values, milliseconds

    best, truth, _ = labels(config["judge"])
    return {
        name: {
            "milliseconds": round(milliseconds, 2),
            "same move": round(np.mean(moves == best), 3),
            "value_mse": round(np.mean((values - truth) ** 2), 4),
        }
        for name in config["teachers"]
        for moves, values, milliseconds in [labels(name)]
    }
