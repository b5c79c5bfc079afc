"""A teacher's targets on recorded games, and on made-up play beside them.

Each recorded game gives one labelled game, in the same split. So a data set's own sizes say how far
its labelling has come.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from azero.base.ragged import Ragged
from azero.cluster.pool import Memory
from azero.data.notes import Notes, blend
from azero.learning.samples import taught_states
from azero.players.names import PlayerSpec
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.player import Advice, Forfeit, Player
from azero.rules.records import RANDOM_PLAY, STRAYED, GameRecord
from azero.rules.table import End, end_of

_WILD_SHARE = 0.25  # of a stray line's moves after the first: the teacher makes the others
_FORCING_ODDS = 8  # how much likelier a wild move is for being forcing
FINISH_MOVES = 200


@dataclass(frozen=True)
class Labelling:
    teacher: PlayerSpec
    per_game: int  # positions
    random_share: float
    stray_share: float
    finish_share: float
    keep_moves: bool
    played_share: float  # of a label's policy, that goes to the recorded move
    seed: int
    finish_moves: int = FINISH_MOVES  # at most


def label(memory: Memory, plan: Labelling, records: Sequence[GameRecord]) -> list[GameRecord]:
    """A job, on games of one board. A game's labels depend on that game and the seed alone."""
    game = load_game(records[0].game)
    with plan.teacher.build(game) as teacher:
        return [_Labeller(record, game, teacher, plan).labelled() for record in records]


class _Labeller:
    """At work on one game."""

    def __init__(self, source: GameRecord, game: Game, teacher: Player, plan: Labelling) -> None:
        self._source, self._game, self._teacher, self._plan = source, game, teacher, plan
        seed = [plan.seed, *source.start.encode(), *source.actions.tolist()]
        self._rng = np.random.default_rng(seed)
        self._notes = Notes(game)

    def labelled(self) -> GameRecord:
        plan, source, lot = self._plan, self._source, self._rng.random()
        if not source.positions:
            return source
        if lot < plan.random_share:
            return self._notes.written_into(self._sampled(self._random_play()))
        if lot < plan.random_share + plan.stray_share:
            return self._notes.written_into(self._strayed())
        record = self._sampled(source)
        self._add_recorded_moves()
        if lot < plan.random_share + plan.stray_share + plan.finish_share:
            record = self._finished()
        return self._notes.written_into(record)

    def _ask(self, moves: Sequence[int], states: Sequence[State]) -> list[Advice]:
        rngs = [self._rng] * len(states)
        try:
            advices = self._teacher.advise(states, rngs)
        except Forfeit:  # an engine that failed starts afresh
            advices = self._teacher.advise(states, rngs)
        for move, state, advice in zip(moves, states, advices, strict=True):
            self._notes.add(move, state, advice)
        return advices

    def _sampled(self, record: GameRecord) -> GameRecord:
        """Asks about some of its positions."""
        moves = self._rng.permutation(np.flatnonzero(record.targets.lengths))
        if self._plan.keep_moves:  # the last comes first, so that every kept move has a next label
            moves = np.roll(moves, -moves.argmax())
        moves = np.sort(moves[: self._plan.per_game])
        self._ask(moves.tolist(), self._states_at(record, moves))
        return record

    def _add_recorded_moves(self) -> None:
        source, plan, targets = self._source, self._plan, self._notes.targets
        for move in np.flatnonzero(source.targets.lengths).tolist():
            span = source.targets.span(move)
            recorded = source.targets.items[span], source.policy[span]
            if move in targets:
                targets[move] = blend(targets[move], recorded, plan.played_share)
            elif plan.keep_moves:
                targets[move] = recorded

    def _states_at(self, record: GameRecord, moves: np.ndarray) -> list[State]:
        chosen = np.zeros(len(record.actions), bool)
        chosen[moves] = True
        return taught_states(record.only(chosen), self._game)[0]

    def _random_play(self) -> GameRecord:
        """As many random moves as the source has."""
        state = self._game.initial_state(self._source.start)
        actions, taught = list[int](), list[bool]()
        while len(actions) < len(self._source.actions) and not state.is_terminal():
            taught.append(not state.is_chance_node())
            actions.append(self._game.random_action(state, self._rng))
            state.apply_action(actions[-1])
        return self._made_up(actions, RANDOM_PLAY).imitating(taught)

    def _strayed(self) -> GameRecord:
        """The source's moves to some point, a wild move, and a line as a search might follow it."""
        kept = int(self._rng.choice(np.flatnonzero(self._source.targets.lengths)))
        (state,) = self._states_at(self._source, np.array([kept]))
        actions = [*self._source.actions[:kept].tolist(), self._wild_action(state)]
        state.apply_action(actions[-1])
        while len(self._notes.targets) < self._plan.per_game and not state.is_terminal():
            if state.is_chance_node():
                action = self._game.random_action(state, self._rng)
            else:
                (advice,) = self._ask([len(actions)], [state])
                is_wild = self._rng.random() < _WILD_SHARE
                action = self._wild_action(state) if is_wild else advice.action
            actions.append(action)
            state.apply_action(action)
        return self._made_up(actions, STRAYED)

    def _wild_action(self, state: State) -> int:
        legal = Ragged.of([self._game.legal_actions(state)])
        odds = np.cumsum(1 + (_FORCING_ODDS - 1) * self._game.forcing([state], legal))
        return int(legal.items[odds.searchsorted(self._rng.random() * float(odds[-1]))])

    def _finished(self) -> GameRecord:
        """The teacher plays on from the source's last position, for both sides."""
        source, game = self._source, self._game
        *_, state = source.states(game)
        actions, most = source.actions.tolist(), len(source.actions) + self._plan.finish_moves
        while not state.is_terminal() and len(actions) < most:
            if state.is_chance_node():
                actions.append(game.random_action(state, self._rng))
            else:
                actions.append(self._ask([len(actions)], [state])[0].action)
            state.apply_action(actions[-1])
        if len(actions) == len(source.actions):
            return source
        end = end_of(game, state, too_long=False) or End(None, "no result")
        return dataclasses.replace(GameRecord.of_game(game, actions, *end), start=source.start)

    def _made_up(self, actions: Sequence[int], ending: str) -> GameRecord:
        record = GameRecord.of_game(self._game, actions, None, ending)
        return dataclasses.replace(record, start=self._source.start)
