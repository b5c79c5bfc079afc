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


def to_csv(ratings: Sequence[Rating]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow("player elo elo_low elo_high games score run steps seconds".split())  # noqa: SIM905
    for r in ratings:
        elos = [round(elo, 1) for elo in (r.elo, *r.elo_interval)]
        trained = as_text(r.run), r.steps, r.seconds and round(r.seconds, 1)
        writer.writerow([as_text(r.player), *elos, r.games, round(r.score, 4), *trained])
    return text.getvalue()


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
