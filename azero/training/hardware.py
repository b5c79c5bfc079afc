"""How many workers, GPUs and threads a command uses."""

from azero.base.arguments import MAX_WORKERS, check_range, check_workers
from azero.cluster import on_cluster
from azero.cluster.pool import cores, default_workers
from azero.networks.runtime import use_gpus
from azero.training.config import Config


def choose_hardware(
    workers: int | None, address: str | None, gpus: int | None
) -> tuple[int | None, int | None]:
    """The workers and GPUs of self-play. None stays only for a cluster, where it means all."""
    check_workers(workers, address)
    check_range("gpus", gpus or 0, 0, MAX_WORKERS)
    if on_cluster(workers, address):
        return workers, gpus
    return default_workers() if workers is None else workers, use_gpus(gpus)


def learner_threads(config: Config, workers: int | None, address: str | None) -> int:
    shared = workers and not on_cluster(workers, address)
    return config.learner.threads or (max(1, cores() // 2) if shared else cores())
