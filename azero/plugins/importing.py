"""Runs a plug-in's code, and finds out what it defines."""

import contextlib
import importlib
import inspect
import logging
import re
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import pyspiel

from azero.base.errors import UserError
from azero.base.parts import Part, is_own
from azero.plugins.blame import describe, is_installed, location
from azero.rules.encoder import Encoder
from azero.rules.game import Game, quiet_openspiel
from azero.rules.player import Player

log = logging.getLogger(__name__)

TABLES = "players", "suites", "problem_readers", "record_readers", "limits"  # a game's mappings
_MEMBERS: dict[str, tuple[Any, str]] = {  # the type that each must have, also in words
    **dict.fromkeys(TABLES, (Mapping, "a dict")),
    "ladder": (tuple | list, "a tuple of players' names"),
    "opening_moves": (int, "a whole number"),
    "encoder": (Callable, "left alone: list your encoders in `encoders`"),
}


class Source(NamedTuple):
    module: str  # the name that it is imported under
    path: Path  # its file, or its package's folder


class Plugin(NamedTuple):
    source: Source
    classes: dict[str, type[Game]]  # by family


def import_plugin(source: Source, attribute: str = "", family: str = "") -> Plugin:
    """An entry point gives the `family`, and may name one class as `attribute`."""
    registered: list[str] = []
    try:
        with _noting(registered), contextlib.redirect_stdout(sys.stderr):
            module = _execute(source)
            found = [getattr(module, attribute)] if attribute else list(vars(module).values())
    except (Exception, SystemExit) as error:
        place = location(error, [source.path]) or source.path
        raise UserError(f"a plug-in fails to import: {place}: {describe(error)}") from error
    try:
        classes = _classes(found, registered, family, named=bool(attribute))
    except UserError as error:
        raise UserError(f"{source.path}: {error}") from None
    parts = [each for each in found if _extends(each, Part) and not is_own(each.__module__)]
    if not classes and not family:  # perhaps the user has imported it already
        names, package = pyspiel.registered_names(), f"{source.module}."
        classes = {name: Game for name in names if f"{_home(name)}.".startswith(package)}
        if not classes and not any(part.name for part in parts):
            raise UserError(
                f"{source.path}: it adds nothing. A plug-in calls pyspiel.register_game, or "
                "defines a subclass of azero.Game with a `family` and its `encoders`, or a "
                "network, loss, optimiser, rule of search or player with a `name`."
            )
    used = [encoder for cls in classes.values() for encoder in cls.encoders]
    for each in found:
        own = _extends(each, Encoder) and each.__module__ == module.__name__
        if own and not any(issubclass(encoder, each) for encoder in used):
            log.warning(
                "%s: %s is unused: list it in a Game's `encoders`", source.path, each.__name__
            )
    return Plugin(source, classes)


def modules_beside(path: Path) -> dict[str, Path]:
    """The imported modules that Python finds in the folder that holds a plug-in."""
    if is_installed(path):
        return {}
    found = {}
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and not is_own(name):
            home = path.parent / top
            if Path(file).is_relative_to(home) or file == f"{home}.py":
                found[name] = Path(file)
    return found


def _execute(source: Source) -> types.ModuleType:
    """A loose file has a name of its own, so it may be called `random.py` or `my-game.py`."""
    loose = source.path.is_file() and source.module.partition(".")[0] != source.path.stem
    if source.path.is_absolute() and str(source.path.parent) not in sys.path:
        sys.path.append(str(source.path.parent))
    importlib.invalidate_caches()
    if not loose:
        return importlib.import_module(source.module)
    module = sys.modules[source.module] = types.ModuleType(source.module)
    module.__file__ = str(source.path)
    exec(compile(source.path.read_bytes(), source.path, "exec"), vars(module))
    return module


@contextlib.contextmanager
def _noting(names: list[str]) -> Iterator[None]:
    """Notes the games that are registered. OpenSpiel would let one replace a game of its own."""
    register = pyspiel.register_game

    def checked(kind: pyspiel.GameType, factory: Callable[..., pyspiel.Game]) -> None:
        if not re.fullmatch(r"\w+", kind.short_name):
            raise UserError("a short_name must be letters, digits and underscores")
        known = kind.short_name in pyspiel.registered_names()
        if known and _home(kind.short_name).startswith("pyspiel"):
            raise UserError(f"OpenSpiel has a game {kind.short_name!r}: choose another short_name")
        register(kind, factory)
        names.append(kind.short_name)

    with mock.patch.object(pyspiel, "register_game", checked):
        yield


def _home(family: str) -> str:
    """The module of a registered game's class."""
    try:
        with quiet_openspiel():
            return type(pyspiel.load_game(family)).__module__
    except Exception as error:  # it needs parameters, or it is an earlier draft of a plug-in
        return "pyspiel" if isinstance(error, pyspiel.SpielError) else ""


def _classes(
    found: list[Any], registered: list[str], entry: str, named: bool
) -> dict[str, type[Game]]:
    """A game that is only registered with OpenSpiel gets the plain class."""
    defined = [
        cls for cls in found if _extends(cls, Game) and (named or not is_own(cls.__module__))
    ]
    classes: dict[str, type[Game]] = dict.fromkeys(registered, Game)
    for cls in defined:
        family = cls.family or entry
        if not family and any(other is not cls and issubclass(other, cls) for other in defined):
            continue  # only a base
        if family not in pyspiel.registered_names():
            raise UserError(
                f"{cls.__name__}.family must be the short name of an OpenSpiel game, not "
                f"{family!r}. A new game calls pyspiel.register_game when it is imported."
            )
        if not issubclass(cls, classes.get(family, Game)):
            raise UserError(f"it has two classes for {family}: keep one")
        _check_members(cls)
        classes[family] = cls
    return classes


def _check_members(cls: type[Game]) -> None:
    name, encoders, players = cls.__name__, cls.encoders, cls.players
    if not isinstance(encoders, tuple | list) or not all(_extends(e, Encoder) for e in encoders):
        raise UserError(f"{name}.encoders must be a tuple of subclasses of azero.Encoder")
    for key, (kind, in_words) in _MEMBERS.items():
        if not isinstance(getattr(cls, key), kind):
            raise UserError(f"{name}.{key} must be {in_words}")
    if not all(_extends(player, Player) for player in players.values()):
        raise UserError(f"{name}.players must be a dict of subclasses of azero's Player")
    for member in (*encoders, *players.values()):
        if inspect.isabstract(member):
            missing = " and ".join(sorted(member.__abstractmethods__))
            raise UserError(f"{member.__name__} must define {missing}")
    for encoder in encoders:
        if not (text := getattr(encoder, "name", "")) or not isinstance(text, str):
            raise UserError(f"{encoder.__name__} must have a `name`, which its models record")
        if type(encoder.version) is not int:
            raise UserError(f"{encoder.__name__}.version must be a whole number")


def _extends(value: object, base: type) -> bool:
    return isinstance(value, type) and issubclass(value, base) and value is not base
