"""Casts for use inside kernels. To a type checker, both give plain integers."""

from typing import cast

import numpy as np

signed = cast(type[int], np.int64)
"""For an argument: Numba compiles a kernel anew for each literal, and each width of integer."""

unsigned = cast(type[int], np.uint64)
"""For an index, which then needs no test of whether it counts from the end; or for a bit set."""
