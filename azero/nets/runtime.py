"""Process-wide settings for XLA."""

import os
from pathlib import Path

import jax


def cache_compilations() -> None:
    """Keeps compiled functions on disk, unless the user has configured JAX's cache already."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "azero" / "xla"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return  # a read-only home only makes start-up slower
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


def limit_threads(threads: int) -> None:
    """Sizes XLA's CPU thread pool. It takes effect only before the first computation."""
    os.environ.setdefault("PJRT_NPROC", str(threads))
