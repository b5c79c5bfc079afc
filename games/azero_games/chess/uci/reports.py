"""A search's lines, as `info` gives them."""

from collections.abc import Sequence

from azero.rules.game import State
from azero.search.search import Line, Search
from azero_games.chess.notation import uci
from azero_games.chess.scores import centipawns_of

_EVEN_DRAWS = 0.2  # the share of draws in the closest matches of experiments/engines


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


def chances(line: Line) -> str:
    """The mover's wins, draws and losses in a thousand. A value gives only wins less losses."""
    value = max(-1.0, min(line.value, 1.0))
    draws = (1 if line.proven else _EVEN_DRAWS) * (1 - value**2)
    wins, losses = (round(500 * (1 + sign * value - draws)) for sign in (1, -1))
    return f"{wins} {1000 - wins - losses} {losses}"


def spelled(state: State, actions: Sequence[int]) -> list[str]:
    """The moves in UCI's notation."""
    moves = []
    for action in actions:
        moves.append(uci(state, action))
        state = state.child(action)
    return moves
