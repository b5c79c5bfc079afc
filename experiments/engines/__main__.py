"""How soon `azero uci` and `azero gtp` answer, and the Elo of UCI's limited strengths."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import azero
from azero.inference.evaluator import NetworkEvaluator
from azero.rules.game import Game, State
from azero.rules.player import Player
from azero.search import Driver
from azero.storage.library import load_model
from azero_games.chess.uci.strength import LEVELS, Level
from experiments.studies import Config, run_studies

_TALKS = {  # each command, and how its reply's last line starts
    "uci": [("uci", "uciok"), ("isready", "readyok"), ("go", "bestmove")],
    "gtp": [("name", "= "), ("boardsize 19", "= "), ("genmove b", "= ")],
}
_PER_ELO = np.log(10) / 400


def start(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """The CPU seconds so far at each reply: with empty caches, and then with full ones."""
    found = {}
    for protocol in config["engines"]:
        caches = {
            "XDG_CACHE_HOME": folder / protocol,
            "NUMBA_CACHE_DIR": folder / protocol / "numba",
        }
        for state in ("cold", "warm"):
            found[f"{protocol}, {state}"] = _talk(protocol, os.environ | caches)
    return found


def _talk(protocol: str, environment: dict[str, Any]) -> dict[str, float]:
    """The export's process counts once it has ended. The compiler, which none waits for, never."""
    command, seconds = [sys.executable, "-m", "azero", protocol, "pretrained"], {}
    pipe = subprocess.PIPE
    with psutil.Popen(
        command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=environment
    ) as engine:
        for line, reply in _TALKS[protocol]:
            engine.stdin.write(f"{line}\n")
            next(each for each in engine.stdout if each.startswith(reply))
            seconds[line] = round(sum(engine.cpu_times()[:4]), 2)
        compilers = engine.children()
        engine.stdin.write("quit\n")
    psutil.wait_procs(compilers)
    return seconds


def strength(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    matches = []
    for first, second, games in config["matches"]:
        players = (
            _at_level(LEVELS[each]) if isinstance(each, int) else each for each in (first, second)
        )
        result = azero.match("chess", *players, games=games, seed=seed)
        matches.append([first, second, result.wins, result.draws, result.losses])
        print(*matches[-1], flush=True)
    return {"matches": matches, "levels": _fitted(matches)}


def _at_level(level: Level) -> type[Player]:
    class AtLevel(Player):
        def __init__(self, game: Game, options: Any) -> None:
            super().__init__(game, options)
            model = load_model("pretrained", game)
            settings = level.settings(model.play)
            self._driver = Driver(game, NetworkEvaluator(game, model), settings, 32)

        def choose(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[int]:
            return list(map(level.move, self._driver.run(states), rngs))

    AtLevel.__name__ = f"level-{level.elo}"
    return AtLevel


def _fitted(matches: list[list[Any]]) -> dict[int, list[int]]:
    """Each level's likeliest Elo and its 95% margin, with Stockfish held at its nominal Elo.

    A draw is half a win, and each match gets one more, so that a clean sweep has an estimate.
    """
    levels = sorted({each for row in matches for each in row[:2] if isinstance(each, int)})
    design, known = np.zeros((len(matches), len(levels))), np.zeros(len(matches))
    for row, (first, second, *_) in enumerate(matches):
        design[row, levels.index(first)] = 1
        if isinstance(second, int):
            design[row, levels.index(second)] = -1
        else:
            known[row] = _PER_ELO * int(re.findall(r"elo=(\d+)", second)[0])
    wins, draws, losses = np.array([row[2:] for row in matches]).T
    won, lost = wins + (draws + 1) / 2, losses + (draws + 1) / 2

    def surprise(ratings: np.ndarray) -> float:
        leads = design @ ratings - known
        return -(won @ log_expit(leads) + lost @ log_expit(-leads))

    ratings = minimize(surprise, np.full(len(levels), known.max())).x
    shares = expit(design @ ratings - known)
    information = design.T * ((won + lost) * shares * (1 - shares)) @ design
    margins = 1.96 * np.sqrt(np.diag(np.linalg.inv(information)))
    rows = (np.column_stack([ratings, margins]) / _PER_ELO).round().astype(int).tolist()
    return dict(zip(levels, rows, strict=True))


if __name__ == "__main__":
    run_studies(Path(__file__).parent, start, strength)
