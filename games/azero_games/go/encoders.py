"""Go's encoders. docs/go.md lists their planes. Axes: B positions, P points."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel

from azero.base.kernels import kernel
from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero.rules.graphs import GraphLayout, Graphs
from azero_games.go.fate_graph import RELATIONS, fate_graphs
from azero_games.go.groups import areas_of, groups_of, neighbours_of
from azero_games.go.setup import all_terms
from azero_games.go.tactics import tactics_of

OWN, OTHER = 1, 2
_AGE, _KO = 4, 32  # in a point's code: its colour, plus _AGE times the moves since, plus _KO
_CODES = 2 * _KO
_NODE_FEATURES = 22
_LAST_MOVES = operator.itemgetter(slice(-5, None))  # as many as any encoder shows


class Positions:
    """The parts of [B, P + 3] int8: each point's code, a pass, twice the komi, and the mover."""

    def __init__(self, positions: np.ndarray, size: int) -> None:
        codes, self.size = positions[:, :-3], size
        self.boards, self.ages, self.ko = codes & 3, codes >> 2 & 7, codes >= _KO
        self.passed, half_points, self.white_moves = positions[:, -3:].T[..., None]  # [B, 1] each
        self.komi = half_points / np.float32(2)  # for the mover


@kernel
def _positions(
    tensors: np.ndarray,  # [B, 4 * P]: black, white, empty, white to play
    movers: np.ndarray,
    komi: np.ndarray,
    played: np.ndarray,  # how many moves, without those that were only laid
    moves: np.ndarray,  # the last few of each game, ragged by offsets
    offsets: np.ndarray,
    recent: int,
    near: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions without their kos; and [B] the point where there may be one, or -1.

    Only a lone last stone in atari can have made a ko. OpenSpiel tells whether it did.
    """
    points = len(near)
    positions, kos = np.zeros((len(movers), points + 3), np.int8), np.full(len(movers), -1)
    for b, mover in enumerate(movers):
        codes, black, white = positions[b], tensors[b], tensors[b, points:]
        for point in range(points):
            codes[point] = (black[point] > 0) * (OWN + mover) + (white[point] > 0) * (OTHER - mover)
        last = moves[offsets[b + 1] - 1] if played[b] > 0 else -1
        if 0 <= last < points:
            free, friends, liberty = 0, 0, -1
            for other in near[last]:
                friends += other != last and codes[other] == OTHER
                if not codes[other]:
                    free, liberty = free + 1, other
            kos[b] = liberty if free == 1 and not friends else -1
        codes[points] = last == points
        for age in range(min(recent, int(played[b])), 0, -1):
            move = moves[offsets[b + 1] - age]
            if move < points:
                codes[move] = codes[move] & 3 | _AGE * age
        codes[-2], codes[-1] = min(max(np.rint(2 * komi[b]), -127), 127) * (2 * mover - 1), mover
    return positions, kos


class GoEncoder(Encoder):
    """A move's slot is its point, and the pass has the one global slot."""

    planes: int
    recent = 0  # moves that a position shows
    shows_ko = True
    scored = True

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        size = self._size = spiel.get_parameters()["board_size"]
        self.layout = Layout((size, size, self.planes), 1, 1, scored=self.scored)
        self.symmetries = Symmetries.of_board(grid_symmetries(size, size), size**2 + 3, size**2 + 1)
        self.places, self._near = self.symmetries.slots[:, :-1], neighbours_of(size)

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        tensors, movers = self.tensors(states)
        komi, laid = all_terms(states)
        histories = list(map(pyspiel.State.history, states))
        played = np.fromiter(map(len, histories), float, len(states)) - laid
        last = Ragged.of(list(map(_LAST_MOVES, histories)))
        positions, kos = _positions(tensors, movers, komi, played, *last, self.recent, self._near)
        for row in np.flatnonzero(kos >= 0).tolist() if self.shows_ko else ():
            if int(kos[row]) not in states[row].legal_actions():
                positions[row, kos[row]] |= _KO
        return positions

    def inputs(self, positions: np.ndarray) -> np.ndarray | Graphs:
        return self._planes(positions)

    def features(self, x: Positions) -> list[np.ndarray]:
        """The planes: [B, P] or [B, 1] each."""
        raise NotImplementedError

    def _planes(self, positions: np.ndarray) -> np.ndarray:
        features = self.features(Positions(positions, self._size))
        planes = np.empty((len(features), len(features[0]), self._size**2), np.float32)
        for plane, feature in zip(planes, features, strict=True):
            plane[:] = feature
        return np.ascontiguousarray(np.moveaxis(planes, 0, 2)).reshape(-1, *self.layout.shape)


class BasicEncoder(GoEncoder):
    """The least that self-play needs. The last move also locates a ko."""

    name, planes, recent, shows_ko, scored = "basic", 6, 1, False, False

    def features(self, x: Positions) -> list[np.ndarray]:
        return [x.boards == OWN, x.boards == OTHER, x.boards == 0, x.ages, x.passed, x.komi / 10]


class StonesEncoder(GoEncoder):
    name, planes, shows_ko, scored = "stones", 2, False, False

    def features(self, x: Positions) -> list[np.ndarray]:
        return [x.boards == OWN, x.boards == OTHER]


class ElevenEncoder(GoEncoder):
    """The paper's planes, which name the colours rather than the sides."""

    name, planes, scored = "eleven", 11, False

    def features(self, x: Positions) -> list[np.ndarray]:
        liberties = np.minimum(groups_of(x.boards, x.size)[1], 4)
        colours = x.boards == OWN + x.white_moves, x.boards == OTHER - x.white_moves
        stones = [colour & (liberties == n) for colour in colours for n in (1, 2, 3, 4)]
        return [*stones, 1 - x.white_moves, x.white_moves, x.ko]


class SidesEncoder(ElevenEncoder):
    """Those planes as if the mover were Black, so that a network learns each shape only once."""

    name = "sides"

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        positions = super().observe(states)
        positions[:, -1] = 0
        return positions


class RichEncoder(GoEncoder):
    """Packed, it is the position, a byte of tactics for each point, and who leads after a pass."""

    name, planes, recent = "rich", 27, 5

    def _planes(self, positions: np.ndarray) -> np.ndarray:
        return RichEncoder.unpack(self, RichEncoder.pack(self, positions))

    def pack(self, positions: np.ndarray) -> np.ndarray:
        boards, lead = positions[:, :-3] & 3, np.zeros((len(positions), 1), np.int8)
        liberties, captures, ladders = tactics_of(boards, self._size)
        if len(rows := np.flatnonzero(positions[:, -3])):
            area = areas_of(boards[rows], self._size).sum(1)
            lead[rows, 0] = np.sign(2 * area + positions[rows, -2])
        tactics = liberties + 5 * np.minimum(captures, 4) + 25 * ladders
        return np.hstack([positions.view(np.uint8), lead.view(np.uint8), tactics])

    def unpack(self, packed: Any) -> Any:
        """For NumPy's arrays and JAX's alike."""
        xp, points = packed.__array_namespace__(), self._size**2
        codes = packed[:, :points] + _CODES * packed[:, -points:].astype(np.int32)
        passed, half_points, _, lead = packed[:, points:-points].view(np.int8).astype(np.float32).T
        one = xp.ones_like(passed)
        whole = xp.stack([passed, lead, half_points / 2 / 10, one * (self._size / 19), one], 1)
        planes = xp.take(_rich_planes(), codes, axis=0, mode="clip")  # [B, P, 27]
        planes += xp.pad(whole, ((0, 0), (self.planes - 5, 0)))[:, None]
        return planes.reshape(-1, *self.layout.shape)


@functools.cache
def _rich_planes() -> np.ndarray:
    """A point's planes, by its tactics and its code. The last five, the whole board's, are 0."""
    ladders, captures, liberties, codes = np.indices((2, 5, 5, _CODES)).reshape(4, -1)
    sides, empty = (codes & 3 == OWN, codes & 3 == OTHER), codes & 3 == 0
    planes = [
        *sides,
        *(side & (liberties == n) for side in sides for n in (1, 2, 3)),
        *(codes >> 2 & 7 == n for n in range(1, RichEncoder.recent + 1)),
        *(empty & (liberties == n) for n in (1, 2, 3, 0)),
        captures / 2,
        codes >= _KO,
        *(ladders & where for where in (*sides, empty)),
    ]
    return np.pad(np.stack(planes, 1, dtype=np.float32), ((0, 0), (0, 5)))


class FateGraph(GoEncoder):
    """Adds the common fate graph, with the paper's features, to the planes of another encoder."""

    pack, unpack = Encoder.pack, Encoder.unpack

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        size = self._size
        room = GraphLayout(size**2, 4 * size * (size - 1), _NODE_FEATURES, relations=len(RELATIONS))
        self.layout = self.layout._replace(graph=room)

    def inputs(self, positions: np.ndarray) -> Graphs:
        assert self.layout.graph
        x = Positions(positions, self._size)
        labels, liberties, stones = groups_of(x.boards, x.size)
        nodes, firsts, edges, counts = fate_graphs(
            labels, stones, self._near, self.layout.graph.edges
        )
        after, captures, _ = tactics_of(x.boards, x.size).view(np.int8)
        legal = (x.boards == 0) & (after > 0) & ~x.ko
        # Each feature is one of several classes, or -1 for none. A node takes its first point's.
        colour = np.where(x.boards == 0, 2, (x.boards - 1) ^ x.white_moves)
        share = np.where(stones, np.digitize(liberties / np.maximum(stones, 1), [1, 2, 3]), -1)
        taken = captures * legal
        classes = [colour, share, legal - 1, np.minimum(stones, 5) - 1, (taken > 0) - 1, taken - 1]
        features = [
            np.take_along_axis(kind, firsts, 1)[..., None] == np.arange(count)
            for kind, count in zip(classes, (3, 4, 1, 5, 1, 8), strict=True)
        ]
        return Graphs.of(
            np.concatenate(features, -1),
            *edges,
            n_node=counts[0],
            n_edge=counts[1],
            planes=self._planes(positions),
            cell_nodes=nodes.reshape(-1, x.size, x.size),
        )


class ElevenGraphEncoder(FateGraph, ElevenEncoder):
    name = "eleven+graph"


class SidesGraphEncoder(FateGraph, SidesEncoder):
    name = "sides+graph"


class RichGraphEncoder(FateGraph, RichEncoder):
    name = "rich+graph"
