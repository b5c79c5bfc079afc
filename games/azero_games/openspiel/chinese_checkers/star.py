"""The board of Chinese checkers. Axes: H holes, in OpenSpiel's order; six directions."""

import numpy as np

HOLES, DIRECTIONS = 121, 6
PASS = HOLES * DIRECTIONS
CORNERS = {2: (0, 3), 3: (0, 2, 4), 4: (0, 1, 3, 4), 6: (0, 1, 2, 3, 4, 5)}  # each player's home

_WIDTHS = 1, 2, 3, 4, 13, 12, 11, 10, 9, 10, 11, 12, 13, 4, 3, 2, 1
_SIXTH = np.exp(1j * np.pi / 3)
# As complex numbers from the centre, with y running down:
_PLACES = np.array(
    [
        n - (w - 1) / 2 + 1j * _SIXTH.imag * (row - 8)
        for row, w in enumerate(_WIDTHS)
        for n in range(w)
    ]
)
_STEPS = _SIXTH ** np.array([4, 5, 3, 0, 2, 1])


def _find(places: np.ndarray, among: np.ndarray = _PLACES) -> np.ndarray:
    """Their indices, or -1."""
    same = np.abs(places[..., None] - among) < 0.1
    return np.where(same.any(-1), same.argmax(-1), -1)


def _images(places: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the holes [H], and of the actions, where places and steps become these."""
    holes = _find(places)
    return holes, np.append(holes[:, None] * DIRECTIONS + _find(steps, _STEPS), PASS)


def turned(corner: int) -> tuple[np.ndarray, np.ndarray]:
    """The images of holes and actions, when the board is turned to bring that corner to the top."""
    return _images(_PLACES / _SIXTH**corner, _STEPS / _SIXTH**corner)


MIRRORED = _images(-_PLACES.conj(), -_STEPS.conj())
NEIGHBOURS = _find(_PLACES[:, None] + _STEPS)  # [H, direction]
_TO_GOAL = _PLACES - _PLACES[-1]
# [H] the steps to the far tip, from the top corner's side
DISTANCES = np.rint(np.abs((_TO_GOAL[:, None] * _STEPS).imag).max(1) / _SIXTH.imag)
