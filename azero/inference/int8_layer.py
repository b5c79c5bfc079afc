"""A layer of 8-bit products as x86 machine code, compiled for its shape.

Axes: B positions, N cells, I and O channels in and out, T taps of a kernel, L links.

The sums of one cell of several positions stay in registers, from the first product until they are
scaled, added to the residual stream and rounded for the next layer. Those positions share their
edges of the board, so the taps that would read padding are left out.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from azero.base.machine_code import (
    ADDRESS,
    BYTE,
    FLOAT,
    INDEX,
    INT,
    Function,
    largest_factor,
    processor_has,
)

GROUP = 4  # the input channels that one lane multiplies and adds up at once
_MULTIPLY_AND_ADD = {  # neighbouring bytes, and then neighbouring sums of 16 bits; by the lanes
    8: ("avx2.pmadd.ub.sw", "avx2.pmadd.wd"),
    16: ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512"),
}

_Tile = dict[tuple[int, int], Any]


class InstructionSet(NamedTuple):
    features: tuple[str, ...]  # by LLVM's names
    lanes: int  # of 32 bits in a register
    positions: int  # its registers hold the sums of so many positions,
    vectors: int  # and of up to so many vectors of channels for each
    has_vnni: bool


INSTRUCTION_SETS = {  # the fastest first
    "AVX-512 VNNI": InstructionSet(("avx512bw", "avx512vnni"), 16, 8, 3, True),
    "AVX-VNNI": InstructionSet(("avx2", "avxvnni"), 8, 4, 2, True),
    "AVX-512": InstructionSet(("avx512bw",), 16, 8, 3, False),
    "AVX2": InstructionSet(("avx2",), 8, 4, 2, False),
}


def best_instruction_set() -> InstructionSet | None:
    return next((each for each in INSTRUCTION_SETS.values() if processor_has(*each.features)), None)


class Shape(NamedTuple):
    cells: int
    taps: int
    inputs: int
    outputs: int  # a multiple of the lanes


class Operands(NamedTuple):
    """The addresses of a layer's arrays. Any of the last three may be 0, for none."""

    source: Any  # [B, N, I] uint8, and GROUP more bytes that may be read
    links: Any  # [L, 2] int64: a cell that is read, and the tap that reads it
    offsets: Any  # [N + 1] int64: each cell's links
    kernel: Any  # int8, from `arranged`
    scales: Any  # [O] float32, from a sum to the result
    biases: Any  # [N, O] float32
    limits: Any  # [2] float32: the least result, and the factor from a result to its byte
    residual: Any  # [B, N, O] float32, to add to the result
    floats: Any  # [B, N, O] float32, to hold the result
    rounded: Any  # [B, N, O] uint8, to hold it rectified and rounded


def arranged(kernel: np.ndarray, instructions: InstructionSet) -> np.ndarray:
    """[T, I, O] in the order in which the code reads it."""
    taps, inputs, outputs = kernel.shape
    width = _width(outputs, instructions)
    kernel = np.pad(kernel, [(0, 0), (0, -inputs % GROUP), (0, 0)])
    return kernel.reshape(taps, -1, GROUP, outputs // width, width).transpose(3, 0, 1, 4, 2).copy()


@functools.cache
def compiled_layer(shape: Shape, instructions: InstructionSet) -> Callable[..., None]:
    """It takes B, which is a multiple of `instructions.positions`, and then the `Operands`."""
    return _Layer(shape, instructions).for_python(instructions.features)


def _width(outputs: int, instructions: InstructionSet) -> int:
    """The channels whose sums are in the registers at once."""
    return instructions.lanes * largest_factor(outputs // instructions.lanes, instructions.vectors)


class _Layer(Function):
    """A tile is the sums that are in the registers, by their position and channel within it."""

    def __init__(self, shape: Shape, instructions: InstructionSet) -> None:
        arguments = [INDEX, *[ADDRESS] * len(Operands._fields)]
        super().__init__(ir.VoidType(), arguments, instructions.lanes)
        count, self._given = self.arguments[0], Operands(*self.arguments[1:])
        self._shape, self._has_vnni = shape, instructions.has_vnni
        self._width, positions = _width(shape.outputs, instructions), instructions.positions
        with (
            self.loop(0, count, positions) as (first, _),
            self.loop(0, shape.outputs, self._width) as (channel, _),
            self.loop(0, shape.cells) as (cell, _),
        ):
            places = itertools.product(range(positions), range(0, self._width, self.lanes))
            tile = {place: self.variable(self.ints(None)) for place in places}
            self._add_up(tile, first, cell, channel)
            self._finish(tile, first, cell, channel)
        self.code.ret_void()

    def _add_up(self, tile: _Tile, first: Any, cell: Any, channel: Any) -> None:
        (cells, taps, inputs, _), given, width = self._shape, self._given, self._width
        depth = inputs + -inputs % GROUP
        bounds = (self.load(INDEX, given.offsets, (cell, 8), 8 * end) for end in (0, 1))
        with self.loop(*bounds) as (link, _):
            near, tap = (self.load(INDEX, given.links, (link, 16), 8 * n) for n in (0, 1))
            source = self.address(given.source, (first, cells * inputs), (near, inputs))
            kernel = self.address(given.kernel, (channel, taps * depth), (tap, depth * width))
            with self.loop(0, depth, GROUP) as (group, _):
                for (p, c), total in tile.items():
                    four = self.spread(self.load(INT, source, group, p * cells * inputs))
                    weights = self.load(self.ints, kernel, (group, width), c * GROUP)
                    self.code.store(self._dot(self.code.load(total), four, weights), total)

    def _finish(self, tile: _Tile, first: Any, cell: Any, channel: Any) -> None:
        (cells, _, _, outputs), given, code = self._shape, self._given, self.code
        corner = self.index((first, cells * outputs), (cell, outputs), channel)
        results = []  # each with its index in [B, N, O]
        for (p, c), total in tile.items():
            scale = self.load(self.floats, given.scales, (channel, 4), 4 * c)
            bias = self.load(self.floats, given.biases, (cell, 4 * outputs), (channel, 4), 4 * c)
            result = code.fadd(code.fmul(code.sitofp(code.load(total), self.floats), scale), bias)
            results.append((self.variable(result), self.index(corner, p * cells * outputs + c)))
        least, factor = (self.spread(self.load(FLOAT, given.limits, 4 * n)) for n in (0, 1))

        with self.if_given(given.residual):
            for result, place in results:
                residual = self.load(self.floats, given.residual, (place, 4))
                code.store(code.fadd(code.load(result), residual), result)
        with self.if_given(given.floats):
            for result, place in results:
                self.store(self.limited(code.load(result), ">", least), given.floats, (place, 4))
        with self.if_given(given.rounded):
            for result, place in results:
                level = code.fadd(code.fmul(code.load(result), factor), self.floats(0.5))
                level = self.limited(level, ">", self.floats(0.0))
                level = code.fptosi(self.limited(level, "<", self.floats(255.0)), self.ints)
                self.store(code.trunc(level, ir.VectorType(BYTE, self.lanes)), given.rounded, place)

    def _dot(self, total: Any, unsigned: Any, signed: Any) -> Any:
        """Adds the four products of each lane's bytes to that lane of the total."""
        if self._has_vnni:
            name = f"avx512.vpdpbusd.{32 * self.lanes}"
            return self.x86(name, self.ints, total, unsigned, signed)
        by_bytes, by_shorts = _MULTIPLY_AND_ADD[self.lanes]
        shorts = ir.VectorType(ir.IntType(16), 2 * self.lanes)
        octets = ir.VectorType(BYTE, 4 * self.lanes)
        twos = self.x86(
            by_bytes, shorts, *(self.code.bitcast(x, octets) for x in (unsigned, signed))
        )
        return self.code.add(total, self.x86(by_shorts, self.ints, twos, shorts(1)))
