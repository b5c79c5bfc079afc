"""KSquares' three opponents, and two that use the solver.

A safe line gives no box its third side. Each player picks uniformly among equals.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from azero.base.errors import UserError
from azero.base.settings import Settings
from azero.rules.game import Game, State
from azero.rules.player import RulePlayer
from azero_games.dots_and_boxes import chains
from azero_games.dots_and_boxes.board import Board, board_of
from azero_games.dots_and_boxes.solver import MAX_LINES, OutOfNodes, Solver

MAX_SOLVED_LINES = 40  # all of 4x4
_HOPELESS_SAFE_LINES = 28  # with more, `expert` does not even try the solver


class OpenLines:
    def __init__(self, board: Board, state: State) -> None:
        self.board, self.strings = board, board.open_lines(state)
        self.degrees = chains.degrees_of(self.strings, board.sides)
        self.beside = self.degrees[board.ends]  # [L, 2] the open lines of the boxes at each line
        least = np.minimum(*self.beside.T) * self.strings
        self.captures, self.safe = np.flatnonzero(least == 1), np.flatnonzero(least > 2)

    def tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The arguments of the kernels in `chains`, which may change them."""
        return self.strings.copy(), self.degrees.copy(), self.board.ends, self.board.sides

    def plain_moves(self) -> np.ndarray:
        """The captures, else the safe lines, else all."""
        found = (lines for lines in (self.captures, self.safe) if len(lines))
        return next(found, self.strings.nonzero()[0])

    def cheapest_openings(self) -> np.ndarray:
        lines = np.flatnonzero(self.strings)
        costs = chains.opening_costs(*self.tables())[lines]
        return lines[costs == costs.min()]


class _BoardPlayer(RulePlayer):
    def __init__(self, game: Game, options: Settings) -> None:
        super().__init__(game, options)
        self._board = board_of(game.spiel)

    def best_moves(self, state: State) -> Sequence[int]:
        return self.lines(OpenLines(self._board, state)).tolist()

    def lines(self, position: OpenLines) -> np.ndarray:
        return position.plain_moves()


class Easy(_BoardPlayer):
    """A capture, else a safe line, else any line."""


class Medium(_BoardPlayer):
    """When it must open something, it picks what greedy capturing then draws fewest lines in."""

    def lines(self, position: OpenLines) -> np.ndarray:
        if len(position.captures) or len(position.safe):
            return position.plain_moves()
        return position.cheapest_openings()


class Hard(_BoardPlayer):
    """It also takes the shortest run first, opens a two-chain in the middle, and double-deals."""

    def lines(self, position: OpenLines) -> np.ndarray:
        if len(position.captures):
            line = self._double_deal(position)
            return self._shortest_run(position) if line is None else np.array([line])
        if len(position.safe):
            return position.safe
        lines = position.cheapest_openings()
        lengths = chains.chains_of(*position.tables())[position.board.ends[lines], 0]
        return lines[(lengths.max(1) != 2) | (lengths.min(1) == 2)]

    def _shortest_run(self, position: OpenLines) -> np.ndarray:
        lengths = chains.run_lengths(*position.tables())[position.captures]
        return position.captures[lengths == lengths.min()]

    def _double_deal(self, position: OpenLines) -> int | None:
        """The line that declines the last boxes on offer, if only long chains would remain."""
        tables = position.tables()
        boxes, offered, line = chains.take_all(*tables)
        if boxes != offered or len(position.safe):
            return None
        lengths = chains.chains_of(*tables)[:, 0]
        return line if lengths.any() and lengths[lengths > 0].min() > 2 else None


class Expert(Hard):
    """Plays perfectly wherever the solver is done within its nodes, and else as `hard`."""

    batch = 32

    class Options(Settings):
        nodes: int = Field(100_000, ge=1, le=10**10)

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, options)
        self._nodes = options.nodes

    def lines(self, position: OpenLines) -> np.ndarray:
        if position.strings.sum() <= MAX_LINES and len(position.safe) <= _HOPELESS_SAFE_LINES:
            try:
                return np.array(Solver(self._board, position.strings, self._nodes).best_moves())
            except OutOfNodes:
                pass
        return super().lines(position)


class Perfect(_BoardPlayer):
    """Any line with the best final margin."""

    batch = 32

    def lines(self, position: OpenLines) -> np.ndarray:
        if (count := position.strings.sum()) > MAX_SOLVED_LINES:
            raise UserError(
                f"this position is too large for `perfect`, which solves up to {MAX_SOLVED_LINES} "
                f"open lines, not {count}: use `expert`"
            )
        return np.array(Solver(self._board, position.strings).best_moves())
