"""Our own encoders, and what AlphaDots' have in common with them. Axes as in `board`."""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.graphs import GraphLayout, Graphs
from azero_games.codes import Array, Codebook
from azero_games.dots_and_boxes.board import board_of
from azero_games.dots_and_boxes.chains import BOARD_FEATURES, box_features, chain_features, describe

BOX_FEATURES, LINE_FEATURES = 13, 7
_LINES = (np.arange(2**LINE_FEATURES)[:, None] >> np.arange(LINE_FEATURES) & 1).astype(np.float32)
_NO_BOX = 2  # the code whose features are all zero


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
        self._boxes = Codebook(box=box_features(), chain=chain_features(board.boxes))

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        board, count = self.board, len(positions)
        codes, bits, whole = describe(positions, board.ends, board.sides)
        boxes = self._boxes.expand({"box": codes[:, 0], "chain": codes[:, 1]}, board.boxes)
        lines = _LINES.take(bits, 0)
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
        self._ends = np.concatenate([inner_first, inner_first[:, ::-1]]).T.copy()  # [2, 2L]
        self._nodes = Codebook(box=box_features(), chain=chain_features(board.boxes), ground=[0, 1])

    def inputs(self, positions: np.ndarray) -> Graphs:
        return self._graphs(*describe(positions, self.board.ends, self.board.sides))

    def pack(self, positions: np.ndarray) -> np.ndarray:
        parts = describe(positions, self.board.ends, self.board.sides)
        return np.hstack([part.reshape(len(positions), -1).view(np.uint8) for part in parts])

    def unpack(self, packed: Array) -> Graphs:
        first, end = 4 * self.board.boxes, 4 * self.board.boxes + self.board.lines
        boxes = packed[:, :first].view(np.uint16).reshape(len(packed), 2, -1)
        return self._graphs(boxes, packed[:, first:end], packed[:, end:].view(np.float32))

    def _graphs(self, boxes: Array, lines: Array, whole: Array) -> Graphs:
        """From the results of `describe`."""
        xp, count, ground = lines.__array_namespace__(), len(lines), self.board.boxes
        codes = {
            "box": xp.hstack([boxes[:, 0], xp.full((count, 2), _NO_BOX, np.uint16)]),
            "chain": xp.hstack([boxes[:, 1], xp.zeros((count, 2), np.uint16)]),
            "ground": np.arange(ground + 2)[None] == ground,
        }
        shared = xp.broadcast_to(whole[:, None], (count, ground + 2, BOARD_FEATURES))
        lines = xp.hstack([lines, lines])
        is_open = (lines & 1).astype(np.int32)
        senders, receivers = (ground + 1 + is_open * (ends - ground - 1) for ends in self._ends)
        return Graphs(
            xp.concatenate([self._nodes.expand(codes, ground + 2), shared], -1),
            xp.take(_LINES, lines, axis=0, mode="clip"),
            senders,
            receivers,
            relations=xp.zeros(lines.shape, np.int32),
            n_node=xp.full(count, ground + 2, np.int32),
            n_edge=xp.full(count, lines.shape[1], np.int32),
            planes=None,
            cell_nodes=None,
        )
