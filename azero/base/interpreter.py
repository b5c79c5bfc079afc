"""Runs a kernel's source as plain Python: slowly, but without waiting for a compiler.

NumPy's scalars keep their width, and Numba's do not. So each number that is read from an array
becomes a Python number. Only uint64 stays, since it must wrap. Whole numbers then come out as they
do from the compiled kernel, and floats do to rounding.
"""

import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` is the source of a kernel, and may call the kernels that its module names."""
    twin = types.FunctionType(function.__code__, _twin_of(function.__module__))

    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return _plain(twin(*map(_widened, arguments)))

    return call


@functools.cache
def _twin_of(module: str) -> dict[str, Any]:
    """A module's globals, in which each kernel is a plain function that sees such globals."""
    twin: dict[str, Any] = {}
    for name, value in vars(sys.modules[module]).items():
        if source := getattr(value, "py_func", None):
            home = twin if source.__module__ == module else _twin_of(source.__module__)
            twin[name] = types.FunctionType(source.__code__, home)
        else:
            twin[name] = _NumPy() if value is np else int if value is np.int64 else _widened(value)
    return twin


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        item = np.ndarray.__getitem__(self, index)
        return item.item() if type(item) in _WIDENED else _widened(item)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __setitem__(self, index: Any, value: Any) -> None:
        try:
            np.ndarray.__setitem__(self, index, value.row if type(value) is _Record else value)
        except OverflowError:  # a kernel keeps the low bits
            np.ndarray.__setitem__(self, index, np.array(value).astype(self.dtype))


class _Record:
    """A row of a structured array, with its fields as attributes."""

    row: Any

    def __init__(self, row: np.void) -> None:
        vars(self)["row"] = row

    def __getattr__(self, name: str) -> Any:
        field = _widened(self.row[name])
        if type(field) is _Array:
            vars(self)[name] = field  # a view, so it stays true
        return field

    def __setattr__(self, name: str, value: Any) -> None:
        self.row[name] = value


class _NumPy:
    """The module, with the results of its functions widened."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(np, name)
        is_function = callable(found) and not isinstance(found, type)
        vars(self)[name] = (lambda *given: _widened(found(*given))) if is_function else found
        return vars(self)[name]


_WIDENED = {np.dtype(code).type for code in "?bBhHiIlqfd"}


def _widened(value: Any) -> Any:
    kind = type(value)
    if kind in _WIDENED:
        return value.item()
    if kind is np.void:
        return _Record(value)
    return value.view(_Array) if kind is np.ndarray else value


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_plain, value))
    return value.view(np.ndarray) if type(value) is _Array else value
