"""The interface of everything that chooses moves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from azero.base.parts import Part
from azero.base.settings import Settings
from azero.rules.game import Game, State


class Forfeit(Exception):
    """The player cannot go on with this game, and loses it. The message says why."""


class Resignation(Forfeit):
    """The player gives up of its own accord."""


class Advice(NamedTuple):
    """What a teacher says of a position."""

    action: int  # the move that it plays
    actions: np.ndarray  # [A] ascending: those that it thinks well of
    policy: np.ndarray  # [A] their shares
    value: float = np.nan  # for the mover, if it has a search to tell
    margin: float = np.nan  # the mover's expected lead, on the scale of `Game.margin`
    ownership: np.ndarray | None = None  # [O] likewise, from 1 for the mover's places to -1
    values: np.ndarray | None = None  # [players] by player, if it can tell more than `value`

    def by_player(self, game: Game, state: State) -> np.ndarray:
        """[players]: its values of that state, with NaN for those that it cannot tell."""
        if self.values is not None:
            return self.values
        values = np.full(game.payoffs.players, -self.value if game.payoffs.is_duel else np.nan)
        values[state.current_player()] = self.value
        return values

    @classmethod
    def among(cls, action: int, equals: Sequence[int]) -> "Advice":
        return cls(action, np.array(equals, np.int32), np.full(len(equals), 1 / len(equals)))


class Player(Part, ABC):
    """Chooses moves, for many games at once. One with a `name` can be named in any command."""

    kind = "player"
    Options: ClassVar[type[Settings]] = Settings
    """What may follow the colon in its name."""
    batch: ClassVar[int] = 256
    """The most games that it should play at once. A player that can forfeit must have 1."""
    remembers: ClassVar[bool] = True
    """Whether the games that it has played may change its later moves."""
    may_change: ClassVar[bool] = False
    """Whether its fingerprint can change in ordinary use, as a served run's does."""

    def __init__(self, game: Game, options: Any) -> None:
        """Raises `UserError` if it cannot play this game."""
        self.game, self.options = game, options
        self.simulations = 0  # of network-guided search, so far

    @abstractmethod
    def choose(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[int]:
        """A legal move for each state. All randomness comes from that state's generator."""

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        """Like `choose`, with all the moves that it finds good, as far as it can tell."""
        return [Advice.among(action, [action]) for action in self.choose(states, rngs)]

    def fingerprint(self) -> bytes:
        """Changes with whatever outside azero chooses the moves. Empty if there is nothing."""
        return b""

    def close(self) -> None:
        """Releases what the player holds, such as an engine's process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SerialPlayer(Player):
    """A player that gains nothing from batches."""

    def choose(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[int]:
        return [self.move(state, rng) for state, rng in zip(states, rngs, strict=True)]

    @abstractmethod
    def move(self, state: State, rng: np.random.Generator) -> int: ...


class RulePlayer(SerialPlayer):
    """A player that picks uniformly among the moves that its rules find best."""

    @abstractmethod
    def best_moves(self, state: State) -> Sequence[int]:
        """In ascending order."""

    def move(self, state: State, rng: np.random.Generator) -> int:
        return _pick(self.best_moves(state), rng)

    def advise(self, states: Sequence[State], rngs: Sequence[np.random.Generator]) -> list[Advice]:
        best = zip(map(self.best_moves, states), rngs, strict=True)
        return [Advice.among(_pick(moves, rng), moves) for moves, rng in best]


def _pick(moves: Sequence[int], rng: np.random.Generator) -> int:
    return moves[int(rng.integers(len(moves)))]
