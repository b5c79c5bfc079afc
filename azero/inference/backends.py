"""Where a network runs. Axes: B positions, T numbers asked for.

A network's output is [B, layout.outputs]: every logit, and then the values. The search needs few of
those, so it asks for them by their flat indices, its `picks`.
"""

import platform
from typing import Any, Literal, Protocol

import numpy as np

from azero.base.machine_code import processor_has
from azero.inference.accelerator import Accelerator
from azero.inference.int8_layer import best_instruction_set
from azero.inference.predictor import Predictor, XlaPredictor
from azero.networks.convolution import MAX_TILE
from azero.networks.model import Model
from azero.networks.network import Network, Weights
from azero.networks.runtime import on_accelerator
from azero.networks.settings import Precision, PrecisionSetting
from azero.rules.encoder import Encoder
from azero.rules.game import Game
from azero.rules.graphs import Inputs


class Backend(Protocol):
    def prepare(self, positions: np.ndarray) -> Any:
        """The host's share of the work: B inputs, in the form that `run` takes."""

    def run(self, batch: Any, picks: np.ndarray) -> np.ndarray:
        """[T] float32, for [T] int32."""


class LocalBackend(Backend, Protocol):
    """One that holds the weights itself."""

    def set_weights(self, weights: Weights) -> None: ...

    def compile(self) -> None:
        """Compiles now for every size of batch, rather than when each is first met."""


class Cpu:
    def __init__(self, encoder: Encoder, predictor: Predictor) -> None:
        self._encoder, self._predictor = encoder, predictor

    def prepare(self, positions: np.ndarray) -> Inputs:
        return self._encoder.inputs(positions)

    def run(self, batch: Inputs, picks: np.ndarray) -> np.ndarray:
        return self._predictor.pick(batch, picks)

    def set_weights(self, weights: Weights) -> None:
        self._predictor.set_weights(weights)

    def compile(self) -> None:
        self._predictor.compile()


def local_backend(
    game: Game, model: Model, precision: PrecisionSetting = "float32"
) -> LocalBackend:
    """On this process's accelerator, or else on its CPU."""
    encoder, network = model.bind(game)
    chosen = chosen_precision(precision, network, on_accelerator())
    if chosen == "int8":
        from azero.inference.int8 import Int8Predictor  # only self-play needs ONNX Runtime

        return Cpu(encoder, Int8Predictor(game, model))
    if on_accelerator():
        return Accelerator(game, model, chosen)
    return Cpu(encoder, XlaPredictor(model.network, encoder.layout, model.weights, chosen))


def chosen_precision(
    asked: PrecisionSetting, network: Network, gpu: bool
) -> Precision | Literal["int8"]:
    """Integers speed up only convolutions, and only on a CPU.

    Without instructions for them, ONNX Runtime does not beat Winograd's transform of a board of one
    tile, though azero's own code for a tower does.
    """
    if asked != "auto":
        return asked
    if gpu:
        return "bfloat16"
    if network.has_tower and best_instruction_set():
        return "int8"
    faster = network.is_convolutional and (has_int8_products() or max(network.board) > MAX_TILE)
    return "int8" if faster else "float32"


def has_int8_products() -> bool:
    """On x86 that is VNNI. The ARM processors that JAX supports are taken to have them."""
    if platform.machine() not in ("x86_64", "AMD64"):
        return True
    return processor_has("avx512vnni") or processor_has("avxvnni")
