"""Errors that name the plug-in behind them."""

import contextlib
import re
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

from azero.base.errors import BrokenRule, RunError, UserError
from azero.base.parts import OWN_PACKAGES
from azero.rules.game import Game

paths: set[Path] = set()  # the file or folder of each plug-in that is not azero's own
games: list[Game] = []  # those of plug-ins that have been put to use

_BINDING_ERRORS = {  # from OpenSpiel's C++ side
    r'.*pure virtual function "(\w+)::(\w+)".*': r"its \1 must define \2",
    r".*has no attribute 'make_py_observer'": (
        "it needs an encoder, or else the observer that OpenSpiel gets from make_py_observer"
    ),
    r"Unable to cast Python instance of type (<class ')?(\w+).*": (
        r"a method gave OpenSpiel a \2: _legal_actions must return a list of integers, "
        "returns a list of numbers, and chance_outcomes a list of (action, odds)"
    ),
}


def is_installed(path: Path) -> bool:
    by_pip = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(by_pip) or path.is_relative_to(sysconfig.get_path("stdlib"))


def belongs(file: Path, plugin: Path) -> bool:
    """Whether a file is the plug-in's, or the user's code beside it."""
    if is_installed(file) or not (file.is_absolute() and file.is_relative_to(plugin.parent)):
        return file.is_relative_to(plugin)
    return not set(OWN_PACKAGES) & set(file.parts[len(plugin.parent.parts) :])


def location(error: BaseException, plugins: Iterable[Path] = paths) -> str:
    """The innermost line of the error's traceback that belongs to a plug-in, if any."""
    frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    inside = [frame for frame in frames if any(belongs(Path(frame[0]), p) for p in plugins)]
    return "{}, line {}".format(*inside[-1]) if inside else ""


def describe(error: BaseException) -> str:
    if isinstance(error, UserError | BrokenRule):
        return _text(error)
    return _binding_rule(error) or f"{type(error).__name__}: {_text(error)}"


def _text(error: BaseException) -> str:
    return " ".join(str(error.msg if isinstance(error, SyntaxError) else error).split())[:300]


def _binding_rule(error: BaseException) -> str:
    """The rule for games in Python that the error shows to be broken, if any."""
    for pattern, rule in _BINDING_ERRORS.items():
        if match := re.fullmatch(pattern, _text(error)):
            return match.expand(rule)
    return ""


@contextlib.contextmanager
def blaming() -> Iterator[None]:
    """Words a plug-in's exception, or its breach of a rule, as a `UserError`. Others pass."""
    try:
        yield
    except (UserError, RunError):
        raise
    except (Exception, SystemExit) as error:
        if place := location(error):
            raise UserError(f"a plug-in failed: {place}: {describe(error)}") from error
        if games and (isinstance(error, BrokenRule) or _binding_rule(error)):
            raise UserError(
                f"{games[-1].origin}: {describe(error)}. It may break a rule in rare positions: "
                f"run azero games check {games[-1].family} --moves 100000"
            ) from error
        raise
