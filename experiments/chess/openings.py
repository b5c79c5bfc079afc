"""Writes PGN of the first moves of a player's games against itself, from random openings.

python -m experiments.chess.openings PLAYER COUNT SEED > openings.pgn

They reach crowded positions that masters avoid, and that the player must know.
"""

import sys

import numpy as np

from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.rules.table import End, Table, moves_of, play

MOST_RANDOM_MOVES = 8
MOVES = 50  # of both sides
AT_ONCE = 128


class _Opening(Table):
    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        random_moves = int(rng.integers(3, MOST_RANDOM_MOVES + 1))
        super().__init__(game, game.random_opening(random_moves, rng), rng)

    def play(self, action: int) -> None:
        super().play(action)
        if self.state.move_number() >= MOVES:
            self.end = self.end or End(None, "no result")


def main(name: str, count: int, seed: int) -> None:
    game, rng = load_game("chess"), np.random.default_rng(seed)
    with parse_player(name, game).build(game) as player:
        for done in range(0, count, AT_ONCE):
            tables = [_Opening(game, rng) for _ in range(min(AT_ONCE, count - done))]
            list(play(tables, [moves_of(player)]))
            for table in tables:
                print(game.write_record(table.record(), [name, name]), end="")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
