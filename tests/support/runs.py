"""Tiny runs, and what runs and data sets hold."""

import hashlib
import json
from pathlib import Path

import azero
from azero.base.files import read_json_log
from azero.data.store import Dataset
from azero.storage.folder import RunFolder

TINY = {
    "network.channels": 8,
    "network.blocks": 1,
    "search.simulations": 4,
    "selfplay.games": 8,
    "learner.batch_size": 16,
    "learner.publish_steps": 5,
    "evaluation.share": 0,
    "checkpoints.every": 3600,
    "checkpoints.early": 3600,
}
TINY_FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]


def train_tiny(out, game="tic_tac_toe", steps=10, settings=None, **options):
    return azero.train(
        game, out, steps=steps, workers=0, settings=TINY | (settings or {}), **options
    )


def metrics_of(path, kind):
    return [row for _, row in read_json_log(Path(path) / "metrics.jsonl") if row["kind"] == kind]


def records_in(dataset, split="all"):
    return list(Dataset(dataset).records(split))


def fingerprint(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def row(kind, steps, time=0, **values):
    """A line of metrics.jsonl."""
    return json.dumps({"format": 1, "kind": kind, "time": time, "steps": steps, **values}) + "\n"


def made_up_run(path, *rows):
    """One with metrics alone."""
    path.mkdir(parents=True)
    run = RunFolder(path)
    run.config.write_text('game = "tic_tac_toe"\n')
    run.metrics.write_text("".join(rows))
    return run
