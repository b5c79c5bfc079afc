"""Pascal Pons' test positions, solved."""

from collections.abc import Iterator
from pathlib import Path

from azero.rules.records import Problem


def pons() -> Iterator[Problem]:
    for line in Path(__file__).with_name("pons.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, *columns = line.split()
            moves, good = (tuple(int(column) - 1 for column in text) for text in columns)
            yield Problem(name, name.rpartition("-")[0], "connect_four", moves, good)
