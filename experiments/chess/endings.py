"""Writes PGN of random endings with few pieces, which master games end before they reach.

python -m experiments.chess.endings COUNT SEED [PIECES] > endings.pgn

With PIECES, such as R, White has those against a bare king.
"""

import sys

import numpy as np

from azero.base.errors import UserError
from azero.plugins.registry import load_game
from azero.rules.game import State

# What White and Black have besides their kings.
MATERIAL = [
    *[("R", "")] * 4,
    *[("Q", "")] * 2,
    *((white, "") for white in ("P", "PP", "RP", "BB", "BN", "BP", "NP", "RR", "RB", "QP")),
    *((white, black) for white in ("Q", "R", "RP", "PP") for black in ("r", "b", "n", "p")),
]


def random_ending(white: str, black: str, rng: np.random.Generator) -> State:
    """A legal position with White to move."""
    pieces = f"Kk{white}{black}"
    while True:
        squares = np.full(64, "1")
        squares[rng.choice(64, len(pieces), replace=False)] = list(pieces)
        layout = "/".join(map("".join, squares.reshape(8, 8)))
        try:
            state = load_game("chess").initial_state(f"{layout} w - - 0 1")
        except UserError:
            continue
        if not state.is_terminal():
            return state


def main(count: str, seed: str, pieces: str = "") -> None:
    rng, material = np.random.default_rng(int(seed)), [(pieces, "")] if pieces else MATERIAL
    for number in range(int(count)):
        state = random_ending(*material[number % len(material)], rng)
        move = state.action_to_string(rng.choice(state.legal_actions()))
        print(f'[Event "Ending"]\n[FEN "{state}"]\n\n1. {move} *\n')


if __name__ == "__main__":
    main(*sys.argv[1:])
