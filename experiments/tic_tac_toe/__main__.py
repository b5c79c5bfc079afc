"""The experiments of Tian, Min and Wu (2018): two heuristics, pruning, and a self-organising map.

python -m experiments.tic_tac_toe [DEEPEST [RESULTS]]

The search figures are exact: ties between moves are split evenly, and nothing is sampled.
"""

import functools
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from azero.evaluation.ratings.som import SelfOrganisingMap
from azero.evaluation.suites import load_suite
from azero.players.minimax import Minimax
from azero.plugins.registry import load_game
from azero.rules.game import State
from experiments.tables import markdown

HERE = Path(__file__).parent
GAME = load_game("tic_tac_toe")
WIN_RATES = [0.5501, 0.5113, 0.5069, 0.5001, 0.6017, 0.5298, 0.5000, 0.4961, 0.5212, 0.5011]


@functools.cache
def problems() -> dict[str, tuple[State, tuple[int, ...]]]:
    return {str(state): (state, problem.good) for problem, state in load_suite("tic-tac-toe")}


@functools.cache
def policy(heuristic: str, depth: int) -> dict[str, list[int]]:
    """The moves that the search ranks best, in every position."""
    search, moves = Minimax(GAME, GAME.heuristics()[heuristic]), {}
    for board, (state, _) in problems().items():
        scores = search.scores(state, depth)
        moves[board] = [move for move in scores if scores[move] == max(scores.values())]
    return moves


def mistakes(heuristic: str, depth: int) -> float:
    """The expected number of positions in which its move gives the result away."""
    moves = policy(heuristic, depth)
    return sum(1 - np.isin(moves[board], good).mean() for board, (_, good) in problems().items())


def outcomes(x: dict[str, list[int]], o: dict[str, list[int]]) -> np.ndarray:
    """The chances that X wins, that it is a draw, and that O wins, from the empty board."""

    @functools.cache
    def after(board: str) -> np.ndarray:
        state = problems()[board][0]
        children = map(state.child, (x, o)[state.current_player()][board])
        ends = [
            np.eye(3)[int(1 - GAME.value(c))] if c.is_terminal() else after(str(c))
            for c in children
        ]
        return np.mean(ends, 0)

    return after(str(GAME.initial_state()))


def losses_to_perfect(moves: dict[str, list[int]]) -> float:
    """As X and as O, against a player who picks evenly among the moves that keep the result."""
    perfect = {board: list(good) for board, (_, good) in problems().items()}
    return (outcomes(moves, perfect)[2] + outcomes(perfect, moves)[0]) / 2


def nodes(heuristic: str, depth: int, prune: bool, remember: bool) -> int:
    search = Minimax(GAME, GAME.heuristics()[heuristic], prune=prune, remember=remember)
    search.value(GAME.initial_state(), depth)
    return search.nodes


def map_groups(maps: int) -> Counter[str]:
    """The samples that share a neuron with [0.5, 0.5], on the paper's 12 neurons, for each seed."""
    samples, groups = np.column_stack([WIN_RATES, np.subtract(1, WIN_RATES)]), Counter()
    for seed in range(maps):
        som = SelfOrganisingMap.fit(samples, (3, 4), np.random.default_rng(seed))
        together = som.winners(samples) == som.winners(np.array([[0.5, 0.5]]))
        groups[", ".join(map(str, np.flatnonzero(together) + 1))] += 1
    return groups


def main(
    deepest: int | str = 9, results: Path | str = HERE / "results.md", maps: int = 100
) -> None:
    depths, both = range(1, int(deepest) + 1), ("h", "h1")
    play = [
        [depth]
        + [f"{mistakes(name, depth):.1f}" for name in both]
        + [f"{losses_to_perfect(policy(name, depth)):.1%}" for name in both]
        + [f"{outcomes(policy(name, depth), policy(name, depth))[1]:.1%}" for name in both]
        for depth in depths
    ]
    searches = [("h", False, False), ("h", True, False), ("h1", True, False), ("h", True, True)]
    counts = [
        [depth] + [f"{nodes(name, depth, *how):,}" for name, *how in searches] for depth in depths
    ]
    measures = ["Mistakes", "Losses to perfect play", "Draws against itself"]
    tables = [
        markdown(["Depth", *(f"{measure}, {name}" for measure in measures for name in both)], play),
        markdown(["Depth", "Minimax", "Pruned, h", "Pruned, h1", "With the table, h"], counts),
        markdown(["Samples with [0.5, 0.5]", f"Maps of {maps}"], map_groups(maps).most_common()),
    ]
    Path(results).write_text("\n\n".join(tables) + "\n")
    print(Path(results).read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
