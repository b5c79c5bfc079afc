"""A network with its weights and all that is needed to play it, in one safetensors file."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from azero.base.errors import TooNew, UserError
from azero.base.files import check_version, write_atomically
from azero.networks.settings import NetworkSettings, UnknownSetting
from azero.plugins.rule_changes import PluginMark
from azero.rules.encoder import Encoder
from azero.rules.game import Game
from azero.search import SearchSettings

if TYPE_CHECKING:  # an engine reads a model without importing JAX
    from azero.networks.network import Network, Weights

MODEL_FORMAT = 1


@dataclass(frozen=True)
class Model:
    game: str  # the game string that it was trained on
    network: NetworkSettings  # names its encoder
    encoder_version: int
    weights: "Weights"
    play: SearchSettings  # the default search when it plays
    provenance: dict[str, Any] = field(default_factory=dict)  # its recipe and compute
    description: str = ""
    plugin: PluginMark | None = None  # if it was made with a user's

    @classmethod
    def untrained(
        cls,
        game: Game,
        network: NetworkSettings,
        play: SearchSettings,
        rng: np.random.Generator,
        encoder_version: int | None = None,
    ) -> "Model":
        from azero.networks.network import Network

        encoder = game.encoder(network.encoder, encoder_version)
        made = Network(network.model_copy(update={"encoder": encoder.name}), encoder.layout)
        network, weights = made.settings, made.initial_weights(rng)
        return cls(game.name, network, encoder.version, weights, play, plugin=PluginMark.of(game))

    def with_weights(self, weights: "Weights", **provenance: Any) -> "Model":
        return dataclasses.replace(self, weights=weights, provenance=self.provenance | provenance)

    def bind(self, game: Game) -> tuple[Encoder, "Network"]:
        """Its encoder and network for `game`, which may have another board size."""
        from azero.networks.network import Network

        encoder = self.encoder_for(game)
        try:
            network = Network(self.network, encoder.layout)
        except UnknownSetting as error:
            raise TooNew(f"this model has an {error} Upgrade azero, or its plug-in.") from None
        if network.shapes == {name: array.shape for name, array in self.weights.items()}:
            return encoder, network
        if game.name != self.game:
            raise UserError(f"this model plays {self.game}, and its layers do not fit {game.name}")
        if not network.is_built_in:
            raise UserError(
                f"the architecture {self.network.architecture!r} has changed since this model "
                "was made: restore it, or start a new run"
            )
        if not game.origin:
            raise UserError(
                f"this model's layers do not fit azero's own encoder {encoder.name!r}: "
                "if it was made with a plug-in, add that with --plugin FILE"
            )
        raise UserError(
            f"the encoder {encoder.name!r} in {game.origin} has changed since this model was "
            "made: restore it, or start a new run"
        )

    def encoder_for(self, game: Game) -> Encoder:
        if game.family != self.game.partition("(")[0]:
            raise UserError(f"this model plays {self.game}, not {game.name}")
        try:
            if self.plugin and not self.plugin.has_same_rules():
                raise UserError(
                    f"this model was made for other rules than those of {game.origin}: "
                    "restore the rules, or train a new one"
                )
            return game.encoder(self.network.encoder, self.encoder_version)
        except UserError:
            if not self.plugin or game.origin:
                raise
            files = self.plugin.files
            raise UserError(f"this model was made with {files}: add --plugin FILE") from None

    @property
    def digest(self) -> str:
        """SHA-256 of the weights."""
        digest = hashlib.sha256()
        for name in sorted(self.weights):
            digest.update(name.encode() + self.weights[name].tobytes())
        return digest.hexdigest()

    def save(self, path: Path | str) -> None:
        description = {
            "format": MODEL_FORMAT,
            "game": self.game,
            "network": self.network.model_dump(),
            "encoder_version": self.encoder_version,
            "play": self.play.model_dump(),
            "sha256": self.digest,
            "provenance": self.provenance,
            "description": self.description,
            **({"plugin": self.plugin._asdict()} if self.plugin else {}),
        }
        # safetensors scrambles an array that is not contiguous.
        arrays = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        data = safetensors.numpy.save(arrays, {"azero": json.dumps(description)})
        write_atomically(Path(path), data)

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        damaged = f"{path} is truncated, damaged or not an azero model: use another copy"
        if not Path(path).is_file():
            raise UserError(f"there is no model file at {path}")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                description = json.loads(file.metadata()["azero"])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            check_version(path, description["format"], MODEL_FORMAT)
            model = cls(
                description["game"],
                NetworkSettings(**description["network"]),
                description["encoder_version"],
                weights,
                SearchSettings(**description["play"]),
                description["provenance"],
                str(description.get("description", "")),
                PluginMark(**description["plugin"]) if "plugin" in description else None,
            )
            intact = model.digest == description["sha256"]
        except OSError as error:
            raise UserError(f"cannot read {path}: {error}") from None
        except pydantic.ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise TooNew(
                f"{path} has a setting {key!r} that this azero cannot read: upgrade azero. "
                "If that does not help it is damaged, so use another copy."
            ) from None
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
            intact = False
        if not intact:
            raise UserError(damaged)
        return model
