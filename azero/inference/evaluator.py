"""A model as the search's evaluator."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from azero.base.errors import BrokenRule, Diverged
from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.inference.cache import EvaluationCache
from azero.networks.model import Model
from azero.rules.encoder import Encoder
from azero.rules.game import Game, State
from azero.rules.graphs import arrays_of
from azero.search import SearchResult

if TYPE_CHECKING:  # an engine evaluates without importing JAX
    from azero.inference.backends import Backend


class NetworkEvaluator:
    """Evaluates each distinct position once for each set of weights, up to symmetry."""

    def __init__(
        self, game: Game, model: Model, cache_entries: int = 2**18, backend: "Backend | None" = None
    ) -> None:
        """By default the network runs here, at full precision."""
        if backend is None:
            from azero.inference.backends import local_backend

            backend = local_backend(game, model)
        self.backend: Any = backend
        self._game, self._model, self.encoder = game, model, model.encoder_for(game)
        self.resize_cache(cache_entries)
        self.requests = 0  # states asked about
        self.evaluations = 0  # those that reached the network
        self.network_seconds = 0.0

    @functools.cached_property
    def reads_graph(self) -> bool:
        return self._model.bind(self._game)[1].reads_graph

    def resize_cache(self, entries: int) -> None:
        """It also empties it."""
        self._cache = EvaluationCache(self.encoder.symmetries, entries, self.encoder.layout.values)

    def forget(self) -> None:
        """Call it when the backend's weights have changed."""
        self._cache.clear()

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        return self._evaluate(*self.encoder.encode(states, legal), legal.offsets)

    def reads(self, encoder: Encoder) -> bool:
        return type(encoder) is type(self.encoder)

    def evaluate_positions(
        self, positions: np.ndarray, legal: Ragged
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._evaluate(positions, self.encoder.slots(positions, legal), legal.offsets)

    def _evaluate(
        self, positions: np.ndarray, slots: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        layout = self.encoder.layout
        keys, positions, slots = self._cache.canonical(positions, slots, offsets)
        logits, values, missed = self._cache.look_up(keys, slots, offsets)
        self.requests += len(positions)
        if len(missed):
            distinct, picks = _picks(missed, keys, slots, offsets, layout.slots, layout.values)
            if not _fill_in(self._run(positions[distinct], picks), missed, offsets, logits, values):
                if not all(np.isfinite(x).all() for x in arrays_of(self.encoder.inputs(positions))):
                    raise BrokenRule("an encoder must give finite numbers")
                raise Diverged("the network's output is NaN or infinite")
            self._cache.store(distinct, keys, slots, offsets, logits, values)
        return logits, values if layout.value_shape else values[:, 0]

    def _run(self, positions: np.ndarray, picks: np.ndarray) -> np.ndarray:
        batch, started = self.backend.prepare(positions), time.perf_counter()
        outputs = self.backend.run(batch, picks)
        self.evaluations += len(positions)
        self.network_seconds += time.perf_counter() - started
        return outputs


@dataclass(frozen=True, eq=False)
class Loaded:
    """One set of weights on one board. Its evaluator serves one thread at a time."""

    game: Game
    model: Model
    evaluator: NetworkEvaluator

    @classmethod
    def of(cls, game: Game, model: Model) -> "Loaded":
        return cls(game, model, NetworkEvaluator(game, model))

    def bare_results(self, states: Sequence[State]) -> list[SearchResult]:
        """The network's own policy over all legal moves, and its value, from one call to it."""
        legal = self.game.all_legal_actions(states)
        logits, values = self.evaluator.evaluate(states, legal)
        starts, rows = legal.offsets[:-1], legal.rows
        odds = np.exp(logits - np.maximum.reduceat(logits, starts)[rows])
        policies, no_visits = odds / np.add.reduceat(odds, starts)[rows], np.zeros(0, np.int32)
        results = []
        for row, expected in enumerate(self.game.expected(states, values)):
            actions, policy = legal.items[legal.span(row)], policies[legal.span(row)]
            best, value = int(actions[policy.argmax()]), expected.item(states[row].current_player())
            results.append(SearchResult(best, actions, policy, no_visits, value, False, expected))
        return results


@kernel
def _picks(
    rows: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    value_slot: int,
    values: int,
) -> tuple[np.ndarray, np.ndarray]:
    """One of the rows for each distinct key, and where in their outputs to find every row's own.

    A row's picks are its legal logits, and then its values.
    """
    distinct, picks = np.empty_like(rows), np.empty(len(slots) + values * len(rows), np.int32)
    table = np.full(2 * len(rows) + 1, -1)  # open addressing: places in `distinct`
    found = picked = 0
    for row in rows:
        at = int(np.int64(keys[row] >> np.uint64(24))) % len(table)
        while table[at] >= 0 and keys[distinct[table[at]]] != keys[row]:
            at = (at + 1) % len(table)
        if table[at] < 0:
            table[at], distinct[found] = found, row
            found += 1
        first = table[at] * (value_slot + values)
        for i in range(offsets[row], offsets[row + 1]):
            picks[picked] = first + slots[i]
            picked += 1
        for k in range(values):
            picks[picked] = first + value_slot + k
            picked += 1
    return distinct[:found], picks[:picked]


@kernel
def _fill_in(
    picked: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Deals out the outputs that `_picks` asked for. Returns whether all are finite."""
    at = 0
    for row in rows:
        for i in range(offsets[row], offsets[row + 1]):
            logits[i] = picked[at]
            at += 1
        for k in range(values.shape[1]):
            values[row, k] = picked[at]
            at += 1
    return bool(np.isfinite(picked.sum()))
