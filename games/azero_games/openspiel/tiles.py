"""2048, whose observation is the sixteen numbers on its tiles."""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.rules.encoder import Encoder, Layout, Symmetries, grid_symmetries
from azero.rules.game import Game, State
from azero.rules.picture import Picture, label, svg

_SIDE = 4
_EDGES = np.array([1, 7, 13, 4]), np.array([2, 11, 14, 8])  # up, right, down and left
_SIDES = (("Player", "#e08a2b"),)


class Tiles(Encoder):
    """A plane for the empty cells, and one for each tile from 2 up. Then the tile's exponent over
    10, and whether it equals a neighbour in its row, and in its column."""

    name = "tiles"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._kinds = int(np.clip(spiel.get_parameters()["max_tile"].bit_length() - 1, 2, 18))
        self.layout = Layout((_SIDE, _SIDE, self._kinds + 3), global_slots=4)
        sources, edges = grid_symmetries(_SIDE, _SIDE), np.empty(_SIDE**2, int)
        for cells in _EDGES:
            edges[cells] = range(4)
        slots = edges[np.argsort(sources)[:, _EDGES[0]]]
        self.symmetries = Symmetries(sources.astype(np.int32), slots.astype(np.int32))

    def observe(self, states: Sequence[State]) -> np.ndarray:
        return np.log2(np.maximum(self.tensors(states)[0], 1)).astype(np.int8)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        board = positions.reshape(-1, _SIDE, _SIDE)
        planes = np.zeros((len(board), *self.layout.shape), np.float32)
        planes[..., :-3], planes[..., -3] = board[..., None] == np.arange(self._kinds), board / 10
        for tiles, equal in ((board, planes[..., -2]), (board.mT, planes[..., -1].mT)):
            pairs = (tiles[..., 1:] == tiles[..., :-1]) & (tiles[..., 1:] > 0)
            equal[..., 1:] = pairs
            equal[..., :-1] = np.maximum(equal[..., :-1], pairs)
        return planes


class TwentyFortyEight(Game):
    encoders = (Tiles,)
    ladder = ("random", "mcts:sims=20")  # a game has up to a thousand moves

    def picture(self, state: State, viewer: int) -> Picture:
        picture = Picture((-0.55, -0.55, _SIDE + 0.1, _SIDE + 0.1), _SIDES)
        for cell, tile in enumerate(map(int, str(state).split())):
            (y, x), rank = divmod(cell, _SIDE), min(tile.bit_length(), 13)
            fill = f"hsl({60 - 5 * rank} 80% {96 - 4 * rank}%)" if tile else "#8882"
            square = {"x": x - 0.46, "y": y - 0.46, "width": 0.92, "height": 0.92, "rx": 0.08}
            picture.add(svg("rect", fill=fill, **square))
            if tile:
                picture.add(label(str(tile), x, y, 0.4 if tile < 1000 else 0.28, "#222"))
        return picture
