"""A search's lines, as `info` gives them."""

from collections.abc import Sequence

from azero.inference.quick import QuickBackend
from azero.rules.game import State
from azero.search.search import Line, Search
from azero_games.chess.notation import uci
from azero_games.chess.scores import centipawns_of

_EVEN_DRAWS = 0.2  # if a network predicts none: their share in close matches of such models


def ranked(wins: list[Line], search: Search) -> list[Line]:
    """With the wins that were proven before: mates first and being mated last, each by length."""
    result = search.result(0)
    lines = search.lines(0, len(result.actions))
    if not lines or lines[0].actions[0] != result.action:  # it has had no visit
        lines.insert(0, Line([result.action], 0, result.value, 0, False))

    def rank(line: Line) -> float:
        return -line.value / len(line.actions) if line.proven else 0

    return sorted([*wins, *lines], key=rank)


def score(line: Line) -> str:
    if line.proven and line.value:
        return f"mate {(len(line.actions) + 1) // 2 * (1 if line.value > 0 else -1)}"
    return f"cp {centipawns_of(line.value)}"


def chances(backend: QuickBackend, state: State, line: Line) -> str:
    """The mover's wins, draws and losses in a thousand.

    The search's value is wins less losses. The draws are the network's, where the line ends.
    """
    value, end = max(-1.0, min(line.value, 1.0)), state.clone()
    for action in line.actions:
        end.apply_action(action)
    if line.proven or end.is_terminal():
        draws = 1 - abs(value)
    elif (predicted := backend.chances(end)) is not None:
        draws = min(float(predicted[1]), 1 - abs(value))
    else:
        draws = _EVEN_DRAWS * (1 - value**2)
    wins, losses = (round(500 * (1 + sign * value - draws)) for sign in (1, -1))
    return f"{wins} {1000 - wins - losses} {losses}"


def spelled(state: State, actions: Sequence[int]) -> list[str]:
    """The moves in UCI's notation."""
    moves = []
    for action in actions:
        moves.append(uci(state, action))
        state = state.child(action)
    return moves
