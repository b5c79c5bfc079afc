"""What a model records of the run that made it."""

import dataclasses
from importlib.metadata import version
from typing import Any

from azero.base.errors import UserError
from azero.base.settings import flatten
from azero.networks.model import Model
from azero.storage.checkpoints import Counters
from azero.training.settings import Config

_BUILT_IN = ("game", "network.", "learner.optimizer")  # to a checkpoint's arrays


def provenance(config: Config, counters: Counters) -> dict[str, Any]:
    """The recipe and compute behind a model."""
    totals = dataclasses.asdict(counters)
    del totals["samples_owed"]
    return {"azero": version("azero"), "config": config.model_dump(mode="json"), **totals}


def changes(model: Model, config: Config) -> dict[str, tuple[Any, Any]]:
    """The settings that differ from those behind a checkpoint, with what they were and are."""
    before, now = flatten(model.provenance.get("config", {})), config.values()
    # A setting that an earlier release lacked was at its default then.
    was = Config(game=config.game).values() | before
    changed = (key for key in now if before and was.get(key) != now[key])
    return {key: (was.get(key), now[key]) for key in changed}


def with_history(model: Model, config: Config) -> Model:
    """Keeps the settings that made a checkpoint, when the run goes on with others."""
    known, now = model.provenance, config.values()
    for key, was in flatten(known.get("config", {})).items():
        if key.startswith(_BUILT_IN) and now.get(key, was) != was:
            raise UserError(
                f"this run's checkpoints have {key} = {was!r}, and cannot resume with "
                f"{now[key]!r}: put that back in its config.toml, or start a new run"
            )
    if known.get("steps") and changes(model, config):
        stage = {"steps": known["steps"], "config": known["config"]}
        return model.with_weights(model.weights, earlier=[*known.get("earlier", []), stage])
    return model
