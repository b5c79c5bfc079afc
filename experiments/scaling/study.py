"""On Connect Four: two actors against one, the time to start, memory, and growth with size.

python -m experiments.scaling [CONFIG [RESULTS]]
"""

import json
import multiprocessing
import signal
import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

import azero
from azero.cluster import open_pool
from azero.cluster.session import local_ray
from azero.learning.replay import ReplayBuffer
from azero.learning.settings import ReplaySettings
from azero.plugins.registry import load_game
from azero.search import SearchSettings, UniformEvaluator
from azero.selfplay.actor import Actor
from azero.selfplay.actors import Actors
from azero.selfplay.assignment import Assignment
from azero.selfplay.settings import SelfPlaySettings
from azero.training.benchmark import bench_model, selfplay_work
from experiments.pons import GAME
from experiments.tables import markdown

HERE = Path(__file__).parent


def megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def uniform_actor(games: int, simulations: int) -> Actor:
    settings = SelfPlaySettings(games=games, first_games=games)
    search, rng = SearchSettings(simulations=simulations), np.random.default_rng(0)
    return Actor(load_game(GAME), UniformEvaluator(), search, settings, rng)


def actor_speeds(config: dict[str, Any]) -> dict[str, float]:
    """Two pools on one Ray, which take turns."""
    search, selfplay = (
        SearchSettings(simulations=config["simulations"]),
        SelfPlaySettings(first_games=128),
    )

    def speed(actors: Actors) -> float:
        harvest, seconds = selfplay_work(actors, config["seconds"])
        return harvest.simulations / seconds

    with local_ray(cpus=3), open_pool(1, timeout=300) as one, open_pool(2, timeout=300) as two:
        model = bench_model(load_game(GAME), "32x3", np.random.default_rng(0))
        teams = [
            Actors(pool, Assignment(GAME, search, selfplay, model, 0, 1), [0])
            for pool in (one, two)
        ]
        _, _, *rounds = [[speed(team) for team in teams] for _ in range(2 + config["repeats"])]
    return {
        "one actor, simulations a second": median(single for single, _ in rounds),
        "two actors against one": median(double / single for single, double in rounds),
    }


def first_game(launched: float) -> float:
    """Seconds from the launch of this process to the first finished game."""
    times = []

    def watch(progress: Any) -> None:
        if progress.counters.games and not times:
            times.append(time.time() - launched)
            signal.raise_signal(signal.SIGINT)

    with tempfile.TemporaryDirectory() as folder:
        azero.train(GAME, folder, report=watch)
    return times[0]


def replay_memory(capacity: int) -> dict[str, float]:
    game, records = load_game(GAME), uniform_actor(128, 4).play(1000)
    positions = sum(record.positions for record in records)
    ReplayBuffer(game, game.encoder(), ReplaySettings(capacity=1)).add(records)
    before, sizes = megabytes(), {}
    replay = ReplayBuffer(game, game.encoder(), ReplaySettings(capacity=capacity))
    for lap in (1, 2, 3):
        for _ in range(-(-capacity // positions)):
            replay.add(records)
        sizes[f"replay MB after {lap * capacity:,} positions"] = megabytes() - before
    return sizes


def search_cost(games: int, simulations: int) -> tuple[float, float]:
    """Seconds and megabytes for four moves in every game, with no network."""
    uniform_actor(2, 4).play(100)
    before, started = megabytes(), time.perf_counter()
    actor = uniform_actor(games, simulations)
    actor.play(4 * (simulations + 2))
    return time.perf_counter() - started, megabytes() - before


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, so that no measurement inherits another's memory or imports."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def main(config_path: Path = HERE / "config.toml", results: Path = HERE / "results.json") -> None:
    config = tomllib.loads(config_path.read_text())
    found = apart(actor_speeds, config)
    _, found["second start to first game, seconds"] = (apart(first_game, time.time()) for _ in "12")
    found |= apart(replay_memory, config["positions"])
    for games, simulations in config["sizes"]:
        size = f"{games} games at {simulations} simulations"
        found[f"{size}, seconds"], found[f"{size}, MB"] = apart(search_cost, games, simulations)
    found = {name: round(value, 2) for name, value in found.items()}
    results.write_text(json.dumps(found, indent=1) + "\n")
    print(markdown(["Measure", "Value"], list(found.items())))
