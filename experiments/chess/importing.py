"""Games as Lichess's monthly files have them, with its tags and a clock after every move."""

import gzip
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from azero.data.sources import zstd
from azero_games.chess.pgn_syntax import Score, scores

_IDLE_TAGS = "Site", "Date", "Round", "UTCDate", "UTCTime", "ECO", "Opening", "TimeControl"
_IDLE_TAGS += "WhiteRatingDiff", "BlackRatingDiff"
RATINGS = 1000, 2000  # each game's is uniform between these


def write_online_games(source: Path, out: Path, games: int, rng: np.random.Generator) -> None:
    """With the moves of the source's games, over and over."""
    with gzip.open(source) as file:
        known = list(itertools.islice(scores(file), 2000))  # type: ignore[arg-type]
    texts = itertools.cycle([" ".join(_words(score)) for score in known])
    with zstd.open(out, "wt") as file:
        for text in itertools.islice(texts, games):
            rating, white, black = rng.integers(*RATINGS), *rng.integers(10**6, size=2)
            tags = {"Event": "Rated Blitz game", "White": f"w{white}", "Black": f"b{black}"}
            tags |= {"Result": text.rpartition(" ")[2], "WhiteElo": rating, "BlackElo": rating}
            tags |= dict.fromkeys(_IDLE_TAGS, "of about this length") | {"Termination": "Normal"}
            file.write("".join(f'[{k} "{v}"]\n' for k, v in tags.items()) + f"\n{text}\n\n")


def _words(score: Score) -> Iterator[str]:
    for ply, move in enumerate(score.moves):
        yield f"{ply // 2 + 1}{'...' if ply % 2 else '.'} {move} {{ [%clk 0:03:{ply % 60:02}] }}"
    yield score.result
