"""A residual tower in 8-bit integers, on azero's own machine code. It follows `layers.tower`.

Axes: B positions, H rows, W columns, N cells, C channels, I and O channels in and out, T taps.

Only the operands of products are rounded. Their sums and the residual stream are float32. The
scales are static, so no output depends on its batch.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from azero.base.kernels import kernel
from azero.inference.float_layers import Dense, Pool, aligned, padded
from azero.inference.int8_layer import InstructionSet, Operands, Shape, arranged, compiled_layer
from azero.networks.convolution import links_of
from azero.networks.network import Weights
from azero.networks.quantisation import Range, rounded_kernel


class Int8Tower:
    def __init__(
        self, weights: Weights, examples: np.ndarray, instructions: InstructionSet, head: str = ""
    ) -> None:
        """Each layer's range is what it meets in the planes `examples`, [B, H, W, I].

        Their number is a multiple of `instructions.positions`, and a later batch may be no larger.
        `head` may name a dense layer that reads the tower's cells.
        """

        @functools.cache  # the layers take turns with a few arrays, which then stay in the cache
        def array(use: str, width: int, dtype: type) -> np.ndarray:
            return aligned((*examples.shape[:3], width), dtype)

        self._layers: list[_Layer] = []
        self._tile = instructions.positions
        values, source = Range.of([examples]), array("planes", examples.shape[-1], np.uint8)
        self._rounding = np.float32(values.zero), 1 / values.scale, source.ravel()
        _round(examples.ravel(), *self._rounding)
        steps = [*_steps(weights), *([_Step(head, "in a branch")] if head else [])]
        for number, step in enumerate(steps):
            channels = len(weights[f"{step.name}.bias"])
            width = channels + -channels % instructions.lanes
            floats = array("branch" if step.ends == "in a branch" else "stream", width, np.float32)
            rounded = array("odd" if number % 2 else "even", width, np.uint8)
            layer = _Layer(step, weights, _Arrays(source, floats, rounded), values, instructions)
            values, source = layer.calibrate(), rounded
            self._layers.append(layer)
            if step.ends != "in a branch":
                last, self._result = layer, floats[..., :channels]
        last.rectify(is_read=bool(head))
        layer.rectify(is_read=False)
        # [B, N, C or more] each call's rectified results: the tower's, and its last layer's
        self.cells, self.head = last.floats, layer.floats

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        """[B, H, W, C], which the next call overwrites."""
        if len(planes) > len(self._result):
            raise ValueError("a batch may be no larger than the examples")
        _round(planes.ravel(), *self._rounding)
        count = len(planes) + -len(planes) % self._tile  # earlier positions fill the last tile
        for layer in self._layers:
            layer(count)
        return self._result[: len(planes)]


class _Step(NamedTuple):
    name: str  # of a layer
    ends: Literal["as the stream", "in a branch", "added to the stream"]
    pool: str = ""  # the layer that adds a bias to its result, from the whole board


def _steps(weights: Weights) -> Iterator[_Step]:
    names = {key.removesuffix(".bias") for key in weights}

    def numbered(start: str, end: str = "") -> list[str]:
        candidates = (f"{start}.{number}" for number in itertools.count())
        return list(itertools.takewhile(lambda name: name + end in names, candidates))

    prefix = "trunk." if "trunk.stem" in names else ""
    yield _Step(f"{prefix}stem", "as the stream")
    for block in numbered(f"{prefix}blocks", ".out"):
        *hidden, last = numbered(f"{block}.hidden")
        yield from (_Step(name, "in a branch") for name in hidden)
        yield _Step(last, "in a branch", f"{block}.pool" if f"{block}.pool" in names else "")
        yield _Step(f"{block}.out", "added to the stream")


class _Arrays(NamedTuple):
    source: np.ndarray  # [B, H, W, I] uint8
    floats: np.ndarray  # [B, H, W, O] float32: the result
    rounded: np.ndarray  # [B, H, W, O] uint8: the next layer's source


class _Layer:
    """Its channels are padded with zeros, to those of its arrays."""

    def __init__(
        self,
        step: _Step,
        weights: Weights,
        arrays: _Arrays,
        values: Range,  # of the source
        instructions: InstructionSet,
    ) -> None:
        (count, height, width, inputs), outputs = arrays.source.shape, arrays.floats.shape[-1]
        taps, scales = rounded_kernel(padded(weights[f"{step.name}.kernel"], inputs, outputs))
        taps, scales = taps.reshape(-1, inputs, outputs), scales * values.scale
        cell, near, tap = links_of(height, width, math.isqrt(len(taps)))
        links, offsets = np.stack([near, tap], 1), np.append(0, np.bincount(cell).cumsum())
        of_zeros = np.add.reduceat(taps.sum(1)[tap], offsets[:-1]) * int(values.zero)  # [N, O]
        biases = padded(weights[f"{step.name}.bias"], outputs) - of_zeros * scales
        ordered = arranged(taps, instructions)
        (kernel := aligned(ordered.shape, np.int8))[:] = ordered

        self._step, self._limits = step, np.array([-np.inf, 1], np.float32)
        self.floats, self._rounded = (x.reshape(count, -1, outputs) for x in arrays[1:])
        constants = links, offsets, kernel, scales, biases.astype(np.float32), self._limits
        self._arrays = arrays.source, *constants, arrays.floats, *arrays[1:]  # keeps them alive
        self._operands = Operands(*(array.ctypes.data for array in self._arrays))
        self._code = compiled_layer(Shape(height * width, len(taps), inputs, outputs), instructions)
        if step.pool:
            self._pool = Pool(self.floats, instructions)
            self._bias = Dense(self._pool.result, *layer_of(weights, step.pool), instructions)

    def calibrate(self) -> Range:
        """Runs it for the first time, to find the range of its rectified result."""
        operands, count = self._operands, len(self.floats)
        if self._step.ends != "added to the stream":
            operands = operands._replace(residual=0)
        self._code(count, *operands._replace(rounded=0))
        if self._step.pool:
            self.floats += self._pooled_biases(count)[:, None]
            operands = operands._replace(rounded=0)
        elif self._step.ends == "in a branch":
            operands = operands._replace(floats=0)
        values = Range(np.float32(0), self.floats.max(initial=0))
        self._operands, self._limits[1] = operands, 1 / values.scale
        _round(self.floats.ravel(), np.float32(0), self._limits[1], self._rounded.ravel())
        return values

    def rectify(self, is_read: bool) -> None:
        """Makes its floats a result of the tower. `is_read` tells whether a layer follows it."""
        rounded = self._rounded.ctypes.data if is_read else 0
        self._operands = self._operands._replace(floats=self.floats.ctypes.data, rounded=rounded)
        self._limits[0] = 0

    def __call__(self, count: int) -> None:
        self._code(count, *self._operands)
        if self._step.pool:
            _add_and_round(self.floats, self._pooled_biases(count), self._limits[1], self._rounded)

    def _pooled_biases(self, count: int) -> np.ndarray:
        """[B, O]"""
        self._pool(count)
        self._bias(count)
        return self._bias.result[:count]


def layer_of(weights: Weights, name: str) -> tuple[np.ndarray, np.ndarray]:
    return weights[f"{name}.kernel"], weights[f"{name}.bias"]


@kernel
def _byte(level: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(np.float32(0), level + np.float32(0.5)), np.float32(255))))


@kernel
def _round(x: np.ndarray, zero: np.float32, factor: np.float32, rounded: np.ndarray) -> None:
    for i in range(len(x)):
        rounded[i] = _byte(x[i] * factor + zero)


@kernel
def _add_and_round(
    x: np.ndarray, biases: np.ndarray, factor: np.float32, rounded: np.ndarray
) -> None:
    for b in range(len(biases)):
        for n in range(x.shape[1]):
            for c in range(x.shape[2]):
                rounded[b, n, c] = _byte((x[b, n, c] + biases[b, c]) * factor)
