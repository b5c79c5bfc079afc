"""The page's searches take turns, and one stops when its client leaves or its time is up."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from fastapi import HTTPException, Request

from azero.base.errors import UserError
from azero.frontends.views.guesswork import Guesswork
from azero.inference.evaluator import Loaded
from azero.rules.game import Game, State
from azero.search import Driver, Limits, Search, SearchSettings

MAX_SEARCHES = 4  # running or waiting
MAX_SECONDS = 15.0  # of one search, after which it answers with what it has
_POLL_SECONDS = 0.05

R = TypeVar("R")


def search(
    game: Game, loaded: Loaded | None, simulations: int, stop: threading.Event, state: State
) -> Search:
    """For a person who waits, so it takes no longer than `MAX_SECONDS`."""
    driver = _driver(game, loaded, 1)
    driver.run([state], Limits(simulations, MAX_SECONDS, stop=stop.is_set))
    return driver.search


def whole_search(
    game: Game,
    loaded: Loaded | None,
    simulations: int,
    stop: threading.Event,
    states: Sequence[State],
) -> Search:
    """Of state n in tree n. It has no clock, so that its verdicts repeat."""
    driver = _driver(game, loaded, len(states))
    driver.run(states, Limits(simulations, stop=stop.is_set))
    if stop.is_set():
        raise UserError("the search was stopped")
    return driver.search


def positions_in_a_turn(simulations: int, most: int) -> int:
    """Long work is done in turns, so that it shows its progress and lets other searches in."""
    return max(1, min(most, most * 32 // max(simulations, 1)))


def _driver(game: Game, loaded: Loaded | None, trees: int) -> Driver:
    settings = loaded.model.play if loaded else SearchSettings(algorithm="puct")
    return Driver(game, loaded.evaluator if loaded else Guesswork(game), settings, trees)


class Turns:
    def __init__(self) -> None:
        self._lock, self._open = asyncio.Lock(), 0

    async def take(self, request: Request, work: Callable[[threading.Event], R]) -> R:
        """Runs `work` in a thread, with an event that tells it to stop."""
        if self._open >= MAX_SEARCHES:
            raise HTTPException(429, f"{MAX_SEARCHES} searches are under way: try again soon")
        stop = threading.Event()
        task = asyncio.ensure_future(self._in_turn(work, stop))
        self._open += 1
        try:
            while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
                if await request.is_disconnected():
                    raise HTTPException(400, "the client has gone")
            return task.result()
        finally:
            stop.set()
            self._open -= 1
            task.add_done_callback(lambda task: task.cancelled() or task.exception())

    async def _in_turn(self, work: Callable[[threading.Event], R], stop: threading.Event) -> R:
        async with self._lock:
            if stop.is_set():
                raise asyncio.CancelledError
            return await asyncio.to_thread(work, stop)
