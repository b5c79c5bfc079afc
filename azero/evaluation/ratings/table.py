"""A table of ratings."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rating:
    player: str
    elo: float
    elo_interval: tuple[float, float]  # at 95%, relative to the anchor
    games: int
    score: float  # against whomever it met
    run: str = ""  # for a checkpoint, its run and options
    steps: int | None = None  # of training, for a model
    seconds: float | None = None
    mean_return: float | None = None  # in a puzzle
    mean_return_interval: tuple[float, float] | None = None

    @property
    def strength(self) -> tuple[float, float, float]:
        """Its mean return in a puzzle, or else its Elo; and the ends of that one's interval."""
        if (mean := self.mean_return) is None:
            return self.elo, *self.elo_interval
        return mean, *(self.mean_return_interval or (mean, mean))


def to_csv(ratings: Sequence[Rating]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    puzzle = any(r.mean_return is not None for r in ratings)
    columns = ["player", "elo", "elo_low", "elo_high", "games", "score", "run", "steps", "seconds"]
    if puzzle:
        columns += ["mean_return", "mean_return_low", "mean_return_high"]
    writer.writerow(columns)
    for r in ratings:
        elos = [round(elo, 1) for elo in (r.elo, *r.elo_interval)]
        trained = as_text(r.run), r.steps, r.seconds and round(r.seconds, 1)
        means = [float(f"{mean:.6g}") for mean in r.strength] if puzzle else []
        writer.writerow([as_text(r.player), *elos, r.games, round(r.score, 4), *trained, *means])
    return text.getvalue()


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
