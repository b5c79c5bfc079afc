"""3x3 convolution over a board, by Winograd's minimal filtering (Lavin and Gray, 2016).

Axes: H rows, W columns, B positions, I and O channels in and out, U and V points of the transform
along the rows and the columns.

A board is small enough to be one tile, or a few. A 6x7 board then takes 8 x 9 channel products in
place of 6 x 7 x 9, all of them plain matrix products, in training as well. The result differs from
a direct convolution's only by rounding.

Each point of the transform has a kernel of its own, which on a large board would not fit the
processor's cache. So there the tiles are equal, and share theirs.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

MAX_SIDE = 19  # past this, the dense transforms cost more than they save
MAX_TILE = 8  # rounding errors grow quickly with the number of points
_SHARING_FROM = 3  # tiles along a side
_POINTS = np.array([0, 1, -1, 1 / 2, -1 / 2, 2, -2, 3 / 4, -4 / 3])


class _Transforms(NamedTuple):
    """Along one axis of length N: output = back @ ((kernel @ taps) * (board @ input))."""

    board: np.ndarray  # [U, N]
    kernel: np.ndarray  # [U / sharing, 3]
    back: np.ndarray  # [N, U]
    sharing: int  # the tiles that share each kernel; they are neighbours along U


@functools.cache
def _transforms(length: int) -> _Transforms:
    """The Toom-Cook matrices of each tile, side by side, with the zero padding folded in."""
    tiles = -(-length // MAX_TILE)
    sharing = tiles if tiles >= _SHARING_FROM else 1
    padded = length + -length % sharing
    boards, kernels, backs = [], [], []
    for tile in np.array_split(np.arange(padded), tiles):
        points = len(tile) + 2
        board, back = np.zeros((points, padded + 2)), np.zeros((padded, points))
        board[:, tile[0] : tile[0] + points] = np.linalg.inv(_powers(points, points)).T
        back[tile] = _powers(points, len(tile)).T
        boards.append(board[:, 1 : length + 1])
        kernels.append(_powers(points, 3))
        backs.append(back[:length])
    order = np.arange(padded + 2 * tiles).reshape(sharing, -1).T  # [U / sharing, sharing]
    return _Transforms(
        np.vstack(boards, dtype=np.float32)[order.ravel()],
        np.vstack(kernels, dtype=np.float32)[order[:, 0]],
        np.hstack(backs, dtype=np.float32)[:, order.ravel()],
        sharing,
    )


def _powers(points: int, terms: int) -> np.ndarray:
    """[points, terms]: evaluates a polynomial at each point, the last of which is infinity."""
    return np.vstack([np.vander(_POINTS[: points - 1], terms, increasing=True), np.eye(terms)[-1]])


def transform_kernel(kernel: jax.Array, height: int, width: int) -> jax.Array:
    """[3, 3, I, O] -> [U * V, I, O], without the kernels that are shared."""
    both = np.kron(_transforms(height).kernel, _transforms(width).kernel)
    return jnp.matmul(both, kernel.reshape(9, -1)).reshape(-1, *kernel.shape[2:])


def convolve(x: jax.Array, kernel: jax.Array, stride: int = 1) -> jax.Array:
    """[H, W, B, I] -> [H, W, B, O], with zero padding. A plain kernel is applied directly."""
    if kernel.ndim == 4:
        axes, strides = ("HWNC", "HWIO", "HWNC"), (stride, stride)
        return jax.lax.conv_general_dilated(x, kernel, strides, "SAME", dimension_numbers=axes)
    height, width, batch, _ = x.shape
    rows, columns = _transforms(height), _transforms(width)
    u, v = len(rows.board), len(columns.board)
    # Each product leaves the axes in the order that the next one needs, except for shared kernels.
    x = (rows.board @ x.reshape(height, -1)).reshape(u, width, -1)
    x = jnp.broadcast_to(columns.board, (u, v, width)) @ x
    own_u, own_v = len(rows.kernel), len(columns.kernel)
    x = x.reshape(own_u, rows.sharing, own_v, -1).swapaxes(1, 2)
    x = x.reshape(own_u * own_v, -1, kernel.shape[1]) @ kernel
    x = x.reshape(own_u, own_v, rows.sharing, -1).swapaxes(1, 2).reshape(u, v, -1)
    x = jnp.broadcast_to(columns.back, (u, width, v)) @ x
    return (rows.back @ x.reshape(u, -1)).reshape(height, width, batch, -1)


@functools.cache
def links_of(height: int, width: int, size: int) -> np.ndarray:
    """[3, links] the terms of a direct convolution that read no padding, in the order of the cells:
    a cell, the cell that it reads, and the tap of the size x size kernel."""
    row, column, down, right = np.indices((height, width, size, size)).reshape(4, -1)
    near_row, near_column = row + down - (size - 1) // 2, column + right - (size - 1) // 2
    inside = (near_row >= 0) & (near_row < height) & (near_column >= 0) & (near_column < width)
    terms = row * width + column, near_row * width + near_column, down * size + right
    return np.stack(terms)[:, inside]
