"""Checkpoints: a model, the training state, and the counters, saved whole or not at all."""

import dataclasses
import errno
import json
import logging
import math
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orbax.checkpoint as ocp
import tensorstore

from azero.base.errors import TooNew, UserError
from azero.base.files import PARTIAL, check_version, write_atomically
from azero.networks.model import Model
from azero.storage.folder import RunFolder
from azero.storage.settings import NEWEST_KEPT

log = logging.getLogger(__name__)

CHECKPOINT_FORMAT = 1
_ARRAY_OVERHEAD = 8192  # bytes in a checkpoint, at most


@dataclass
class Counters:
    """Totals over the whole run, through every resume."""

    steps: int = 0
    games: int = 0
    positions: int = 0
    simulations: int = 0
    stale_positions: int = 0  # not trained on, and not among `positions`
    version: int = 0  # of the published weights
    samples_owed: float = 0.0  # earned by self-play, and not yet trained on
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    arrays: dict[str, np.ndarray]  # the training state
    counters: Counters


def save_checkpoint(run: RunFolder, checkpoint: Checkpoint, keep: int) -> None:
    """Writes it beside its place and renames it. A step that is saved already is left as it is."""
    final = run.checkpoints.resolve() / f"{checkpoint.counters.steps:09d}"
    if final.exists():
        return
    partial = final.with_name(final.name + PARTIAL)
    partial.mkdir(parents=True, exist_ok=True)
    try:
        _write(partial, checkpoint)
    except OSError:
        shutil.rmtree(partial, ignore_errors=True)
        raise
    partial.rename(final)

    folders = run.checkpoint_folders()
    for step in folders.keys() - retained(list(folders), keep):
        shutil.rmtree(folders[step].rename(folders[step].with_suffix(PARTIAL)))


def _write(folder: Path, checkpoint: Checkpoint) -> None:
    checkpoint.model.save(RunFolder(folder).model)
    # If orbax met the end of the disk itself, each of its threads would print a traceback.
    size = sum(array.nbytes + _ARRAY_OVERHEAD for array in checkpoint.arrays.values())
    if shutil.disk_usage(folder).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    try:
        with ocp.StandardCheckpointer() as saver:
            saver.save(folder / "state", checkpoint.arrays, force=True)
    except ValueError as error:  # tensorstore's way to report a failed write
        raise OSError(str(error).partition(" [")[0]) from error
    counters = {"format": CHECKPOINT_FORMAT, **dataclasses.asdict(checkpoint.counters)}
    (folder / "counters.json").write_text(json.dumps(counters, indent=1))
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def retained(steps: list[int], keep: int) -> set[int]:
    """Thins where checkpoints are closest in sqrt(step): strength changes fastest early on."""
    steps = sorted(steps)
    while len(steps) > keep:
        inner = range(1, len(steps) - NEWEST_KEPT)
        del steps[min(inner, key=lambda i: math.sqrt(steps[i + 1]) - math.sqrt(steps[i - 1]))]
    return set(steps)


def newest_checkpoint(run: RunFolder) -> Checkpoint | None:
    """The newest one that is intact. Damaged ones after it are set aside, never deleted."""
    damaged: list[Path] = []
    for folder in reversed(run.checkpoint_folders().values()):
        checkpoint = load_checkpoint(folder)
        if checkpoint is None:
            damaged.append(folder)
            continue
        for path in damaged:
            log.warning("%s is damaged; resuming from %s", path, folder.name)
            path.rename(path.with_suffix(f".damaged-{int(time.time())}"))
        _keep_newer_model(run, checkpoint.counters.steps)
        return checkpoint
    if damaged:
        raise UserError(
            f"every checkpoint in {run.path} is damaged: restore one, or start anew with --init"
        )
    return None


def _keep_newer_model(run: RunFolder, steps: int) -> None:
    """Going back to that step would overwrite what may be the only copy of later weights."""
    try:
        newer = Model.load(run.model).provenance.get("steps", 0)
    except UserError:
        return
    if newer > steps:
        kept = run.model.with_stem(f"model-{newer}")
        write_atomically(kept, run.model.read_bytes())
        log.warning("the run goes back to step %d; its newer model is kept as %s", steps, kept)


def load_checkpoint(folder: Path) -> Checkpoint | None:
    """None if it is damaged."""
    try:
        counters = json.loads((folder / "counters.json").read_text())
        check_version(folder, counters.pop("format"), CHECKPOINT_FORMAT)
        _read_through(folder.resolve() / "state")
        with ocp.StandardCheckpointer() as loader:
            arrays = loader.restore(folder.resolve() / "state")
        return Checkpoint(Model.load(RunFolder(folder).model), arrays, Counters(**counters))
    except TooNew:
        raise
    except Exception:  # orbax and tensorstore raise many kinds
        return None


def _read_through(state: Path) -> None:
    """Raises if it is damaged. Were orbax to find that out, its threads would print tracebacks."""
    base = {"driver": "file", "path": f"{state}/"}
    store = tensorstore.KvStore.open({"driver": "ocdbt", "base": base}).result()
    if not [store.read(key).result() for key in store.list().result()]:
        raise FileNotFoundError(state)
