"""Go, with area scoring and positional superko. A move is a GTP vertex, such as D4, or pass."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pyspiel

from azero.game import Game, Heuristic, State
from azero.ragged import Ragged
from azero.records import GameRecord
from azero_games.go.board import COLUMNS, board_of, vertex
from azero_games.go.encoder import GoEncoder
from azero_games.go.engines import GnuGo, Gtp
from azero_games.go.sgf import write_sgf
from azero_games.go.superko import without_repeats


def stone_lead(state: State) -> float:
    """Black's lead in stones on the board."""
    rows = str(state).rstrip().rpartition("\n")[0]  # without the column letters
    return rows.count("X") - rows.count("O")


class Go(Game):
    family = "go"
    encoders = (GoEncoder,)
    limits = {
        "board_size": (2, 19),
        "komi": (-361, 361),
        "handicap": (0, 9),
        "max_game_length": (2, 100_000),
    }
    cheap_moves = True
    players = {"gtp": Gtp, "gnugo": GnuGo}
    opening_moves = 2
    record_suffix = ".sgf"

    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        super().__init__(spiel, name)
        start = spiel.new_initial_state()
        self._setup, self._first_mover = board_of(start), start.current_player()
        self._size = len(self._setup)
        self._pass = self._size**2

    def legal_actions(self, state: State) -> list[int]:
        return self.all_legal_actions([state]).items.tolist()

    def all_legal_actions(self, states: Sequence[State]) -> Ragged:
        moves = Ragged.of(list(map(State.history, states)))
        actions = Ragged.of(list(map(State.legal_actions, states)))
        return Ragged(*without_repeats(self._setup, self._first_mover, *moves, *actions))

    def is_cut_off(self, state: State) -> bool:
        return bool(state.history()[-2:] != [self._pass] * 2)

    def match_opening(self, moves: int, rng: np.random.Generator) -> State:
        """Never a pass, and off the two outer lines where the board has room."""
        state, margin = self.initial_state(), 2 if self._size >= 7 else 0
        inner = np.arange(self._pass).reshape(self._size, -1)
        inner = inner[margin : self._size - margin, margin : self._size - margin]
        for _ in range(min(moves, self.spiel.max_game_length() - 1)):
            if not len(points := np.intersect1d(inner, self.legal_actions(state))):
                break
            state.apply_action(int(rng.choice(points)))
        return state

    def key(self, state: State) -> Hashable:
        """With superko, the whole history decides what is legal."""
        return tuple(state.history())

    def heuristics(self) -> Mapping[str, Heuristic]:
        return {"stones": stone_lead}

    def draw(self, state: State) -> str:
        board = board_of(state)
        rows = [f"{n:>2} {' '.join('.XO'[p] for p in row)}" for n, row in enumerate(board, 1)]
        return "\n".join([*reversed(rows), f"   {' '.join(COLUMNS[: self._size])}"])

    def side_name(self, player: int) -> str:
        return ("Black (X)", "White (O)")[player]

    def format_action(self, state: State, action: int) -> str:
        return vertex(action, self._size)

    def write_record(self, record: GameRecord, names: Sequence[str]) -> str:
        return write_sgf(self, record, names)
