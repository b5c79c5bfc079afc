"""Solved 5x5 positions from the fight for the last safe line, to choose a model's search on.

python -m experiments.dots_and_boxes.positions POSITIONS > suite.jsonl

They are from games of `hard` against itself. The mover can win each, but not with every plain move.
"""

import itertools
import json
import sys
from collections.abc import Iterator

import numpy as np

from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero_games.dots_and_boxes import box_lead
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.players import OpenLines
from azero_games.dots_and_boxes.solver import OutOfNodes, Solver

GAME = "dots_and_boxes(num_rows=5,num_cols=5)"
MOVES = 21, 30  # before a position: the fewest, and one more than the most
NODES = 300_000


def problems(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    game = load_game(GAME)
    board, hard = board_of(game.spiel), parse_player("hard", game).build(game)
    while True:
        state = game.initial_state()
        for _ in range(rng.integers(*MOVES)):
            state.apply_action(hard.choose([state], [rng])[0])
        position, lead = OpenLines(board, state), box_lead(state) * (1 - 2 * state.current_player())
        try:
            good = Solver(board, position.strings, NODES).moves_reaching(1 - lead)
        except OutOfNodes:
            continue
        if good and not set(position.plain_moves().tolist()) <= set(good):
            yield {"game": GAME, "actions": state.history(), "good": good}


if __name__ == "__main__":
    for problem in itertools.islice(problems(np.random.default_rng(0)), int(sys.argv[1])):
        print(json.dumps(problem))
