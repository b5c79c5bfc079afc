"""A network on batches of any size. Axes: B positions, P policy slots."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from azero.networks.network import Network, Weights
from azero.networks.runtime import cache_compilations
from azero.networks.settings import NetworkSettings, Precision
from azero.rules.encoder import Layout
from azero.rules.graphs import BUCKETS, Inputs, trimmed

# The only batch sizes that are ever compiled. A CPU is at full speed on small batches, so it splits
# a batch up; an accelerator pads it instead.
CPU_BUCKETS = (4, 16, 64)
ACCELERATOR_BUCKETS = (16, 64, 256, 1024, 4096)
_CPU_PADDING = 7  # rows of padding that cost less than splitting a batch further

Predict = Callable[[Inputs], np.ndarray]  # [B, P + 1]: every logit, then the value


class Predictor:
    def __init__(
        self,
        settings: NetworkSettings,
        layout: Layout,
        weights: Weights,
        precision: Precision = "float32",
    ) -> None:
        cache_compilations()
        self._prepare, self._forward = _compiled(settings, layout, precision)
        self._layout, self._on_cpu = layout, jax.default_backend() == "cpu"
        self.buckets: tuple[int, ...] = CPU_BUCKETS if self._on_cpu else ACCELERATOR_BUCKETS
        places = layout.graph.nodes if layout.graph else layout.cells
        if self._on_cpu and settings.channels <= 32 <= places:
            self.buckets = CPU_BUCKETS[:2]  # then a whole layer's work fits in a core's cache
        self.set_weights(weights)

    def set_weights(self, weights: Weights) -> None:
        self._weights = self._prepare(weights)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        weights, parts, done = self._weights, [], 0
        while done < len(inputs):
            size = self._bucket(len(inputs) - done)
            chunk = inputs[done : done + size]
            if len(chunk) < size:
                chunk = chunk[np.arange(size) % len(chunk)]
            parts.append(self._forward(weights, trimmed(chunk, self._layout.graph)))
            done += size
        return np.concatenate([np.asarray(part) for part in parts])[: len(inputs)]

    def compile(self, most: float = np.inf) -> None:
        """Compiles now for every batch of up to `most`, rather than when each is first met."""
        sizes = self.buckets[: np.searchsorted(self.buckets, most) + 1]
        for size, bucket in itertools.product(sizes, BUCKETS):
            blank = trimmed(self._layout.blank(size), self._layout.graph, bucket)
            self._forward(self._weights, blank)

    def _bucket(self, remaining: int) -> int:
        padded = next((size for size in self.buckets if size >= remaining), self.buckets[-1])
        if self._on_cpu and padded - remaining > _CPU_PADDING:
            return max(size for size in self.buckets if size <= remaining)
        return padded


@functools.cache
def _compiled(
    settings: NetworkSettings, layout: Layout, precision: Precision
) -> tuple[Callable, Callable]:
    """Shared by all models of one shape, so that a tournament of checkpoints compiles once."""
    network = Network(settings, layout)

    def forward(weights: Weights, inputs: Any) -> jax.Array:
        outputs = network(weights, inputs)
        return jnp.column_stack([outputs.logits, jnp.tanh(outputs.value_logit)])

    return jax.jit(functools.partial(network.prepare, precision=precision)), jax.jit(forward)
