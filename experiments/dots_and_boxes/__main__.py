"""Dots and Boxes: the solver, the two networks, AlphaDots' experiment, and the shipped model.

python -m experiments.dots_and_boxes [STUDY,...] [CONFIG [RESULTS]]

Each study runs on one core, and replaces its own part of results.json.
"""

import json
import os
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

import azero
from azero.registry import load_game
from azero.settings import flatten
from azero.suites import load_suite
from azero_games.dots_and_boxes import box_lead
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.solver import Solver
from experiments.common import train_for

HERE = Path(__file__).parent
MARGINS = HERE.parents[1] / "tests" / "samples" / "berlekamp-margins.json"

Config = dict[str, Any]


def game_of(size: str) -> str:
    return "dots_and_boxes(num_rows={},num_cols={})".format(*size.split("x"))


def match(size: str, first: str, second: str, games: int, opening: int = 0) -> dict[str, Any]:
    result = azero.match(game_of(size), first, second, games=games, opening=opening)
    counts = "games", "wins", "draws", "losses", "distinct_games", "score"
    interval = [round(end, 3) for end in result.score_interval]
    return {**{key: getattr(result, key) for key in counts}, "score_interval": interval}


def solver(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """The exact margin of every move, against the published ones."""
    results, published = {}, json.loads(MARGINS.read_text())
    for problem, state in load_suite("berlekamp"):
        if problem.id in config["problems"]:
            board, started = board_of(load_game(problem.game).spiel), time.process_time()
            search = Solver(board, board.open_lines(state))
            lead = box_lead(state) * (1 - 2 * state.current_player())
            margins = {str(line): lead + margin for line, margin in search.margins().items()}
            results[problem.id] = {
                "agrees": margins == published[problem.id],
                "open_lines": len(margins),
                "nodes": search.nodes,
                "cpu_seconds": round(time.process_time() - started, 1),
            }
    return results


def networks(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    results: dict[str, Any] = {}
    sizes, search = [config["board"], *config["unseen"]], f"sims={config['simulations']}"
    for name, network in config["variants"].items():
        run, settings = folder / name, flatten({"network": network})
        train_for(config["cpu_seconds"], run, seed, settings, game_of(config["board"]))
        model = azero.show_model(run)
        results[name] = {"weights": model.parameters, "games": model.provenance["games"]}
        for size in sizes:
            results[name][size] = {
                "bare": match(size, f"{run}:sims=0", "hard", config["bare_games"]),
                "search": match(size, f"{run}:{search}", "hard", config["search_games"]),
            }
    first, second = (f"{folder / name}:{search}" for name in config["variants"])
    duels = {size: match(size, first, second, config["search_games"], 4) for size in sizes}
    return results | {"head to head": duels}


def imitation(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    size, data, fit, run = config["board"], folder / "data", folder / "fit", folder / "run"

    def strength(model: Path) -> dict[str, Any]:
        players = {"bare": f"{model}:sims=0", "search": f"{model}:sims={config['simulations']}"}
        scores = {
            k: match(size, name, "hard", config["match_games"]) for k, name in players.items()
        }
        return {"cpu_seconds": round(azero.show_model(model).provenance["cpu_seconds"]), **scores}

    azero.generate_data(
        game_of(size), "hard", data, games=config["games"], value="margin", seed=seed
    )
    network = flatten({"network": config["network"]})
    azero.fit(data, fit, epochs=config["epochs"], seed=seed, settings=network)
    results = {"top1": round(azero.validate(data, fit).top1, 4), "fitted": strength(fit)}
    stages = []
    for seconds in config["cpu_seconds"]:
        train_for(seconds, run, seed, flatten(config["selfplay"]), game_of(size), init=fit)
        stages.append(strength(run))
    return results | {"self-play": stages}


def pretrained(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    results: dict[str, Any] = {"sha256": azero.show_model("pretrained", "dots_and_boxes").sha256}
    for opponent, sims in config["matches"]:
        games = match(config["board"], f"pretrained:sims={sims}", opponent, config["games"])
        results[f"{opponent}, {sims} simulations"] = games
    return results


STUDIES = {study.__name__: study for study in (solver, networks, imitation, pretrained)}


def main(
    names: str = "", path: Path = HERE / "config.toml", out: Path = HERE / "results.json"
) -> None:
    os.environ["PJRT_NPROC"] = "1"
    config = tomllib.loads(path.read_text())
    for name in names.split(",") if names else STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            result = STUDIES[name](config[name], Path(folder), config["seed"])
        results = json.loads(out.read_text()) if out.exists() else {}
        out.write_text(json.dumps(results | {name: result}, indent=1) + "\n")
        print(name, json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(Path, sys.argv[2:]))
