"""The names of a game's moves and sides, for any game."""

from azero.frontends.views.grid import picture_of
from azero.rules.game import Game, State

_COLOURS = "#2b7de0", "#e0533f"  # of the sides of a game without a picture


def name_of(game: Game, state: State, action: int) -> str:
    if state.is_chance_node():
        return state.action_to_string(action)
    return game.format_action(state, action)


def sides(game: Game) -> list[tuple[str, str]]:
    """The name and colour of players 0 and 1."""
    if picture := picture_of(game, game.initial_state(), 0):
        return list(picture.sides)
    names = map(game.side_name, (0, 1))
    return [(n[:1].upper() + n[1:], colour) for n, colour in zip(names, _COLOURS, strict=True)]


def opener(game: Game) -> int:
    """The player that usually moves first."""
    state = game.initial_state()
    while state.is_chance_node() and state.move_number() < 100:
        state.apply_action(state.legal_actions()[0])
    return max(0, state.current_player())
