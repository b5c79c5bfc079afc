"""The paper's table of move prediction."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax

import azero
from azero.base.settings import flatten
from experiments.studies import Config


def _fitted(config: Config, row: str, seed: int, out: Path) -> dict[str, Any]:
    settings = flatten(config["settings"]) | flatten({"network": config["rows"][row]})
    size = settings["learner.batch_size"]
    epochs = config["samples"] / azero.data_info(config["dataset"]).splits["train"].positions
    fit = azero.fit(config["dataset"], out, epochs=epochs, seed=seed, settings=settings)
    test = azero.validate(config["dataset"], out, positions=config["test_positions"])
    result = {"row": row, "seed": seed, "weights": azero.show_model(out).parameters}
    result |= {"samples": fit.steps * size, "cpu_seconds": round(fit.cpu_seconds)}
    result |= {"device": jax.devices()[0].device_kind, "test_positions": test.positions}
    result |= {"top1": test.top1, "top1_error": test.top1_error, "top5": test.top_n[4]}
    print(result, flush=True)
    return result


def table(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Every row sees the same number of samples. Several fits may share a GPU."""
    runs = [(row, seed + n) for row in config["rows"] for n in range(config["seeds"].get(row, 1))]
    with ProcessPoolExecutor(config["at_once"], multiprocessing.get_context("spawn")) as pool:
        jobs = [pool.submit(_fitted, config, *run, folder / str(n)) for n, run in enumerate(runs)]
        return {"fits": [job.result() for job in jobs]}
