"""Networks that are fitted to the same labels, compared at equal samples and at equal time."""

from pathlib import Path
from typing import Any

import numpy as np

import azero
from experiments import fits
from experiments.budget import checkpoint_after
from experiments.studies import Config, elos

_AS_IN_PLAY = {"selfplay.precision": "float32"}


def table(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """The paper's. Equal time is that of fitting, and the first seeds play one another."""
    results = {"gains": fits.table(config, folder, seed)}
    runs = {
        name: [fits.run_of(config, name, seed + n) for n in range(row["seeds"])]
        for name, row in config["rows"].items()
    }
    for number, seconds in enumerate([np.inf, config["cpu_seconds"]]):
        models = {
            name: [checkpoint_after(seconds, run) for run in own] for name, own in runs.items()
        }
        players = {name: f"{own[0]}:sims={config['simulations']}" for name, own in models.items()}
        ratings = elos("chess", players, config["games"], folder / str(number), ladder=False)
        results["equal time" if number else "equal samples"] = {
            name: {"elo": ratings[name], "seeds": [_figures(config, model) for model in own]}
            for name, own in models.items()
        }
    return results


def trunks(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Equal time is that of a move: each has the simulations that it makes in `move_seconds`."""
    gains, rows, players = fits.table(config, folder, seed), {}, {}
    for name in config["rows"]:
        model = checkpoint_after(np.inf, fits.run_of(config, name, seed))
        bench = azero.bench("chess", net=model, time=config["bench_seconds"], settings=_AS_IN_PLAY)
        speed = bench.sims_per_second
        simulations = round(speed * config["move_seconds"])
        rows[name] = _figures(config, model) | {"speed": round(speed), "simulations": simulations}
        players[name] = f"{model}:sims={simulations}"
    ratings = elos("chess", players, config["games"], folder, ladder=False)
    return {"gains": gains} | {name: row | {"elo": ratings[name]} for name, row in rows.items()}


def _figures(config: Config, model: str) -> dict[str, Any]:
    info, accuracy = azero.show_model(model), azero.validate(config["test"], model)
    history = info.provenance
    samples = history["steps"] * history["config"]["learner"]["batch_size"]
    cost = {"weights": info.parameters, "samples": samples, "cpu_seconds": history["cpu_seconds"]}
    measures = "top1", "top1_error", "in_target", "value_mse", "constant_mse"
    return cost | {key: getattr(accuracy, key) for key in measures}
