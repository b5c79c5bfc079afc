"""Go, with area scoring and positional superko. A move is a GTP vertex, such as D4, or pass."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pyspiel

from azero.base.errors import UserError
from azero.base.ragged import Ragged
from azero.rules.game import Game, Heuristic, State
from azero.rules.game_trees import GameTree
from azero.rules.notation import Count
from azero.rules.payoffs import Returns, zero_sum
from azero.rules.picture import Picture
from azero.rules.records import GameRecord
from azero_games.go.board import COLUMNS, board_of, vertex
from azero_games.go.encoders import (
    BasicEncoder,
    ElevenEncoder,
    ElevenGraphEncoder,
    RichEncoder,
    RichGraphEncoder,
    SidesEncoder,
    SidesGraphEncoder,
    StonesEncoder,
)
from azero_games.go.engines import GnuGo, Gtp
from azero_games.go.groups import areas_of
from azero_games.go.judge import final_verdict, judge
from azero_games.go.katago import KataGo
from azero_games.go.legend import LEGENDS
from azero_games.go.picture import picture_of
from azero_games.go.scoring import area_of, black_lead, margin_of
from azero_games.go.setup import Setup, all_terms, reopened, terms_of
from azero_games.go.sgf import write_sgf
from azero_games.go.sgf_import import read_sgf
from azero_games.go.sgf_trees import read_trees, write_tree
from azero_games.go.superko import legal_moves, without_moves
from azero_games.go.tactics import eyes_of


def stone_lead(state: State) -> float:
    """Black's lead in stones on the board."""
    rows = str(state).rstrip().rpartition("\n")[0]  # without the column letters
    return rows.count("X") - rows.count("O")


class Go(Game):
    family = "go"
    legends = LEGENDS
    encoders = (
        BasicEncoder,
        RichEncoder,
        RichGraphEncoder,
        StonesEncoder,
        ElevenEncoder,
        ElevenGraphEncoder,
        SidesEncoder,
        SidesGraphEncoder,
    )
    limits = {
        "board_size": (2, 19),
        "komi": (-361, 361),
        "handicap": (0, 9),
        "max_game_length": (2, 100_000),
    }
    cheap_moves = True
    players = {"gtp": Gtp, "gnugo": GnuGo, "katago": KataGo}
    extra_opponents = ("gnugo:level=1", "gnugo:level=10", "katago")
    boards = {"9x9": "go(board_size=9)", "13x13": "go(board_size=13)", "19x19": "go"}
    opening_moves = 2
    record_suffix = ".sgf"
    record_readers = {".sgf": read_sgf}
    tree_readers = {".sgf": read_trees}

    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        super().__init__(spiel, name)
        if self.parameters["handicap"] > 1 and self.parameters["board_size"] != 19:
            raise UserError("OpenSpiel places a handicap only on 19x19: use a set-up position")
        start = spiel.new_initial_state()
        self._setup, self._first_mover = board_of(start), start.current_player()
        self._size = len(self._setup)
        self._pass = self._size**2
        self.stage_moves = max(1, self._pass // 10)

    def initial_state(self, start: str = "") -> State:
        if start and self._setup.any():
            raise UserError(f"{self.name} has handicap stones, and cannot take a set-up position")
        return Setup.parse(start, self._size).state() if start else super().initial_state()

    def reopen(self, state: State) -> State:
        return reopened(state)

    def retrace(self, state: State) -> tuple[str, list[int]]:
        if state.get_game() is self.spiel:
            return "", state.history()
        laid, start = terms_of(state).laid, state.get_game().new_initial_state()
        for action in state.history()[:laid]:
            start.apply_action(action)
        return str(Setup.of(start)), state.history()[laid:]

    def legal_actions(self, state: State) -> list[int]:
        return self.all_legal_actions([state]).items.tolist()

    def all_legal_actions(self, states: Sequence[State]) -> Ragged:
        return self._legal(states, Ragged.of(list(map(State.history, states))))[0]

    def searched_actions(self, states: Sequence[State]) -> Ragged:
        """After a pass, a player who is ahead as the board stands passes too.

        So a search refutes a pass that leaves dead stones on the board, whatever its priors are.
        """
        moves = Ragged.of(list(map(State.history, states)))
        legal, boards = self._legal(states, moves)
        last = np.append(-1, moves.items)[moves.offsets[1:]]
        if not len(passed := np.flatnonzero((last == self._pass) & (moves.lengths > 0))):
            return legal
        after_pass = [states[row] for row in passed.tolist()]
        komi, laid = all_terms(after_pass)
        movers = np.fromiter(map(State.current_player, after_pass), int, len(passed))
        is_ahead = (1 - 2 * movers) * (areas_of(boards[passed], self._size).sum(1) - komi) > 0
        is_unplayed = moves.lengths[passed] == laid  # a set-up's pass, which OpenSpiel would count
        must_pass, may_pass = np.zeros(len(states), bool), np.ones(len(states), bool)
        must_pass[passed] = is_ahead & ~is_unplayed
        may_pass[passed] = ~is_unplayed | (legal.lengths[passed] == 1)
        return Ragged(*without_moves(*legal, self._pass, must_pass, may_pass))

    def _legal(self, states: Sequence[State], moves: Ragged) -> tuple[Ragged, np.ndarray]:
        over = np.fromiter(map(State.is_terminal, states), bool, len(states))
        return legal_moves(self._setup, self._first_mover, moves, over)

    def margin(self, state: State) -> float:
        return margin_of(black_lead(state), self._size)

    def ownership(self, state: State) -> np.ndarray:
        return area_of(state)

    def casual_action(self, state: State, rng: np.random.Generator) -> int:
        """It fills no eye of its own, and passes only when nothing else is left."""
        eyes = eyes_of(board_of(state).ravel(), self._size, 1 + state.current_player())
        points = [point for point in self.legal_actions(state)[:-1] if not eyes[point]]
        return points[rng.integers(len(points))] if points else self._pass

    def is_cut_off(self, state: State) -> bool:
        return bool(state.history()[-2:] != [self._pass] * 2)

    def adjudicate(self, state: State) -> Returns | None:
        """Without it, a lost player could earn a draw by playing on in the winner's area."""
        could_be_full = len(state.history()) >= self._pass
        return zero_sum(float(np.sign(judge(state).lead))) if could_be_full else None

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

    def picture(self, state: State, viewer: int) -> Picture:
        return picture_of(state, [] if state.is_terminal() else self.legal_actions(state))

    def count(self, state: State) -> Count | None:
        if not (verdict := final_verdict(state)):
            return None
        return Count(float(np.sign(verdict.lead)), verdict.area.tolist())

    def side_name(self, player: int) -> str:
        return ("Black (X)", "White (O)")[player]

    def format_action(self, state: State, action: int) -> str:
        return vertex(action, self._size)

    def write_record(self, record: GameRecord, names: Sequence[str]) -> str:
        return write_sgf(self, record, names)

    def write_tree(self, game_tree: GameTree) -> str:
        return write_tree(self, game_tree)
