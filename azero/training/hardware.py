"""How many workers, GPUs and threads a command uses."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from azero.base.arguments import MAX_WORKERS, check_range, check_workers
from azero.base.errors import UserError
from azero.cluster import on_cluster
from azero.cluster.pool import Pool, cores, default_workers
from azero.inference.backends import chosen_precision
from azero.learning.learner import learner_precision
from azero.learning.settings import LearnerSettings
from azero.networks.model import Model
from azero.networks.runtime import on_accelerator, use_gpus
from azero.plugins.registry import load_game
from azero.training.settings import Config

_VISIBLE = "CUDA_VISIBLE_DEVICES"


class GpuSplit(NamedTuple):
    """Who has which of this machine's GPUs, by CUDA's names for them. The learner's come first."""

    learner: list[str]
    selfplay: list[str]


def choose_hardware(
    workers: int | None, address: str | None, gpus: int | None
) -> tuple[int | None, int | None]:
    """The workers and GPUs of self-play. None stays only for a cluster, where it means all."""
    check_workers(workers, address)
    check_range("gpus", gpus or 0, 0, MAX_WORKERS)
    if on_cluster(workers, address):
        return workers, gpus
    gpus = use_gpus(gpus)
    # Beside GPUs, the learner and each inference process must never wait for a core.
    spare = 1 + gpus if gpus else 0
    return max(1, min(default_workers(), cores() - spare)) if workers is None else workers, gpus


def split_gpus(
    config: Config, workers: int | None, address: str | None, gpus: int | None
) -> GpuSplit | None:
    """The learner has one GPU, or `learner.devices`. Self-play has the rest, or shares them all."""
    if not gpus or not workers or on_cluster(workers, address):
        return None
    names = os.environ.get(_VISIBLE, ",".join(map(str, range(gpus)))).split(",")[:gpus]
    if (own := config.learner.devices or 1) > gpus:
        raise UserError(f"learner.devices is {own}, but the run has only {gpus}: lower it")
    return GpuSplit(names[:own], names[own:] or names)


@contextlib.contextmanager
def only_gpus(names: Sequence[str]) -> Iterator[None]:
    """Processes that start within this see no other GPU."""
    before, os.environ[_VISIBLE] = os.environ.get(_VISIBLE), ",".join(names)
    try:
        yield
    finally:
        if before is None:
            del os.environ[_VISIBLE]
        else:
            os.environ[_VISIBLE] = before


def learner_settings(config: Config, split: GpuSplit | None) -> LearnerSettings:
    return config.learner.model_copy(update={"devices": len(split.learner)} if split else {})


def learner_threads(config: Config, workers: int | None, address: str | None) -> int:
    shared = workers and not on_cluster(workers, address)
    return config.learner.threads or (max(1, cores() // 2) if shared else cores())


def describe(config: Config, model: Model, pool: Pool, split: GpuSplit | None) -> str:
    """What a run has chosen, as its first line."""
    network, learner, game = config.network, config.learner, load_game(config.game)
    workers = f"{pool.workers} worker{'s' * (pool.workers > 1)}" if pool.workers else "one process"
    gpus = pool.devices if pool.workers else int(on_accelerator())
    place = f"{workers} and {gpus} GPU{'s' * (gpus > 1)}" if gpus else f"{workers} on CPUs"
    learners = "GPU" if on_accelerator() else "CPU"
    if split:
        place, learners = f"{workers} and {_named(split.selfplay)}", _named(split.learner)
    bound = model.bind(game)[1]
    precision = chosen_precision(config.selfplay.precision, bound, bool(gpus))
    return (
        f"{config.game}: {place}. Self-play: {network.channels}x{network.blocks} in {precision}, "
        f"{config.selfplay.games} games a batch, {config.search.simulations} simulations. "
        f"Learner: {learners}, batches of {learner.batch_size} in "
        f"{learner_precision(learner, bound)}, rate {learner.learning_rate:g}."
    )


def _named(gpus: Sequence[str]) -> str:
    return f"GPU{'s' * (len(gpus) > 1)} {', '.join(gpus)}"
