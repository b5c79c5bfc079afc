"""A copy of a run's settings, metrics and final model in Weights & Biases or MLflow.

Each library finds its server in its own usual way. A resumed run goes on in the same record.
"""

import importlib.util
import logging
import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from azero.base.errors import UserError, unknown
from azero.base.files import slug, write_atomically
from azero.storage.folder import RunFolder
from azero.training.settings import Config

log = logging.getLogger(__name__)


class _Wandb:
    def __init__(self, run: RunFolder, config: Config, known: str) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self.id = known or uuid.uuid4().hex
        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "azero"),
            name=os.environ.get("WANDB_NAME", run.path.resolve().name),
            id=self.id,
            resume="allow",
            dir=run.path,
            reinit="create_new",
            settings=wandb.Settings(console="off"),  # it would capture the live display
        )
        self._run.config.update(config.values(), allow_val_change=True)
        self._run.define_metric("*", step_metric="steps")  # a rating comes after later steps
        self._artifact = slug(f"model-{self.id}")

    def write(self, steps: int, numbers: Mapping[str, float]) -> None:
        self._run.log({"steps": steps, **numbers})

    def close(self, model: Path, failed: bool) -> None:
        if model.exists():
            self._run.log_artifact(model, self._artifact, "model")
        self._run.finish(exit_code=int(failed))


class _Mlflow:
    def __init__(self, run: RunFolder, config: Config, known: str) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        from mlflow import MlflowClient
        from mlflow.entities import Param

        self._client = client = MlflowClient()
        if known:
            self.id = known
            client.update_run(known, "RUNNING")
        else:
            name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "azero")
            found = client.get_experiment_by_name(name)
            experiment = found.experiment_id if found else client.create_experiment(name)
            self.id = client.create_run(experiment, run_name=run.path.resolve().name).info.run_id
            settings = [Param(key, str(value)) for key, value in config.values().items()]
            client.log_batch(self.id, params=settings)  # these can never change
        client.log_dict(self.id, config.model_dump(mode="json"), "config.json")

    def write(self, steps: int, numbers: Mapping[str, float]) -> None:
        from mlflow.entities import Metric

        now = round(1000 * time.time())
        self._client.log_batch(self.id, [Metric(k, v, now, steps) for k, v in numbers.items()])

    def close(self, model: Path, failed: bool) -> None:
        if model.exists():
            self._client.log_artifact(self.id, str(model))
        self._client.set_terminated(self.id, "FAILED" if failed else "FINISHED")


_SERVICES: dict[str, type[_Wandb | _Mlflow]] = {"wandb": _Wandb, "mlflow": _Mlflow}


def checked_services(track: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([track] if isinstance(track, str) else track))
    for name in names:
        if name not in _SERVICES:
            raise unknown("--track", name, _SERVICES)
        if not importlib.util.find_spec(name):
            raise UserError(f'--track {name} needs an extra: pip install "azero[{name}]"')
    return names


class Tracking:
    """Once it has started, a service that is slow or away never holds up the run or ends it."""

    def __init__(self, names: Sequence[str], run: RunFolder, config: Config) -> None:
        self._run, self._thread = run, ThreadPoolExecutor(1, "tracking")
        self._services: dict[str, _Wandb | _Mlflow] = {}
        self._failing: set[str] = set()
        for name in names:
            marker = run.path / f"{name}.id"
            known = marker.read_text().strip() if marker.exists() else ""
            try:
                self._services[name] = service = _SERVICES[name](run, config, known)
            except Exception as error:  # each library has many kinds
                self._finish(failed=True)
                anew = f" For a new record of this run, delete {marker}." if known else ""
                raise UserError(f"--track {name} cannot start: {_text(error)}{anew}") from None
            write_atomically(marker, service.id.encode())

    def __enter__(self) -> "Tracking":
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        self._finish(failed=kind is not None)

    def write(self, kind: str, steps: int, values: Mapping[str, Any]) -> None:
        numbers = {f"{kind}/{k}": float(v) for k, v in values.items() if isinstance(v, int | float)}
        if numbers:
            for name, service in self._services.items():
                self._thread.submit(self._attempt, name, service.write, steps, numbers)

    def _finish(self, failed: bool) -> None:
        self._thread.shutdown(cancel_futures=bool(self._failing))
        for name, service in self._services.items():
            self._failing.discard(name)
            self._attempt(name, service.close, self._run.model, failed)

    def _attempt(self, name: str, call: Callable[..., None], *arguments: Any) -> None:
        try:
            call(*arguments)
            self._failing.discard(name)
        except Exception as error:
            if name not in self._failing:
                log.warning(
                    "%s misses part of this run, which is all on disk: %s", name, _text(error)
                )
            self._failing.add(name)


def _text(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
