"""A teacher's targets on recorded games, and on random play beside them.

Each recorded game gives one labelled game, in the same split. So a data set's own sizes say how far
its labelling has come.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from azero.cluster.pool import Memory
from azero.data.store import split_of
from azero.learning.samples import taught_states
from azero.players.names import PlayerSpec
from azero.plugins.registry import load_game
from azero.rules.game import Game, State, side
from azero.rules.player import Advice, Forfeit, Player
from azero.rules.records import OWNED, RANDOM_PLAY, STRAYED, Estimates, GameRecord

_TRIES = 2000  # to draw a random game of the right split; one in fifty is


@dataclass(frozen=True)
class Labelling:
    teacher: PlayerSpec
    per_game: int  # positions
    random_share: float
    stray_share: float
    seed: int


def label(memory: Memory, plan: Labelling, records: Sequence[GameRecord]) -> list[GameRecord]:
    """A job, on games of one board. A game's labels depend on that game and the seed alone."""
    game = load_game(records[0].game)
    with plan.teacher.build(game) as teacher:
        return [_labelled(record, game, teacher, plan) for record in records]


def _labelled(source: GameRecord, game: Game, teacher: Player, plan: Labelling) -> GameRecord:
    rng = np.random.default_rng([plan.seed, *source.start.encode(), *source.actions.tolist()])
    lot, record = rng.random(), source
    if source.positions and lot < plan.random_share + plan.stray_share:
        record = _random_play(source, game, rng, 0 if lot < plan.random_share else plan.per_game)
    moves = np.flatnonzero(record.targets.lengths)
    moves = np.sort(rng.permutation(moves)[: plan.per_game])
    states, _ = taught_states(record.only(np.isin(np.arange(len(record.actions)), moves)), game)
    for retry in (True, False):  # an engine that failed starts afresh
        try:
            advices = teacher.advise(states, [rng] * len(states)) if states else []
            break
        except Forfeit:
            if not retry:
                raise
    targets, values = {}, {}
    for move, state, advice in zip(moves.tolist(), states, advices, strict=True):
        targets[move] = advice.actions, advice.policy
        values[move] = side(state.current_player()) * advice.value
    estimates = _estimates(moves, states, advices)
    return dataclasses.replace(record.teaching(targets, values), estimates=estimates)


def _estimates(moves: np.ndarray, states: list[State], advices: list[Advice]) -> Estimates | None:
    """None unless the teacher says who will own each place."""
    owners = [advice.ownership for advice in advices if advice.ownership is not None]
    if not owners or len(owners) < len(advices):
        return None
    signs = np.array([side(state.current_player()) for state in states])
    return Estimates(
        moves.astype(np.int32),
        (signs * [advice.margin for advice in advices]).astype(np.float16),
        np.rint(OWNED * signs[:, None] * np.clip(owners, -1, 1)).astype(np.int8),
    )


def _random_play(
    source: GameRecord, game: Game, rng: np.random.Generator, stray: int
) -> GameRecord:
    """Random moves, as many as the source has; or its own to some point, and then `stray` more.

    It is the source itself if none can be found in its split.
    """
    split, kept, first = split_of(source), 0, game.initial_state(source.start)
    if stray:
        kept = int(rng.choice(np.flatnonzero(source.targets.lengths)))
        (first,), _ = taught_states(source.only(np.arange(len(source.actions)) == kept), game)
    for _ in range(_TRIES):
        state, actions = first.clone(), source.actions[:kept].tolist()
        taught = [False] * kept
        for number in range(stray + 1 if stray else len(source.actions)):
            if state.is_terminal():
                break
            taught.append(not state.is_chance_node() and (number > 0 or not stray))
            actions.append(game.random_action(state, rng))
            state.apply_action(actions[-1])
        record = GameRecord.of_moves(source.game, actions, None, STRAYED if stray else RANDOM_PLAY)
        if split_of(record := dataclasses.replace(record, start=source.start)) == split:
            return record.imitating(taught)
    return source
