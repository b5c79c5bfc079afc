"""The model server's throughput with many clients and with one, and its answers against local ones.

python -m experiments.serving [CONFIG [RESULTS]]
"""

import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from multiprocessing.pool import Pool
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from azero.rules.game import Game, State
from azero.wire import v1_pb2 as v1
from experiments.serving.client import ask

HERE = Path(__file__).parent
_ROUNDING = 1e-5
Load = dict[str, Any]


@contextlib.contextmanager
def server() -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "azero", "serve", "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())["address"], psutil.Process(process.pid)
        finally:
            process.terminate()


def fresh_states(game: Game, moves: list[int]) -> Iterator[State]:
    rng, seen = np.random.default_rng(0), set()
    while True:
        state = game.random_opening(int(rng.integers(*moves)), rng)
        if str(state) not in seen:
            seen.add(str(state))
            yield state


def differences(game: Game, load: Load, states: list[State], answers: list[v1.Answer]) -> Load:
    """From the same model in this process. JAX comes late, or every client would import it."""
    from scipy.special import softmax

    from azero.inference.evaluator import NetworkEvaluator
    from azero.players.names import parse_player
    from azero.storage.library import load_model

    if "simulations" in load:
        player = parse_player(f"pretrained:sims={load['simulations']}", game).build(game)
        local = [(a.action, a.policy, a.value) for a in player.advise(states, [])]
    else:
        evaluator = NetworkEvaluator(game, load_model("pretrained", game))
        legal = game.all_legal_actions(states)
        logits, values = evaluator.evaluate(states, legal)
        policies = [softmax(logits[legal.span(row)]) for row in range(len(states))]
        actions = [legal.items[legal.span(row)][p.argmax()] for row, p in enumerate(policies)]
        local = list(zip(actions, policies, values, strict=True))
    pairs = list(zip(answers, local, strict=True))
    gaps = [  # between the local shares of the two moves, where they differ
        np.ptp(policy[np.searchsorted(answer.actions, [answer.action, action])])
        for answer, (action, policy, _) in pairs
        if answer.action != action
    ]
    return {
        "compared": len(pairs),
        "other_moves": len(gaps),
        "of_which_tied": sum(bool(gap < _ROUNDING) for gap in gaps),
        "largest_policy_gap": max(float(abs(a.policy - p).max()) for a, (_, p, _) in pairs),
        "largest_value_gap": max(float(abs(a.value - value)) for a, (_, _, value) in pairs),
    }


def measure(load: Load, config: dict[str, Any], clients: Pool) -> Load:
    """One client and many take turns, after a round of each that compiles and is not counted."""
    from azero.plugins.registry import load_game

    game = load_game(load["game"])
    source, crowd = fresh_states(game, load["moves"]), config["clients"]
    rounds: dict[int, list[tuple[float, float]]] = {1: [], crowd: []}
    with server() as (address, process):
        for count in [1, crowd] * (1 + config["repeats"]):
            shares = [
                [next(source) for _ in range(load["requests"] // count)] for _ in range(count)
            ]
            work = [(address, load, [state.history() for state in share]) for share in shares]
            started, used = time.perf_counter(), sum(process.cpu_times()[:2])
            replies = clients.starmap(ask, work, chunksize=1)
            seconds, used = time.perf_counter() - started, sum(process.cpu_times()[:2]) - used
            requests = sum(map(len, shares))
            rounds[count].append((requests / seconds, 1e6 * used / requests))

    one, many = (np.array(rounds[count][1:]) for count in (1, crowd))
    states = [state for share in shares for state in share]
    answers = [v1.Answer.FromString(data) for reply in replies for data in reply]
    return {
        "game": load["game"],
        "simulations": load.get("simulations"),
        "requests_per_second": [round(median(each[:, 0]), 1) for each in (one, many)],
        "ratios": (many[:, 0] / one[:, 0]).round(2).tolist(),
        "server_cpu_microseconds": [round(median(each[:, 1])) for each in (one, many)],
        **differences(game, load, states, answers),
    }


def main(config_path: Path = HERE / "config.toml", results: Path = HERE / "results.json") -> None:
    os.environ["PJRT_NPROC"] = "1"  # the server has one core, and the clients share the rest
    config, found = tomllib.loads(config_path.read_text()), []
    with multiprocessing.get_context("spawn").Pool(config["clients"]) as clients:
        for load in config["loads"]:
            found.append(measure(load, config, clients))
            print(json.dumps(found[-1]), flush=True)
    results.write_text(json.dumps(found, indent=1) + "\n")
