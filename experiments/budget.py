"""Training for a budget of CPU time."""

import signal
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import azero
from azero.storage.folder import RunFolder
from azero.training.progress import Progress
from experiments.pons import GAME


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


def checkpoint_after(cpu_seconds: float, run: Path) -> str:
    """The checkpoint that is nearest to that time."""
    models = [f"{run}@{step}" for step in RunFolder(run).checkpoint_folders()]
    spent = np.array([azero.show_model(model).provenance["cpu_seconds"] for model in models])
    return models[abs(spent - min(cpu_seconds, spent.max())).argmin()]
