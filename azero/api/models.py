"""`azero models`."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero.base.errors import UserError
from azero.base.settings import flatten
from azero.networks.model import Model
from azero.plugins.catalogue import of_all_games
from azero.plugins.registry import load_game
from azero.storage import library
from azero.storage.library import load_model, model_path

log = logging.getLogger(__name__)

MAX_DESCRIPTION = 2000


@dataclass(frozen=True)
class ModelInfo:
    name: str
    path: Path
    description: str
    game: str
    network: dict[str, Any]
    parameters: int
    play: dict[str, Any]
    sha256: str
    provenance: dict[str, Any]

    @classmethod
    def of(cls, name: str, path: Path) -> "ModelInfo":
        model = Model.load(path)
        return cls(
            name,
            path,
            model.description,
            model.game,
            model.network.model_dump(),
            sum(weight.size for weight in model.weights.values()),
            model.play.model_dump(),
            model.digest,
            model.provenance,
        )


@dataclass(frozen=True)
class ModelList:
    folder: Path
    models: list[ModelInfo]


def list_models() -> ModelList:
    """The shipped models, and then the user's named ones."""
    models = []
    for name, path in (library.shipped() | library.listed()).items():
        try:
            models.append(ModelInfo.of(name, path))
        except UserError as error:
            log.warning("%s", error)
    return ModelList(library.folder(), models)


def show_model(model: str | Path, game: str | None = None) -> ModelInfo:
    """Describes a named model, a file or a run. `pretrained` needs the game."""
    path = model_path(str(model), load_game(game) if game else None)
    return ModelInfo.of(library.shown(str(model)), path)


def create_model(
    name: str,
    game: str | None = None,
    *,
    source: str | Path | None = None,
    description: str = "",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> ModelInfo:
    """Gives a name to a copy of the model `source`, or else to a new network for the game.

    `settings` are the `network` and `play` settings of a new one, by dotted names.
    """
    from azero.players.names import FIXED  # these two would slow the listing of models
    from azero.training.preparation import prepare

    asked = flatten(settings or {})
    if len(description) > MAX_DESCRIPTION:
        raise UserError(f"--description is over the limit of {MAX_DESCRIPTION} characters")
    if other := next((key for key in asked if not key.startswith(("network.", "play."))), None):
        raise UserError(f"a model has only network and play settings, and {other!r} is neither")
    if source is not None and asked:
        raise UserError("--from copies a model as it is: drop --set")
    if source is not None and game is not None:
        model = load_model(str(source), load_game(game))
    elif source is not None:
        model = Model.load(model_path(str(source), None))
    elif game is not None:
        if "play.margin_weight" in asked:
            asked["search.margin_weight"] = asked["play.margin_weight"]
        model = prepare({"game": game, "seed": seed, **asked}, None, None)[1]
        model = model.with_weights(model.weights, seed=seed)
    else:
        raise UserError("give a GAME for a new network, or --from MODEL for a copy")
    model = dataclasses.replace(model, description=description or model.description)
    reserved = {*FIXED, *of_all_games("players"), "pretrained"}
    return ModelInfo.of(name, library.add(name, model, reserved))
