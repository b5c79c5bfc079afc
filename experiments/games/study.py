"""Every game for two after a minute of training, with its defaults. One game on each core.

python -m experiments.games [CONFIG [RESULTS]]

It keeps each finished row in results.json, and writes the table beside it. Delete a row to measure
it again.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np

import azero
from azero.cluster.pool import cores
from azero.networks.model import Model
from azero.plugins.registry import load_game
from experiments.tables import markdown

HERE = Path(__file__).parent


def measure(config: dict[str, Any], name: str) -> dict[str, Any]:
    game, rng = load_game(name), np.random.default_rng(0)
    length = np.mean([game.random_game(rng).move_number() for _ in range(4)])
    games = int(np.clip(config["match_moves"] // length // 2 * 2, *config["match_games"]))
    with tempfile.TemporaryDirectory() as run:
        trained = azero.train(
            name, run, time=config["time"], workers=0, settings=config["settings"]
        )
        simulations = Model.load(trained.model).provenance["simulations"]
        before, after = (
            azero.match(name, f"{model}:sims={config['simulations']}", "random", games=games)
            for model in (f"{run}@0", run)
        )
    return {
        "game": name,
        "simulations_per_second": round(simulations / trained.seconds),
        "positions": trained.positions,
        "match_games": games,
        "untrained": before.score,
        "trained": after.score,
        "interval": [round(end, 3) for end in after.score_interval],
    }


def table(rows: list[dict[str, Any]]) -> str:
    header = "Game", "Simulations a second", "Positions", "Match games", "Untrained", "Trained"
    cells = [
        (
            f"`{row['game']}`",
            *(f"{row[key]:,}" for key in ("simulations_per_second", "positions", "match_games")),
            f"{row['untrained']:.0%}",
            "{:.0%} ({:.0%} to {:.0%})".format(row["trained"], *row["interval"]),
        )
        for row in rows
    ]
    return markdown(header, cells) + "\n"


def main(config_path: Path = HERE / "config.toml", results: Path = HERE / "results.json") -> None:
    config = tomllib.loads(config_path.read_text())
    rows = json.loads(results.read_text()) if results.exists() else []
    names = config["games"] or [game.name for game in azero.games().playable if game.players == 2]
    missing = [name for name in names if name not in {row["game"] for row in rows}]
    os.environ["PJRT_NPROC"] = "1"
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores(), spawn, max_tasks_per_child=1) as pool:
        for done in as_completed([pool.submit(measure, config, name) for name in missing]):
            print(done.result(), file=sys.stderr)
            rows = sorted([*rows, done.result()], key=lambda row: row["game"])
            results.write_text(json.dumps(rows, indent=1) + "\n")
    results.with_suffix(".md").write_text(table(rows))
    print(table(rows))
