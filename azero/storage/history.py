"""A run's metrics as curves. It only reads, and takes no lock, so the run may be going on."""

import array
import bisect
import contextlib
import io
import json
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, FiniteFloat

from azero.base.errors import UserError
from azero.base.files import check_version
from azero.storage.folder import RunFolder
from azero.storage.metrics import METRICS_FORMAT

MAX_POINTS = 300  # of a curve; a longer one is averaged down


class Curve(NamedTuple):
    steps: list[float]
    seconds: list[float]  # of training
    values: list[float]
    low: list[float]  # a 95% interval, or empty
    high: list[float]


class _Node(BaseModel):
    name: str
    workers: int
    gpus: int
    simulations_per_second: FiniteFloat
    gpu_busy: FiniteFloat | None


class _Cluster(BaseModel):
    limit: str
    nodes: list[_Node]


class _Series:
    """One metric, in the order of its steps."""

    def __init__(self) -> None:
        self.steps, self.seconds, self.values = (array.array("d") for _ in range(3))

    def add(self, steps: float, seconds: float, value: float) -> None:
        self.steps.append(steps)
        self.seconds.append(seconds)
        self.values.append(value)

    def keep(self, count: int) -> None:
        del self.steps[count:], self.seconds[count:], self.values[count:]


class History:
    """Each `update` reads only what has been added since the last."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self._restart(b"")

    def update(self) -> None:
        """A damaged line is passed over, and an unfinished one is left for later."""
        with contextlib.suppress(OSError), self.run.metrics.open("rb") as file:
            first = file.readline()
            if first != self._first or file.seek(0, io.SEEK_END) < self._read:
                self._restart(first)  # another run has taken the folder
            file.seek(self._read)
            while (line := file.readline()).endswith(b"\n"):
                with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                    self._add(json.loads(line))
                self._read += len(line)

    def curve(self, kind: str, name: str) -> Curve | None:
        """Of a metric in the rows of that kind, with NAME_low and NAME_high if they are there."""
        if not (series := self._series.get((kind, name))) or not series.values:
            return None
        ends = [self._series.get((kind, f"{name}_{end}")) for end in ("low", "high")]
        bounds = [end.values for end in ends if end and len(end.values) == len(series.values)]
        seconds = series.seconds if kind == "train" else self._seconds_at(series.steps)
        table = np.array([series.steps, seconds, series.values, *bounds])
        starts = np.unique(np.linspace(0, table.shape[1], MAX_POINTS, endpoint=False).astype(int))
        if bounds:  # a mean of intervals is no interval
            table = table[:, np.append(starts[1:], table.shape[1]) - 1]
        else:
            table = np.add.reduceat(table, starts, 1) / np.diff(starts, append=table.shape[1])
        rows = [[float(f"{number:.7g}") for number in row] for row in table]
        return Curve(*(rows if len(bounds) == 2 else [*rows[:3], [], []]))

    def _restart(self, first: bytes) -> None:
        self._first, self._read = first, 0
        self._series: dict[tuple[str, str], _Series] = defaultdict(_Series)
        self.latest: dict[str, float] = {}  # from the last row of training
        self.workers: float | None = None  # that the latest call asked for
        self.cluster: dict[str, Any] | None = None  # the limit and the nodes, as last seen
        self.heard: float | None = None  # when the last row was written
        self.warnings: list[str] = []  # those that hold as of the last row
        self.fault = ""  # why some rows cannot be read

    def _add(self, row: dict[str, Any]) -> None:
        try:
            check_version(self.run.metrics.name, row["format"], METRICS_FORMAT)
        except UserError as error:
            self.fault = str(error)
            return
        numbers = {k: v for k, v in row.items() if type(v) in (int, float) and abs(v) < 1e30}
        kind, steps, self.heard = str(row["kind"]), numbers["steps"], numbers["time"]
        if kind in ("start", "warnings"):
            self.warnings = [str(text) for text in row.get("warnings", [])]
        if kind == "start":  # after a crash, the steps since the last checkpoint are taken again
            self.workers, self.cluster = numbers.get("workers"), None
            for series in self._series.values():
                series.keep(bisect.bisect_right(series.steps, steps))
            return
        if kind == "cluster":
            self.cluster = _Cluster.model_validate(row).model_dump()
        seconds = numbers["seconds"] if kind == "train" else math.nan
        self.latest = numbers if kind == "train" else self.latest
        for name, value in numbers.items():
            series = self._series[kind, name]
            if kind != "train":  # a checkpoint is rated again as it climbs the ladder
                series.keep(bisect.bisect_left(series.steps, steps))
            series.add(steps, seconds, value)

    def _seconds_at(self, steps: array.array) -> np.ndarray:
        clock = self._series["train", "seconds"]
        return np.interp(steps, [0, *clock.steps], [0, *clock.seconds])
