"""Connect Four positions that are not in `pons`, to choose a model's search on.

python -m experiments.connect_four POSITIONS > suite.jsonl

They come from random play, and take a long line to decide, as most mistakes in `pons` do. Each has
a move that changes the result. BitBully solves them: `pip install bitbully`.
"""

import itertools
import json
import random
import sys
from collections.abc import Iterator

import bitbully
import numpy as np

from azero_games.connect_four.pons import pons

STONES = range(4, 23)  # on the board
LONG_LINE = 14  # moves to the end, with perfect play


def key(board: bitbully.Board) -> int:
    return min(board.uid(), board.mirror().uid())


def random_position(rng: random.Random) -> tuple[list[int], bitbully.Board]:
    """It stops early where the mover could win at once."""
    board, actions = bitbully.Board(), []
    for _ in range(rng.choice(STONES)):
        if board.can_win_next():
            break
        actions.append(rng.choice(board.legal_moves()))
        board.play(actions[-1])
    return actions, board


def problems(rng: random.Random) -> Iterator[dict[str, object]]:
    solver = bitbully.BitBully()
    seen = {key(bitbully.Board(list(problem.actions))) for problem in pons()}
    while True:
        actions, board = random_position(rng)
        if board.can_win_next() or key(board) in seen:
            continue
        seen.add(key(board))
        scores = solver.score_all_moves(board)
        best = max(scores.values())
        good = [move for move, score in scores.items() if np.sign(score) == np.sign(best)]
        if len(good) < len(scores) and solver.score_to_moves_left(best, board) >= LONG_LINE:
            group = "beginning" if len(actions) < 15 else "middle"
            yield {"group": group, "game": "connect_four", "actions": actions, "good": good}


if __name__ == "__main__":
    for problem in itertools.islice(problems(random.Random(0)), int(sys.argv[1])):
        print(json.dumps(problem))
