"""The games and players that the page offers. A request can name no others."""

import contextlib
import functools
import logging

from azero.base.errors import UserError
from azero.frontends.serving.access import families
from azero.frontends.serving.shelf import Shelf
from azero.frontends.views.names import opener, sides
from azero.frontends.views.ownership import has_ownership
from azero.frontends.web.positions import Json
from azero.players.names import PlayerSpec, parse_player
from azero.plugins.blame import blaming
from azero.plugins.registry import Unsuitable, load_game
from azero.rules.game import Game

log = logging.getLogger(__name__)


def games(shelf: Shelf) -> list[Json]:
    """Those with a picture first."""
    found = []
    for family in families():
        try:
            with blaming():
                found.append(_entry(load_game(family), shelf))
        except UserError as error:
            if not isinstance(error, Unsuitable):
                log.warning("%s is left out: %s", family, error)
    return sorted(found, key=lambda entry: (not entry["drawn"], entry["title"].lower()))


def _entry(game: Game, shelf: Shelf) -> Json:
    boards = {load_game(text).name: label for label, text in game.boards.items()}
    boards = boards or {game.name: "standard"}
    for text in sorted(shelf.games):
        family, _, parameters = text.removesuffix(")").partition("(")
        if family == game.family:
            boards.setdefault(text, parameters.replace(",", ", ") or "standard")
    shipped = {entry.game for entry in shelf.models_for(game) if entry.kind == "shipped"}
    return {
        "family": game.family,
        "title": game.spiel.get_type().long_name,
        "drawn": game.picture(game.initial_state(), 0) is not None,
        "pretrained": bool(shipped),
        "boards": list(boards.items()),
        "board": next((name for name in boards if name in shipped), next(iter(boards))),
    }


def players(game: Game, shelf: Shelf) -> Json:
    models = [
        {"name": e.name, "kind": e.kind, "game": e.game, "steps": e.steps}
        for e in shelf.models_for(game)
    ]
    return {
        "models": models,
        "opponents": list(opponents(game)),
        "sides": sides(game),
        "opener": opener(game),
        "ownership": has_ownership(game),
    }


@functools.lru_cache(64)
def opponents(game: Game) -> dict[str, PlayerSpec]:
    """The fixed ones that can play here, by name."""
    found = {}
    for name in (*game.ladder, *game.extra_opponents):
        with contextlib.suppress(UserError):
            found[name] = parse_player(name, game)
    return found
