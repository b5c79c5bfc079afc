"""Test positions in Extended Position Description."""

import re

from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.rules.records import Problem


def read_epd(line: str) -> Problem:
    """The good moves are those of `bm`, or all that `am` does not name.

    The move counters are `hmvc` and `fmvn`, or follow the position as in a FEN.
    """
    fields = re.fullmatch(r"((?:\S+\s+){3}[^\s;]+)(?:\s+(\d+))?(?:\s+(\d+))?[\s;]*(.*)", line)
    if not fields:
        raise UserError('expected a position and its operations, such as bm Nf3; id "one";')
    position, clock, number, rest = fields.groups()
    operations = {"hmvc": clock or "0", "fmvn": number or "1"}
    for operation in re.findall(r'(?:"[^"]*"|[^;"])+', rest):
        opcode, *operand = operation.split(maxsplit=1) or [""]
        operations[opcode] = "".join(operand).strip().strip('"')
    game = load_game("chess")
    fen = f"{position} {operations['hmvc']} {operations['fmvn']}"
    state = game.initial_state(fen)
    if "bm" not in operations and "am" not in operations:
        raise UserError("it has neither bm nor am")
    best, avoid = (
        [
            game.parse_action(state, move)
            for move in operations.get(key, "").replace(",", " ").split()
        ]
        for key in ("bm", "am")
    )
    candidates = best if "bm" in operations else game.legal_actions(state)
    good = tuple(action for action in candidates if action not in avoid)
    return Problem(operations.get("id", ""), "all", game.name, (), good, fen)
