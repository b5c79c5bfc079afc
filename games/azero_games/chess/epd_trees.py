"""The positions of an EPD file, to analyse."""

import re
from collections.abc import Iterator
from typing import IO

from azero.base.errors import UserError
from azero.base.files import decode_text, read_limited
from azero.plugins.registry import load_game
from azero.rules.game_trees import GameTree, Node

_LINE = re.compile(r"((?:\w+/){7}\w+\s+[wb]\s+\S+\s+[^\s;]+)(\s+\d+\s+\d+)?[\s;]*(.*)")


def read_positions(file: IO[bytes]) -> Iterator[GameTree | str]:
    """Each has its `id` as its title, and its operations as its comment."""
    game = load_game("chess")
    for line in decode_text(read_limited(file)).split("\n"):
        if not (found := _LINE.fullmatch(line.strip())):
            continue
        position, counters, operations = found.groups("")
        given = dict(re.findall(r'\b(hmvc|fmvn|id)\s+"?([^";]*)', operations))
        counters = counters or f" {given.get('hmvc', 0)} {given.get('fmvn', 1)}"
        try:
            start = str(game.initial_state(position + counters))
        except UserError as error:
            yield str(error)
            continue
        yield GameTree(
            game.name, [Node(start=start, comment=operations)], title=given.get("id", "")
        )
