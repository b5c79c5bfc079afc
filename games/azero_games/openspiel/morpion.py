"""Morpion solitaire, which has no observation, and finds its moves slowly.

Axes: B positions, L lines of four points, C points of the board.
"""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero.rules.game import Game, State

_SIDE, _LENGTH = 13, 4
_COLUMNS = "abcdefghijklm"
_FOOT = "\n   " + " ".join(_COLUMNS)
_GRID = np.arange(_SIDE**2).reshape(_SIDE, _SIDE)
_RUNS = (  # in the order of the actions: where lines start, and the step to their next point
    (_GRID[:, :-3], 1),
    (_GRID[:-3], _SIDE),
    (_GRID[:-3, :-3], _SIDE + 1),
    (_GRID[3:, :-3], 1 - _SIDE),
)
_STEPS = np.concatenate([np.full(starts.size, step) for starts, step in _RUNS])  # [L]
_POINTS = np.vstack([starts.reshape(-1, 1) + step * np.arange(_LENGTH) for starts, step in _RUNS])
_COVERS = (_POINTS[:, :, None] == _GRID.ravel()).any(1).astype(np.float32)  # [L, C]
_TOUCHES = ((_COVERS @ _COVERS.T > 0) & (_STEPS[:, None] == _STEPS)).astype(np.float32)  # [L, L]
_CROSS = str(pyspiel.load_game("morpion_solitaire").new_initial_state()).split()
_FIRST_POINTS = np.array([mark == "1" for row in _CROSS for mark in row])  # [C]


def _drawn(states: Sequence[State]) -> np.ndarray:
    """[B, L] int8."""
    moves, drawn = Ragged.of(list(map(State.history, states))), np.zeros((len(states), len(_STEPS)))
    drawn[moves.rows, moves.items] = 1
    return drawn.astype(np.int8)


def _room(drawn: np.ndarray) -> np.ndarray:
    """[B, L] the points that each line has already, or 0 if it touches one in its direction."""
    lines = drawn.astype(np.float32)
    points = ((lines @ _COVERS > 0) | _FIRST_POINTS).astype(np.float32)
    return (points @ _COVERS.T) * (lines @ _TOUCHES == 0)


class Lines(Encoder):
    """For each of the 460 lines, in the order of their actions: whether it has been drawn; then
    whether it can be; and then whether it could be after one more point."""

    name = "lines"
    layout = Layout((3 * len(_STEPS),), global_slots=len(_STEPS))

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        lines = {frozenset(points): line for line, points in enumerate(_POINTS.tolist())}
        turned = grid_symmetries(_SIDE, _SIDE)[:, _POINTS].tolist()
        sources = np.array([[lines[frozenset(points)] for points in each] for each in turned])
        self.symmetries = Symmetries.of_board(sources, len(lines), len(lines))

    def observe(self, states: Sequence[State]) -> np.ndarray:
        return _drawn(states)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        room = _room(positions)
        return np.hstack([positions, room == _LENGTH - 1, room == _LENGTH - 2], dtype=np.float32)


class Morpion(Game):
    encoders = (Lines,)
    ladder = ("random", "mcts:sims=20")

    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        super().__init__(spiel, name)
        # OpenSpiel's copies of a state point into the first one, which must outlive them all.
        self._first = spiel.new_initial_state()

    def initial_state(self, start: str = "") -> State:
        return super().initial_state(start) if start else self._first.clone()

    def all_legal_actions(self, states: Sequence[State]) -> Ragged:
        legal = _room(_drawn(states)) == _LENGTH - 1
        offsets = np.cumulative_sum(legal.sum(1), include_initial=True)
        return Ragged(legal.nonzero()[1].astype(np.int32), offsets)

    def draw(self, state: State) -> str:
        rows = (" ".join(".o"[int(mark)] for mark in row) for row in str(state).split())
        return "\n".join(f"{number:>2} {row}" for number, row in enumerate(rows, 1)) + _FOOT

    def format_action(self, state: State, action: int) -> str:
        ends = (divmod(point, _SIDE) for point in _POINTS[action, [0, -1]].tolist())
        return "-".join(f"{_COLUMNS[column]}{row + 1}" for row, column in ends)
