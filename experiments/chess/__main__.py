"""Chess: the paper's table, trunks, one player's style, self-play, and the shipped model.

python -m experiments.chess [STUDY,...] [CONFIG [RESULTS]]

The config names data sets, which pretrained.md shows how to make.
"""

import shlex
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import azero
from azero.base.files import read_json_log
from azero.base.settings import flatten
from azero.data.accuracy import Accuracy
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.table import Table, moves_of, play
from azero.storage.folder import RunFolder
from experiments.budget import train_for
from experiments.chess.endings import random_ending
from experiments.chess.features import features
from experiments.chess.going_on import going_on
from experiments.chess.importing import RATINGS, write_online_games
from experiments.chess.networks import table, trunks
from experiments.chess.referee import timed_games
from experiments.chess.teachers import teachers
from experiments.studies import Config, match, run_studies

_FIGURES = "top1", "top1_error", "in_target", "value_mse"
_BASELINES = "positions", "uniform_top1", "uniform_in_target", "constant_mse"


def _figures(accuracy: Accuracy) -> dict[str, Any]:
    own = {key: getattr(accuracy, key) for key in _FIGURES + _BASELINES}
    return own | {origin: _figures(part) for origin, part in accuracy.origins.items()}


def style(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Agreement with one player's moves in the test games, before and after fine-tuning."""
    data, model, settings = config["dataset"], config["model"], flatten(config["settings"])
    fit = azero.fit(data, folder / "fit", init=model, seed=seed, settings=settings)
    stages = {"before": model, "after": fit.model}
    return {stage: _figures(azero.validate(data, each)) for stage, each in stages.items()}


def selfplay(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    run, search = RunFolder(folder / "run"), f"sims={config['simulations']}"
    train_for(config["cpu_seconds"], run.path, seed, flatten(config["settings"]), "chess")
    rows = [row for _, row in read_json_log(run.metrics) if "compilations" in row]
    counts = {row["compilations"]: round(row["cpu_seconds"]) for row in reversed(rows)}
    result = match("chess", f"{run.path}:{search}", f"{run.path}@0:{search}", config["games"])
    history = azero.show_model(run.path).provenance
    totals = {key: round(history[key]) for key in ("cpu_seconds", "games", "steps")}
    return totals | {"last compilation at": max(counts.values()), "match": result}


def _engine(config: Config) -> str:
    """The model as a GUI meets it."""
    command = shlex.join([sys.executable, "-m", "azero", "uci", config["model"]])
    return f"uci:cmd={command},nodes={config['simulations']}"


def strength(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Matches with seeds of their own, which may be played apart."""
    players = _engine(config), config["opponent"]
    seeds = range(seed, seed + config["matches"])
    matches = [match("chess", *players, config["games"], seed=own) for own in seeds]
    return {"sha256": azero.show_model(config["model"], "chess").sha256, "matches": matches}


def endings(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """The model has a king and one piece, at random places, against a bare king."""
    game, rng, results = load_game("chess"), np.random.default_rng(seed), {}
    black = parse_player(config["opponent"], game).build(game)
    white = parse_player(_engine(config), game).build(game)
    with black, white:
        for piece in config["pieces"]:
            tables = [
                _Sided(game, random_ending(piece, "", rng), rng) for _ in range(config["games"])
            ]
            list(play(tables, [moves_of(black), moves_of(white)]))
            mates = [len(t.state.history()) // 2 + 1 for t in tables if t.state.returns()[1] > 0]
            moves = round(np.mean(mates), 1) if mates else None
            results[piece] = {"games": len(tables), "mates": len(mates), "mean moves": moves}
    return results


class _Sided(Table):
    def seat_to_move(self) -> int:
        return int(self.state.current_player())


def importing(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Games a CPU second, in one process, by the share of them that a filter keeps."""
    file, games, results = folder / "online.pgn.zst", config["games"], {}
    write_online_games(Path(config["source"]), file, games, np.random.default_rng(seed))
    for number, share in enumerate([0.01, *config["shares"]]):  # the first loads the kernels
        rating, started = round(np.interp(1 - share, [0, 1], RATINGS)), time.process_time()
        azero.import_data(file, folder / str(number), min_rating=rating, workers=0)
        results[str(share)] = round(games / (time.process_time() - started))
    return results


def clock(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """`azero uci` against itself. An illegal move raises."""
    command = [sys.executable, "-m", "azero", "uci", config["model"]]
    openings = (np.random.default_rng([seed, number]) for number in range(config["games"]))
    games = list(timed_games(command, openings, config["seconds"], config["increment"]))
    least = [least for _, least in games]
    totals = {"games": len(games), "moves": sum(moves for moves, _ in games)}
    return totals | {"lost on time": sum(left < 0 for left in least), "least left": min(least)}


if __name__ == "__main__":
    learning = table, trunks, teachers, style, selfplay, going_on
    using = strength, endings, importing, clock
    run_studies(Path(__file__).parent, *learning, *using, features)  # the last loads a plug-in
