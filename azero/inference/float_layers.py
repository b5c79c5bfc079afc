"""Pooling and small dense layers in float32, as machine code for their shapes.

Axes: B positions, N cells, C channels, I and O channels in and out.

On rows this short, Numba's loops take several times as long, and BLAS may start threads. Each layer
reads one array and writes another, and is called with the number of positions that are in use.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from llvmlite import ir

from azero.base.machine_code import ADDRESS, FLOAT, INDEX, Function, largest_factor
from azero.inference.int8_layer import InstructionSet

_CACHE_LINE = 64
_MOST_VECTORS = 4  # of channels, whose sums are in the registers at once


def padded(x: np.ndarray, *last: int) -> np.ndarray:
    """With zeros, until its last axes have those lengths."""
    result = np.zeros((*x.shape[: -len(last)], *last), np.float32)
    result[tuple(map(slice, x.shape))] = x
    return result


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start a cache line, with at least one more line to spare at their end."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


class _Bound:
    """Machine code with its arrays. The last one is its result."""

    def __init__(self, code: Callable[..., None], *arrays: np.ndarray) -> None:
        self._code, self._arrays, self.result = code, arrays, arrays[-1]
        self._addresses = [array.ctypes.data for array in arrays]

    def __call__(self, count: int) -> None:
        self._code(count, *self._addresses)


class Pool(_Bound):
    """[B, N, C] -> [B, 2, C]: the mean and the maximum of what is not negative."""

    def __init__(self, source: np.ndarray, instructions: InstructionSet) -> None:
        count, cells, channels = source.shape
        result = aligned((count, 2, channels), np.float32)
        super().__init__(_pooling(cells, channels, instructions), source, result)


class Dense(_Bound):
    """[B, I] or [B, 2, C] -> [B, O]. The weights gain zeros, to fit the source and the lanes."""

    def __init__(
        self,
        source: np.ndarray,
        kernel: np.ndarray,
        bias: np.ndarray,
        instructions: InstructionSet,
        rectified: bool = False,
    ) -> None:
        outputs = len(bias) + -len(bias) % instructions.lanes
        kernel = kernel.reshape(*source.shape[1:-1], -1, len(bias))
        constants = padded(kernel, source.shape[-1], outputs), padded(bias, outputs)
        code = _dense(source[0].size, outputs, rectified, instructions)
        super().__init__(code, source, *constants, aligned((len(source), outputs), np.float32))


def _function(arrays: int, instructions: InstructionSet) -> Function:
    return Function(ir.VoidType(), [INDEX, *[ADDRESS] * arrays], instructions.lanes)


def _group(channels: int, lanes: int) -> range:
    """The first channels of the vectors that are worked on at once."""
    return range(0, lanes * largest_factor(channels // lanes, _MOST_VECTORS), lanes)


@functools.cache
def _pooling(cells: int, channels: int, instructions: InstructionSet) -> Callable[..., None]:
    f, group = _function(2, instructions), _group(channels, instructions.lanes)
    (count, source, result), code, zero = f.arguments, f.code, f.floats(0.0)
    with f.loop(0, count) as (b, _), f.loop(0, channels, group.stop) as (first, _):
        sums, tops = ({c: f.variable(zero) for c in group} for _ in range(2))
        board = f.address(source, (b, 4 * cells * channels), (first, 4))
        with f.loop(0, cells) as (cell, _):
            for c in group:
                x = f.limited(f.load(f.floats, board, (cell, 4 * channels), 4 * c), ">", zero)
                code.store(code.fadd(code.load(sums[c]), x), sums[c])
                code.store(f.limited(x, ">", code.load(tops[c])), tops[c])
        row = f.address(result, (b, 8 * channels), (first, 4))
        for c in group:
            f.store(code.fdiv(code.load(sums[c]), f.floats(float(cells))), row, 4 * c)
            f.store(code.load(tops[c]), row, 4 * (channels + c))
    code.ret_void()
    return f.for_python(instructions.features)


@functools.cache
def _dense(
    inputs: int, outputs: int, rectified: bool, instructions: InstructionSet
) -> Callable[..., None]:
    f, group = _function(4, instructions), _group(outputs, instructions.lanes)
    (count, source, kernel, bias, result), code = f.arguments, f.code
    with f.loop(0, count) as (b, _), f.loop(0, outputs, group.stop) as (first, _):
        sums = {c: f.variable(f.load(f.floats, bias, (first, 4), 4 * c)) for c in group}
        with f.loop(0, inputs) as (i, _):
            x = f.spread(f.load(FLOAT, source, (b, 4 * inputs), (i, 4)))
            for c, total in sums.items():
                weights = f.load(f.floats, kernel, (i, 4 * outputs), (first, 4), 4 * c)
                code.store(code.fadd(code.load(total), code.fmul(x, weights)), total)
        for c, total in sums.items():
            y = f.limited(code.load(total), ">", f.floats(0.0)) if rectified else code.load(total)
            f.store(y, result, (b, 4 * outputs), (first, 4), 4 * c)
    code.ret_void()
    return f.for_python(instructions.features)
