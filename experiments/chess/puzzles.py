"""Writes a suite on which to choose a search's settings, so that no published suite is tuned on.

python -m experiments.chess.puzzles DATASET COUNT > puzzles.epd

It draws from the validation split of Stockfish's labels, one position from a game at most. In each,
one move is far better than the rest, and a search of one ply misses it.
"""

import itertools
import sys
from collections.abc import Iterable, Iterator

import numpy as np

from azero.data.store import Dataset
from azero.learning.samples import taught_states
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.rules.game import State
from azero.rules.records import GameRecord

_CLEAR = 0.9  # a move's share of the teacher's policy: about 100 centipawns ahead of the next
_WINNING = 0.25  # a value


def _clear_positions(record: GameRecord) -> Iterator[tuple[State, int]]:
    """Those in which the label names one winning move, with that move."""
    states, _ = taught_states(record, load_game("chess"))
    for state, move in zip(states, np.flatnonzero(record.targets.lengths), strict=True):
        span = record.targets.span(move)
        value = record.values_by_player[move, state.current_player()]
        if record.policy[span].max() > _CLEAR and value > _WINNING:
            yield state, int(record.targets.items[span][record.policy[span].argmax()])


def puzzles(records: Iterable[GameRecord]) -> Iterator[tuple[State, int]]:
    game, rng = load_game("chess"), np.random.default_rng(0)
    shallow = parse_player("stockfish:depth=1", game).build(game)
    deep = parse_player("stockfish:depth=12,lines=2", game).build(game)
    with shallow, deep:
        for record in records:
            for state, move in _clear_positions(record):
                if shallow.choose([state], [rng]) == [move]:
                    continue
                (advice,) = deep.advise([state], [rng])
                if advice.action == move and advice.policy.max() > _CLEAR:
                    yield state, move
                    break


def main(dataset: str, count: str) -> None:
    records = Dataset(dataset).records("validation")
    for state, move in itertools.islice(puzzles(records), int(count)):
        print(f"{state} bm {state.action_to_string(move)};")


if __name__ == "__main__":
    main(*sys.argv[1:])
