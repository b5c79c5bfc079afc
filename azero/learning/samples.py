"""From games to training samples.

Axes: N samples, D numbers in a position, K legal actions, O places that can be owned,
M moves of a game, Q players.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from azero.learning.added_losses import Loss, Played, targets_of
from azero.rules.encoder import Encoder
from azero.rules.game import Game, State
from azero.rules.payoffs import Returns
from azero.rules.records import OWNED, Estimates, GameRecord

_GAMES_AT_ONCE = 256  # bounds the states alive while games are encoded


class Samples(NamedTuple):
    """Each target is for the mover."""

    positions: np.ndarray  # [N, D] from Encoder.observe
    counts: np.ndarray  # [N] legal actions; the columns past it are padding
    slots: np.ndarray  # [N, K] of the legal actions
    policy: np.ndarray  # [N, K] float16
    value: np.ndarray  # [N, *layout.value_shape] float32, as from `Game.to_come`; NaN if none
    followed: np.ndarray  # [N] bool: the next sample is this game's next move
    margin: np.ndarray  # [N] float16; NaN without a played-out game or a teacher's estimate
    ownership: np.ndarray  # [N, O] int8, from OWNED to -OWNED; known where the margin is
    targets: np.ndarray  # [N, S] float32: those of the added losses, side by side

    def take(self, rows: slice | np.ndarray) -> "Samples":
        return Samples(*(column[rows] for column in self))

    def padded(self, width: int) -> "Samples":
        if width == self.slots.shape[1]:
            return self
        padding = ((0, 0), (0, width - self.slots.shape[1]))
        return self._replace(slots=np.pad(self.slots, padding), policy=np.pad(self.policy, padding))


def value_targets(record: GameRecord, td_lambda: float, final: Returns | None = None) -> np.ndarray:
    """[M, Q] the TD(lambda) returns over the search values: 1 is the result alone.

    `final` stands in for the result. A game without one ends in its last search value instead, and
    never counts as a draw.
    """
    ends, columns = final or record.returns or (np.nan,) * record.players, []
    for target, values in zip(ends, record.values_by_player[::-1].T.tolist(), strict=True):
        targets = []
        for value in values:
            if not math.isnan(value):  # a search ran
                target = value if math.isnan(target) else value + td_lambda * (target - value)
            targets.append(target)
        columns.append(targets[::-1])
    return np.array(columns, np.float32).T


def encode(
    records: Sequence[GameRecord],
    game: Game,
    encoder: Encoder,
    td_lambda: float,
    margin_weight: float = 0.0,
    losses: Sequence[Loss] = (),
) -> Iterator[Samples]:
    """One sample for each move that has a policy target, in parts."""
    records = [record for record in records if record.positions]
    for start in range(0, len(records), _GAMES_AT_ONCE):
        some = records[start : start + _GAMES_AT_ONCE]
        yield _samples_of(some, game, encoder, td_lambda, margin_weight, losses)


def taught_states(record: GameRecord, game: Game) -> tuple[list[State], State]:
    """The states whose moves have a policy target, and the last state."""
    walk, lengths = record.states(game), record.targets.lengths.tolist()
    taught = [state.clone() for length, state in zip(lengths, walk, strict=False) if length]
    return taught, next(walk)


def _samples_of(
    records: Sequence[GameRecord],
    game: Game,
    encoder: Encoder,
    td_lambda: float,
    margin_weight: float,
    losses: Sequence[Loss],
) -> Samples:
    states, values, followed, lengths = [], [], [], []
    scored, added = encoder.layout.scored, []
    margins = np.full(len(records), np.nan, np.float16)
    owners = np.zeros((len(records), encoder.places.shape[1] if scored else 0), np.int8)
    for number, record in enumerate(records):
        taught = record.targets.lengths > 0
        own, state = taught_states(record, game)
        states += own
        if losses:
            added.append(targets_of(losses, _played(record, own, state)))
        played_out = record.ending == "finished" and state.is_terminal()
        final = game.returns(state, margin_weight) if played_out and margin_weight else None
        if margin_weight == 1 and not played_out:
            final = (np.nan,) * record.players  # a resignation has no margin
        if played_out and scored:
            margins[number], owners[number] = game.margin(state), OWNED * game.ownership(state)
        values.append(value_targets(_with_margins(record, margin_weight), td_lambda, final)[taught])
        followed.append(np.append(taught[1:], False)[taught])
        lengths.append(record.targets.lengths[taught])

    legal = game.all_legal_actions(states)
    positions, legal_slots = encoder.encode(states, legal)
    rows, counts = legal.rows, legal.lengths
    columns = np.arange(len(rows)) - legal.offsets[rows]
    slots = np.zeros((len(states), counts.max()), np.min_scalar_type(encoder.layout.slots))
    slots[rows, columns] = legal_slots

    # Find each target among the legal actions, which ascend within a row.
    stride = game.spiel.num_distinct_actions()
    target_rows = np.repeat(np.arange(len(states)), np.concatenate(lengths))
    target_actions = np.concatenate([record.targets.items for record in records])
    found = np.searchsorted(rows * stride + legal.items, target_rows * stride + target_actions)
    policy = np.zeros(slots.shape, np.float16)
    policy[target_rows, columns[found]] = np.concatenate([record.policy for record in records])

    signs = 1 - 2 * np.array([state.current_player() for state in states], np.int8)
    games = np.repeat(np.arange(len(records)), list(map(len, lengths)))
    margins, owners = margins[games], owners[games]
    for number, record in enumerate(records):
        if scored and record.estimates:
            here, there = _next_estimates(record, record.estimates)
            here += np.searchsorted(games, number)
            margins[here] = record.estimates.margins[there]
            owners[here] = record.estimates.ownership[there]
    return Samples(
        positions,
        counts.astype(np.int32),
        slots,
        policy,
        game.to_come(states, np.concatenate(values)),
        np.concatenate(followed),
        margins * signs,
        owners * signs[:, None],
        np.concatenate(added) if losses else np.zeros((len(states), 0), np.float32),
    )


def _next_estimates(record: GameRecord, estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The record's samples that have an estimate at their move or later, and the first such."""
    following = np.searchsorted(estimates.moves, np.flatnonzero(record.targets.lengths))
    samples = np.flatnonzero(following < len(estimates.moves))
    return samples, following[samples]


def _with_margins(record: GameRecord, weight: float) -> GameRecord:
    """A teacher that estimates the margin gives its values without any."""
    if not (record.estimates and weight):
        return record
    values, (moves, margins, _) = record.values.copy(), record.estimates
    values[moves] += weight * (margins - values[moves])
    return dataclasses.replace(record, values=values)


def _played(record: GameRecord, states: list[State], end: State) -> Played:
    """Its states are copies, since a plug-in may play on from them."""
    movers = np.array([state.current_player() for state in states])
    values = record.values_by_player[np.flatnonzero(record.targets.lengths), movers]
    values = values.astype(np.float32)
    results = np.array(record.returns or (np.nan,) * record.players)[movers]
    return Played([state.clone() for state in states], values, results, end.clone())
