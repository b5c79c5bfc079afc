"""A model as the search's evaluator."""

import functools
import time
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from azero.encoder import Layout
from azero.errors import RunError
from azero.game import Game, State
from azero.kernels import kernel
from azero.nets.cache import EvaluationCache
from azero.nets.model import Model
from azero.nets.networks import Network, Weights
from azero.nets.runtime import cache_compilations
from azero.nets.settings import NetworkSettings
from azero.ragged import Ragged

# The only batch sizes that are ever compiled. A CPU is at full speed on small batches, so it splits
# a batch up; an accelerator pads it instead.
CPU_BUCKETS = (4, 16, 64)
ACCELERATOR_BUCKETS = (16, 64, 256, 1024)
_CPU_PADDING = 12  # rows of padding that cost less than splitting a batch further


class NetworkEvaluator:
    """Evaluates each distinct position once for each set of weights, up to symmetry."""

    def __init__(self, game: Game, model: Model, cache_entries: int = 2**18) -> None:
        cache_compilations()
        self.encoder, _ = model.bind(game)
        self._prepare, self._forward = _compiled(model.network, self.encoder.layout)
        self._cache = EvaluationCache(self.encoder.symmetries, cache_entries)
        self._on_cpu = jax.default_backend() == "cpu"
        self._buckets = CPU_BUCKETS if self._on_cpu else ACCELERATOR_BUCKETS
        self.requests = 0  # states asked about
        self.evaluations = 0  # those that reached the network
        self.network_seconds = 0.0
        self.set_weights(model.weights)

    def set_weights(self, weights: Weights) -> None:
        self._weights = self._prepare(weights)
        self._cache.clear()

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        offsets = legal.offsets
        positions = self.encoder.observe(states)
        slots = self.encoder.slots(positions, legal)
        keys, positions, slots = self._cache.canonical(positions, slots, offsets)
        logits, values, missed = self._cache.look_up(keys, slots, offsets)
        self.requests += len(states)
        if len(missed):
            _, first, copies = np.unique(keys[missed], return_index=True, return_inverse=True)
            distinct = missed[first]
            outputs = self.predict(self.encoder.inputs(positions[distinct]))
            if not _gather(outputs, copies, missed, slots, offsets, logits, values):
                raise RunError("the network's output is NaN or infinite")
            self._cache.store(distinct, keys, slots, offsets, logits, values)
        return logits, values

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """[B, P + 1]: the logit of every slot, then the value."""
        started, parts, done = time.perf_counter(), [], 0
        while done < len(inputs):
            size = self._bucket(len(inputs) - done)
            chunk = inputs[done : done + size]
            if len(chunk) < size:
                padding = np.zeros((size - len(chunk), *chunk.shape[1:]), chunk.dtype)
                chunk = np.concatenate([chunk, padding])
            parts.append(self._forward(self._weights, chunk))
            done += size
        outputs = np.concatenate([np.asarray(part) for part in parts])[: len(inputs)]
        self.evaluations += len(inputs)
        self.network_seconds += time.perf_counter() - started
        return outputs

    def compile(self) -> None:
        """Compiles for every batch size now, rather than when each is first met."""
        for size in self._buckets:
            self.predict(np.zeros((size, *self.encoder.layout.shape), np.float32))

    def _bucket(self, remaining: int) -> int:
        padded = next((size for size in self._buckets if size >= remaining), self._buckets[-1])
        if self._on_cpu and padded - remaining > _CPU_PADDING:
            return max(size for size in self._buckets if size <= remaining)
        return padded


@functools.cache
def _compiled(settings: NetworkSettings, layout: Layout) -> tuple[Callable, Callable]:
    """Shared by all models of one shape, so that a tournament of checkpoints compiles once."""
    network = Network(settings, layout)

    def forward(weights: Weights, inputs: jax.Array) -> jax.Array:
        outputs = network(weights, inputs)
        return jnp.column_stack([outputs.logits, jnp.tanh(outputs.value_logit)])

    return jax.jit(network.prepare), jax.jit(forward)


@kernel
def _gather(
    outputs: np.ndarray,
    sources: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Fills in the legal logits and value of each row. Returns whether all are finite."""
    total = 0.0
    for n, b in enumerate(rows):
        values[b] = outputs[sources[n], -1]
        total += values[b]
        for i in range(offsets[b], offsets[b + 1]):
            logits[i] = outputs[sources[n], slots[i]]
            total += logits[i]
    return bool(np.isfinite(total))
