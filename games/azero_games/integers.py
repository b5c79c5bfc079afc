"""Casts and bit scans for use inside kernels. To a type checker, all give plain integers."""

from typing import cast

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


# A compiled kernel uses the processor's own instructions for those two.
overload(leading_zeros, strict=False)(lambda bits: lambda bits: numbers.leading_zeros(bits))
overload(trailing_zeros, strict=False)(lambda bits: lambda bits: numbers.trailing_zeros(bits))
