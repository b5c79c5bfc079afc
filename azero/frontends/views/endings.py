"""The end of a game, as people see it."""

from azero.rules.game import Game, State


def can_reopen(game: Game) -> bool:
    return type(game).reopen is not Game.reopen


def played_on(game: Game, state: State) -> State:
    """People do not stop at a length limit, where the game has a way to go on."""
    cut_off = state.is_terminal() and can_reopen(game) and game.is_cut_off(state)
    return game.reopen(state) if cut_off else state


def result_of(game: Game, state: State) -> tuple[float | None, str]:
    """Player 0's return, if there is one, and the ending as a record has it."""
    if not (state := played_on(game, state)).is_terminal():
        return None, "no result"
    if game.is_cut_off(state):
        return None, "cut off"
    if count := game.count(state):
        return count.value, "counted"
    return game.value(state), "finished"
