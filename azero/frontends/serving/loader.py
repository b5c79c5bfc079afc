"""Loads and compiles the server's models in other threads, while its loop goes on answering."""

import sys
import weakref
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from azero.frontends.serving.shelf import MAX_LOADED, Shelf
from azero.inference.evaluator import Loaded, NetworkEvaluator
from azero.search import Driver, Limits

_THREADS = 4
# Each kernel and each call to a network gives up Python's lock. By default a thread that is busy
# compiling would then keep it for 5 ms, many times in each step of a search.
_SWITCH_SECONDS = 1e-4


class StillLoading(Exception):
    def __init__(self, future: Future[Loaded]) -> None:
        self.future = future


class Loader:
    """Only the server's own thread calls it."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._pool = shelf, ThreadPoolExecutor(_THREADS, "azero-loader")
        self._loads: dict[tuple[str, str], tuple[Hashable, Future[Loaded]]] = {}  # the idlest first
        self._warm = weakref.WeakSet[Loaded]()
        self._usual_switch = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)

    def get(self, name: str, game: str) -> Loaded:
        """As it is on disk now. If it is not ready, this sets it loading and raises."""
        version, future = self._loads.pop((name, game), (None, None))
        now = self._shelf.version_of(name)
        if not future or version != now or (future.done() and future.exception()):
            future, ready = self._pool.submit(self._load, name, game), False
        else:
            ready = future.done()
        self._loads[name, game] = now, future
        for key in list(self._loads)[:-MAX_LOADED]:
            del self._loads[key]
        if not ready:
            raise StillLoading(future)
        return future.result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        sys.setswitchinterval(self._usual_switch)

    def _load(self, name: str, game: str) -> Loaded:
        loaded = self._shelf.load(name, game)
        if loaded not in self._warm:
            _compile(loaded)
            self._warm.add(loaded)
        return loaded


def _compile(loaded: Loaded) -> None:
    """With an evaluator of its own, since the server may already use the model by another name."""
    game, evaluator = loaded.game, NetworkEvaluator(loaded.game, loaded.model, cache_entries=16)
    evaluator.backend.compile()
    state = game.random_opening(0, np.random.default_rng(0))
    Driver(game, evaluator, loaded.model.play).run([state], Limits(simulations=2))
