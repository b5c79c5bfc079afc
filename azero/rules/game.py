"""An OpenSpiel game, and what is known about it beyond the rules."""

import contextlib
import functools
import operator
import os
import random
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, TypeAlias

import numpy as np
import pyspiel

from azero.base.errors import UserError, unknown
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout
from azero.rules.formats import Formats
from azero.rules.generic_encoder import GenericEncoder, with_symmetries
from azero.rules.legend import Legend
from azero.rules.menus import Menus
from azero.rules.notation import Notation
from azero.rules.payoffs import Payoffs, Returns
from azero.rules.position_rules import PositionRules

State: TypeAlias = pyspiel.State
Heuristic: TypeAlias = Callable[[State], float]  # an unfinished state's worth to player 0

MAX_MOVES = 2000  # in a match or a random game, chance's included; a longer one is cut off
_MAX_SCORED_MOVES = 100_000  # where a longer game means a higher score
_SAMPLED_GAMES, _SAMPLED_MOVES = 32, 20_000  # of `Game.random_scores`, at most
SHIPPED_MODELS = "pretrained*.safetensors"
_STDERR = threading.RLock()  # two threads that hid it in turns could leave it hidden


class Game(Notation, Formats, Menus):
    """Serves any suitable OpenSpiel game as it is. A subclass adds what it knows about one game.

    The rules are here, and each base class holds one other concern.
    If the subclass is in a package, its folder may hold `recipe.toml`, its default training
    settings, and `pretrained*.safetensors`, its shipped models.
    """

    family: str = ""
    """OpenSpiel's short name for the game."""
    origin: ClassVar[str] = ""
    """Set by azero: the files of the users' plug-ins that serve it."""
    encoders: ClassVar[Sequence[type[Encoder]]] = ()
    """The game's own encoders, the default first."""
    legends: ClassVar[Mapping[str, Legend]] = {}
    """What an exported model says of each encoder, by its name. The default is its docstring."""
    limits: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The least and greatest value of OpenSpiel parameters."""
    cheap_moves: ClassVar[bool] = False
    """Whether the search does better to make some states twice than to keep all in memory."""
    repeatable: ClassVar[bool] = False
    """Whether the same actions give the same game, though OpenSpiel declares sampled chance."""
    stage_moves = 0
    """The length of a stage in `validate`; 0 for a tenth of the data's typical game."""

    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        self.spiel = spiel
        self.name = name  # the shortest game string
        self.family = spiel.get_type().short_name
        self.parameters = spiel.get_parameters()
        self.payoffs = Payoffs.of(spiel)
        self.best_return = spiel.max_utility()  # what a result of 1 is in the game's own units
        if not self.payoffs.is_duel:
            widest = max(spiel.max_utility(), -spiel.min_utility())
            self.best_return = 1.0 if self.payoffs.is_scored else widest
        self.has_chance = spiel.max_chance_outcomes() > 0
        if self.payoffs.is_shared and self.opening_moves == Game.opening_moves:
            self.opening_moves = 0  # random moves would only spoil the score
        self.max_moves = MAX_MOVES
        if self.payoffs.is_scored:  # each move may have chance's after it
            self.max_moves = min(MAX_MOVES + 2 * spiel.max_game_length(), _MAX_SCORED_MOVES)

    @classmethod
    def files(cls, pattern: str) -> list[Path]:
        """Those in the folders of its classes, the most general class's first."""
        modules = [sys.modules[c.__module__] for c in cls.__mro__[::-1] if issubclass(c, Game)]
        folders = dict.fromkeys(Path(m.__file__ or "").parent for m in modules if m.__package__)
        return [path for folder in folders for path in sorted(folder.glob(pattern))]

    @classmethod
    def shipped_models(cls) -> list[Path]:
        return cls.files(SHIPPED_MODELS)

    def all_encoders(self) -> list[type[Encoder]]:
        generic = [GenericEncoder] if self.spiel.get_type().provides_observation_tensor else []
        encoders: list[type[Encoder]] = [*self.encoders, *generic]
        for place, encoder in enumerate(encoders):
            if issubclass(encoder, GenericEncoder):
                return [*encoders[:place], with_symmetries(encoder), *encoders[place:]]
        return encoders

    def encoder(self, name: str = "", version: int | None = None) -> Encoder:
        """The named encoder, or the default one."""
        return self.encoder_of(self.encoder_class(name, version))

    def encoder_of(self, cls: type[Encoder]) -> Encoder:
        """Its layout also says which values a network must give for this game."""
        encoder, payoffs = cls(self.spiel), self.payoffs
        if not payoffs.is_duel and isinstance(getattr(encoder, "layout", None), Layout):
            unit = float(np.abs(self.random_scores).mean() or 1) if payoffs.is_scored else 0.0
            encoder.layout = encoder.layout._replace(values=payoffs.outputs, unit=unit)
        return encoder

    def encoder_class(self, name: str = "", version: int | None = None) -> type[Encoder]:
        encoders = self.all_encoders()
        name = name or encoders[0].name
        for encoder in encoders:
            if encoder.name == name and version in (None, encoder.version):
                return encoder
        if any(encoder.name == name for encoder in encoders):
            fix = f"restore it in {self.origin}" if self.origin else "upgrade azero"
            raise UserError(f"{self.family} has no version {version} of {name!r}: {fix}")
        error = unknown("encoder", name, {encoder.name for encoder in encoders})
        raise UserError(f"{error} One of your own needs --plugin FILE.")

    # Rules

    def initial_state(self, start: str = "") -> State:
        """The first state, or a set-up position in the game's own notation."""
        if start:
            raise UserError(f"{self.family} cannot start from a set-up position")
        return self.spiel.new_initial_state()

    def legal_actions(self, state: State) -> list[int]:
        """In ascending order. A game may allow fewer than OpenSpiel does, but never none."""
        return state.legal_actions()

    def allows(self, state: State, action: int, leniently: bool = False) -> bool:
        """`leniently`, it also allows whatever OpenSpiel does."""
        if leniently and action in state.legal_actions():
            return True
        return action in self.legal_actions(state)

    def all_legal_actions(self, states: Sequence[State]) -> Ragged:
        """`legal_actions` of each. A game that narrows them may have a faster way."""
        narrowed = type(self).legal_actions is not Game.legal_actions
        return Ragged.of(list(map(self.legal_actions if narrowed else State.legal_actions, states)))

    def searched_actions(self, states: Sequence[State]) -> Ragged:
        """Those that a search considers. A game may leave out legal ones that cannot be better."""
        return self.all_legal_actions(states)

    def position_rules(self) -> PositionRules | None:
        """For the positions of one of its encoders, if the game has any."""
        return None

    def searched_outcomes(self, state: State) -> list[tuple[int, float]]:
        """Those of a chance node, with their odds. A game may join outcomes that play on alike."""
        return state.chance_outcomes()

    def forcing(self, states: Sequence[State], legal: Ragged) -> np.ndarray:
        """In line with `legal.items`: 1 for a move that forces a reply, and 0 for a quiet one."""
        return np.zeros(len(legal.items), np.float32)

    def reopen(self, state: State) -> State:
        """A terminal state's position as one that can be played on, as real games sometimes are."""
        raise UserError(f"{self.family} cannot go on after its end")

    def value(self, state: State) -> float:
        """Player 0's return in a terminal state: a result from -1 to 1, or else its score."""
        return state.returns()[0] / self.best_return

    def returns(self, state: State, margin_weight: float = 0.0) -> Returns:
        """Likewise for every player. A duel's may have that share of the margin."""
        if self.payoffs.is_duel:
            value = self.value(state)
            if margin_weight:
                value += margin_weight * (self.margin(state) - value)
            return 0.0 + value, 0.0 - value
        return tuple(own / self.best_return for own in state.returns())

    def paid(self, states: Sequence[State]) -> np.ndarray:
        """[states, players] float32: the scores so far. A result is paid only at the end."""
        if self.payoffs.is_scored and states:
            return np.array([state.returns() for state in states], np.float32)
        return np.zeros((len(states), self.payoffs.players), np.float32)

    def expected(self, states: Sequence[State], outputs: np.ndarray) -> np.ndarray:
        """[states, players]: the returns to expect, from a network's values of those states."""
        movers = np.array([state.current_player() for state in states])
        return self.paid(states) + self.payoffs.by_player(outputs, movers)

    def to_come(self, states: Sequence[State], returns: np.ndarray) -> np.ndarray:
        """The inverse of `expected`: the values that a network should give."""
        movers = np.array([state.current_player() for state in states])
        return self.payoffs.as_outputs(returns - self.paid(states), movers)

    @functools.cached_property
    def random_scores(self) -> np.ndarray:
        """[games, players] of fixed random play: the size of a score, which declared bounds often
        miss by far. Stored models depend on how these games are played."""
        rng, scores, moves = random.Random(0), list[list[float]](), 0  # its `random` never changes
        while len(scores) < _SAMPLED_GAMES and moves < _SAMPLED_MOVES:
            state = self.initial_state()
            while not state.is_terminal() and state.move_number() < MAX_MOVES:
                if state.is_chance_node():
                    actions, odds = zip(*state.chance_outcomes(), strict=True)
                else:
                    actions, odds = tuple(state.legal_actions()), None
                state.apply_action(rng.choices(actions, odds)[0])
            scores.append(state.returns())
            moves += state.move_number()
        return np.array(scores, float)

    def margin(self, state: State) -> float:
        """Player 0's lead in points in a terminal state, scaled to [-1, 1]."""
        return self.value(state)

    def ownership(self, state: State) -> np.ndarray:
        """[O] in a terminal state: 1 for a place of player 0's, -1 for player 1's, or 0."""
        raise NotImplementedError("an encoder with `places` needs Game.ownership")

    def is_cut_off(self, state: State) -> bool:
        """Whether a terminal state was ended by a length limit, and so has no real result.

        By default that is a draw at `max_game_length`, unless the last move was the only one left,
        as it is when a board fills up. A score counts however the game has ended.
        """
        if self.payoffs.is_scored or any(self.returns(state)):
            return False
        horizon = self.parameters.get("horizon", self.parameters.get("max_game_length"))
        if horizon is not None:
            return bool(state.move_number() >= horizon)
        if state.move_number() < self.spiel.max_game_length():
            return False
        start, actions = self.retrace(state)
        turns = [n for n, move in enumerate(state.full_history()) if move.player >= 0]
        if len(turns) < max(1, self.spiel.max_game_length()):  # chance's moves do not count
            return False
        before = self.replay(actions[: turns[-1] - state.move_number()], start)
        return len(self.legal_actions(before)) > 1

    def judge(self, state: State) -> Returns | None:
        """Results by who is ahead, for a game of self-play that is cut off. Where weak players
        never reach an end, they are all that there is to learn from."""
        return None

    def adjudicate(self, state: State) -> Returns | None:
        """The result of a match's game that is cut off, if a referee could be sure of it."""
        return None

    def walk(
        self, actions: Iterable[int], start: str = "", recorded: int = 0, check: bool = True
    ) -> Iterator[State]:
        """The state before each action, and after the last. Clone those that you keep.

        A file has a move at the first `recorded` positions. People play by other rules than ours,
        so there any move that OpenSpiel allows is legal, and a game may go on after its end.
        """
        state, number = self.initial_state(start), 0
        for number, action in enumerate(actions, 1):
            if number <= recorded and state.is_terminal():
                state = self.reopen(state)
            if check and (
                state.is_terminal() or not self.allows(state, action, number <= recorded)
            ):
                raise UserError(f"move {number} (action {action}) is illegal in {self.name}")
            yield state
            state.apply_action(action)
        yield self.reopen(state) if number < recorded and state.is_terminal() else state

    def replay(self, actions: Iterable[int], start: str = "", recorded: int = 0) -> State:
        """The last state of `walk`."""
        *_, last = self.walk(actions, start, recorded)
        return last

    def retrace(self, state: State) -> tuple[str, list[int]]:
        """The start and the actions that `replay` needs. A game with set-ups overrides this."""
        return "", state.history()

    def random_action(self, state: State, rng: np.random.Generator) -> int:
        """A uniformly random move, or a roll of the dice at a chance node."""
        if state.is_chance_node():
            return draw_outcomes(state.chance_outcomes(), 1, rng)[0]
        actions = self.legal_actions(state)
        return actions[rng.integers(len(actions))]

    def casual_action(self, state: State, rng: np.random.Generator) -> int:
        """A move on the way to where self-play starts. A game may avoid plain blunders here."""
        return self.random_action(state, rng)

    def roll(self, state: State, rng: np.random.Generator) -> None:
        """Plays chance's moves, until a player is to move or the game is over."""
        while state.is_chance_node():
            state.apply_action(self.random_action(state, rng))

    def random_game(self, rng: np.random.Generator, casual: bool = False) -> State:
        """Its last state, which is terminal unless the game was too long."""
        state, move = self.initial_state(), self.casual_action if casual else self.random_action
        while not state.is_terminal() and state.move_number() < self.max_moves:
            state.apply_action(move(state, rng))
        return state

    def random_opening(self, moves: int, rng: np.random.Generator, casual: bool = False) -> State:
        """The state after random moves; fewer than asked for if one would end the game."""
        state, move = self.initial_state(), self.casual_action if casual else self.random_action
        self.roll(state, rng)
        for _ in range(moves):
            child = state.child(move(state, rng))
            self.roll(child, rng)
            if child.is_terminal():
                break
            state = child
        return state

    def match_opening(self, moves: int, rng: np.random.Generator) -> State:
        """Where a round of match games starts. A game that can tell may keep it balanced."""
        return self.random_opening(moves, rng)

    # For classical players

    def key(self, state: State) -> Hashable:
        """Equal for states with the same future. The move number rules out cycles."""
        paid = state.returns() if self.payoffs.is_scored else ()
        key = state.move_number(), state.current_player(), str(state), *paid
        # A horizon may count the players' moves alone, which no board shows.
        return (key, sum(m.player >= 0 for m in state.full_history())) if self.has_chance else key

    def heuristics(self) -> Mapping[str, Heuristic]:
        """Evaluation functions for alpha-beta search, the default first."""
        return {}


def draw_outcomes(
    outcomes: Sequence[tuple[int, float]], count: int, rng: np.random.Generator
) -> list[int]:
    """That many of a chance node's actions, each drawn by the odds."""
    odds = np.fromiter(map(operator.itemgetter(1), outcomes), float, len(outcomes)).cumsum()
    return [outcomes[i][0] for i in odds.searchsorted(rng.random(count) * odds[-1], "right")]


def side(player: int) -> int:
    """In a duel, the factor between player 0's value and `player`'s."""
    return 1 - 2 * player


@contextlib.contextmanager
def quiet_openspiel() -> Iterator[None]:
    """OpenSpiel prints every error that it raises, even one that is caught. This hides that."""
    with _STDERR:
        sys.stderr.flush()
        saved = os.dup(2)
        try:
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
