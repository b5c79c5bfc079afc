"""From a game string to a `Game`."""

import functools
import math
import re
from typing import Any

import pyspiel

from azero.base.errors import UserError, unknown
from azero.plugins import blame
from azero.plugins.catalogue import game_class
from azero.plugins.contract import enforce
from azero.rules.game import Game, quiet_openspiel

_Type = pyspiel.GameType
_GAME_STRING = re.compile(r"\w+(\((\w+=[^,]+(,\w+=[^,]+)*)?\))?")


class Unsuitable(UserError):
    """A game that exists, but that AlphaZero cannot play."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def load_game(text: str) -> Game:
    """The game for an OpenSpiel game string: `name` or `name(key=value,...)`."""
    return _checked(open_game(text))


def open_game(text: str) -> Game:
    """Like `load_game`, but a plug-in's game is taken on trust."""
    compact = "".join(text.split())
    return _open(compact, game_class(compact.partition("(")[0]))


@functools.cache
def _checked(game: Game) -> Game:
    if game.origin:
        enforce(game)
        blame.games.append(game)
    elif game.name != game.family:
        enforce(game, last="rules")  # OpenSpiel accepts parameters that leave nothing to play
    return game


@functools.cache
def _open(text: str, cls: type[Game]) -> Game:
    try:
        with quiet_openspiel():
            return _load(text, cls)
    except UserError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        place = _prefix(blame.location(error) or cls.origin)
        message = f"{place}OpenSpiel cannot load {text!r}: {reason}"
        raise Unsuitable(message, message if cls.origin else "a need for parameters") from None


def _load(text: str, cls: type[Game]) -> Game:
    family = text.partition("(")[0]
    types = {game_type.short_name: game_type for game_type in pyspiel.registered_games()}
    if family not in types and cls.origin:
        raise UserError(f"{cls.origin}: it must call pyspiel.register_game for {family!r}")
    if family.endswith(".py"):
        raise UserError(f"{text} is a file: give it as --plugin, and its game's short name as GAME")
    if "/" in family or family.endswith(".safetensors"):
        raise UserError(
            f"{text} is a path, where the name of a game belongs: see --help for the order. "
            "A run resumes with azero train GAME --out RUN."
        )
    if family not in types:
        error = unknown("game", family, types, likeness=0.55)
        raise UserError(
            f"{error} See azero games; one of your own needs --plugin FILE, or load_plugin."
        )
    if text.count("(") != text.count(")") or not _GAME_STRING.fullmatch(text):
        raise UserError(f"bad game {text!r}: write name(key=value,key=value)")
    given = pyspiel.game_parameters_from_string(text)
    del given["name"]
    defaults = types[family].parameter_specification
    parameters = {key: _parameter(cls, key, value, defaults) for key, value in given.items()}
    spiel = pyspiel.load_game(family, parameters)
    if reason := _why_unsuitable(spiel, cls):
        raise Unsuitable(
            f"{_prefix(cls.origin)}{text} is unsuitable: it has {reason}. azero plays turn-taking "
            "games of perfect information.",
            reason,
        )
    return cls(spiel, _shortest_name(spiel, parameters, defaults))


def _prefix(place: str) -> str:
    return f"{place}: " if place else ""


def _parameter(cls: type[Game], key: str, value: Any, defaults: dict[str, Any]) -> Any:
    if key not in defaults:
        raise unknown("game parameter", key, defaults)
    default = defaults[key]
    if type(default) is float and type(value) is int:
        value = float(value)
    if type(value) is not type(default) and default is not None:
        raise UserError(f"bad game parameter {key}={value}: expected a value like {default!r}")
    # OpenSpiel can crash on a size of zero or less.
    is_size = type(default) is int and default > 0
    least, most = cls.limits.get(key, (1 if is_size else -math.inf, math.inf))
    if type(value) in (int, float) and not least <= value <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UserError(f"bad game parameter {key}={value}: it must be {allowed}")
    return value


def _why_unsuitable(spiel: pyspiel.Game, cls: type[Game]) -> str:
    """Why AlphaZero cannot play a game; empty if it can."""
    kind = spiel.get_type()
    if kind.dynamics != _Type.Dynamics.SEQUENTIAL:
        return "simultaneous moves"
    if kind.information != _Type.Information.PERFECT_INFORMATION:
        return "hidden information"
    faults = []
    if kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC and not cls.repeatable:
        faults.append("chance moves with unknown odds")
    if not (kind.provides_observation_tensor or cls.encoders):
        faults.append("no observation tensor or encoder")
    return " and ".join(faults)


def _shortest_name(spiel: pyspiel.Game, given: dict[str, Any], defaults: dict[str, Any]) -> str:
    """The game string without redundant parameters, so that equal games have equal names."""
    family = spiel.get_type().short_name
    for key in sorted(given):
        fewer = {k: v for k, v in given.items() if k != key}
        if given[key] == defaults[key] and (
            pyspiel.load_game(family, fewer).get_parameters() == spiel.get_parameters()
        ):
            given = fewer
    return pyspiel.game_parameters_to_string({"name": family, **given}).removesuffix("()")
