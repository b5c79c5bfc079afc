"""Chess. White is OpenSpiel's player 1. A move is SAN or UCI, and a set-up position is a FEN."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.game import Game, Heuristic, State
from azero.rules.game_trees import GameTree
from azero.rules.picture import Picture
from azero.rules.records import GameRecord
from azero_games.chess.encoder import ChessEncoder
from azero_games.chess.engines import Stockfish, Uci
from azero_games.chess.epd import read_epd, read_positions
from azero_games.chess.graph import (
    ArrayGraphEncoder,
    AttacksEncoder,
    GraphEncoder,
    LinesEncoder,
    TacticsEncoder,
)
from azero_games.chess.legend import LEGENDS
from azero_games.chess.notation import action_named, ranks_of, reopened, state_from_fen
from azero_games.chess.pgn import write_pgn
from azero_games.chess.pgn_passages import read_pgn
from azero_games.chess.pgn_trees import read_trees, write_tree
from azero_games.chess.picture import picture_of

_PAWNS = {"p": 1, "n": 3, "b": 3, "r": 5, "q": 9}


@functools.cache
def _graph_encoder(game: str) -> GraphEncoder:
    return GraphEncoder(pyspiel.load_game(game))


def material(state: State) -> float:
    """Black's lead, in pawns."""
    board = str(state).partition(" ")[0]
    return sum(worth * (board.count(p) - board.count(p.upper())) for p, worth in _PAWNS.items())


class Chess(Game):
    family = "chess"
    legends = LEGENDS
    encoders = (
        ChessEncoder,
        GraphEncoder,
        ArrayGraphEncoder,
        TacticsEncoder,
        LinesEncoder,
        AttacksEncoder,
    )
    players = {"uci": Uci, "stockfish": Stockfish}
    ladder = ("random", "alphabeta:depth=1", "alphabeta:depth=2", "alphabeta:depth=3")
    extra_opponents = ("stockfish:elo=1350", "stockfish:elo=2000", "stockfish")
    problem_readers = {".epd": read_epd}
    record_suffix = ".pgn"
    record_readers = {".pgn": read_pgn}
    tree_readers = {".pgn": read_trees, ".epd": read_positions}

    def initial_state(self, start: str = "") -> State:
        return state_from_fen(self.spiel, start) if start else self.spiel.new_initial_state()

    def forcing(self, states: Sequence[State], legal: Ragged) -> np.ndarray:
        """Checks, and to a lesser degree captures."""
        return _graph_encoder(self.name).forcing(states, legal)

    def reopen(self, state: State) -> State:
        return reopened(state)

    def retrace(self, state: State) -> tuple[str, list[int]]:
        start = "" if self.parameters["chess960"] else state.start_fen()
        return start, state.history()

    def heuristics(self) -> Mapping[str, Heuristic]:
        return {"material": material}

    def draw(self, state: State) -> str:
        ranks = ranks_of(str(state).partition(" ")[0])
        rows = [f"{n} {' '.join(rank)}" for n, rank in enumerate(ranks, 1)]
        return "\n".join([*reversed(rows), "  a b c d e f g h"])

    def picture(self, state: State, viewer: int) -> Picture:
        return picture_of(state, viewer)

    def side_name(self, player: int) -> str:
        return ("Black", "White")[player]

    def move_number(self, state: State) -> str:
        _, mover, *_, number = str(state).split()
        return "" if state.is_chance_node() else number + ("." if mover == "w" else "...")

    def parse_action(self, state: State, text: str) -> int:
        return action_named(state, text, state.legal_actions())

    def write_record(self, record: GameRecord, names: Sequence[str]) -> str:
        return write_pgn(self, record, names)

    def write_tree(self, game_tree: GameTree) -> str:
        return write_tree(self, game_tree)
