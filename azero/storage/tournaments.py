"""The tables that `azero rate` leaves in runs' folders, as curves.

A table names its runs by their paths from wherever the command ran, which tells no two folders of
one name apart. So a run is recognised by the weights of its checkpoints.
"""

import csv
import functools
import io
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import safetensors

from azero.base.errors import UserError
from azero.base.files import read_json_log, read_text, stamp_of
from azero.storage.folder import RunFolder
from azero.storage.history import Curve

_DAMAGE = UserError, OSError, csv.Error, ValueError, LookupError, TypeError, AttributeError


class _Row(NamedTuple):
    steps: int
    seconds: float
    elo: float
    low: float
    high: float
    weights: str  # the start of a model's identity; empty if no stored game has its name


class Tournament(NamedTuple):
    scale: tuple[str, str]  # the game and the zero's identity: only ratings on one scale compare
    zero: str  # its name; empty in a puzzle, whose curves are its scores
    series: dict[str, list[_Row]]  # by a run's path and options, as the table has them
    entrants: set[str]  # the weights of all models that played

    def curves(self, run: RunFolder) -> Iterator[tuple[str, Curve]]:
        """For each set of options that the run was rated with."""
        own = {step: _checkpoint(path) for step, path in run.checkpoint_folders().items()}
        found = []
        for name, rows in self.series.items():
            same = {row.steps: self._is(row, *own[row.steps]) for row in rows if row.steps in own}
            last = max(same, default=0)
            # Runs of one seed share their first checkpoint, and a fork has its parent's early ones.
            if same and all(same.values()) and (last or not rows[-1].steps):
                path, _, options = name.rpartition(":") if "=" in name else (name, "", "")
                named = PurePath(path).name == run.path.resolve().name
                found.append((options, [row for row in rows if named or row.steps <= last]))
        for options, rows in dict(sorted(found, key=lambda pair: len(pair[1]))).items():
            yield options, Curve(*map(list, zip(*(row[:5] for row in rows), strict=True)))

    def _is(self, row: _Row, weights: str, seconds: float) -> bool:
        if row.weights:
            return row.weights == weights
        return weights in self.entrants and abs(seconds - row.seconds) < 0.06


def tournaments_in(runs: Iterable[RunFolder]) -> list[Tournament]:
    """Oldest first. One that is damaged is left out."""
    stamps = [(stamp_of(run.ratings / "ratings.csv"), run.ratings) for run in runs]
    found = (_read(folder, stamp) for stamp, folder in sorted(s for s in stamps if s[0]))
    return [tournament for tournament in found if tournament]


@functools.lru_cache(1024)
def _read(folder: Path, stamp: object) -> Tournament | None:
    try:
        identities, games = dict[str, str](), dict[str, str]()
        for _, result in read_json_log(folder / "results.jsonl"):
            identities.update(zip(result["names"], result["players"], strict=True))
            games.update(dict.fromkeys(result["names"], result["game"]))
        series, zero = defaultdict(list), ""
        figure = "elo"
        for row in csv.DictReader(io.StringIO(read_text(folder / "ratings.csv"))):
            player = row["player"] if row["player"] in identities else row["player"].lstrip("'")
            figure = "mean_return" if "mean_return" in row else "elo"
            elo, low, high = (float(row[figure + end]) for end in ("", "_low", "_high"))
            if figure == "elo" and elo == low == high == 0 and zero not in identities:
                zero = player
            if row["run"] and math.isfinite(elo + low + high + float(row["seconds"] or 0)):
                trained = int(row["steps"]), float(row["seconds"] or 0)
                weights = identities.get(player, "").partition(":")[0]
                series[row["run"]].append(_Row(*trained, elo, low, high, weights))
    except _DAMAGE:
        return None
    scale = (games[zero], identities[zero]) if zero in identities else (str(folder), zero)
    if series and figure != "elo":
        scale = next(iter(games.values()), ""), ""
    entrants = {identity.partition(":")[0] for identity in identities.values()}
    return Tournament(scale, zero, {name: sorted(rows) for name, rows in series.items()}, entrants)


def _checkpoint(folder: Path) -> tuple[str, float]:
    """Its weights, as an identity names them, and its seconds of training."""
    return _facts(path := RunFolder(folder).model, stamp_of(path))


@functools.lru_cache(4096)
def _facts(path: Path, stamp: object) -> tuple[str, float]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads(file.metadata()["azero"])
        return f"model-{facts['sha256'][:16]}", float(facts["provenance"].get("seconds", 0))
    except (*_DAMAGE, safetensors.SafetensorError):
        return "", math.nan
