"""Self-play on this machine's GPUs, against the bare network and against mctx with Pgx.

python -m experiments.gpu [STUDY,... [CONFIG [RESULTS]]]

It also times the learner, and trains Connect Four for two minutes with the default settings.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from azero.cluster.pool import cores
from experiments.studies import Config, run_studies

_OPENING = 60  # games start after up to so many random moves, so that all stages are timed


def _azero(*arguments: object) -> dict[str, Any]:
    """In a process of its own, since Ray must start before JAX does."""
    command = [sys.executable, "-m", "azero", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def selfplay(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    sizes = "--net", config["net"], "--sims", config["simulations"], "--games", config["games"]
    hardware = "--gpus", config.get("gpus", 1)
    opening = "--set", f"selfplay.opening_moves={_OPENING}"
    return _azero("bench", config["game"], *sizes, *hardware, *opening, "--time", config["seconds"])


def connect_four(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    options = "--time", config["time"], "--seed", seed, "--out", folder / "run"
    run = _azero("train", "connect_four", "--gpus", config.get("gpus", 1), *options)
    found = {key: run[key] for key in ("games", "positions", "steps", "seconds")}
    for search in config["searches"]:
        suite = _azero("suite", "pons", f"{run['model']}:{search}")
        found[f"mistakes at {search}"] = round(1 - suite["solved"] / suite["total"], 4)
    return found


def mctx(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    import jax
    import numpy as np

    from azero.plugins.registry import load_game
    from azero.training.benchmark import bench_model, rate
    from experiments.speed.programs import mctx_pgx

    game, simulations, rates = load_game(config["game"]), config["simulations"], {}
    model = bench_model(game, config["net"], np.random.default_rng(seed))
    for batch in config["batches"]:
        move = mctx_pgx(config["pgx"], game, model, simulations, _OPENING, batch, "bfloat16")
        rates[batch] = round(batch * simulations * rate(move, config["seconds"]))
    return {"device": jax.devices()[0].device_kind, "cores": cores(), "sims_per_second": rates}


if __name__ == "__main__":
    run_studies(Path(__file__).parent, selfplay, connect_four, mctx)
