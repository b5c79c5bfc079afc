"""The one way in which functions are compiled with Numba.

A kernel may call only kernels of its own file: Numba's disk cache does not notice a change to a
callee in another file. For the same reason, a dtype from another file comes with an argument.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
