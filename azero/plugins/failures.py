"""A plug-in's exception in the course of a game, with the moves that lead to it."""

import contextlib
import traceback
from collections.abc import Iterator
from types import FrameType

import pyspiel

from azero.base.errors import UserError
from azero.plugins.blame import blaming


class GameFailed(UserError):
    """It ends a match, but spoils no other game of it."""


@contextlib.contextmanager
def locating() -> Iterator[None]:
    """Turns what `blaming` lays on a plug-in into `GameFailed`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        try:
            with blaming():
                raise
        except UserError as blamed:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            lines = (line for frame in reversed(frames) for line in _lines_in(frame))
            where = "" if (line := next(lines, None)) is None else f"\nThe actions were {line}."
            raise GameFailed(f"{blamed}{where}") from error


def _lines_in(frame: FrameType) -> Iterator[list[int]]:
    """The history of each state among a frame's variables, with the action that it was taking."""
    values = list(frame.f_locals.values())
    taking = values[1:2] if frame.f_code.co_name == "_apply_action" else []
    for value in values:
        state = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(state, pyspiel.State):
            with contextlib.suppress(TypeError, ValueError):  # OpenSpiel has freed it since
                yield state.history() + taking
