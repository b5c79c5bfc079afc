"""Connect Four mistakes, on the two halves of Pons' positions."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from azero.evaluation.suites import load_suite
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.game import State

GAME = "connect_four"


@functools.cache
def _pons() -> tuple[list[tuple[int, ...]], list[State]]:
    problems = load_suite("pons")
    return [problem.good for problem, _ in problems], [state for _, state in problems]


def pons_mistakes(choose: Callable[[list[State]], Sequence[int]]) -> dict[str, float]:
    """Percentages. Settings are chosen on the odd positions, and reported on the even ones."""
    good, states = _pons()
    wrong = [move not in moves for move, moves in zip(choose(states), good, strict=True)]
    halves = {"choose": wrong[::2], "report": wrong[1::2]}
    return {name: round(100 * float(np.mean(half)), 2) for name, half in halves.items()}


def player_mistakes(name: str) -> dict[str, float]:
    game = load_game(GAME)
    with parse_player(name, game).build(game) as player:
        return pons_mistakes(lambda states: player.choose(states, []))
