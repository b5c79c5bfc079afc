"""Writes PGN of the tactics that won games, which a sample of positions seldom has.

python -m experiments.chess.combinations sacrifices|blows DATASET [SUITE.epd ...] > out.pgn

Each game is one move from a set-up position. Every second one also has the capture of that piece.
They are from the training games, and from none that reaches a position of those suites.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from azero.base.ragged import Ragged
from azero.data.store import Dataset
from azero.learning.samples import taught_states
from azero.plugins.registry import load_game
from azero.rules.game import State
from azero.rules.records import GameRecord
from azero_games.chess import material
from azero_games.chess.graph import GraphEncoder
from azero_games.chess.notation import uci

_CHESS = load_game("chess")
_ENCODER = GraphEncoder(_CHESS.spiel)
_LEAST_LOSS = 2  # pawns: a piece for one, or a rook for a piece
_MIDDLEGAME = 14  # pieces

Move = tuple[State, int]


def winners_moves(record: GameRecord, avoided: set[str]) -> list[Move]:
    if not (returns := record.returns) or not any(returns):
        return []
    states, _ = taught_states(record, _CHESS)
    if any(_placement(str(state)) in avoided for state in states):
        return []
    played = zip(states, record.actions[record.targets.lengths > 0].tolist(), strict=True)
    return [(state, action) for state, action in played if returns[state.current_player()] > 0]


def sacrifices(moves: list[Move]) -> list[Move]:
    states, actions = zip(*moves, strict=True)
    gains = _ENCODER.exchanges(states, Ragged.of([[action] for action in actions]))
    return [moves[row] for row in np.flatnonzero(gains <= -_LEAST_LOSS)]


def blows(moves: list[Move]) -> list[Move]:
    """The last move, if it won a middlegame with no clear lead, and is no sacrifice."""
    state, _ = moves[-1]
    lead = material(state) * (-1 if state.current_player() else 1)
    pieces = sum(map(str.isalpha, _placement(str(state))))
    is_open = lead < _LEAST_LOSS and pieces >= _MIDDLEGAME
    return moves[-1:] if is_open and not sacrifices(moves[-1:]) else []


def acceptance(before: State, action: int) -> list[int]:
    """The capture of the piece that moved which gains most, if there is any."""
    after, square = before.child(action), _target(before, action)
    if not (captures := [move for move in after.legal_actions() if _target(after, move) == square]):
        return []
    return [captures[_ENCODER.exchanges([after], Ragged.of([captures])).argmax()]]


def _target(state: State, action: int) -> str:
    return uci(state, action)[2:4]


def _placement(fen: str) -> str:
    return fen.partition(" ")[0]


def main(kind: str, dataset: str, suites: Sequence[str]) -> None:
    choose, data = {"sacrifices": sacrifices, "blows": blows}[kind], Dataset(dataset)
    avoided = {_placement(line) for path in suites for line in Path(path).read_text().splitlines()}
    records = data.records("train")
    games = filter(None, (winners_moves(record, avoided) for record in records))
    for number, (state, action) in enumerate(move for moves in games for move in choose(moves)):
        replies = acceptance(state, action) if number % 2 else []
        names = [
            state.action_to_string(action),
            *map(state.child(action).action_to_string, replies),
        ]
        print(f'[Event "Combination"]\n[FEN "{state}"]\n\n{" ".join(names)} *\n')


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
