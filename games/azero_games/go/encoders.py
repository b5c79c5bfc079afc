"""Go's encoders. docs/go.md lists their planes. Axes: B positions, P points."""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero.rules.graphs import GraphLayout, Graphs
from azero_games.go.fate_graph import RELATIONS, fate_graphs
from azero_games.go.groups import areas_of, groups_of, neighbours_of
from azero_games.go.setup import terms_of
from azero_games.go.tactics import ladders_of, outcomes_of

OWN, OTHER = 1, 2
_AGE, _KO = 4, 32  # in a point's code: its colour, plus _AGE times the moves since, plus _KO
_NODE_FEATURES = 22


class Positions:
    """The parts of [B, P + 3] int8: each point's code, a pass, twice the komi, and the mover."""

    def __init__(self, positions: np.ndarray, size: int) -> None:
        codes, self.size = positions[:, :-3], size
        self.boards, self.ages, self.ko = codes & 3, codes >> 2 & 7, codes >= _KO
        self.passed, half_points, self.white_moves = positions[:, -3:].T[..., None]  # [B, 1] each
        self.komi = half_points / np.float32(2)  # for the mover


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
        points, rows = self._size**2, np.arange(len(states))
        tensors, movers = self.tensors(states)  # black, white, empty, white to play
        black, white = (tensors[:, n * points : (n + 1) * points].astype(np.int8) for n in (0, 1))
        positions = np.zeros((len(states), points + 3), np.int8)
        positions[:, :points] = black + white + np.where(movers[:, None], black, white)
        komi, laid = zip(*map(terms_of, states), strict=True)
        depth, none = max(self.recent, 1), points + 1
        blank = [none] * depth
        last = np.array(
            [(blank + s.history()[n:])[-depth:] for s, n in zip(states, laid, strict=True)]
        )
        if self.shows_ko:
            self._mark_ko(positions, states, last[:, -1])
        for age in range(self.recent, 0, -1):
            codes = positions[rows, last[:, -age]]
            positions[rows, last[:, -age]] = codes & (_KO + 3) | _AGE * age
        positions[:, points] = last[:, -1] == points
        positions[:, -2] = np.clip(np.rint(2 * np.array(komi)), -127, 127) * (2 * movers - 1)
        positions[:, -1] = movers
        return positions

    def _mark_ko(
        self, positions: np.ndarray, states: Sequence[pyspiel.State], last: np.ndarray
    ) -> None:
        """Only a lone last stone in atari can have made one. OpenSpiel tells whether it did."""
        rows = np.flatnonzero(last < len(self._near))
        near = self._near[last[rows]]
        around = np.where(near == last[rows, None], OWN, positions[rows[:, None], near])
        for at in np.flatnonzero(((around == 0).sum(1) == 1) & (around != OTHER).all(1)):
            point = near[at, around[at].argmin()]
            if point not in states[rows[at]].legal_actions():
                positions[rows[at], point] = _KO

    def inputs(self, positions: np.ndarray) -> np.ndarray | Graphs:
        return self._stacked(self.features(Positions(positions, self._size)))

    def features(self, x: Positions) -> list[np.ndarray]:
        """The planes: [B, P] or [B, 1] each."""
        raise NotImplementedError

    def _stacked(self, features: list[np.ndarray]) -> np.ndarray:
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


class RichEncoder(GoEncoder):
    name, planes, recent = "rich", 27, 5

    def features(self, x: Positions) -> list[np.ndarray]:
        labels, liberties, _ = groups_of(x.boards, x.size)
        caught, starts = ladders_of(x.boards, labels, liberties, x.size)
        after, captures = outcomes_of(x.boards, x.size)
        sides, lead = (x.boards == OWN, x.boards == OTHER), np.zeros(x.komi.shape)
        if len(rows := np.flatnonzero(x.passed)):
            lead[rows] = areas_of(x.boards[rows], x.size).sum(1, keepdims=True) + x.komi[rows]
        return [
            *sides,
            *(side & (liberties == n) for side in sides for n in (1, 2, 3)),
            *(x.ages == n for n in range(1, self.recent + 1)),
            *(after == n for n in (1, 2, 3)),
            (x.boards == 0) & (after == 0),
            np.minimum(captures, 4) / 2,
            x.ko,
            *(caught & side for side in sides),
            starts,
            x.passed,
            np.sign(lead),
            x.komi / 10,
            np.full(x.komi.shape, x.size / 19),
            np.ones(x.komi.shape),
        ]


class FateGraph(GoEncoder):
    """Adds the common fate graph, with the paper's features, to the planes of another encoder."""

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
        after, captures = outcomes_of(x.boards, x.size)
        legal = (after > 0) & ~x.ko
        # Each feature is one of several classes, or -1 for none. A node takes its first point's.
        colour = np.where(x.boards == 0, 2, (x.boards - 1) ^ x.white_moves)
        share = np.where(stones, np.digitize(liberties / np.maximum(stones, 1), [1, 2, 3]), -1)
        taken = np.minimum(captures * legal, 8)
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
            planes=self._stacked(self.features(x)),
            cell_nodes=nodes.reshape(-1, x.size, x.size),
        )


class ElevenGraphEncoder(FateGraph, ElevenEncoder):
    name = "eleven+graph"


class RichGraphEncoder(FateGraph, RichEncoder):
    name = "rich+graph"
