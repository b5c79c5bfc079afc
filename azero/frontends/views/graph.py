"""The graph that a network sees, laid over the board or else by itself."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from azero.rules.encoder import Encoder
from azero.rules.game import Game, State
from azero.rules.graphs import Graphs
from azero.rules.picture import Box, Picture, Point

_ROOM = 12.0  # the side of a graph that is laid out by itself
_OVERSHOOT = 1.45  # an edge to a node that has no place ends so far beyond its move


@dataclass(frozen=True)
class Node:
    at: Point
    members: list[Point]  # all the places that it stands for


@dataclass(frozen=True)
class Edge:
    ends: tuple[Point, Point]
    relation: int
    outside: bool  # it leads to a node that has no place
    directed: bool


@dataclass(frozen=True)
class LaidGraph:
    nodes: list[Node]
    edges: list[Edge]
    box: Box | None  # None if it lies over the board


def graph_of(game: Game, encoder: Encoder, state: State, picture: Picture | None) -> LaidGraph:
    """Of the edges between two nodes it shows the first, and it shows no loop."""
    legal = game.all_legal_actions([state])
    position, slots = encoder.encode([state], legal)
    graphs = encoder.inputs(position)
    assert isinstance(graphs, Graphs)
    columns = graphs.senders, graphs.receivers, graphs.relations
    edges = np.stack([column[0, : graphs.n_edge[0]] for column in columns], 1).tolist()
    members = _members(encoder, graphs, picture)
    if picture is None or not members:
        points, box = _spread(int(graphs.n_node[0]), edges), (-1, -1, _ROOM + 2, _ROOM + 2)
    else:
        points, box = {node: _central(places) for node, places in members.items()}, None
    moves = dict(zip(slots.tolist(), legal.items.tolist(), strict=True))

    drawn: dict[frozenset[Point], Edge] = {}
    pairs = {(sender, receiver) for sender, receiver, _ in edges}
    for number, (sender, receiver, relation) in enumerate(edges):
        ends = [points[node] for node in dict.fromkeys([sender, receiver]) if node in points]
        outside = sender != receiver and len(ends) == 1
        if outside and picture and (action := moves.get(_slot(encoder, number))) in picture.moves:
            beyond = ends[0] + _OVERSHOOT * np.subtract(picture.moves[action].at, ends[0])
            ends.append(tuple(beyond.tolist()))
        if len(ends) == 2:
            directed = (receiver, sender) not in pairs
            drawn.setdefault(frozenset(ends), Edge((ends[0], ends[1]), relation, outside, directed))
    nodes = [Node(at, members.get(node, [])) for node, at in points.items()]
    return LaidGraph(nodes, list(drawn.values()), box)


def _members(encoder: Encoder, graphs: Graphs, picture: Picture | None) -> dict[int, list[Point]]:
    """The places on the board of each node that has any."""
    cell_nodes = None if graphs.cell_nodes is None else graphs.cell_nodes[0].ravel()
    if picture and picture.places and hasattr(encoder, "places"):
        points, nodes = picture.places, encoder.places[0]
        nodes = nodes if cell_nodes is None else cell_nodes[nodes]
    elif picture and cell_nodes is not None and len(picture.cells) == len(cell_nodes):
        points, nodes = picture.cells, cell_nodes
    else:
        return {}
    members = defaultdict(list)
    for node, point in zip(nodes.tolist(), points, strict=True):
        members[node].append(point)
    return {node: own for node, own in members.items() if node >= 0}


def _slot(encoder: Encoder, edge: int) -> int:
    """The edge's first policy slot, or -1."""
    graph = encoder.layout.graph
    slots = graph.edge_slots if graph else 0
    return encoder.layout.first_edge_slot + edge * slots if slots else -1


def _central(places: list[Point]) -> Point:
    return places[int(np.square(places - np.mean(places, 0)).sum(1).argmin())]


def _spread(nodes: int, edges: list[list[int]]) -> dict[int, Point]:
    """Stress majorisation: distances in the picture come near to those in the graph."""
    joined = np.zeros((nodes, nodes))
    for sender, receiver, _ in edges:
        joined[sender, receiver] = 1
    far = csgraph.shortest_path(joined, directed=False)
    far[np.isinf(far)] = far[np.isfinite(far)].max() + 1
    points = np.random.default_rng(0).normal(size=(nodes, 2))
    for _ in range(100):
        gaps = points[:, None] - points
        pull = far / np.maximum(np.linalg.norm(gaps, axis=2), 1e-9)
        points = (pull[..., None] * gaps).mean(1)
    points = _ROOM * (points - points.min(0)) / max(np.ptp(points, axis=0).max(), 1e-9)
    return {node: (x, y) for node, (x, y) in enumerate(points.round(3).tolist())}
