"""Answers many requests together: those for one model and board share its calls to the network."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from azero.frontends.serving.access import MAX_FIRST_MOVES
from azero.inference.evaluator import Loaded
from azero.rules.game import State
from azero.search import Driver, Limits, SearchResult

MAX_SEARCHES = 32  # positions that are searched at once, over all models; others wait their turn
_BATCH = 256  # once a call has that many positions, it takes no further request
_EDGES = 8_000_000  # in the trees of one lane, roughly, which bounds its memory


@dataclass(eq=False)
class Job:
    loaded: Loaded
    states: list[State]
    simulations: int | None  # None for the bare network
    results: dict[int, SearchResult] = field(default_factory=dict)  # by the state's index
    error: Exception | None = None
    begun: int = 0  # states that have been given a tree

    @property
    def is_over(self) -> bool:
        return self.error is not None or len(self.results) == len(self.states)


class _Lane:
    """The trees of searches that advance together."""

    def __init__(self, loaded: Loaded, trees: int) -> None:
        self.driver = Driver(loaded.game, loaded.evaluator, loaded.model.play, trees)
        self.busy: dict[int, tuple[Job, int]] = {}  # by tree: a job, and the index of its state

    def begin(self, job: Job) -> None:
        tree = self.driver.begin(job.states[job.begun], Limits(job.simulations))
        self.busy[tree] = job, job.begun
        job.begun += 1

    def step(self) -> None:
        for tree in self.driver.step():
            job, index = self.busy.pop(tree)
            job.results[index] = self.driver.search.result(tree)

    def cancel(self, job: Job) -> None:
        for tree in [tree for tree, (owner, _) in self.busy.items() if owner is job]:
            self.driver.cancel(tree)
            del self.busy[tree]


class Batcher:
    def __init__(self) -> None:
        self.jobs: list[Job] = []  # the oldest first
        self._lanes: dict[tuple[Loaded, int], _Lane] = {}

    def cancel(self, job: Job) -> None:
        self.jobs.remove(job)
        for lane in self._lanes.values():
            lane.cancel(job)

    def step(self) -> list[Job]:
        """Makes a call for each model and each lane. Returns the jobs that this has ended."""
        bare = [job for job in self.jobs if job.simulations is None and job.states]
        for loaded in dict.fromkeys(job.loaded for job in bare):
            jobs = _first_batch([job for job in bare if job.loaded is loaded])
            _attempt(jobs, _evaluate, loaded, jobs)
        self._share_trees()
        for key, lane in list(self._lanes.items()):
            if not lane.busy or not _attempt([job for job, _ in lane.busy.values()], lane.step):
                del self._lanes[key]
        ended = [job for job in self.jobs if job.is_over]
        for job in ended:
            if job.error:
                self.cancel(job)
            else:
                self.jobs.remove(job)
        return ended

    def _share_trees(self) -> None:
        """A free tree goes to the job that has fewest, so that no large request starves others."""
        waiting = [j for j in self.jobs if j.simulations is not None and j.begun < len(j.states)]
        if not waiting:
            return
        trees = Counter(job for lane in self._lanes.values() for job, _ in lane.busy.values())
        while waiting and trees.total() < MAX_SEARCHES:
            job = min(waiting, key=trees.__getitem__)
            if (key := (job.loaded, _width(job))) not in self._lanes:
                self._lanes[key] = _Lane(*key)
            if (lane := self._lanes[key]).driver.idle and _attempt([job], lane.begin, job):
                trees[job] += 1
            if job.error or job.begun == len(job.states) or not lane.driver.idle:
                waiting.remove(job)


def _width(job: Job) -> int:
    """The trees of its lane: a power of two, and fewer where each will be large."""
    moves = min(job.loaded.game.spiel.num_distinct_actions(), MAX_FIRST_MOVES)
    fit = max(1, _EDGES // (moves * (job.simulations or 1)))
    return min(MAX_SEARCHES, 1 << (fit.bit_length() - 1))


def _first_batch(jobs: list[Job]) -> list[Job]:
    before = itertools.accumulate((len(job.states) for job in jobs), initial=0)
    return [job for job, count in zip(jobs, before, strict=False) if count < _BATCH]


def _evaluate(loaded: Loaded, jobs: list[Job]) -> None:
    results = iter(loaded.bare_results([state for job in jobs for state in job.states]))
    for job in jobs:
        job.results = dict(zip(range(len(job.states)), results, strict=False))


def _attempt(jobs: list[Job], work: Callable[..., None], *arguments: object) -> bool:
    """A fault of a model or of a plug-in ends only the jobs that met it."""
    try:
        work(*arguments)
    except Exception as error:
        for job in jobs:
            job.error = error
        return False
    return True
