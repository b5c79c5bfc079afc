"""Self-play's network on a CPU: ONNX Runtime, with its convolutions in 8-bit integers.

The ranges of the activations are measured anew for each version of the weights, on positions that
were evaluated lately.
"""

import numpy as np
import onnx
from onnx import helper

from azero.base.errors import BrokenRule
from azero.inference.onnx_session import Session
from azero.inference.predictor import Predictor
from azero.networks.export import export, named_inputs, with_constants
from azero.networks.model import Model
from azero.networks.network import Weights
from azero.networks.quantisation import Range, constants, quantised
from azero.rules.game import Game
from azero.rules.graphs import Inputs, arrays_of

_CALIBRATION_POSITIONS = 64


class Int8Predictor(Predictor):
    buckets = (8, 32)

    def __init__(self, game: Game, model: Model) -> None:
        encoder, self._network = model.bind(game)
        super().__init__(encoder.layout)
        self._foreign = bool(game.origin)
        self._graphs: dict[tuple, onnx.ModelProto] = {}  # by the shapes of the inputs
        self._sessions: dict[tuple, Session] = {}
        self._rng = np.random.default_rng(0)
        lengths = np.linspace(0, min(game.spiel.max_game_length(), 100), _CALIBRATION_POSITIONS)
        states = [game.random_opening(int(moves), self._rng) for moves in lengths]
        self._recent = _writable(encoder.inputs(encoder.observe(states)))
        exact = export(self._network, self._recent[: self.buckets[-1]])
        self._convolutions = quantised(exact)[1]
        self._measured = list({t: 0 for c in self._convolutions for t in (c.source, c.result)})
        exact.graph.output.extend(map(helper.make_empty_tensor_value_info, self._measured))
        self._calibration = Session(exact)
        self.set_weights(model.weights)

    def set_weights(self, weights: Weights) -> None:
        self._constants = weights | constants(self._convolutions, weights, self._ranges(weights))
        for shapes in self._sessions:
            self._open(shapes)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        if self._foreign and not all(np.isfinite(part).all() for part in arrays_of(inputs)):
            raise BrokenRule("an encoder must give finite numbers")  # rounding would hide it
        row, place = self._rng.integers([len(inputs), _CALIBRATION_POSITIONS])
        for recent, new in zip(arrays_of(self._recent), arrays_of(inputs), strict=True):
            recent[place] = new[row]
        return super().__call__(inputs)

    def _forward(self, inputs: Inputs) -> np.ndarray:
        shapes = tuple(array.shape for array in arrays_of(inputs))
        if shapes not in self._sessions:
            self._graphs[shapes] = quantised(export(self._network, inputs))[0]
            self._open(shapes)
        return self._sessions[shapes].run(named_inputs(inputs))[0]

    def _open(self, shapes: tuple) -> None:
        self._sessions[shapes] = Session(with_constants(self._graphs[shapes], self._constants))

    def _ranges(self, weights: Weights) -> dict[str, Range]:
        """Of each tensor that a convolution reads or writes."""
        low, high = np.zeros((2, len(self._measured)), np.float32)
        for start in range(0, _CALIBRATION_POSITIONS, size := self.buckets[-1]):
            inputs = named_inputs(self._recent[start : start + size])
            tensors = self._calibration.run(weights | inputs)[1:]
            low = np.minimum(low, [tensor.min() for tensor in tensors])
            high = np.maximum(high, [tensor.max() for tensor in tensors])
        return dict(zip(self._measured, map(Range, low, high), strict=True))


def _writable(inputs: Inputs) -> Inputs:
    return inputs[np.arange(len(inputs))]
