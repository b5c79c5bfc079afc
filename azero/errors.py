"""The two kinds of failure that are reported without a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in the user's input. The message names the cause and the fix."""


class RunError(Exception):
    """Work that was properly asked for cannot go on: a NaN, dead workers, a full disk."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(valid)
    if not names:
        return UserError(f"unknown {kind} {name!r}: there are none to choose from")
    short = len(names) <= 12
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5 if short else 0.0)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if short else ""
    return UserError(f"unknown {kind} {name!r}.{hint}{choices}")
