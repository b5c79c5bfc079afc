"""The end of a game, as people see it."""

from collections.abc import Sequence

from azero.base.points import points
from azero.rules.game import Game, State
from azero.rules.payoffs import Returns, winners, zero_sum


def can_reopen(game: Game) -> bool:
    return type(game).reopen is not Game.reopen


def played_on(game: Game, state: State) -> State:
    """People do not stop at a length limit, where the game has a way to go on."""
    cut_off = state.is_terminal() and can_reopen(game) and game.is_cut_off(state)
    return game.reopen(state) if cut_off else state


def result_of(game: Game, state: State) -> tuple[Returns | None, str]:
    """The returns, if there are any, and the ending as a record has it."""
    if not (state := played_on(game, state)).is_terminal():
        return None, "no result"
    if game.is_cut_off(state):
        return None, "cut off"
    if count := game.count(state):
        return zero_sum(count.value), "counted"
    return game.returns(state), "finished"


def verdict(game: Game, returns: Returns, sides: Sequence[str]) -> str:
    if game.payoffs.is_shared:
        return f"A score of {points(returns[0])}"
    best = [sides[player] for player in winners(returns)]
    if len(best) == len(sides):
        text = "A draw"
    else:
        text = f"{' and '.join(best)} {'wins' if len(best) == 1 else 'win'}"
    return f"{text}: {', '.join(map(points, returns))}" if game.payoffs.is_scored else text
