"""The random games that the checks share."""

import functools
from dataclasses import dataclass, field

import numpy as np

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder
from azero.rules.game import Game, State
from azero.rules.generic_encoder import GenericEncoder


class Broken(Exception):
    """A rule of the interface is broken. The message says which."""


class Doubtful(Exception):
    """It will run, but something may cost strength."""


def require(holds: object, rule: str, state: State | None = None) -> None:
    if not holds:
        raise Broken(rule if state is None else f"{rule} ({after(state)})")


def after(state: State) -> str:
    history = state.history()
    if len(history) > 12:
        return f"after {len(history)} actions, the last of them {history[-3:]}"
    return f"after the actions {history}" if history else "at the start"


@dataclass
class Trial:
    game: Game
    encoder_name: str
    seed: int
    moves: int  # the budget: no game is begun after this many
    games: list[list[State]] = field(default_factory=list)  # every state; `check_rules` plays them

    @functools.cached_property
    def encoder(self) -> Encoder:
        return self.game.encoder(self.encoder_name)

    @property
    def name(self) -> str:
        """Of the class that the user must mend."""
        if isinstance(self.encoder, GenericEncoder):
            return "the game's observer, through GenericEncoder"
        return type(self.encoder).__name__

    @functools.cached_property
    def turns(self) -> list[tuple[int, int]]:
        """The game and the move number of each state with a player to move."""
        states = ((g, n, s) for g, game in enumerate(self.games) for n, s in enumerate(game))
        return [(g, n) for g, n, state in states if state.current_player() >= 0]

    @functools.cached_property
    def states(self) -> list[State]:
        return [self.games[g][n] for g, n in self.turns]

    @functools.cached_property
    def movers(self) -> np.ndarray:
        return np.array([state.current_player() for state in self.states])

    @functools.cached_property
    def legal(self) -> Ragged:
        return self.game.all_legal_actions(self.states)

    @functools.cached_property
    def positions(self) -> np.ndarray:
        return self.encoder.observe(self.states)

    def spread(self, count: int) -> list[int]:
        """Up to that many rows of `states`, from all over."""
        rows = np.random.default_rng(self.seed).permutation(len(self.states))
        return sorted(rows[:count].tolist())
