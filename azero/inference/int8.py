"""Self-play's network on a CPU: ONNX Runtime, with its convolutions in 8-bit integers.

The ranges of the activations are measured anew for each version of the weights, on positions that
were evaluated lately. If 8 bits are too coarse for that version, as when one input dwarfs the rest,
it runs in float32.
"""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from azero.base.errors import BrokenRule
from azero.inference.onnx_session import Session
from azero.inference.predictor import Predictor
from azero.networks.export import export
from azero.networks.model import Model
from azero.networks.network import Weights
from azero.networks.onnx_graphs import named_inputs, with_constants
from azero.networks.quantisation import Range, constants, quantised
from azero.rules.encoder import Layout
from azero.rules.game import Game
from azero.rules.graphs import Inputs, arrays_of

_CALIBRATION_POSITIONS = 64
_MOST_DIVERGENCE, _MOST_VALUE_ERROR = 0.04, 0.07  # in nats, and on the scale from -1 to 1


class _Graphs(NamedTuple):
    exact: onnx.ModelProto
    quantised: onnx.ModelProto


class Int8Predictor(Predictor):
    buckets = (8, 32)

    def __init__(self, game: Game, model: Model) -> None:
        encoder, self._network = model.bind(game)
        super().__init__(encoder.layout)
        self._foreign = bool(game.origin)
        self._graphs: dict[tuple, _Graphs] = {}  # by the shapes of the inputs
        self._sessions: dict[tuple, Session] = {}
        self._rng = np.random.default_rng(0)
        lengths = np.linspace(0, min(game.spiel.max_game_length(), 100), _CALIBRATION_POSITIONS)
        states = [game.random_opening(int(moves), self._rng) for moves in lengths]
        self._recent = _writable(encoder.inputs(encoder.observe(states)))
        exact = export(self._network, self._recent[: self.buckets[-1]])
        self._convolutions = quantised(exact)[1]
        self._measured = sorted({t for c in self._convolutions for t in (c.source, c.result)})
        exact.graph.output.extend(map(helper.make_empty_tensor_value_info, self._measured))
        self._calibration = Session(exact)
        self.set_weights(model.weights)

    def set_weights(self, weights: Weights) -> None:
        size = self.buckets[-1]
        parts = [self._recent[n : n + size] for n in range(0, _CALIBRATION_POSITIONS, size)]
        runs = [self._calibration.run(weights | named_inputs(part)) for part in parts]
        outputs, *tensors = zip(*runs, strict=True)
        ranges = dict(zip(self._measured, map(Range.of, tensors), strict=True))
        self._constants = weights | constants(self._convolutions, weights, ranges)
        self.is_exact = False
        self._open_again()
        rough = np.concatenate(list(map(self._forward, parts)))
        if not _close(np.concatenate(outputs), rough, self._layout):
            self.is_exact = True
            self._open_again()

    def __call__(self, inputs: Inputs) -> np.ndarray:
        if self._foreign and not all(np.isfinite(part).all() for part in arrays_of(inputs)):
            raise BrokenRule("an encoder must give finite numbers")  # rounding would hide it
        row, place = self._rng.integers([len(inputs), _CALIBRATION_POSITIONS])
        for recent, new in zip(arrays_of(self._recent), arrays_of(inputs), strict=True):
            recent[place] = new[row]
        return super().__call__(inputs)

    def _forward(self, inputs: Inputs) -> np.ndarray:
        shapes = tuple(array.shape for array in arrays_of(inputs))
        if shapes not in self._graphs:
            exact = export(self._network, inputs)
            self._graphs[shapes] = _Graphs(exact, quantised(exact)[0])
            self._sessions[shapes] = self._open(self._graphs[shapes])
        return self._sessions[shapes].run(named_inputs(inputs))[0]

    def _open_again(self) -> None:
        self._sessions = {shapes: self._open(graphs) for shapes, graphs in self._graphs.items()}

    def _open(self, graphs: _Graphs) -> Session:
        graph = graphs.exact if self.is_exact else graphs.quantised
        return Session(with_constants(graph, self._constants))


def _close(exact: np.ndarray, rough: np.ndarray, layout: Layout) -> bool:
    """Both are [B, layout.outputs]."""
    logits = [x[:, : layout.slots] for x in (exact, rough)]
    logs = [x - np.logaddexp.reduce(x, 1, keepdims=True) for x in logits]
    divergence = (np.exp(logs[0]) * (logs[0] - logs[1])).sum(1).mean()
    value_error = np.abs(exact - rough)[:, layout.slots :].mean() / (layout.unit or 1)
    return bool(divergence <= _MOST_DIVERGENCE and value_error <= _MOST_VALUE_ERROR)


def _writable(inputs: Inputs) -> Inputs:
    return inputs[np.arange(len(inputs))]
