"""From a game's moves to a state whose search meets draws where the Laws of Chess have them.

OpenSpiel ends a game at a draw that a GUI leaves unclaimed. And it tells two positions apart by an
en passant square, even where the capture is illegal.
"""

import re
from collections import Counter
from collections.abc import Sequence

import pyspiel

from azero.rules.game import State
from azero_games.chess.encoder import WHITE
from azero_games.chess.notation import LAST_QUIET_PLY


def with_history(spiel: pyspiel.Game, fens: Sequence[str], actions: Sequence[int]) -> State:
    """The last of `fens`, reached by as many of the quiet `actions` before it as make no draw."""
    clock = min(int(fens[-1].split()[4]), LAST_QUIET_PLY)
    seen, first = Counter[str](), len(actions)
    for number in reversed(range(max(0, len(actions) - clock), len(fens))):
        seen[position := _position(spiel, fens[number])] += 1
        if seen[position] == 3:
            break
        first = number
    counters = f"{clock - len(actions[first:])} {fens[first].split()[5]}"
    state = spiel.new_initial_state(f"{_position(spiel, fens[first])} {counters}")
    for action in actions[first:]:
        state.apply_action(action)
    return state


def _position(spiel: pyspiel.Game, fen: str) -> str:
    """What must be the same for a repetition."""
    *fields, passant = fen.split()[:4]
    if passant != "-":
        state = spiel.new_initial_state(" ".join([*fields, passant, "0 1"]))
        names = (state.action_to_string(WHITE, action) for action in state.legal_actions())
        passant = passant if any(re.match(f"[a-h]x{passant}", name) for name in names) else "-"
    return " ".join([*fields, passant])
