"""A game's reader at work for an import: filtered, and spread over the cores for a large file."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import IO

from azero.cluster import open_pool
from azero.cluster.pool import Memory, Pool, default_workers
from azero.data.filters import Filter
from azero.data.sources import Reader
from azero.rules.formats import LeftOut, Passage, RecordReader
from azero.rules.records import Imported

_MOST_ALONE = 5  # passages of a file; for more, workers are worth their start

Found = Imported | LeftOut | str


class Reading(contextlib.ExitStack):
    """It refuses every game but the first that it meets, on whatever board. It holds the pool."""

    def __init__(self, wanted: Filter, workers: int | None, address: str | None) -> None:
        super().__init__()
        self._wanted, self._workers, self._address = wanted, workers, address
        self._family = ""

    def by(self, reader: RecordReader) -> Reader:
        return lambda file: map(self._of_one_game, self._games(reader, file))

    @functools.cached_property
    def _pool(self) -> Pool:
        workers = self._workers
        if workers is None and not self._address and default_workers() > 1:
            workers = default_workers()
        return self.enter_context(open_pool(workers, self._address))

    def _games(self, reader: RecordReader, file: IO[bytes]) -> Iterator[Found]:
        faults: list[Exception] = []  # of the file, to be raised after the games before them

        def items() -> Iterator[Imported | str | Passage]:
            try:
                yield from reader(file)
            except Exception as error:
                faults.append(error)

        for are_passages, run in itertools.groupby(items(), callable):
            jobs = ((item, self._wanted) for item in run)
            first = list(itertools.islice(jobs, _MOST_ALONE + 1)) if are_passages else []
            pool = self._pool if len(first) > _MOST_ALONE else Pool()
            for found in pool.in_order(_read, itertools.chain(first, jobs)):
                yield from found
        if faults:
            raise faults[0]

    def _of_one_game(self, found: Found) -> Found:
        if not isinstance(found, Imported):
            return found
        family = found.record.game.partition("(")[0]
        self._family = self._family or family
        if family != self._family:
            return f"it is {family}, and this data set is of {self._family}"
        return found


def _read(memory: Memory, item: Imported | str | Passage, wanted: Filter) -> list[Found]:
    """A job."""
    games = item(wanted.wants) if callable(item) else [item]
    return [wanted(game) if isinstance(game, Imported) else game for game in games]
