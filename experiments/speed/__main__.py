"""Simulations a second in azero and its peers: one core, one process, taking turns.

python -m experiments.speed [CONFIG [RESULTS]]

It keeps each finished row in results.json. Delete a row to measure it again.
"""

import functools
import itertools
import json
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from azero.networks.runtime import cache_compilations
from azero.plugins.registry import load_game
from azero.training.benchmark import bench_model, work_done
from experiments.speed import programs

HERE = Path(__file__).parent


def speed(program: programs.Program, seconds: float) -> float:
    started, simulations = time.perf_counter(), program()
    while time.perf_counter() < started + seconds:
        simulations += program()
    return simulations / (time.perf_counter() - started)


def fastest(build: Callable[[int], Any], batches: list[int], seconds: float) -> tuple[int, Any]:
    built = {size: build(size) for size in batches}
    rounds = [{size: speed(built[size], seconds / 2) for size in batches} for _ in range(2)]
    return max(built.items(), key=lambda item: max(speeds[item[0]] for speeds in rounds))


def compare(config: dict[str, Any], name: str, net: str) -> dict[str, Any]:
    game, setup, seconds = load_game(name), config["games"][name], config["seconds"]
    model = None if net == "none" else bench_model(game, net, np.random.default_rng(0))
    common = game, model, config["simulations"], setup["opening"]
    mctx = functools.partial(programs.mctx_pgx, setup["pgx"], *common)
    batch, mctx = fastest(mctx, setup["batches"], seconds)
    games, ours = fastest(functools.partial(programs.Azero, *common), config["batches"], seconds)
    field = {"azero": ours, "OpenSpiel": programs.open_spiel(*common), "mctx": mctx}
    peers = "OpenSpiel", "mctx"
    field["OpenSpiel"]()

    before = work_done(ours.actor, ours.network)
    rounds = [{key: speed(field[key], seconds) for key in field} for _ in range(config["repeats"])]
    simulations, inside, evaluations, requests = (
        work_done(ours.actor, ours.network) - before
    ).tolist()
    mean_seconds = float(np.mean([1 / speeds["azero"] for speeds in rounds]))
    return {
        "game": name,
        "net": net,
        "speeds": {key: round(median(speeds[key] for speeds in rounds)) for key in field},
        "ratios": {p: round(median(r["azero"] / r[p] for r in rounds), 2) for p in peers},
        "batches": {"azero": games, "mctx": batch},
        "evaluations_per_simulation": round(evaluations / simulations, 2),
        "cache_hit_share": round(1 - evaluations / requests, 2) if requests else 0,
        "microseconds_outside": round(1e6 * (mean_seconds - inside / simulations), 1),
        "microseconds_floor": round(programs.leaf_microseconds(game, setup["opening"]), 1),
    }


def main(config_path: Path = HERE / "config.toml", results: Path = HERE / "results.json") -> None:
    cache_compilations()
    config = tomllib.loads(config_path.read_text())
    rows = json.loads(results.read_text()) if results.exists() else []
    for net, game in itertools.product(config["networks"], config["games"]):
        if (net, game) in [(row["net"], row["game"]) for row in rows]:
            continue
        rows.append(compare(config, game, net))
        results.write_text(json.dumps(rows, indent=1) + "\n")
        print(json.dumps(rows[-1]), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
