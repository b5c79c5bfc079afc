"""The loop that plays games between any players, and the rule for how a game has ended."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from azero.base.errors import UserError
from azero.rules.game import Game, State
from azero.rules.payoffs import Returns
from azero.rules.player import Forfeit, Player, Resignation
from azero.rules.records import FORFEIT, GameRecord


class End(NamedTuple):
    returns: Returns | None  # None if the game has no result
    ending: str  # as a record has it


def end_of(game: Game, state: State, too_long: bool) -> End | None:
    """None if the game goes on."""
    over = state.is_terminal()
    if over and not game.is_cut_off(state):
        return End(game.returns(state), "finished")
    return End(None, "cut off") if over or too_long else None


def given_up(game: Game, state: State) -> Returns:
    """The returns if the mover gives up: it loses, or gets the least score that the game has."""
    players, mover = game.payoffs.players, state.current_player()
    if not game.payoffs.is_scored:
        return tuple(-1.0 if player == mover else 1 / (players - 1) for player in range(players))
    returns, least = list(game.returns(state)), game.spiel.min_utility()
    returns[mover] = least if np.isfinite(least) else returns[mover]
    return tuple(returns)


class Table:
    """One game in progress. The players' randomness comes from `rng`, and by default chance's."""

    def __init__(
        self,
        game: Game,
        state: State,
        rng: np.random.Generator,
        dice: np.random.Generator | None = None,
    ) -> None:
        self.game, self.state, self.rng, self._dice = game, state, rng, dice or rng
        self.end: End | None = None

    def seat_to_move(self) -> int:
        """Which of the movers in `play` is to move. Here the first plays all sides."""
        return 0

    def play(self, action: int) -> None:
        self.state.apply_action(action)
        self.game.roll(self.state, self._dice)
        self.end = end_of(self.game, self.state, self.state.move_number() >= self.game.max_moves)

    def forfeit(self, reason: Forfeit) -> None:
        ending = "resigned" if isinstance(reason, Resignation) else f"{FORFEIT}{reason}"
        self.end = End(given_up(self.game, self.state), ending)

    def record(self) -> GameRecord:
        assert self.end
        return GameRecord.of_game(self.game, self.state.history(), *self.end)


T = TypeVar("T", bound=Table)


def play(tables: list[T], movers: Sequence[Callable[[list[T]], list[int]]]) -> Iterator[list[T]]:
    """Yields after each batch of moves, with the games that it ended: a caller can pause there."""
    while tables := [table for table in tables if not table.end]:
        for seat, choose in enumerate(movers):
            waiting = [table for table in tables if not table.end and table.seat_to_move() == seat]
            try:
                actions = choose(waiting) if waiting else []
            except Forfeit as reason:
                (table,) = waiting
                table.forfeit(reason)
            else:
                for table, action in zip(waiting, actions, strict=True):
                    table.play(action)
            yield [table for table in waiting if table.end]


def moves_of(player: Player) -> Callable[[Sequence[Table]], list[int]]:
    """The player as a mover for `play`. It may be a user's, so its moves are checked."""

    def choose(tables: Sequence[Table]) -> list[int]:
        actions = player.choose([t.state for t in tables], [t.rng for t in tables])
        for table, action in zip(tables, actions, strict=True):
            check_move(type(player).__name__, player.game, table.state, action)
        return actions

    return choose


def check_move(player: str, game: Game, state: State, action: object) -> None:
    if isinstance(action, int | np.integer) and game.allows(state, int(action), leniently=True):
        return
    raise UserError(f"{player} chose {action!r}, which is no legal action after {state.history()}")
