"""Self-play's network on a CPU, with its convolutions in 8-bit integers.

On x86 a residual tower runs on azero's own machine code, and so do a `resnet`'s usual heads. ONNX
Runtime runs other heads. Anywhere else, and for other convolutions, it runs the whole network.

The ranges of the activations are measured anew for each version of the weights, on positions that
were evaluated lately. If 8 bits are too coarse for that version, as when one input dwarfs the rest,
it runs in float32.
"""

from collections.abc import Callable
from typing import Protocol, cast

import numpy as np
import onnx
from onnx import helper

from azero.base.errors import BrokenRule
from azero.inference.heads import Int8ResNet, has_plain_heads
from azero.inference.int8_layer import InstructionSet, best_instruction_set
from azero.inference.onnx_session import Session
from azero.inference.predictor import Predictor
from azero.inference.tower import Int8Tower
from azero.networks.export import export
from azero.networks.model import Model
from azero.networks.network import Weights
from azero.networks.onnx_graphs import TOWER, after_tower, named_inputs, with_constants
from azero.networks.quantisation import Range, constants, quantised
from azero.rules.encoder import Layout
from azero.rules.game import Game
from azero.rules.graphs import Inputs, arrays_of

_CALIBRATION_POSITIONS = 64
_MOST_DIVERGENCE, _MOST_VALUE_ERROR = 0.04, 0.07  # in nats, and on the scale from -1 to 1

_Named = dict[str, np.ndarray]  # a graph's inputs
_Forward = Callable[[_Named], np.ndarray]
_Graph = Callable[[], onnx.ModelProto]  # exports the network in float32, when it is needed


class _Arithmetic(Protocol):
    def calibrate(self, weights: Weights, parts: list[_Named]) -> None: ...

    def open(self, graph: _Graph) -> _Forward:
        """For inputs of one shape."""


class Int8Predictor(Predictor):
    buckets = (8, 32)

    def __init__(self, game: Game, model: Model) -> None:
        encoder, self._network = model.bind(game)
        super().__init__(encoder.layout)
        self._foreign = bool(game.origin)
        self._graphs: dict[tuple, onnx.ModelProto] = {}  # by the shapes of the inputs
        self._forwards: dict[tuple, _Forward] = {}
        self._rng = np.random.default_rng(0)
        lengths = np.linspace(0, min(game.spiel.max_game_length(), 100), _CALIBRATION_POSITIONS)
        states = [game.random_opening(int(moves), self._rng) for moves in lengths]
        self._recent = _writable(encoder.inputs(encoder.observe(states)))
        graph = export(self._network, self._recent[: self.buckets[-1]])
        self._exact = Session(graph)
        self._arithmetic: _Arithmetic
        if not (self._network.has_tower and (instructions := best_instruction_set())):
            self._arithmetic = _Portable(graph)
        elif has_plain_heads(self._network):
            self._arithmetic = _Native(instructions, encoder.layout)
        else:
            self._arithmetic = _NativeTower(instructions)
        self.set_weights(model.weights)

    def set_weights(self, weights: Weights) -> None:
        size = self.buckets[-1]
        parts = [self._recent[n : n + size] for n in range(0, _CALIBRATION_POSITIONS, size)]
        exact = [self._exact.run(weights | named_inputs(part))[0] for part in parts]
        self._arithmetic.calibrate(weights, list(map(named_inputs, parts)))
        self._weights, self._forwards, self.is_exact = weights, {}, False
        rough = list(map(self._forward, parts))
        if not _close(np.concatenate(exact), np.concatenate(rough), self._layout):
            self._forwards, self.is_exact = {}, True

    def __call__(self, inputs: Inputs) -> np.ndarray:
        self._note(inputs)
        return super().__call__(inputs)

    def pick(self, inputs: Inputs, picks: np.ndarray) -> np.ndarray:
        if self.is_exact or not isinstance(self._arithmetic, _Native):
            return super().pick(inputs, picks)
        self._note(inputs)
        return self._arithmetic.network.pick(cast(np.ndarray, inputs), picks)

    def _note(self, inputs: Inputs) -> None:
        """Keeps one of the positions for the next calibration."""
        if self._foreign and not all(np.isfinite(part).all() for part in arrays_of(inputs)):
            raise BrokenRule("an encoder must give finite numbers")  # rounding would hide it
        row, place = (int(self._rng.random() * n) for n in (len(inputs), _CALIBRATION_POSITIONS))
        for recent, new in zip(arrays_of(self._recent), arrays_of(inputs), strict=True):
            recent[place] = new[row]

    def _forward(self, inputs: Inputs) -> np.ndarray:
        shapes = tuple(array.shape for array in arrays_of(inputs))

        def graph() -> onnx.ModelProto:
            if shapes not in self._graphs:
                self._graphs[shapes] = export(self._network, inputs)
            return self._graphs[shapes]

        if shapes not in self._forwards:
            self._forwards[shapes] = (
                _opened(graph(), self._weights) if self.is_exact else self._arithmetic.open(graph)
            )
        return self._forwards[shapes](named_inputs(inputs))


class _Native:
    def __init__(self, instructions: InstructionSet, layout: Layout) -> None:
        self._instructions, self._layout = instructions, layout

    def calibrate(self, weights: Weights, parts: list[_Named]) -> None:
        planes = np.concatenate([part["planes"] for part in parts])
        self.network = Int8ResNet(weights, self._layout, planes, self._instructions)

    def open(self, graph: _Graph) -> _Forward:
        return self._all_outputs

    def _all_outputs(self, inputs: _Named) -> np.ndarray:
        planes = inputs["planes"]
        picks = np.arange(len(planes) * self._layout.outputs, dtype=np.int32)
        return self.network.pick(planes, picks).reshape(len(planes), -1)


class _NativeTower:
    def __init__(self, instructions: InstructionSet) -> None:
        self._instructions = instructions

    def calibrate(self, weights: Weights, parts: list[_Named]) -> None:
        planes = np.concatenate([part["planes"] for part in parts])
        self._weights, self._tower = weights, Int8Tower(weights, planes, self._instructions)

    def open(self, graph: _Graph) -> _Forward:
        tower, rest = self._tower, _opened(after_tower(graph()), self._weights)
        return lambda inputs: rest(inputs | {TOWER: tower(inputs["planes"])})


class _Portable:
    def __init__(self, graph: onnx.ModelProto) -> None:
        self._convolutions = quantised(graph)[1]
        self._measured = sorted({t for c in self._convolutions for t in (c.source, c.result)})
        graph.graph.output.extend(map(helper.make_empty_tensor_value_info, self._measured))
        self._calibration = Session(graph)

    def calibrate(self, weights: Weights, parts: list[_Named]) -> None:
        _, *tensors = zip(*(self._calibration.run(weights | part) for part in parts), strict=True)
        ranges = dict(zip(self._measured, map(Range.of, tensors), strict=True))
        self._constants = weights | constants(self._convolutions, weights, ranges)

    def open(self, graph: _Graph) -> _Forward:
        return _opened(quantised(graph())[0], self._constants)


def _opened(graph: onnx.ModelProto, values: Weights) -> _Forward:
    session = Session(with_constants(graph, values))
    return lambda inputs: session.run(inputs)[0]


def _close(exact: np.ndarray, rough: np.ndarray, layout: Layout) -> bool:
    """Both are [B, layout.outputs]."""
    logits = [x[:, : layout.slots] for x in (exact, rough)]
    logs = [x - np.logaddexp.reduce(x, 1, keepdims=True) for x in logits]
    divergence = (np.exp(logs[0]) * (logs[0] - logs[1])).sum(1).mean()
    value_error = np.abs(exact - rough)[:, layout.slots :].mean() / (layout.unit or 1)
    return bool(divergence <= _MOST_DIVERGENCE and value_error <= _MOST_VALUE_ERROR)


def _writable(inputs: Inputs) -> Inputs:
    return inputs[np.arange(len(inputs))]
