"""A table of networks' move prediction, and what each row gains on another.

Each finished fit is a line of the file `fits`, so the table can be made in pieces. Delete a line to
fit it again.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import azero
from azero.base.files import append_json, read_json_log
from azero.base.settings import flatten
from azero.data.accuracy import error_of_share, guesses_of, hits_by_game
from azero.data.runs import open_dataset
from azero.networks.model import Model
from experiments.studies import Config

Fit = dict[str, Any]

_NEW_SAMPLES = 1000  # added to a second stage's seed, so that it draws other samples than the first


def table(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Several fits may share a GPU."""
    rows, kept = config["rows"], Path(config["fits"])
    done = {(fit["row"], fit["seed"]) for _, fit in read_json_log(kept)}
    wanted = [(name, seed + n) for name, row in rows.items() for n in range(row["seeds"])]
    with ProcessPoolExecutor(config["at_once"], multiprocessing.get_context("spawn")) as pool:
        for is_second in (False, True):
            stage = [job for job in wanted if ("after" in rows[job[0]]) == is_second]
            for job in [pool.submit(keep_fit, config, *job) for job in stage if job not in done]:
                job.result()
    every = [fit for _, fit in read_json_log(kept)]
    fits = {name: {f["seed"]: f for f in every if f["row"] == name} for name in rows}
    alone = {name: _top1([f["hits"] for f in own.values()], own) for name, own in fits.items()}
    return alone | {f"{a} - {b}": gain(fits[a], fits[b]) for a, b in config["pairs"]}


def keep_fit(config: Config, name: str, seed: int) -> None:
    """It resumes a fit that was begun in the folder `runs`."""
    row, dataset, out = config["rows"][name], config["dataset"], run_of(config, name, seed)
    settings = flatten(config["settings"]) | flatten(row["settings"])
    first = run_of(config, row["after"], seed) if "after" in row else None
    fit = azero.fit(
        dataset,
        out,
        init=None if out.exists() else first,
        epochs=row["samples"] / azero.data_info(dataset).splits["train"].positions,
        seed=seed + _NEW_SAMPLES if first else seed,
        settings=settings,
    )
    if fit.interrupted:
        raise KeyboardInterrupt
    model, positions = Model.load(fit.model), config["test_positions"]
    test = open_dataset(config.get("test", dataset))
    guesses, moves, _ = guesses_of(test, model, "test", positions)
    hits, lengths = hits_by_game(guesses, moves)
    figures = {"row": name, "seed": seed, "weights": azero.show_model(out).parameters}
    figures |= {"samples": fit.steps * settings["learner.batch_size"]}
    figures |= {"cpu_seconds": round(fit.cpu_seconds), "device": jax.devices()[0].device_kind}
    figures |= {"policy_loss": float(guesses["loss"].mean())}
    figures |= {"hits": hits.tolist(), "positions": lengths.tolist()}  # by test game
    append_json(Path(config["fits"]), figures)


def gain(fits: dict[int, Fit], others: dict[int, Fit]) -> dict[str, Any]:
    """Game by game, over the seeds that both rows have."""
    seeds = sorted(fits.keys() & others.keys())
    return _top1([np.subtract(fits[n]["hits"], others[n]["hits"]) for n in seeds], fits)


def _top1(hits: list[Any], fits: dict[int, Fit]) -> dict[str, Any]:
    """From each seed's hits by game."""
    lengths = np.array(next(iter(fits.values()))["positions"])
    shares = np.sum(hits, 1) / lengths.sum()
    error = error_of_share(np.mean(hits, 0), lengths)
    return {"top1": shares.mean(), "top1_error": error, "by_seed": shares.tolist()}


def run_of(config: Config, name: str, seed: int) -> Path:
    return Path(config["runs"], f"{name.replace(' ', '-')}-{seed}")
