"""A network on a CPU, for batches of any size. Axes: B positions."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from azero.base.parts import users_parts
from azero.networks.network import Network, Weights
from azero.networks.runtime import cache_compilations
from azero.networks.settings import NetworkSettings, Precision
from azero.rules.encoder import Layout
from azero.rules.graphs import BUCKETS, Inputs, trimmed

# The only batch sizes that are ever compiled. A CPU is at full speed on small batches, so it splits
# a batch up.
_BUCKETS = (4, 16, 64)
_LARGE_BOARD = 100  # cells; past this, padding a lone position costs more than the call itself
_MOST_PADDING = 7  # rows of padding that cost less than splitting a batch further


class Predictor(ABC):
    """Cuts a batch into parts of a few fixed sizes."""

    buckets: tuple[int, ...] = _BUCKETS

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    @abstractmethod
    def set_weights(self, weights: Weights) -> None: ...

    @abstractmethod
    def _forward(self, inputs: Inputs) -> Any:
        """One part, whose size is one of `buckets`."""

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """[B, layout.outputs]: every logit, and then the values."""
        parts, done = [], 0
        while done < len(inputs):
            size = self._bucket(len(inputs) - done)
            part = inputs[done : done + size]
            if len(part) < size:
                part = part[np.arange(size) % len(part)]
            parts.append(self._forward(trimmed(part, self._layout.graph)))
            done += size
        return np.concatenate([np.asarray(part) for part in parts])[: len(inputs)]

    def pick(self, inputs: Inputs, picks: np.ndarray) -> np.ndarray:
        """The outputs at those flat indices."""
        return self(inputs).take(picks)

    def compile(self) -> None:
        for size, bucket in itertools.product(self.buckets, BUCKETS):
            self._forward(trimmed(self._layout.blank(size), self._layout.graph, bucket))

    def _bucket(self, remaining: int) -> int:
        padded = next((size for size in self.buckets if size >= remaining), self.buckets[-1])
        if padded - remaining > _MOST_PADDING:
            return max(size for size in self.buckets if size <= remaining)
        return padded


class XlaPredictor(Predictor):
    def __init__(
        self,
        settings: NetworkSettings,
        layout: Layout,
        weights: Weights,
        precision: Precision = "float32",
    ) -> None:
        super().__init__(layout)
        cache_compilations()
        self._prepare, self._predict = _compiled(settings, layout, precision, users_parts())
        if settings.channels <= 32 <= (layout.graph.nodes if layout.graph else layout.cells):
            self.buckets = _BUCKETS[:2]  # then a whole layer's work fits in a core's cache
        if layout.cells > _LARGE_BOARD:
            self.buckets = (1, *self.buckets)
        self.set_weights(weights)

    def set_weights(self, weights: Weights) -> None:
        self._weights = self._prepare(weights)

    def _forward(self, inputs: Inputs) -> jax.Array:
        return self._predict(self._weights, inputs)


@functools.cache
def _compiled(
    settings: NetworkSettings, layout: Layout, precision: Precision, parts: tuple[type, ...]
) -> tuple[Callable, Callable]:
    """Shared by all models of one shape, so that a tournament of checkpoints compiles once."""
    network = Network(settings, layout)
    prepare = functools.partial(network.prepare, precision=precision)
    return jax.jit(prepare), jax.jit(network.predict)
