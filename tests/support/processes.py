"""Waiting for other threads and processes, and skipping without a program."""

import time

import pytest

from azero.base.errors import UserError
from azero.players.engine import find_program


def wait_until(condition, seconds=180):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def needs(program):
    try:
        find_program(program, "")
    except UserError:
        return pytest.mark.skip(reason=f"{program} is not installed")
    return lambda test: test
