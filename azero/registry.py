"""From a game string to a `Game`."""

import functools
import math
import re
from importlib.metadata import entry_points
from typing import Any

import pyspiel

from azero.errors import UserError, unknown
from azero.game import Game, quiet_openspiel

_Type = pyspiel.GameType
_GAME_STRING = re.compile(r"\w+(\((\w+=[^,]+(,\w+=[^,]+)*)?\))?")


@functools.cache
def game_classes() -> dict[str, type[Game]]:
    """The classes registered under the `azero.games` entry point, by OpenSpiel's short name."""
    return {entry.name: entry.load() for entry in entry_points(group="azero.games")}


@functools.cache
def load_game(text: str) -> Game:
    """The game for an OpenSpiel game string, such as `go(board_size=9)`."""
    try:
        with quiet_openspiel():
            return _load("".join(text.split()))
    except (pyspiel.SpielError, ValueError, IndexError, MemoryError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(f"OpenSpiel cannot load {text!r}: {reason}") from None


def _load(text: str) -> Game:
    family = text.partition("(")[0]
    types = {game_type.short_name: game_type for game_type in pyspiel.registered_games()}
    if family not in types:
        raise unknown("game", family, types)
    if text.count("(") != text.count(")") or not _GAME_STRING.fullmatch(text):
        raise UserError(f"bad game {text!r}: write name(key=value,key=value)")
    cls = game_classes().get(family, Game)
    given = pyspiel.game_parameters_from_string(text)
    del given["name"]
    defaults = types[family].parameter_specification
    parameters = {key: _parameter(cls, key, value, defaults) for key, value in given.items()}
    spiel = pyspiel.load_game(family, parameters)
    if reason := unsuitable(spiel):
        raise UserError(
            f"{text} is unsuitable: it has {reason}. azero plays two-player, zero-sum, "
            "turn-taking games of perfect information."
        )
    return cls(spiel, _shortest_name(spiel, parameters, defaults))


def _parameter(cls: type[Game], key: str, value: Any, defaults: dict[str, Any]) -> Any:
    if key not in defaults:
        raise unknown("game parameter", key, defaults)
    default = defaults[key]
    if type(default) is float and type(value) is int:
        value = float(value)
    if type(value) is not type(default) and default is not None:
        raise UserError(f"bad game parameter {key}={value}: expected a value like {default!r}")
    # OpenSpiel can crash on a size of zero or less.
    size = type(default) is int and default > 0
    least, most = cls.limits.get(key, (1 if size else -math.inf, math.inf))
    if type(value) in (int, float) and not least <= value <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UserError(f"bad game parameter {key}={value}: it must be {allowed}")
    return value


def unsuitable(spiel: pyspiel.Game) -> str:
    """Why AlphaZero cannot play a game; empty if it can."""
    kind, players = spiel.get_type(), spiel.num_players()
    sequential = kind.dynamics == _Type.Dynamics.SEQUENTIAL
    faults = {
        "simultaneous moves": not sequential,
        "hidden information": sequential
        and kind.information != _Type.Information.PERFECT_INFORMATION,
        f"{players} player{'s' * (players != 1)}": players != 2,
    }
    lesser_faults = {
        "returns that do not sum to zero": kind.utility != _Type.Utility.ZERO_SUM,
        "chance moves with unknown odds": kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC,
        "no observation tensor": not kind.provides_observation_tensor,
    }
    found = [f for f in faults if faults[f]] or [f for f in lesser_faults if lesser_faults[f]]
    return " and ".join(found)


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
