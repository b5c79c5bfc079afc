"""The games and players that the page offers. A request can name no others."""

import contextlib
import functools
import logging
from pathlib import Path

from azero.base.errors import BrokenRule, UserError
from azero.base.files import stamp_of
from azero.frontends.serving.access import families
from azero.frontends.serving.shelf import Entry, Shelf
from azero.frontends.views.names import opener, sides
from azero.frontends.views.ownership import has_ownership
from azero.frontends.web.positions import Json
from azero.networks.model import Model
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
        except (UserError, BrokenRule) as error:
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
    models = shelf.models_for(game)
    shipped = {entry.game for entry in models if entry.kind == "shipped"}
    own = [entry.game for entry in sorted(models, key=_age)]
    return {
        "family": game.family,
        "title": game.spiel.get_type().long_name,
        "drawn": game.picture(game.initial_state(), 0) is not None,
        "pretrained": bool(shipped),
        "boards": list(boards.items()),
        "board": [*(name for name in boards if name in shipped), *own, *boards][0],
    }


def newest_model(shelf: Shelf) -> Json | None:
    """Of the runs and files that the page was started on."""
    own = [entry for entry in shelf.entries.values() if entry.kind in ("run", "file")]
    newest = min(own, key=_age, default=None)
    return {"name": newest.name, "game": newest.game} if newest else None


def _age(entry: Entry) -> int:
    return -(stamp_of(entry.path) or (0,))[0]


def players(game: Game, shelf: Shelf) -> Json:
    models, fits = [], dict[tuple[str, str], bool]()
    for e in shelf.models_for(game):
        run = e.name.rpartition("@")[0] if e.kind == "checkpoint" else e.name
        if (key := (run, e.game)) not in fits:
            fits[key] = e.game == game.name or _fits(e.path, e.game, game)
        facts = {"name": e.name, "kind": e.kind, "game": e.game, "steps": e.steps}
        models.append(facts | {"fits": fits[key]})
    return {
        "models": models,
        "opponents": list(opponents(game)),
        "sides": sides(game),
        "opener": opener(game),
        "scored": game.payoffs.is_scored,
        "ownership": has_ownership(game),
        "rolls_first": game.initial_state().is_chance_node(),
    }


@functools.lru_cache(4096)
def _fits(model: Path, trained_on: str, game: Game) -> bool:
    """Whether it can play on a board other than its own."""
    try:
        Model.load(model).bind(game)
    except UserError:
        return False
    return True


@functools.lru_cache(64)
def opponents(game: Game) -> dict[str, PlayerSpec]:
    """The fixed ones that can play here, by name."""
    found = {}
    for name in (*game.ladder, *game.extra_opponents):
        with contextlib.suppress(UserError):
            found[name] = parse_player(name, game)
    return found
