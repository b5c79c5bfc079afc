"""Compiling kernels in another process, for a program that must answer before that is done.

Until a kernel is in Numba's cache on disk, its source is interpreted. The other process ends by
itself once it has compiled all that was asked of it, so even a short first game fills the cache.
"""

import contextlib
import functools
import importlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from azero.base.interpreter import interpreted
from azero.base.kernels import KERNELS

Job = tuple[str, str, tuple[Any, ...]]  # a kernel's module and name, and its arguments' types

_waiting: list[Job] = []  # for the other process, the oldest first
_asked: set[Job] = set()


def never_wait_for(modules: Iterable[str]) -> None:
    """From now on, for the kernels of those modules. Each must be quick, plain arithmetic."""
    for module in modules:
        importlib.import_module(module)
        for (home, _), kernel in KERNELS.items():
            if home == module and hasattr(kernel, "py_func"):  # not with NUMBA_DISABLE_JIT
                # Numba calls this for arguments that it has no code for, and runs what it returns.
                kernel._compile_for_args = functools.partial(_code_for, kernel)
                kernel._cache.is_plain = True


def compile_ahead(kernel: Any, *arguments: Any) -> None:
    """For a kernel that is too slow to interpret. It joins the queue, if this process has one."""
    if _asked and hasattr(kernel, "py_func"):
        _job_for(kernel, arguments)


def is_compiling() -> bool:
    return bool(_waiting)


def _code_for(kernel: Any, *arguments: Any) -> Callable[..., Any]:
    if _job_for(kernel, arguments) in _waiting:
        return interpreted(kernel.py_func)
    return type(kernel)._compile_for_args(kernel, *arguments)


def _job_for(kernel: Any, arguments: tuple[Any, ...]) -> Job:
    """The other process is asked for it once, unless the cache has it."""
    source, types = kernel.py_func, tuple(map(kernel.typeof_pyval, arguments))
    if (job := (source.__module__, source.__name__, types)) not in _asked:
        _asked.add(job)
        if not kernel._cache.holds(types, kernel.targetctx):
            _ask(job)
    return job


def _ask(job: Job) -> None:
    """If the other process has died, this one compiles for itself."""
    jobs = _compiler().stdin
    assert jobs
    _waiting.append(job)
    try:
        jobs.write(pickle.dumps(job))
    except OSError:
        _waiting.clear()


@functools.cache
def _compiler() -> "subprocess.Popen[bytes]":
    import psutil  # a warm start never needs it

    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    with contextlib.suppress(psutil.Error):
        psutil.Process(process.pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))

    def follow() -> None:
        while process.stdout and process.stdout.read(1):  # a byte for each finished job
            del _waiting[:1]
        _waiting.clear()

    threading.Thread(target=follow, daemon=True).start()
    return process


def _serve() -> None:
    """A thread takes in the jobs, so that the pipe never fills up and blocks their sender."""
    jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()

    def read() -> None:
        try:
            with contextlib.suppress(EOFError):
                while True:
                    jobs.put(pickle.load(source))
        finally:
            jobs.put(None)

    source = os.fdopen(os.dup(0), "rb")
    threading.Thread(target=read, daemon=True).start()
    while job := jobs.get():
        module, name, types = job
        importlib.import_module(module)
        KERNELS[module, name].compile(types)
        with contextlib.suppress(OSError):  # the sender may have gone
            os.write(1, b".")


if __name__ == "__main__":
    _serve()
