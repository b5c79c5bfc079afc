"""Elwyn Berlekamp's problems."""

from collections.abc import Iterator
from pathlib import Path

from azero.rules.records import Problem


def berlekamp() -> Iterator[Problem]:
    for line in Path(__file__).with_name("berlekamp.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, size, *lists = line.split()
            moves, good = (tuple(map(int, text.split(","))) for text in lists)
            game = "dots_and_boxes(num_rows={},num_cols={})".format(*size.split("x"))
            yield Problem(name, size, game, moves, good)
