"""Set-up positions, such as `komi=0.5 black=D4,Q16 white= mover=W`.

OpenSpiel has none, so the stones are laid as moves, with passes between. Such a state belongs to an
OpenSpiel game of its own, which has its komi and tells how many of its moves were only laid.
"""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyspiel

from azero.base.errors import UserError
from azero.rules.game import State
from azero_games.go.board import BLACK, WHITE, action_at, board_of, vertex
from azero_games.go.groups import groups_of

MAX_KOMI = 361


class Terms(NamedTuple):
    komi: float  # with White's point for each of OpenSpiel's own handicap stones
    laid: int  # the first moves of the history, which nobody played


# Each game is kept, so that its id stays its own.
_known: dict[int, tuple[pyspiel.Game, Terms]] = {}


def terms_of(state: State) -> Terms:
    return _terms(state.get_game())


def all_terms(states: Sequence[State]) -> np.ndarray:
    """[2, B] the komi of each state, and its laid moves."""
    games = list(map(State.get_game, states))
    if len(set(map(id, games))) == 1:
        return np.repeat(np.array(_terms(games[0]), float)[:, None], len(games), 1)
    return np.array(list(zip(*map(_terms, games), strict=True)), float)


def _terms(spiel: pyspiel.Game) -> Terms:
    if id(spiel) not in _known:
        parameters = spiel.get_parameters()
        handicap = parameters["handicap"] if parameters["handicap"] > 1 else 0
        _known[id(spiel)] = spiel, Terms(parameters["komi"] + handicap, 0)
    return _known[id(spiel)][1]


@dataclass(frozen=True)
class Setup:
    size: int
    komi: float
    black: tuple[int, ...] = ()
    white: tuple[int, ...] = ()
    mover: int = 0

    @classmethod
    def of(cls, state: State, mover: int | None = None) -> "Setup":
        """The state's board, without its history: in turn, or else with `mover`."""
        if mover is None:
            mover = int(state.observation_tensor(0)[-1])  # OpenSpiel has it in a finished game too
        board = board_of(state)
        black, white = (tuple(np.flatnonzero(board == side).tolist()) for side in (BLACK, WHITE))
        return cls(len(board), terms_of(state).komi, black, white, mover)

    @classmethod
    def parse(cls, text: str, size: int) -> "Setup":
        found = re.fullmatch(r"komi=(-?[0-9]*\.?[0-9]+) black=(\S*) white=(\S*) mover=([BW])", text)
        if not found:
            raise UserError(f"bad set-up {text[:40]!r}: write komi=0.5 black=D4,Q16 white= mover=W")
        black, white = (
            tuple(action_at(point, size) for point in stones.split(",") if point)
            for stones in found.group(2, 3)
        )
        return cls(size, float(found[1]), black, white, "BW".index(found[4]))

    def __str__(self) -> str:
        black, white = (",".join(vertex(p, self.size) for p in s) for s in (self.black, self.white))
        return f"komi={self.komi:.2f} black={black} white={white} mover={'BW'[self.mover]}"

    def state(self) -> State:
        """With room for OpenSpiel's default of two moves for each point."""
        self._check()
        # From the last move back, so that it is no pass if the mover's opponent has a stone.
        stones, turn, moves = [list(self.black), list(self.white)], self.mover, []
        while stones[0] or stones[1] or turn:
            turn = 1 - turn
            moves.append(stones[turn].pop() if stones[turn] else self.size**2)
        spiel = _game(self.size, self.komi, len(moves))
        state = spiel.new_initial_state()
        for move in reversed(moves):
            state.apply_action(move)
        return state

    def _check(self) -> None:
        points = [*self.black, *self.white]
        if not abs(self.komi) <= MAX_KOMI:
            raise UserError(f"komi must be from -{MAX_KOMI} to {MAX_KOMI}")
        if len(set(points)) < len(points) or self.size**2 in points:
            raise UserError("each set-up stone needs a point of its own")
        if points:
            board = np.zeros((1, self.size**2), np.int8)
            board[0, list(self.black)], board[0, list(self.white)] = BLACK, WHITE
            if not groups_of(board, self.size)[1][0, points].all():
                raise UserError("a set-up group has no liberties")


@functools.cache
def _game(size: int, komi: float, laid: int) -> pyspiel.Game:
    parameters = {"board_size": size, "komi": float(komi), "max_game_length": laid + 2 * size**2}
    spiel = pyspiel.load_game("go", parameters)
    _known[id(spiel)] = spiel, Terms(komi, laid)
    return spiel


def reopened(state: State, mover: int | None = None) -> State:
    """Its board as a set-up position, so that play can go on."""
    return Setup.of(state, mover).state()


def playable(state: State, mover: int | None = None) -> State:
    """Reopened if it is finished, or if a `mover` is given whose turn it is not."""
    is_ready = not state.is_terminal() and mover in (None, state.current_player())
    return state if is_ready else reopened(state, mover)
