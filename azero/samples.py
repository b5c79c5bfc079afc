"""From games to training samples. Axes: N samples, D numbers in a position, K legal actions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from azero.encoder import Encoder
from azero.game import Game
from azero.records import GameRecord

_GAMES_AT_ONCE = 256  # bounds the states alive while games are encoded


class Samples(NamedTuple):
    positions: np.ndarray  # [N, D] from Encoder.observe
    counts: np.ndarray  # [N] legal actions; the columns past it are padding
    slots: np.ndarray  # [N, K] of the legal actions
    policy: np.ndarray  # [N, K] float16
    value: np.ndarray  # [N] float32, for the mover; NaN if there is no target
    followed: np.ndarray  # [N] bool: the next sample is this game's next move


def value_targets(record: GameRecord, td_lambda: float) -> np.ndarray:
    """[M] player 0's TD(lambda) return over the search values: 1 is the result alone.

    A game without a result ends in its last search value instead, and never counts as a draw.
    """
    target = record.returns[0] if record.returns else np.nan
    targets = []
    for value in record.values[::-1].tolist():
        if value == value:  # a search ran
            target = value + td_lambda * (target - value) if target == target else value
        targets.append(target)
    return np.array(targets[::-1], np.float32)


def encode(
    records: Sequence[GameRecord], game: Game, encoder: Encoder, td_lambda: float
) -> Iterator[Samples]:
    """One sample for each move that has a policy target, in parts."""
    records = [record for record in records if record.positions]
    for start in range(0, len(records), _GAMES_AT_ONCE):
        yield _samples_of(records[start : start + _GAMES_AT_ONCE], game, encoder, td_lambda)


def _samples_of(
    records: Sequence[GameRecord], game: Game, encoder: Encoder, td_lambda: float
) -> Samples:
    states, values, followed, lengths = [], [], [], []
    for record in records:
        taught = record.targets.lengths > 0
        state = game.initial_state(record.start)
        for action, teaches in zip(record.actions.tolist(), taught.tolist(), strict=True):
            if teaches:
                states.append(state.clone())
            state.apply_action(action)
        values.append(value_targets(record, td_lambda)[taught])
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

    signs = 1 - 2 * np.array([state.current_player() for state in states], np.float32)
    value = np.concatenate(values) * signs
    return Samples(
        positions, counts.astype(np.int32), slots, policy, value, np.concatenate(followed)
    )
