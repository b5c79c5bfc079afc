"""Self-play from a fitted model, with the default recipe: each checkpoint against that model.

Runs and finished matches are kept in the folder `runs`, so a curve can be made in pieces.
"""

from pathlib import Path
from typing import Any

import azero
from azero.base.files import append_json, read_json_log
from azero.base.settings import flatten
from experiments.budget import checkpoint_after
from experiments.studies import Config, match


def going_on(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    curves = {}
    for name, row in config["rows"].items():
        run, marks = Path(config["runs"], name), [60 * minutes for minutes in row["cpu_minutes"]]
        if not run.exists() or azero.show_model(run).provenance["cpu_seconds"] < max(marks):
            settings = flatten(config["settings"]) | {"stop.time": 0, "stop.cpu_time": max(marks)}
            init = None if run.exists() else row["init"]
            azero.train("chess", run, init=init, seed=seed, workers=0, settings=settings)
        curves[name] = [_point(config, run, checkpoint_after(mark, run), seed) for mark in marks]
    return curves


def _point(config: Config, run: Path, model: str, seed: int) -> dict[str, Any]:
    info, kept = azero.show_model(model), run / "curve.jsonl"
    key = {"sha256": info.sha256, "simulations": config["simulations"]}
    for _, point in read_json_log(kept):
        if key.items() <= point.items() and point["match"]["games"] == config["games"]:
            return point
    players = (f"{each}:sims={config['simulations']}" for each in (model, f"{run}@0"))
    accuracy = azero.validate(config["test"], model)
    point = key | {cost: round(info.provenance[cost]) for cost in ("cpu_seconds", "games")}
    point |= {"top1": accuracy.top1, "value_mse": accuracy.value_mse}
    point["match"] = match("chess", *players, config["games"], seed=seed, workers=0)
    append_json(kept, point)
    return point
