"""Casts and bit scans for use inside kernels. To a type checker, all give plain integers."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.cpython.unsafe import numbers
from numba.extending import overload

signed = cast(type[int], np.int64)
"""For an argument: Numba compiles a kernel anew for each literal, and each width of integer."""

unsigned = cast(type[int], np.uint64)
"""For an index, which then needs no test of whether it counts from the end; or for a bit set."""


def leading_zeros(bits: int) -> int:
    return 64 - int(bits).bit_length()


def trailing_zeros(bits: int) -> int:
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


def _as_one_instruction(function: Callable[[int], int], intrinsic: Any) -> None:
    """Makes compiled kernels use the processor's own instruction for it."""
    overload(function, strict=False)(lambda bits: lambda bits: intrinsic(bits))


_as_one_instruction(leading_zeros, numbers.leading_zeros)
_as_one_instruction(trailing_zeros, numbers.trailing_zeros)
