"""Checks on the arguments that several commands share."""

import math
import numbers
from collections.abc import Sequence
from pathlib import Path

from azero.base.durations import parse_duration
from azero.base.errors import UserError
from azero.base.files import make_folder

MAX_WORKERS = 4096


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
