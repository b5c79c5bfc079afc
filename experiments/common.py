"""What the studies share: the two halves of the Pons positions, and training for a CPU budget."""

import functools
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import azero
from azero.game import State
from azero.players.names import parse_player
from azero.registry import load_game
from azero.suites import load_suite
from azero.training.progress import Progress

GAME = "connect_four"


@functools.cache
def _pons() -> tuple[list[tuple[int, ...]], list[State]]:
    problems = load_suite("pons")
    return [problem.good for problem, _ in problems], [state for _, state in problems]


def pons_mistakes(choose: Callable[[list[State]], Sequence[int]]) -> dict[str, float]:
    """Percentages. Settings are chosen on the odd positions, and reported on the even ones."""
    good, states = _pons()
    wrong = [move not in moves for move, moves in zip(choose(states), good, strict=True)]
    halves = {"choose": wrong[::2], "report": wrong[1::2]}
    return {name: round(100 * float(np.mean(half)), 2) for name, half in halves.items()}


def player_mistakes(name: str) -> dict[str, float]:
    game = load_game(GAME)
    with parse_player(name, game).build(game) as player:
        return pons_mistakes(lambda states: player.choose(states, []))


def cpu_budget(cpu_seconds: float) -> Callable[[Progress], None]:
    """A `report` that stops a run. Its clock starts at the first step, to leave compilation out."""
    first_step: list[float] = []

    def watch(progress: Progress) -> None:
        if progress.counters.steps and not first_step:
            first_step.append(time.process_time())
        if len(first_step) == 1 and time.process_time() - first_step[0] >= cpu_seconds:
            first_step.append(0)
            signal.raise_signal(signal.SIGINT)

    return watch


def train_for(
    cpu_seconds: float,
    out: Path,
    seed: int,
    settings: Mapping[str, Any],
    game: str = GAME,
    init: Path | None = None,
) -> None:
    """In this process."""
    settings = {"evaluation.share": 0, "stop.time": 0, **settings}
    report = cpu_budget(cpu_seconds)
    azero.train(game, out, seed=seed, workers=0, init=init, settings=settings, report=report)


def markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
