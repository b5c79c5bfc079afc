"""Casts and bit scans for use inside kernels. To a type checker, all give plain integers."""

from collections.abc import Callable
from typing import cast

import numpy as np
from numba.cpython.unsafe import numbers

signed = cast(type[int], np.int64)
"""For an argument: Numba compiles a kernel anew for each literal, and each width of integer."""

unsigned = cast(type[int], np.uint64)
"""For an index, which then needs no test of whether it counts from the end; or for a bit set."""

leading_zeros = cast(Callable[[int], int], numbers.leading_zeros)
trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)
