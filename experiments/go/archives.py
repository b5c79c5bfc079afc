"""The games in archives of SGF files that ended in a count."""

import re
import tarfile
from collections.abc import Iterable, Iterator

_COUNTED = re.compile(rb"RE\[([BW])\+([0-9.]+)\]")


def counted_games(archives: Iterable[str]) -> Iterator[tuple[bytes, float]]:
    """Each one's file, and Black's lead."""
    for path in archives:
        with tarfile.open(path) as archive:
            for text in (
                file.read() for member in archive if (file := archive.extractfile(member))
            ):
                if found := _COUNTED.search(text):
                    yield text, lead_of(found[1].decode(), found[2].decode())


def lead_of(winner: str, points: str) -> float:
    return float(points or 0) * (1 if winner == "B" else -1)
