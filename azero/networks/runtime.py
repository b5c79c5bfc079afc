"""Process-wide settings for XLA."""

import ctypes
import functools
import glob
import importlib.util
import os
import platform
import re
import subprocess
import sys
import warnings
from importlib.metadata import entry_points
from typing import Any

import jax
import platformdirs

from azero.base.errors import UserError

# Or else the first process to open a GPU would take three quarters of its memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

_DAMAGED_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '(.*?)'")
_MALLOC_OPTIONS = {-1: 2**30, -4: 0, -8: 1}  # M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX
_compilations = 0


def compilations() -> int:
    """The functions that this process has compiled so far, or has read from XLA's cache."""
    return _compilations


def _count(event: str, duration_secs: float, **kwargs: str | int) -> None:
    global _compilations
    _compilations += event == "/jax/core/compile/backend_compile_duration"


jax.monitoring.register_event_duration_secs_listener(_count)


def cache_compilations() -> None:
    """Keeps compiled functions on disk, unless the user has configured JAX's cache already."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = platformdirs.user_cache_path("azero") / "xla"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return  # a read-only home only makes start-up slower
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    show = warnings.showwarning

    def heal(message: Warning | str, *place: Any, **options: Any) -> None:
        """JAX warns of a damaged entry and compiles again, but never replaces the file."""
        if not (damaged := _DAMAGED_ENTRY.match(str(message))):
            return show(message, *place, **options)
        for path in folder.glob(f"{glob.escape(damaged[1])}-*"):
            path.unlink(missing_ok=True)
        return None

    warnings.showwarning = heal


def prepare_to_learn(threads: int) -> None:
    """Sizes XLA's CPU thread pool, and tunes the allocator. Call it before JAX computes."""
    os.environ.setdefault("PJRT_NPROC", str(threads))
    # By default glibc unmaps each step's large buffers, and the next step faults them in again.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def cpu_threads() -> int:
    """XLA's."""
    return int(os.environ.get("PJRT_NPROC") or os.cpu_count() or 1)


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def use_gpus(wanted: int | None) -> int:
    """Chooses how many of this machine's GPUs to use; None is all. Call it before JAX computes."""
    found = _count_gpus() if wanted != 0 else 0
    if wanted is not None and wanted > found:
        raise UserError(
            f"--gpus {wanted}, but JAX finds {found} here: "
            + ("ask for fewer" if found else 'install "azero[cuda]" and a driver, or drop --gpus')
        )
    if wanted == 0:
        jax.config.update("jax_platforms", "cpu")
        os.environ["JAX_PLATFORMS"] = "cpu"  # for a learner in a child process
    elif wanted and wanted < found:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(found))))
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(visible.split(",")[:wanted])
    return found if wanted is None else wanted


@functools.cache
def _count_gpus() -> int:
    """Asks another process, since Ray must start before JAX does in this one."""
    if not importlib.util.find_spec("jax_plugins") and not entry_points(group="jax_plugins"):
        return 0
    command = [sys.executable, "-c", "import jax; print(len(jax.devices('gpu')))"]
    reply = subprocess.run(command, capture_output=True)
    return 0 if reply.returncode else int(reply.stdout.split()[-1])
