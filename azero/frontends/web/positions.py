"""A game so far as the page sends it, and a position as the page shows it."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from azero.base.errors import UserError
from azero.base.points import points
from azero.base.settings import Settings
from azero.frontends.serving.access import MAX_NAME, MAX_START
from azero.frontends.views.diagram import plain
from azero.frontends.views.endings import played_on, result_of
from azero.frontends.views.grid import picture_of
from azero.frontends.views.names import name_of, opener, sides
from azero.rules.game import Game, State
from azero.rules.game_trees import MAX_DEPTH, Node
from azero.rules.payoffs import Returns
from azero.rules.picture import Picture
from azero.rules.records import GameRecord

Json = dict[str, Any]
Viewer = Annotated[int, Field(ge=0, lt=100)]


class GameSoFar(Settings):
    game: str = Field(max_length=MAX_NAME)
    start: str = Field("", max_length=MAX_START)
    actions: list[int] = Field([], max_length=MAX_DEPTH)
    recorded: int = Field(0, ge=0)
    """A file has a move at so many of the first positions, where it may follow other rules."""

    @classmethod
    def of(cls, record: GameRecord) -> "GameSoFar":
        actions = record.actions.tolist()
        if len(actions) > MAX_DEPTH:
            raise UserError(f"it is over the limit of {MAX_DEPTH:,} moves")
        return cls(game=record.game, start=record.start, actions=actions, recorded=len(actions))

    def states(self, game: Game) -> Iterator[State]:
        """Before each action, and after the last. Each is good only until the next is asked for."""
        return game.walk(self.actions, self.start, self.recorded)

    def state(self, game: Game) -> State:
        return played_on(game, game.replay(self.actions, self.start, self.recorded))


def describe(game: Game, line: GameSoFar, ply: int | None, viewer: int | None) -> Json:
    """The position after `ply` of the line's actions, with the names of all of them."""
    ply = len(line.actions) if ply is None else min(ply, len(line.actions))
    played = []
    for number, state in enumerate(line.states(game)):
        if number == ply:
            shown = played_on(game, state.clone())
        if number < len(line.actions):
            node = Node.of_move(game, state, line.actions[number], number)
            played.append({"name": node.name, "player": node.player, "number": node.number})
    viewer = viewer_of(game, viewer)
    picture, over = picture_of(game, shown, viewer), shown.is_terminal()
    legal = [] if over else game.legal_actions(shown)
    return {
        **board(game, shown, picture),
        "viewer": viewer,
        "mover": None if over else "chance" if shown.is_chance_node() else shown.current_player(),
        **result(result_of(game, shown)[0]),
        "number": "" if over else game.move_number(shown),
        "moves": [move(game, shown, picture, action) for action in legal],
        "played": played,
    }


def viewer_of(game: Game, asked: int | None) -> int:
    if asked is not None and asked >= game.payoffs.players:
        raise UserError(f"bad viewer: {game.name} has no player {asked}")
    return opener(game) if asked is None else asked


def result(returns: Returns | None) -> Json:
    return {"value": returns[0] if returns else None, "returns": returns}


def board(game: Game, state: State, picture: Picture | None) -> Json:
    """All that is needed to show a position."""
    paid = list(map(points, game.paid([state])[0].tolist())) if game.payoffs.is_scored else []
    facts = {"scored": game.payoffs.is_scored, "shared": game.payoffs.is_shared}
    score = f"Score: {', '.join(paid)}" if paid else ""
    if picture is None:
        return {"sides": sides(game), "text": plain(game.draw(state)), "caption": score, **facts}
    drawn = {"box": picture.box, "shapes": picture.shapes, "places": picture.places}
    return {"sides": picture.sides, "caption": picture.caption or score, **facts, **drawn}


def move(game: Game, state: State, picture: Picture | None, action: int) -> Json:
    """With its spots and preview, if it is on the board."""
    shown = picture.moves.get(action) if picture else None
    name = name_of(game, state, action)
    return {"action": action, "name": name, **(shown._asdict() if shown else {})}
