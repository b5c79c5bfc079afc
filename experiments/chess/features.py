"""What each group of tactical features gains, and what the kernels that compute them cost."""

import os
import timeit
from pathlib import Path
from typing import Any

import azero
from azero.data.store import Dataset
from azero.learning.samples import taught_states
from azero.plugins.catalogue import VARIABLE
from azero.plugins.registry import load_game
from azero_games.chess import graph, lines, tactics
from experiments import fits
from experiments.studies import Config, match

_PLUGIN = Path(__file__).with_name("ablated.py")
_BATCH = 128


def features(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Each encoder against `tactics`. Another seed shows the noise, and a doubled search what
    time is worth."""
    azero.load_plugin(_PLUGIN)
    os.environ[VARIABLE] = str(_PLUGIN)  # for the fits' processes
    seeds = {"tactics": 2} | dict.fromkeys(config["encoders"], 1)
    rows = {
        name: {"seeds": count, "samples": config["samples"], "settings": {"network.encoder": name}}
        for name, count in seeds.items()
    }
    pairs = [(name, "tactics") for name in config["encoders"]]
    gains = fits.table(config | {"rows": rows, "pairs": pairs}, folder, seed)

    base, simulations = fits.run_of(config, "tactics", seed), config["simulations"]
    rivals = {name: (fits.run_of(config, name, seed), simulations) for name in config["encoders"]}
    rivals["another seed"] = fits.run_of(config, "tactics", seed + 1), simulations
    rivals["twice the search"] = base, 2 * simulations
    results = {"gains": gains, "microseconds": _costs(config)}
    for name, (run, own) in rivals.items():
        accuracy = azero.validate(config["test"], run)
        players = f"{run}:sims={own}", f"{base}:sims={simulations}"
        games = match("chess", *players, config["games"], seed=seed, workers=0)
        results[name] = {"top1": accuracy.top1, "value_mse": accuracy.value_mse, "match": games}
    return results


def _costs(config: Config) -> dict[str, float]:
    """For a position of the test set, in batches as a search makes them."""
    game, data = load_game("chess"), Dataset(config["test"])
    states = [state for record in data.records("test") for state in taught_states(record, game)[0]]
    positions = game.encoder("tactics").observe(states)
    batches = [graph._moves(positions[n : n + _BATCH]) for n in range(0, len(states), _BATCH)]
    kernels = {
        "squares": lambda: [tactics.square_codes(pieces) for pieces, _, _ in batches],
        "moves": lambda: [tactics.move_codes(*batch) for batch in batches],
        "lines": lambda: [lines.line_codes(*batch) for batch in batches],
    }
    return {
        name: round(1e6 * min(timeit.repeat(run, number=1)) / len(states), 1)
        for name, run in kernels.items()
    }
