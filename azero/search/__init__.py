"""Batched tree search: PUCT and Gumbel in one loop, over a Numba tree."""

from azero.search.driver import Driver, Limits
from azero.search.evaluator import Evaluator, UniformEvaluator
from azero.search.search import Search, SearchResult
from azero.search.settings import SearchSettings

__all__ = [
    "Driver",
    "Evaluator",
    "Limits",
    "Search",
    "SearchResult",
    "SearchSettings",
    "UniformEvaluator",
]
