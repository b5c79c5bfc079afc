"""Notices stored games that were played before their plug-in's rules were edited."""

import itertools
import math
from collections.abc import Iterable

from azero.base.errors import UserError
from azero.plugins.catalogue import game_class
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.records import GameRecord

_GAMES = 50  # that are replayed


def check_same_rules(game: str, records: Iterable[GameRecord], place: object) -> None:
    """`place` holds the records. They are read only if the game is a user's."""
    cls = game_class(game.partition("(")[0])
    strict = cls.reopen is Game.reopen  # else its records may go where its rules do not
    if cls.origin and strict and not all(map(_replays, itertools.islice(records, _GAMES))):
        raise UserError(
            f"the games in {place} were played by other rules than those of {cls.origin}: "
            "restore the rules, or start afresh in another folder"
        )


def _replays(record: GameRecord) -> bool:
    game = load_game(record.game)
    try:
        state = game.replay(record.actions.tolist(), record.start)
    except UserError:
        return False
    if record.ending != "finished" or not record.returns:
        return True
    # Games that were stored before azero mended a game's returns have OpenSpiel's.
    values = game.value(state), state.returns()[0] / game.spiel.max_utility()
    return state.is_terminal() and any(
        math.isclose(v, record.returns[0], abs_tol=1e-3) for v in values
    )
