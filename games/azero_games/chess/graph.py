"""Chess as a graph: squares are nodes, and the legal moves are edges. All is from the mover's side.

Axes: B positions, M moves, E edges.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.graphs import GraphLayout, Graphs
from azero_games.chess import features, tactics
from azero_games.chess.actions import ACTIONS, CASTLE_LONG, CASTLE_SHORT, MOVE_KINDS
from azero_games.chess.bitboards import KING, ROOK
from azero_games.chess.encoder import CASTLING, EN_PASSANT, SIZE, ChessEncoder, plane_codes
from azero_games.chess.features import EDGES, MOVE_CODES, NODES, SQUARE_CODES
from azero_games.chess.lines import line_codes
from azero_games.chess.moves import (
    KIND,
    LONG,
    MOST_MOVES,
    PROMOTION,
    SHORT,
    SOURCE,
    TARGET,
    moves_of,
)
from azero_games.codes import Array, Codebook, Codes

_RELATIONS = 6  # those of `tactics.add_relations`
_SQUARES = np.arange(64, dtype=np.int32)
# OpenSpiel's action for [source, target, kind of move].
_ACTIONS = ACTIONS[..., [0] * PROMOTION + [0, 1, 2, 3]].copy()
_ACTIONS[..., [LONG, SHORT]] = CASTLE_LONG, CASTLE_SHORT
_BLOCKS = ~np.isin(features.PIECES, (0, KING, ROOK))


def _layout(nodes: Codebook, edges: Codebook, relations: int = 1) -> Layout:
    room, sizes = MOST_MOVES * min(relations, 2), (nodes.features, edges.features)
    graph = GraphLayout(64, room, *sizes, relations, edge_slots=1, fixed_nodes=True)
    return Layout((8, 8, nodes.features), graph=graph)


def _moves(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pieces [B, 64], their moves [B, M, 3], and the numbers of those."""
    pieces, marks = features.PIECES.take(positions[:, :64]), positions[:, :64] == EN_PASSANT
    passants = np.where(marks.any(1), marks.argmax(1), -1)
    return pieces, *moves_of(pieces, passants, positions[:, SIZE:].copy())


@kernel
def _edges_of(
    legal: np.ndarray, offsets: np.ndarray, moves: np.ndarray, counts: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """The place of each legal action among its position's moves. The table is `_ACTIONS`."""
    edges, edge_of = np.empty_like(legal), np.zeros(CASTLE_SHORT + 1, np.int32)
    for b in range(len(counts)):
        for m in range(counts[b]):
            edge_of[table[moves[b, m, SOURCE], moves[b, m, TARGET], moves[b, m, KIND]]] = m
        for i in range(offsets[b], offsets[b + 1]):
            edges[i] = edge_of[legal[i]]
    return edges


class GraphEncoder(ChessEncoder):
    """The graph of "Graph Neural Networks for Chess", with the policy on its edges.

    A node has the planes of `ChessEncoder`, and its file and rank, signed and not. An edge says
    whether it captures; is en passant or castles long or short; promotes to Q, R, B or N; and how
    many files and ranks it crosses. Each promotion is an edge of its own. Castling is the king's.

    Packed, it is the position, the number of moves, and the codes of the squares and the moves.
    """

    name = "graph"
    nodes, edges = NODES, EDGES
    square_fields, move_fields = SQUARE_CODES, MOVE_CODES
    layout = _layout(nodes, edges)

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self.symmetries = Symmetries.none(SIZE + 2, self.layout.slots)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        """With two more numbers: whether castling long and short is legal now."""
        positions = np.zeros((len(states), SIZE + 2), np.uint8)
        positions[:, :SIZE] = super().observe(states)
        # Castling leaves the king or a rook on one of these, so another piece there rules it out.
        landings = _BLOCKS.take(positions[:, [2, 3, 5, 6]]).reshape(-1, 2, 2).any(2)
        possible = positions[:, CASTLING : CASTLING + 2] & ~landings
        for row in np.flatnonzero(possible.any(1)).tolist():
            last = states[row].legal_actions()[-2:]
            positions[row, SIZE:] = CASTLE_LONG in last, CASTLE_SHORT in last
        return positions

    def inputs(self, positions: np.ndarray) -> Graphs:
        counts, squares, moves = self._codes(positions)
        named = self.square_fields.named(squares), self.move_fields.named(moves)
        return self._graphs(positions, counts, *named)

    def pack(self, positions: np.ndarray) -> np.ndarray:
        counts, squares, moves = self._codes(positions)
        head = positions[:, :SIZE], counts.astype("<u2")[:, None].view(np.uint8)
        codes = self.square_fields.pack(squares, 64), self.move_fields.pack(moves, MOST_MOVES)
        return np.hstack([*head, *codes])

    def unpack(self, packed: Array) -> Graphs:
        counts = packed[:, SIZE] + 256 * packed[:, SIZE + 1].astype(np.int32)
        codes, end = packed[:, SIZE + 2 :], 64 * self.square_fields.bytes
        named = self.square_fields.unpack(codes[:, :end]), self.move_fields.unpack(codes[:, end:])
        return self._graphs(packed, counts, *named)

    def _codes(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numbers of moves, the codes of the squares, and those of the moves."""
        pieces, moves, counts = _moves(positions)
        moves = moves[:, : counts.max(initial=1)].copy()
        squares, codes = self._read(pieces, moves, counts)
        # With the ends of any illegal move that was left in the padding: an output never changes.
        codes[0], codes[1] = moves[..., SOURCE], moves[..., TARGET]
        return counts, squares, codes

    def _read(
        self, pieces: np.ndarray, moves: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return tactics.square_codes(pieces), tactics.move_codes(pieces, moves, counts)

    def _derived(
        self, positions: Array, counts: Array, squares: Codes, moves: Codes
    ) -> tuple[Codes, Codes]:
        """All the codes of `nodes` and `edges`."""
        squares = features.node_codes(positions[:, :64], squares) | plane_codes(positions)
        moves = features.edge_codes(positions[:, :64], moves, counts)
        return squares | {"square": _SQUARES[None]}, moves

    def _graphs(self, positions: Array, counts: Array, squares: Codes, moves: Codes) -> Graphs:
        assert self.layout.graph
        xp, count, room = positions.__array_namespace__(), len(positions), self.layout.graph.edges
        squares, moves = self._derived(positions, counts, squares, moves)
        nodes, edges = self.nodes.expand(squares, 64), self.edges.expand(moves, room, counts)
        padding = xp.zeros((count, room - moves["source"].shape[1]), np.int32)
        return Graphs(
            nodes,
            edges,
            senders=xp.hstack([moves["source"], padding]),
            receivers=xp.hstack([moves["target"], padding]),
            relations=xp.zeros((count, room), np.int32),
            n_node=xp.full(count, 64, np.int32),
            n_edge=counts,
            planes=nodes.reshape(count, *self.layout.shape),
            cell_nodes=xp.broadcast_to(_SQUARES.reshape(8, 8), (count, 8, 8)),
        )

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return _edges_of(*legal, *_moves(positions)[1:], _ACTIONS)

    def forcing(self, states: Sequence[pyspiel.State], legal: Ragged) -> np.ndarray:
        pieces, moves, counts = _moves(self.observe(states))
        edges = _edges_of(*legal, moves, counts, _ACTIONS)
        return tactics.forcing(pieces, moves, counts)[legal.rows, edges]

    def can_mate(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        """[B] whether the mover has a check that leaves no reply."""
        checks = self.move_fields.named(self._codes(self.observe(states))[2])["check"]
        return np.asarray(np.isin(checks, (1, 2)).any(1))

    def exchanges(self, states: Sequence[pyspiel.State], moves: Ragged) -> np.ndarray:
        """In pawns: what each move takes, less what the captures on its square then cost."""
        positions = self.observe(states)
        codes = self.move_fields.named(self._codes(positions)[2])
        gains = features.taken_by(codes) - codes["stake"]
        return gains[moves.rows, GraphEncoder.slots(self, positions, moves)]


class ArrayGraphEncoder(GraphEncoder):
    """The same graph, with the policy of `ChessEncoder`: 73 kinds of move at each node."""

    name = "graph-array"
    layout = GraphEncoder.layout._replace(
        global_slots=2,
        graph=GraphLayout(
            64, MOST_MOVES, NODES.features, EDGES.features, node_slots=MOVE_KINDS, fixed_nodes=True
        ),
    )

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return ChessEncoder.slots(self, positions, legal)


class TacticsEncoder(GraphEncoder):
    """With what each square and each move has at stake."""

    name = "tactics"
    nodes, edges = features.TACTICAL_NODES, features.TACTICAL_EDGES
    layout = _layout(nodes, edges)


class LinesEncoder(TacticsEncoder):
    """With those features, and the outcomes of forcing lines: see `lines`."""

    name = "lines"
    nodes, edges = features.LINE_NODES, features.LINE_EDGES
    square_fields, move_fields = features.LINE_SQUARE_CODES, features.LINE_MOVE_CODES
    layout = _layout(nodes, edges)

    def _read(
        self, pieces: np.ndarray, moves: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        squares, codes = super()._read(pieces, moves, counts)
        threats, outcomes = line_codes(pieces, moves, counts)
        return np.concatenate([squares, threats]), np.concatenate([codes, outcomes])

    def _derived(
        self, positions: Array, counts: Array, squares: Codes, moves: Codes
    ) -> tuple[Codes, Codes]:
        return features.with_lines(*super()._derived(positions, counts, squares, moves), counts)


class AttacksEncoder(TacticsEncoder):
    """With the attack, defence and reverse edges of `tactics.add_relations`."""

    name = "attacks"
    layout = _layout(TacticsEncoder.nodes, TacticsEncoder.edges, _RELATIONS)

    def inputs(self, positions: np.ndarray) -> Graphs:
        graphs = super().inputs(positions)
        edges = np.stack([graphs.senders, graphs.receivers, graphs.relations])
        tactics.add_relations(features.PIECES.take(positions[:, :64]), edges, graphs.n_edge)
        return dataclasses.replace(graphs, senders=edges[0], receivers=edges[1], relations=edges[2])

    def pack(self, positions: np.ndarray) -> np.ndarray:
        return Encoder.pack(self, positions)

    def unpack(self, packed: Array) -> Array:
        return Encoder.unpack(self, packed)
