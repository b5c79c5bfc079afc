"""Notices stored games and models that were made before their plug-in's rules were edited."""

import functools
import itertools
import random
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from azero.base.errors import UserError
from azero.plugins.catalogue import game_class
from azero.plugins.registry import load_game
from azero.rules.game import Game, quiet_openspiel
from azero.rules.records import GameRecord

_GAMES = 50  # that are replayed
_MOVES, _MOVES_A_GAME = 4000, 1000  # of the random games that stand for the rules


class PluginMark(NamedTuple):
    """What a model remembers of the plug-ins that it was made with."""

    files: str  # their names alone, for messages
    game: str
    checksums: list[int | None]  # of fixed random games; None where the plug-in failed

    @classmethod
    def of(cls, game: Game) -> Self | None:
        files = " and ".join(Path(path).name for path in game.origin.split(" with "))
        return cls(files, game.name, _checksums(game)) if game.origin else None

    def has_same_rules(self) -> bool:
        pairs = zip(self.checksums, _checksums(load_game(self.game)), strict=False)
        return all(then == now or None in (then, now) for then, now in pairs)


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
    found = [game.returns(state)]
    if game.payoffs.is_duel:
        found.append(tuple(own / game.spiel.max_utility() for own in state.returns()))
    same = (len(r) == record.players and np.allclose(r, record.returns, 1e-5, 1e-3) for r in found)
    return state.is_terminal() and any(same)


@functools.cache
def _checksums(game: Game) -> list[int | None]:
    """Stored models depend on how these games are played and summed."""
    checksums, moves = list[int | None](), 0
    while len(checksums) < _GAMES and moves < _MOVES:
        try:
            with quiet_openspiel():
                facts = list(_random_game(game, random.Random(len(checksums))))
        except Exception:  # a rare fault is for real play to report, and its mend changes no rule
            checksums.append(None)
        else:
            checksums.append(zlib.crc32(repr(facts).encode()))
            moves += len(facts)
    return checksums


def _random_game(game: Game, rng: random.Random) -> Iterator[list[float]]:
    """Each mover with its choices, any odds, and the returns."""
    state = game.initial_state()
    while not state.is_terminal() and state.move_number() < _MOVES_A_GAME:
        odds = dict(sorted(state.chance_outcomes())) if state.is_chance_node() else {}
        actions = list(map(int, odds or game.legal_actions(state)))
        yield [int(state.current_player()), *actions, *(round(float(p), 6) for p in odds.values())]
        state.apply_action(actions[int(rng.random() * len(actions))])  # `random` never changes
    if state.is_terminal():
        yield [round(float(own), 6) + 0.0 for own in state.returns()[: game.payoffs.outputs]]
