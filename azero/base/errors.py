"""The two kinds of failure that are reported without a traceback, and their special cases."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in the user's input. The message names the cause and the fix."""


class RunError(Exception):
    """Work that was properly asked for cannot go on: a NaN, dead workers, a full disk."""


class TooNew(UserError):
    """A later release wrote the file. It must not be taken for a damaged one."""


class Unreachable(UserError):
    """A cluster or a store cannot be used: no setting of the work itself is to blame."""


class Diverged(RunError):
    """A NaN or a runaway loss: a fault of the settings, where the others are the machine's."""


class DeviceLost(Exception):
    """The GPU process that a job relied on has died or failed. The job can run again."""


class BrokenRule(ValueError):
    """A game or an encoder has broken its contract, though none of its own lines has raised."""


def unknown(kind: str, name: str, valid: Iterable[str], likeness: float = 0.0) -> UserError:
    """The error for a name that does not exist, with the nearest one that is alike enough."""
    names = sorted(valid)
    if not names:
        return UserError(f"unknown {kind} {name!r}: there are none to choose from")
    short = len(names) <= 12
    cutoff = 0.5 if short else likeness
    begun = [other for other in names if len(name) > 2 and other.startswith(name.lower())]
    nearest = difflib.get_close_matches(name.lower(), begun or names, 1, 0.0 if begun else cutoff)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if short else ""
    return UserError(f"unknown {kind} {name!r}.{hint}{choices}")
