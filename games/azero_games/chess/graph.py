"""Chess as a graph: squares are nodes, and the legal moves are edges. All is from the mover's side.

Axes: B positions, M moves, E edges.
"""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Layout, Symmetries
from azero.rules.graphs import GraphLayout, Graphs
from azero_games.chess import tactics
from azero_games.chess.actions import ACTIONS, CASTLE_LONG, CASTLE_SHORT, MOVE_KINDS
from azero_games.chess.encoder import CASTLING, EN_PASSANT, PLANES, SIZE, ChessEncoder, planes_of
from azero_games.chess.tactics import MOST_MOVES, PROMOTION, SOURCE, SPECIAL, TARGET

_PIECES = np.array([0, *range(1, 7), *range(-1, -7, -1), 0], np.int8)  # by a position's square
_SQUARES = np.arange(64).reshape(8, 8)
_PLACES = np.stack([_SQUARES % 8, _SQUARES // 8], -1).reshape(64, 2) / 3.5 - 1
_PLACES = np.hstack([_PLACES, abs(_PLACES)]).astype(np.float32)
_NODE_FEATURES, _EDGE_FEATURES = PLANES + 4, 10


def _layout(nodes: int = 0, edges: int = 0, relations: int = 1) -> Layout:
    """With that many further features."""
    room = MOST_MOVES * min(relations, 2)
    features = _NODE_FEATURES + nodes, _EDGE_FEATURES + edges
    graph = GraphLayout(64, room, *features, relations, edge_slots=1, fixed_nodes=True)
    return Layout((8, 8, features[0]), graph=graph)


def _moves(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Boards, their moves [B, M, 4], and the numbers of those."""
    boards, marks = _PIECES[positions[:, :64]], positions[:, :64] == EN_PASSANT
    passants = np.where(marks.any(1), marks.argmax(1), -1)
    return boards, *tactics.moves_of(boards, passants, positions[:, SIZE:].copy())


def _edges_of(legal: Ragged, moves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The place of each legal action among its board's moves."""
    moves = moves[:, : counts.max()]
    promotions = np.maximum(moves[..., PROMOTION] - tactics.QUEEN, 0)
    actions = ACTIONS[moves[..., SOURCE], moves[..., TARGET], promotions]
    wings = moves[..., SPECIAL].astype(np.int32) - tactics.LONG
    actions = np.where(wings >= 0, CASTLE_LONG + wings, actions)
    return (actions[legal.rows] == legal.items[:, None]).argmax(1).astype(np.int32)


class GraphEncoder(ChessEncoder):
    """The graph of "Graph Neural Networks for Chess", with the policy on its edges.

    A node has the planes of `ChessEncoder`, and its file and rank, signed and not. An edge says
    whether it captures; is en passant or castles long or short; promotes to Q, R, B or N; and how
    many files and ranks it crosses. Each promotion is an edge of its own. Castling is the king's.
    """

    name = "graph"
    layout = _layout()

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self.symmetries = Symmetries.none(SIZE + 2, self.layout.slots)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        """With two more numbers: whether castling long and short is legal now."""
        positions = np.pad(super().observe(states), ((0, 0), (0, 2)))
        for row in np.flatnonzero(positions[:, CASTLING : CASTLING + 2].any(1)).tolist():
            last = states[row].legal_actions()[-2:]
            positions[row, SIZE:] = CASTLE_LONG in last, CASTLE_SHORT in last
        return positions

    def inputs(self, positions: np.ndarray) -> Graphs:
        room = self.layout.graph
        assert room
        boards, moves, counts = _moves(positions)
        nodes = np.zeros((len(boards), 64, room.node_features), np.float32)
        nodes[..., :PLANES], nodes[..., PLANES:_NODE_FEATURES] = planes_of(positions), _PLACES
        features = np.zeros((len(boards), room.edges, room.edge_features), np.float32)
        edges, most = np.zeros((3, len(boards), room.edges), np.int32), counts.max()
        sources, targets, promotions, specials = np.moveaxis(moves[:, :most], 2, 0)
        edges[:2, :, :most], own = (sources, targets), features[:, :most]
        own[..., 0] = (np.take_along_axis(boards, targets, 1) < 0) | (
            specials == tactics.EN_PASSANT
        )
        own[..., 1:4] = specials[..., None] == np.arange(1, 4)
        own[..., 4:8] = promotions[..., None] == np.arange(tactics.QUEEN, tactics.PAWN)
        own[..., 8:10] = _PLACES[targets, :2] - _PLACES[sources, :2]
        own[np.arange(most) >= counts[:, None]] = 0
        if room.node_features > _NODE_FEATURES:
            tactics.square_features(boards, nodes[..., _NODE_FEATURES:])
            tactics.move_features(boards, moves, counts, features[..., _EDGE_FEATURES:])
        if room.relations > 1:
            tactics.add_relations(boards, edges, counts)
        planes = nodes.reshape(len(boards), *self.layout.shape)
        return Graphs.of(
            nodes, *edges, edges=features, n_edge=counts, planes=planes, cell_nodes=_SQUARES
        )

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return _edges_of(legal, *_moves(positions)[1:])

    def forcing(self, states: Sequence[pyspiel.State], legal: Ragged) -> np.ndarray:
        boards, moves, counts = _moves(self.observe(states))
        return tactics.forcing(boards, moves, counts)[legal.rows, _edges_of(legal, moves, counts)]


class ArrayGraphEncoder(GraphEncoder):
    """The same graph, with the policy of `ChessEncoder`: 73 kinds of move at each node."""

    name = "graph-array"
    layout = GraphEncoder.layout._replace(
        global_slots=2,
        graph=GraphLayout(
            64, MOST_MOVES, _NODE_FEATURES, _EDGE_FEATURES, node_slots=MOVE_KINDS, fixed_nodes=True
        ),
    )

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        return ChessEncoder.slots(self, positions, legal)


class TacticsEncoder(GraphEncoder):
    """With `tactics.square_features` and `tactics.move_features`."""

    name = "tactics"
    layout = _layout(tactics.SQUARE_FEATURES, tactics.MOVE_FEATURES)


class AttacksEncoder(GraphEncoder):
    """With those features, and the attack, defence and reverse edges of `tactics.add_relations`."""

    name = "attacks"
    layout = _layout(tactics.SQUARE_FEATURES, tactics.MOVE_FEATURES, tactics.RELATIONS)
