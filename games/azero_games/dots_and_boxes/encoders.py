"""Our own encoders, and what AlphaDots' have in common with them. Axes as in `board`."""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.graphs import GraphLayout, Graphs
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.chains import (
    BOARD_FEATURES,
    BOX_FEATURES,
    LINE_FEATURES,
    describe,
)


class LineEncoder(Encoder):
    """A position is [L + X] int8: 1 for a line that is drawn, and then each box's owner.

    An owner is 1 for the mover, and -1 for the opponent.
    """

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        board = self.board = board_of(spiel)
        # OpenSpiel's tensor: (empty, player 0, player 1) x dot x (line right, line down, box).
        (row, column), (down, right) = (part.T for part in np.divmod(board.pixels, 2))
        self._dots = row * (board.columns + 1) + column  # [L + X] the one above or to the left
        self._entries = 3 * self._dots + 2 * down + right - 1

    def arrange(self, layout: Layout, slots: np.ndarray) -> None:
        """Sets the layout, with [L] the slot of each line."""
        board, self.layout, self._slots = self.board, layout, slots.astype(np.int32)
        images = np.tile(np.arange(layout.slots, dtype=np.int32), (len(board.images), 1))
        images[:, slots] = slots[board.images[:, : board.lines]]
        self.symmetries = Symmetries(board.sources, images)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.tensors(states)
        planes, lines = tensors.reshape(len(states), 3, -1), self.board.lines
        positions = (planes[:, 1] - planes[:, 2]).astype(np.int8).take(self._entries, 1)
        positions[:, :lines] &= 1
        positions[:, lines:] *= (1 - 2 * movers)[:, None]
        return positions

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return self._slots[legal.items]


class ChainsEncoder(LineEncoder):
    """One cell for each dot, with the line to its right, the line below, and the box between."""

    name = "chains"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        board, planes = self.board, 2 * LINE_FEATURES + BOX_FEATURES + BOARD_FEATURES
        layout = Layout((board.rows + 1, board.columns + 1, planes), cell_slots=2, scored=True)
        slots = 2 * self._dots + board.pixels[:, 0] % 2
        self.arrange(layout, slots[: board.lines])
        self.places = self._dots[board.images[:, board.lines :]]

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        board, count = self.board, len(positions)
        boxes, lines, whole = describe(positions, board.ends, board.sides)
        rows, columns, width = board.rows, board.columns, LINE_FEATURES
        across, down = np.split(lines, [(rows + 1) * columns], 1)
        planes = np.zeros((count, *self.layout.shape), np.float32)
        planes[:, :, :-1, :width] = across.reshape(count, rows + 1, columns, width)
        planes[:, :-1, :, width : 2 * width] = down.reshape(count, rows, columns + 1, width)
        planes[:, :-1, :-1, 2 * width : -BOARD_FEATURES] = boxes.reshape(count, rows, columns, -1)
        planes[..., -BOARD_FEATURES:] = whole[:, None, None]
        return planes


class CoinsEncoder(LineEncoder):
    """The strings-and-coins graph: a node for each box, and an edge each way for each open line.

    One more node is the ground. An edge keeps its place, and so its slot, when its line is drawn:
    it becomes a loop on a last node, which has no other edges.
    """

    name = "coins"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        board, features = self.board, BOX_FEATURES + 1 + BOARD_FEATURES
        graph = GraphLayout(board.boxes + 2, 2 * board.lines, features, LINE_FEATURES, edge_slots=1)
        self.arrange(Layout(graph=graph, scored=True), np.arange(board.lines))
        self.places = board.images[:, board.lines :] - board.lines
        inner_first = np.sort(board.ends, 1)  # so that every move to the ground reads alike
        self._ends = np.concatenate([inner_first, inner_first[:, ::-1]]).T  # [2, 2L]

    def inputs(self, positions: np.ndarray) -> Graphs:
        board, ground = self.board, self.board.boxes
        boxes, lines, whole = describe(positions, board.ends, board.sides)
        assert self.layout.graph
        nodes = np.zeros((len(positions), ground + 2, self.layout.graph.node_features), np.float32)
        nodes[:, :ground, :BOX_FEATURES], nodes[:, ground, BOX_FEATURES] = boxes, 1
        nodes[..., -BOARD_FEATURES:] = whole[:, None]
        drawn = np.tile(positions[:, : board.lines] != 0, 2)
        senders, receivers = (np.where(drawn, np.int32(ground + 1), ends) for ends in self._ends)
        return Graphs.of(nodes, senders, receivers, edges=np.concatenate([lines, lines], 1))
