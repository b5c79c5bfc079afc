"""From samples to what the learner takes. Axes: B samples, K legal actions (padded), O places."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from azero.learning.samples import Samples
from azero.networks.runtime import on_accelerator
from azero.rules.encoder import Encoder, Layout
from azero.rules.game import Game
from azero.rules.graphs import Inputs, trimmed
from azero.rules.records import OWNED

_BATCHES_AHEAD = 4


@jax.tree_util.register_static
@dataclass(frozen=True)
class Shapes:
    """Tells the learner which board a batch is of: it compiles once for each."""

    layout: Layout
    unpack: Callable[[Any], Inputs] | None  # if the inputs are packed, for an accelerator


class Policy(NamedTuple):
    slots: np.ndarray  # [B, K] int32
    legal: np.ndarray  # [B, K] bool; False for padding
    target: np.ndarray  # [B, K] float32; all zero where there is no target


class Scores(NamedTuple):
    margin: np.ndarray  # [B] float32
    places: np.ndarray  # [B, O] int32: the cell or node of each
    ownership: np.ndarray  # [B, O] float32


class Batch(NamedTuple):
    """Each target is for the mover, and NaN where there is none."""

    inputs: Inputs
    policy: Policy
    next_policy: Policy
    value: np.ndarray  # [B, *layout.value_shape] float32
    scores: Scores | None
    targets: np.ndarray  # [B, S] float32: those of the added losses
    shapes: Shapes


def width_for(actions: int, game: Game) -> int:
    """The K that holds so many legal actions. It goes up in big steps: each costs a compilation."""
    return int(min(1 << (actions - 1).bit_length(), game.spiel.num_distinct_actions()))


def batch_of(
    samples: Samples, rows: np.ndarray, encoder: Encoder, rng: np.random.Generator | None = None
) -> Batch:
    """Those rows; with `rng`, each under a random symmetry. The first row follows the last."""
    symmetries, size = encoder.symmetries, len(rows)
    turns = rng.integers(len(symmetries.slots), size=size) if rng else np.zeros(size, int)

    def policy(rows: np.ndarray, known: np.ndarray) -> Policy:
        legal = np.arange(samples.slots.shape[1]) < samples.counts[rows, None]
        target = samples.policy[rows].astype(np.float32) * known[:, None]
        return Policy(symmetries.slots[turns[:, None], samples.slots[rows]], legal, target)

    scores = None
    if encoder.layout.scored:
        margin = samples.margin[rows].astype(np.float32)
        ownership = samples.ownership[rows] / np.float32(OWNED)
        ownership[np.isnan(margin)] = np.nan
        scores = Scores(margin, encoder.places[turns].astype(np.int32), ownership)
    followed = samples.followed[rows]
    positions = samples.positions[rows]
    if turns.any():
        positions = np.take_along_axis(positions, symmetries.sources[turns], 1)
    packed, room = on_accelerator(), encoder.layout.graph
    return Batch(
        encoder.pack(positions) if packed else trimmed(encoder.inputs(positions), room),
        policy(rows, np.ones(size, bool)),
        policy((rows + followed) % len(samples.value), followed),
        samples.value[rows],
        scores,
        samples.targets[rows],
        Shapes(encoder.layout, encoder.unpack if packed else None),
    )


def prepared_ahead(drafts: Iterator[Callable[[], Batch]]) -> Generator[Batch, None, None]:
    """Threads finish the next few drafts meanwhile. The order does not depend on their timing."""
    with ThreadPoolExecutor(_BATCHES_AHEAD, "batches") as threads:
        ahead = deque(map(threads.submit, itertools.islice(drafts, _BATCHES_AHEAD)))
        for draft in drafts:
            ahead.append(threads.submit(draft))
            yield ahead.popleft().result()
