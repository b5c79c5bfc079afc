"""Ray. No module outside this package imports it."""

import contextlib
from collections.abc import Iterator

from azero.base.errors import UserError
from azero.cluster.pool import Pool
from azero.cluster.ray_pool import RayPool
from azero.cluster.session import job_address, own_address, ray_session

__all__ = ["on_cluster", "open_pool", "own_address"]


def on_cluster(workers: int | None, address: str | None) -> bool:
    """Whether the work goes to a Ray that is running already."""
    return workers != 0 and bool(address or job_address() or (workers and own_address()))


@contextlib.contextmanager
def open_pool(
    workers: int | None,
    address: str | None = None,
    gpus: int | None = 0,
    timeout: float | None = None,
    await_gpus: bool = False,
) -> Iterator[Pool]:
    """With neither workers nor a cluster, jobs run in this process and Ray is never imported.

    On a cluster, None for `workers` or `gpus` is all that it has, now or later. A worker that
    takes longer than `timeout` over a job is replaced.
    """
    if not workers and not on_cluster(workers, address):
        yield Pool()
        return
    with ray_session(address or job_address(), workers or 1, gpus or 0) as ray:
        if gpus and not await_gpus and not ray.cluster_resources().get("GPU"):
            raise UserError("this Ray cluster has no GPU: wait for a node with one, or drop --gpus")
        with contextlib.closing(RayPool(ray, workers, gpus, timeout, await_gpus)) as pool:
            yield pool
