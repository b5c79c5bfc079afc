"""The best game of a puzzle's run, in a file that `azero review` and the web page open."""

import json
from collections.abc import Iterable
from pathlib import Path

from azero.base.files import write_atomically
from azero.rules.records import GameRecord


class BestSolution:
    """The highest score, and of equal ones the shortest game."""

    def __init__(self, path: Path, game: str) -> None:
        self._path, self._game = path, game
        self._rank: tuple[float, int] | None = None
        try:
            row = json.loads(path.read_bytes())
            self._rank = float(row["returns"][0]), -len(row["actions"])
        except (OSError, ValueError, LookupError, TypeError):
            pass  # the run's games still have it

    @property
    def score(self) -> float | None:
        return self._rank[0] if self._rank else None

    def offer(self, records: Iterable[GameRecord]) -> None:
        best = None
        for record in records:
            if record.returns and record.game == self._game:
                rank = record.returns[0], -len(record.actions)
                if self._rank is None or rank > self._rank:
                    best, self._rank = record, rank
        if best:
            write_atomically(self._path, f"{best.to_json(['azero'] * best.players)}\n".encode())
