"""The one way in which functions are compiled with Numba.

Numba's disk cache notices a change only to a kernel's own file, and here to the files from which
that imports kernels by name. So a dtype from any other file comes with an argument.
"""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., object])

KERNELS: dict[tuple[str, str], Any] = {}  # Numba's dispatchers, by module and name


class _SharedFiles(IndexDataCacheFile):
    """Numba numbers its files, so two writers may give one name to code for different CPUs."""

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _HealingCache(FunctionCache):
    """A file that was cut short, as by a power cut, is compiled and written again."""

    is_plain = False  # its kernel needs only arrays and numbers: no dicts, strings or BLAS

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _SharedFiles
        self._cache_file._source_stamp = self._cache_file._source_stamp, _imported_stamps(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            if self.is_plain:  # Numba's own method first imports all of its compiler, and SciPy
                rtsys.initialize(target_context)
                return self._load_overload(sig, target_context)
            return super().load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None

    def holds(self, sig: Any, target_context: Any) -> bool:
        try:
            return self._index_key(sig, target_context.codegen()) in self._cache_file._load_index()
        except (EOFError, pickle.UnpicklingError):
            return False


def _imported_stamps(function: Callable[..., object]) -> dict[str, Any]:
    """Those of the other files whose kernels it may call."""
    return {
        module: other._cache._cache_file._source_stamp
        for (module, name), other in KERNELS.items()
        if module != function.__module__ and function.__globals__.get(name) == other
    }


def kernel(function: F) -> F:
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    compiled._cache = _HealingCache(function)  # as `cache=True` would, with Numba's own class
    KERNELS[function.__module__, function.__name__] = compiled
    return cast(F, compiled)
