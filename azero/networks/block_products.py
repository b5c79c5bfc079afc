"""Sums of matrix products in bfloat16, as machine code that XLA calls. It needs AVX512-BF16.

Axes: R rows, K pairs along the axis that is summed, O columns, J jobs, L links.

A *pair* is two bfloat16 numbers in 32 bits. One instruction multiplies 16 pairs by 16 others, and
adds each result to a float32. XLA never uses it for layers as small as azero's.
"""

import ctypes
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from llvmlite import ir

from azero.base.machine_code import ADDRESS, INDEX, INT, Function, largest_factor
from azero.networks.runtime import cpu_threads

FEATURES = ("avx512bw", "avx512bf16")
ROWS, LANES = 8, 16  # R and O are multiples of these
_MOST_VECTORS = 3  # of sums for each row that the registers hold
_MOST_CALLS = 8  # that share the blocks of a result; XLA runs each on one thread

# Byte offsets in the structures of XLA's C interface, xla/ffi/api/c_api.h, which only ever grow.
_EXTENSION, _ARGUMENTS, _RESULTS = 8, 72, 112  # in a call's frame
_METADATA, _VERSION, _DATA = 24, 24, 24  # in that extension; in the metadata; and in a buffer
_MAJOR, _MINOR = 0, 3


class Links(NamedTuple):
    """[L] each. A link adds the product of a left block and a right block to one of the result.

    Neighbours that share their result make one job, whose sums stay in registers.
    """

    result: np.ndarray  # every block from 0 on has a link
    left: np.ndarray
    right: np.ndarray


def block_products(
    links: Links, left: jax.Array, right: jax.Array, start: jax.Array, transposed: bool = False
) -> jax.Array:
    """[blocks, R, O] float32: each block's products, added to `start`, which is [O] float32.

    `left` is pairs [., R, K], or [., K, R] if `transposed`. `right` is pairs [., K, O].
    """
    (depth, columns), rows, parts = right.shape[1:], left.shape[1 + transposed], list[Any]()
    every = np.unique(links.result)
    for blocks in np.array_split(every, min(cpu_threads(), _MOST_CALLS, len(every))):
        result, *operands = np.stack(links, dtype=np.int32)[:, np.isin(links.result, blocks)]
        jobs = _jobs(result - blocks[0])
        target = _registered(_Shape(len(jobs), rows, depth, columns, transposed))
        shape = jax.ShapeDtypeStruct((len(blocks), rows, columns), jnp.float32)
        parts.append(
            jax.ffi.ffi_call(target, shape)(jobs, np.stack(operands, 1), left, right, start)
        )
    return jnp.concatenate(parts) + shared_like(left)


def _jobs(result: np.ndarray) -> np.ndarray:
    """[J, 4] int32: a block of the result, whether no earlier job has it, and its links' bounds."""
    starts = np.flatnonzero(np.diff(result, prepend=-1))
    is_first = np.isin(starts, np.unique(result, return_index=True)[1])
    ends = np.append(starts[1:], len(result))
    return np.stack([result[starts], is_first, starts, ends], 1, dtype=np.int32)


def shared_like(x: jax.Array) -> jax.Array:
    """A zero. In a `shard_map`, what it is added to counts as differing by device, if x does."""
    return jnp.zeros_like(x, jnp.float32, shape=())


class _Shape(NamedTuple):
    jobs: int
    rows: int
    depth: int
    columns: int
    transposed: bool


@functools.cache
def _registered(shape: _Shape) -> str:
    name = "azero_products_" + "_".join(map(str, shape))
    function = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(_Handler(shape).compile(FEATURES))
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(function), platform="cpu")
    return name


class _Handler(Function):
    def __init__(self, shape: _Shape) -> None:
        super().__init__(ADDRESS, [ADDRESS], LANES)
        (frame,), self._shape = self.arguments, shape
        with self.if_given(extension := self.load(ADDRESS, frame, _EXTENSION)):  # it only asks
            metadata = self.load(ADDRESS, extension, _METADATA)
            self.store(ir.VectorType(INT, 2)([_MAJOR, _MINOR]), metadata, _VERSION)
            self.code.ret(ADDRESS(None))

        def buffer(kind: int, number: int) -> Any:
            each = self.load(ADDRESS, self.load(ADDRESS, frame, kind), 8 * number)
            return self.load(ADDRESS, each, _DATA)

        jobs, self._links, self._left, self._right, start = (
            buffer(_ARGUMENTS, n) for n in range(5)
        )
        result, vectors = buffer(_RESULTS, 0), largest_factor(shape.columns // LANES, _MOST_VECTORS)
        tile = [(row, LANES * vector) for row in range(ROWS) for vector in range(vectors)]
        with self.loop(0, shape.jobs) as (job, _):
            block, is_first, *bounds = self._row_of(jobs, job, 4)
            is_first = self.code.trunc(is_first, ir.IntType(1))
            with (
                self.loop(0, shape.columns, LANES * vectors) as (column, _),
                self.loop(0, shape.rows, ROWS) as (row, _),
            ):
                line, sums = 4 * shape.columns, {}
                corner = self.address(result, (block, shape.rows * line), (row, line), (column, 4))
                source = self.code.select(is_first, self.address(start, (column, 4)), corner)
                step = self.code.select(is_first, INDEX(0), INDEX(line))
                for r, c in tile:
                    sums[r, c] = self.variable(self.load(self.floats, source, (step, r), 4 * c))
                with self.loop(*bounds) as (link, _):
                    self._add_product(sums, link, row, column)
                for (r, c), total in sums.items():
                    self.store(self.code.load(total), corner, r * line + 4 * c)
        self.code.ret(ADDRESS(None))

    def _add_product(
        self, sums: dict[tuple[int, int], Any], link: Any, row: Any, column: Any
    ) -> None:
        _, rows, depth, columns, transposed = self._shape
        down, along = (4, 4 * rows) if transposed else (4 * depth, 4)
        first, second = self._row_of(self._links, link, 2)
        left = self.address(self._left, (first, 4 * rows * depth), (row, down))
        right = self.address(self._right, (second, 4 * depth * columns), (column, 4))
        with self.loop(0, depth) as (k, _):
            for (r, c), total in sums.items():
                pair = self.spread(self.load(INT, left, (k, along), r * down))
                pairs = self.load(self.ints, right, (k, 4 * columns), 4 * c)
                operands = self.code.load(total), pair, pairs
                self.code.store(self.x86("avx512bf16.dpbf16ps.512", self.floats, *operands), total)

    def _row_of(self, table: Any, row: Any, width: int) -> list[Any]:
        numbers = (self.load(INT, table, (row, 4 * width), 4 * n) for n in range(width))
        return [self.code.zext(number, INDEX) for number in numbers]
