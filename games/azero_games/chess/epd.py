"""Extended Position Description: test positions, and positions to analyse."""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from azero.base.errors import UserError
from azero.base.files import decode_text, read_limited
from azero.plugins.registry import load_game
from azero.rules.formats import read_each
from azero.rules.game_trees import GameTree, Node
from azero.rules.records import Problem

_POSITION = re.compile(r"(?:\w+/){7}\w+\s+[wb]\s+\S+\s+[^\s;]")


class _Line(NamedTuple):
    fen: str
    operations: dict[str, str]
    text: str  # of the operations

    @classmethod
    def parse(cls, line: str) -> "_Line":
        """The move counters are `hmvc` and `fmvn`, or follow the position as in a FEN."""
        fields = re.fullmatch(r"((?:\S+\s+){3}[^\s;]+)(?:\s+(\d+))?(?:\s+(\d+))?[\s;]*(.*)", line)
        if not fields:
            raise UserError('expected a position and its operations, such as bm Nf3; id "one";')
        position, clock, number, text = fields.groups()
        operations = {"hmvc": clock or "0", "fmvn": number or "1", "id": ""}
        for operation in re.findall(r'(?:"[^"]*"|[^;"])+', text):
            opcode, *operand = operation.split(maxsplit=1) or [""]
            operations[opcode] = "".join(operand).strip().strip('"')
        return cls(f"{position} {operations['hmvc']} {operations['fmvn']}", operations, text)


def read_epd(line: str) -> Problem:
    """The good moves are those of `bm`, or all that `am` does not name."""
    fen, operations, _ = _Line.parse(line)
    game = load_game("chess")
    state = game.initial_state(fen)

    def moves(opcode: str) -> list[int]:
        names = operations.get(opcode, "").replace(",", " ").split()
        return [game.parse_action(state, name) for name in names]

    if "bm" not in operations and "am" not in operations:
        raise UserError("it has neither bm nor am")
    candidates = moves("bm") if "bm" in operations else game.legal_actions(state)
    avoided = moves("am")
    good = tuple(action for action in candidates if action not in avoided)
    return Problem(operations["id"], "all", game.name, (), good, fen)


def read_positions(file: IO[bytes]) -> Iterator[GameTree | str]:
    """Each has its `id` as its title, and its operations as its comment."""
    lines = map(str.strip, decode_text(read_limited(file)).split("\n"))
    return read_each(_game_tree, (_Line.parse(line) for line in lines if _POSITION.match(line)))


def _game_tree(line: _Line) -> GameTree:
    game = load_game("chess")
    root = Node(start=str(game.initial_state(line.fen)), comment=line.text)
    return GameTree(game.name, [root], title=line.operations["id"])
