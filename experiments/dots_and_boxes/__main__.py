"""Dots and Boxes: the solver, the two networks, AlphaDots' experiment, and the shipped model.

python -m experiments.dots_and_boxes [STUDY,...] [CONFIG [RESULTS]]

Each study runs on one core, and replaces its own part of results.json.
"""

import json
import time
from pathlib import Path
from typing import Any

import azero
from azero.base.settings import flatten
from azero.evaluation.suites import load_suite
from azero.plugins.registry import load_game
from azero_games.dots_and_boxes import box_lead
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.solver import Solver
from experiments import studies
from experiments.budget import train_for
from experiments.studies import Config, run_studies

HERE = Path(__file__).parent
MARGINS = HERE.parents[1] / "tests" / "samples" / "berlekamp-margins.json"


def game_of(size: str) -> str:
    return "dots_and_boxes(num_rows={},num_cols={})".format(*size.split("x"))


def match(size: str, first: str, second: str, games: int, opening: int = 0) -> dict[str, Any]:
    return studies.match(game_of(size), first, second, games, opening=opening)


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


if __name__ == "__main__":
    run_studies(HERE, solver, networks, imitation, pretrained)
