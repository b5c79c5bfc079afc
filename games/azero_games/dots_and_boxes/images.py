"""AlphaDots' pictures of the board: a pixel for each dot, line and box, within a blank frame.

Its first player is the mover here, since the board alone does not tell whose turn it is.
"""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.rules.encoder import Layout
from azero_games.dots_and_boxes.encoders import LineEncoder

BACKGROUND, LINE, DOT, OWN_BOX, OTHER_BOX = ELEMENTS = range(5)
_SHADES = np.array([0, 255, 215, 65, 150], np.float32) / 255  # KSquares' own, for those five


class _ImageEncoder(LineEncoder):
    planes: int  # of one picture
    frames = 1

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        board = self.board
        height, width = 2 * board.rows + 3, 2 * board.columns + 3
        self._blank = np.full((height, width), BACKGROUND, np.int8)
        self._blank[1::2, 1::2] = DOT
        self._pixels = (board.pixels + 1) @ [width, 1]
        layout = Layout((height, width, self.planes * self.frames), 1, frames=self.frames)
        self.arrange(layout, self._pixels[: board.lines])

    def elements(self, positions: np.ndarray) -> np.ndarray:
        """[B, H, W]: what each pixel shows."""
        lines, owners = np.split(positions, [self.board.lines], 1)
        boxes = np.array([BACKGROUND, OWN_BOX, OTHER_BOX])[owners]
        pictures = np.tile(self._blank.ravel(), (len(positions), 1))
        pictures[:, self._pixels] = np.hstack([np.where(lines, LINE, BACKGROUND), boxes])
        return pictures.reshape(-1, *self._blank.shape)


class GreyscaleEncoder(_ImageEncoder):
    name, planes = "greyscale", 1

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        return _SHADES[self.elements(positions)][..., None]


class PlanesEncoder(_ImageEncoder):
    """A plane for each of the background, lines, dots, the mover's boxes and the opponent's."""

    name, planes = "planes", len(ELEMENTS)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        return np.eye(self.planes, dtype=np.float32)[self.elements(positions)]


class HistoryEncoder(PlanesEncoder):
    """The five planes of the last four positions, oldest first. Before the game, a board is empty.

    In a position, a drawn line holds the number of frames that lack it, plus one.
    """

    name, frames = "history", 4

    def observe(self, states: Sequence[pyspiel.State]) -> np.ndarray:
        positions = super().observe(states)
        for position, state in zip(positions, states, strict=True):
            recent = state.history()[1 - self.frames :]
            position[recent] = range(self.frames - len(recent) + 1, self.frames + 1)
        return positions

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        lines, owners = np.split(positions, [self.board.lines], 1)
        pictures = []
        for frame in range(1, self.frames + 1):
            drawn = (lines > 0) & (lines <= frame)
            then = np.hstack([drawn, owners * drawn[:, self.board.sides].all(-1)])
            pictures.append(super().inputs(then))
        return np.concatenate(pictures, -1)
