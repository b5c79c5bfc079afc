"""Checks on the arguments that several commands share."""

import math
import numbers
from collections.abc import Sequence
from pathlib import Path

from azero.durations import parse_duration
from azero.errors import UserError
from azero.files import make_folder
from azero.game import Game

MAX_GAMES = 1_000_000
MAX_WORKERS = 4096
MAX_OPENING = 200


def check_range(
    flag: str, value: float, least: float, most: float = math.inf, whole: bool = True
) -> None:
    if not isinstance(value, numbers.Integral if whole else numbers.Real):
        raise UserError(f"bad --{flag} {value!r}: it must be a {'whole ' * whole}number")
    if not least <= value <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UserError(f"bad --{flag} {value}: it must be {allowed}")


def pair_of(
    flag: str, given: Sequence[float] | str | None, meaning: str
) -> tuple[float, float] | None:
    """Two numbers, or text with a comma between them."""
    if given is None:
        return None
    try:
        first, second = map(float, given.split(",") if isinstance(given, str) else given)
    except (ValueError, TypeError):
        raise UserError(f"bad --{flag} {given!r}: give {meaning}") from None
    return first, second


def check_new_file(flag: str, path: Path) -> None:
    """Makes its folder, too."""
    if path.exists():
        raise UserError(f"{path} exists already: name a new file for --{flag}")
    make_folder(path.parent)


def check_workers(workers: int | None, address: str | None) -> None:
    check_range("workers", workers or 0, 0, MAX_WORKERS)
    if workers == 0 and address:
        raise UserError("--workers 0 runs without Ray: leave out either it or --address")


def seconds_of(time: str | float) -> float:
    try:
        seconds = parse_duration(time)
    except ValueError as error:
        raise UserError(f"bad --time {time!r}: {error}") from None
    if not seconds:
        raise UserError("--time must be more than 0")
    return seconds


def check_games(game: Game, games: int, seed: int, opening: int | None) -> int:
    """Returns the length of the openings."""
    opening = game.opening_moves if opening is None else opening
    check_range("games", games, 1, MAX_GAMES)
    check_range("seed", seed, 0)
    check_range("opening", opening, 0, MAX_OPENING)
    return opening
