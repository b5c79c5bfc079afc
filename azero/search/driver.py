"""Searches for a move to play, within limits. Every front end searches through this.

Each position is searched afresh and without noise. So its move depends on the evaluator, the
settings and the limits, and not on who asks or on what else is being searched.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from time import monotonic

from azero.base.compiling import is_compiling
from azero.base.errors import UserError
from azero.rules.game import Game, State
from azero.search.evaluator import Evaluator
from azero.search.search import Narrowing, Search, SearchResult
from azero.search.settings import SearchSettings

_TIMED_STEPS = 5  # after which a search knows its pace
_FIRST_ROUND = 64  # simulations
_COLD_SECONDS = 2.0  # for a search without a clock, while an engine's kernels are interpreted


@dataclass(frozen=True)
class Limits:
    """A search ends at the first limit that it meets, or once its result is proven."""

    simulations: int | None = None  # None for the number in the settings
    seconds: float = math.inf  # from the root's evaluation, which may have had to compile
    _: KW_ONLY
    moves: Sequence[int] = ()  # if any are given, only these legal actions may be played
    stop: Callable[[], bool] = lambda: False  # asked after each call to the evaluator
    open_ended: bool = False  # it is meant to be stopped, and `simulations` only bounds its memory
    narrow: Narrowing | None = None  # leaves out moves anywhere in the tree


USUAL = Limits()


@dataclass
class _Task:
    limits: Limits
    left: int  # the simulations that no round has been given yet
    given: int = 0  # and those that one has
    steps: list[float] = field(default_factory=list)  # when its first ones ended


class Driver:
    """Call `run` for many states, and `think` or `ponder` for one. A server whose requests come
    and go calls `begin`, `step` and `cancel`.

    Gumbel search plans for a number of simulations, and plays badly if it is stopped far short of
    them. So a search that is open-ended, or too slow for its clock, goes in rounds on the same
    tree, each as long as all before it.
    """

    def __init__(
        self, game: Game, evaluator: Evaluator, settings: SearchSettings, trees: int = 1
    ) -> None:
        self.search = Search(game, evaluator, settings, trees)
        self.idle = list(range(trees))[::-1]  # the next to be used comes last
        self._tasks: dict[int, _Task] = {}  # by tree

    def run(self, states: Sequence[State], limits: Limits = USUAL) -> list[SearchResult]:
        """There may be more states than trees. The limits hold for each of them."""
        results: dict[int, SearchResult] = {}
        indices: dict[int, int] = {}  # of the states, by tree
        self._cancel_all()
        while len(results) < len(states):
            while self.idle and (index := len(results) + len(indices)) < len(states):
                indices[self.begin(states[index], limits)] = index
            for tree in self.step():
                results[indices.pop(tree)] = self.search.result(tree)
        return [results[index] for index in range(len(states))]

    def think(self, state: State, limits: Limits = USUAL) -> Search:
        """The finished search, in tree 0."""
        for _ in self.ponder(state, limits):
            pass
        return self.search

    def ponder(self, state: State, limits: Limits = USUAL) -> Iterator[Search]:
        """Searches in tree 0, and yields after each step, the last included. It may be left."""
        self._cancel_all()
        self.begin(state, limits)
        while self._tasks:
            self.step()
            yield self.search

    def begin(self, state: State, limits: Limits = USUAL) -> int:
        """Takes an idle tree, and returns it."""
        if state.is_terminal() or state.is_chance_node():
            raise UserError("no player is to move in this position")
        tree, settings = self.idle[-1], self.search.settings
        task = _Task(
            limits, settings.simulations if limits.simulations is None else limits.simulations
        )
        self.search.set_root(tree, state, limits.moves, limits.narrow)
        in_rounds = limits.open_ended and settings.algorithm == "gumbel"
        self._start_round(tree, task, _FIRST_ROUND if in_rounds else task.left)
        self._tasks[self.idle.pop()] = task
        return tree

    def step(self) -> list[int]:
        """Makes one call to the evaluator. Returns the trees that this has made idle.

        Read their results from `search` before the next `begin`.
        """
        rounds_over, now = set(self.search.step()), monotonic()
        ended = [
            tree
            for tree, task in self._tasks.items()
            if not self._goes_on(tree, task, tree in rounds_over, now)
        ]
        for tree in ended:
            self.cancel(tree)
        return ended

    def cancel(self, tree: int) -> None:
        self.search.halt(tree)
        del self._tasks[tree]
        self.idle.append(tree)

    def _cancel_all(self) -> None:
        for tree in list(self._tasks):
            self.cancel(tree)
        self.idle.sort(reverse=True)

    def _goes_on(self, tree: int, task: _Task, round_over: bool, now: float) -> bool:
        if len(task.steps) <= _TIMED_STEPS:
            task.steps.append(now)
        allowed = task.limits.seconds
        if allowed == math.inf and not task.limits.open_ended and is_compiling():
            allowed = _COLD_SECONDS
        seconds = task.steps[0] + allowed - now
        if seconds <= 0 or task.limits.stop():
            return False
        if round_over:
            if not task.left or self.search.is_settled(tree):
                return False
            self._start_round(tree, task, max(task.given, _FIRST_ROUND))
        elif len(task.steps) == _TIMED_STEPS and self._is_too_slow(tree, task, seconds):
            unspent = self.search.unspent(tree)
            task.given, task.left = task.given - unspent, task.left + unspent
            self._start_round(tree, task, _FIRST_ROUND)
        return True

    def _is_too_slow(self, tree: int, task: _Task, seconds: float) -> bool:
        """The median leaves out a step that had to compile."""
        settings, steps = self.search.settings, task.steps
        if settings.algorithm != "gumbel" or seconds == math.inf:
            return False
        pace = statistics.median(end - start for start, end in itertools.pairwise(steps))
        return pace * self.search.unspent(tree) / settings.leaves > seconds

    def _start_round(self, tree: int, task: _Task, most: int) -> None:
        simulations = min(most, task.left)
        task.given, task.left = task.given + simulations, task.left - simulations
        self.search.start(tree, simulations=simulations)
