import os


def pin_to_one_core() -> None:
    """Call it before importing Pgx, which starts XLA's threads."""
    os.environ["PJRT_NPROC"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
