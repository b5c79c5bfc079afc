"""The names of a game's moves and sides, for any game."""

import itertools

from azero.frontends.views.grid import picture_of
from azero.rules.game import Game, State

_COLOURS = "#2b7de0", "#e0533f", "#1f9d55", "#d9a400", "#8a4fd0", "#16a3b0"  # without a picture


def name_of(game: Game, state: State, action: int) -> str:
    if state.is_chance_node():
        return state.action_to_string(action)
    return game.format_action(state, action)


def sides(game: Game) -> list[tuple[str, str]]:
    """The name and colour of each player."""
    if picture := picture_of(game, game.initial_state(), 0):
        return list(picture.sides)
    names = zip(map(game.side_name, range(game.payoffs.players)), itertools.cycle(_COLOURS))
    return [(name[:1].upper() + name[1:], colour) for name, colour in names]


def opener(game: Game) -> int:
    """The player that usually moves first."""
    state = game.initial_state()
    while state.is_chance_node() and state.move_number() < 100:
        state.apply_action(state.legal_actions()[0])
    return max(0, state.current_player())
