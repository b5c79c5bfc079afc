"""A model as the search's evaluator."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from azero.base.errors import Diverged
from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.inference.cache import EvaluationCache
from azero.inference.predictor import Predict, Predictor
from azero.networks.model import Model
from azero.networks.network import Weights
from azero.networks.settings import Precision
from azero.rules.game import Game, State
from azero.rules.graphs import Graphs


class NetworkEvaluator:
    """Evaluates each distinct position once for each set of weights, up to symmetry."""

    def __init__(
        self,
        game: Game,
        model: Model,
        cache_entries: int = 2**18,
        precision: Precision = "float32",
        remote: Predict | None = None,
    ) -> None:
        """With `remote`, the weights are elsewhere: call `forget` when they change."""
        self.encoder, network = model.bind(game)
        self.reads_graph = network.reads_graph
        if remote is None:
            self.network = Predictor(model.network, self.encoder.layout, model.weights, precision)
        self._predict = remote or self.network
        self._cache = EvaluationCache(self.encoder.symmetries, cache_entries)
        self.requests = 0  # states asked about
        self.evaluations = 0  # those that reached the network
        self.network_seconds = 0.0

    def set_weights(self, weights: Weights) -> None:
        self.network.set_weights(weights)
        self.forget()

    def forget(self) -> None:
        self._cache.clear()

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        offsets = legal.offsets
        positions, slots = self.encoder.encode(states, legal)
        keys, positions, slots = self._cache.canonical(positions, slots, offsets)
        logits, values, missed = self._cache.look_up(keys, slots, offsets)
        self.requests += len(states)
        if len(missed):
            _, first, copies = np.unique(keys[missed], return_index=True, return_inverse=True)
            distinct = missed[first]
            inputs, started = self.encoder.inputs(positions[distinct]), time.perf_counter()
            outputs = self._predict(inputs)
            self.evaluations += len(inputs)
            self.network_seconds += time.perf_counter() - started
            if not _gather(outputs, copies, missed, slots, offsets, logits, values):
                if not np.isfinite(inputs.nodes if isinstance(inputs, Graphs) else inputs).all():
                    raise ValueError("an encoder must give finite numbers")
                raise Diverged("the network's output is NaN or infinite")
            self._cache.store(distinct, keys, slots, offsets, logits, values)
        return logits, values


@dataclass(frozen=True, eq=False)
class Loaded:
    """One set of weights on one board. Its evaluator serves one thread at a time."""

    game: Game
    model: Model
    evaluator: NetworkEvaluator

    @classmethod
    def of(cls, game: Game, model: Model) -> "Loaded":
        return cls(game, model, NetworkEvaluator(game, model))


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
