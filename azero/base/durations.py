"""Lengths of time, as people write and read them."""

import math
import re

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION_PART = r"(\d+(?:\.\d+)?|\.\d+)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:ins?)?|s(?:ecs?)?)\s*"


def parse_duration(value: str | float) -> float:
    """Seconds from a number, or from text such as `90s`, `10m` or `1h30m`."""
    text = str(value).strip().lower()
    if re.fullmatch(f"(?:{_DURATION_PART})+", text):
        return sum(float(n) * _SECONDS[unit[0]] for n, unit in re.findall(_DURATION_PART, text))
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ValueError("expected a duration such as 90s, 10m or 1h30m")
    return seconds


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
