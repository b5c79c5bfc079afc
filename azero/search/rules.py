"""Rules of search that plug-ins add. Axes: A legal moves of a node.

A rule is compiled on its own, as a C function, and the search's kernels call it by its address. So
those kernels need no second compilation, and PUCT and Gumbel pay nothing for it.
"""

import functools
from collections import namedtuple
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError

from azero.base.errors import UserError
from azero.base.parts import Part
from azero.base.settings import Settings
from azero.search.settings import SearchSettings
from azero.search.tree import EDGE


class Node(NamedTuple):
    """What a rule sees. Every value is that of the node's mover, from -1 to 1.

    Scores are stretched to fit, for each node by itself.
    """

    prior: np.ndarray  # [A] the network's policy; at the root in self-play, with Dirichlet noise
    visits: np.ndarray  # [A] float64
    values: np.ndarray  # [A] of each move; the node's own `value` where there is no visit yet
    value: float  # of the node, from all of its visits
    estimate: float  # the network's value of the node
    is_root: bool


class SearchRule(Part):
    """How a search chooses its edges, and the policy that it concludes with."""

    kind = "search rule"
    reserved = ("gumbel", "puct")

    @staticmethod
    def scores(node: Node, options: Any) -> np.ndarray:
        """[A]: a descent takes the move that scores highest. Numba compiles this function."""
        raise NotImplementedError

    @staticmethod
    def policy(node: Node, options: Any) -> np.ndarray:
        """[A] weights at the root, in plain NumPy: the policy target, and what is played."""
        return node.visits + 1e-6 * node.prior


def check_rule(settings: SearchSettings, section: str = "search") -> Settings | None:
    """The options of a plug-in's rule, or None for one of azero's."""
    if settings.algorithm not in SearchRule.reserved:
        cls = SearchRule.named(settings.algorithm)
        return cls.parse_options(settings.options, f"{section}.options")
    if settings.options:
        raise UserError(f"{section}.options are for a plug-in's rule, not for {settings.algorithm}")
    return None


def compiled_rule(settings: SearchSettings) -> "CompiledRule | None":
    if settings.algorithm in SearchRule.reserved:
        return None
    cls: Any = SearchRule.named(settings.algorithm)
    return _compiled(cls, check_rule(settings))


class CompiledRule:
    def __init__(self, cls: type[SearchRule], options: Settings) -> None:
        self._cls, values = cls, options.model_dump()
        self._options = namedtuple("Options", list(values))(**values)
        if cls.scores is SearchRule.scores:
            raise UserError(f"the search rule {cls.name!r} must define `scores`")
        try:
            self._function = _as_c_function(
                getattr(cls.scores, "py_func", cls.scores), self._options
            )
        except NumbaError as error:
            reason = "\n".join(filter(str.strip, str(error).splitlines()[1:14]))
            raise UserError(f"Numba cannot compile {cls.__name__}.scores:\n{reason}") from None
        self.address: int = self._function.address

    def policy(
        self, node: np.void, edges: np.ndarray, frame: tuple[float, float], allowed: np.ndarray
    ) -> np.ndarray:
        """[A] at the root, over the moves that are `allowed`. Its prior has no noise."""
        prior = edges["prior"].astype(float)
        seen = _node(edges, prior, frame, float(node["value"]), float(node["estimate"]), True)
        weights = np.asarray(self._cls.policy(seen, self._options), float)
        if weights.shape != prior.shape or not (np.isfinite(weights) & (weights >= 0)).all():
            raise UserError(
                f"{self._cls.__name__}.policy must give each move a weight of 0 or more"
            )
        weights = weights * allowed
        weights = weights if weights.any() else (prior + 1e-30) * allowed
        return weights / weights.sum()

    def failure(self) -> UserError:
        return UserError(
            f"{self._cls.__name__}.scores raised an error, or did not give each move a number: "
            "look for an index out of range, or for 0 / 0 where a move has no visits"
        )


_compiled = functools.cache(CompiledRule)


@numba.njit
def _node(
    edges: np.ndarray,
    prior: np.ndarray,
    frame: tuple[float, float],  # see `selection._frame`
    value: float,
    estimate: float,
    is_root: bool,
) -> Node:
    """A descent that awaits its evaluation counts as a lost visit."""
    (centre, gain), visits, values = frame, np.empty(len(edges)), np.empty(len(edges))
    value, estimate = (value - centre) * gain, (estimate - centre) * gain
    for i in range(len(edges)):
        edge = edges[i]
        visits[i] = edge.visits + edge.pending
        total = (edge.value - centre) * gain * edge.visits - edge.pending
        values[i] = total / visits[i] if visits[i] else value
    return Node(prior, visits, values, value, estimate, is_root)


def _as_c_function(scores: Any, options: Any) -> Any:
    """See `selection.call_rule`. It turns the prior into the scores in place, or returns 0."""
    compiled = numba.njit(error_model="numpy", boundscheck=True)(scores)
    pointers = types.CPointer(numba.from_dtype(EDGE)), types.CPointer(types.float64)

    @numba.cfunc(types.int64(*pointers, types.int64, *[types.float64] * 4, types.int64))
    def function(edges, numbers, count, centre, gain, value, estimate, is_root):  # type: ignore[no-untyped-def]
        prior, frame = numba.carray(numbers, count), (centre, gain)
        node = _node(numba.carray(edges, count), prior, frame, value, estimate, is_root != 0)
        try:
            found = compiled(node, options)
        except Exception:
            return 0
        if len(found) != count:
            return 0
        for i in range(count):
            if np.isnan(found[i]):
                return 0
            prior[i] = found[i]
        return 1

    return function
