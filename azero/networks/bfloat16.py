"""Convolution and its gradients on a CPU, with products in bfloat16 and all sums in float32.

Axes: H rows, W columns, N cells, B positions, T taps, I and O channels in and out.

Each link from a cell to a neighbour is one matrix product, in all three passes.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from azero.networks.block_products import LANES, ROWS, Links, block_products, shared_like
from azero.networks.convolution import links_of


def convolve_in_bfloat16(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    """[H, W, B, I] -> [H, W, B, O], both float32, with zero padding."""
    (height, width, batch, inputs), (size, _, _, outputs) = x.shape, kernel.shape
    more_inputs, more_outputs = (0, -inputs % LANES), (0, -outputs % LANES)
    like_x = shared_like(x)  # JAX then adds up the devices' gradients
    x = jnp.pad(x.reshape(-1, batch, inputs), [(0, 0), (0, -batch % ROWS), more_inputs])
    kernel = jnp.pad(kernel.reshape(-1, inputs, outputs), [(0, 0), more_inputs, more_outputs])
    y = _convolve((height, width, size), x, kernel + like_x, jnp.pad(bias, more_outputs) + like_x)
    return y[:, :batch, :outputs].reshape(height, width, batch, outputs)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _convolve(sizes: tuple[int, ...], x: jax.Array, kernel: jax.Array, bias: jax.Array) -> Any:
    """[N, B, I], [T, I, O] and [O] -> [N, B, O]."""
    return _forward(sizes, x, kernel, bias)[0]


def _forward(sizes: tuple[int, ...], x: jax.Array, kernel: jax.Array, bias: jax.Array) -> Any:
    cell, near, tap = links_of(*sizes)
    y = block_products(Links(cell, near, tap), _pairs(x, 2), _pairs(kernel, 1), bias)
    return y, (_pairs(x, 1), kernel)


def _backward(sizes: tuple[int, ...], kept: Any, dy: jax.Array) -> Any:
    (x, kernel), (cell, near, tap) = kept, links_of(*sizes)
    order, (taps, inputs, outputs) = np.argsort(near, kind="stable"), kernel.shape
    links = Links(near[order], cell[order], tap[order])
    dx = block_products(links, _pairs(dy, 2), _pairs(kernel.mT, 1), jnp.zeros(inputs))
    used, tap = np.unique(tap, return_inverse=True)  # on a narrow board, some reach no cell
    links = Links(tap, near, cell)
    sums = block_products(links, x, _pairs(dy, 1), jnp.zeros(outputs), transposed=True)
    dkernel = sums if len(used) == taps else jnp.zeros_like(kernel).at[used].set(sums)
    return dx, dkernel, dy.sum((0, 1))


_convolve.defvjp(_forward, _backward)


def _pairs(x: jax.Array, axis: int) -> jax.Array:
    """uint32: each number of the first half of that axis, with its match in the second half."""
    low, high = (half.view(jnp.uint32) + 0x8000 for half in jnp.split(x, 2, axis))
    return low >> 16 | high >> 16 << 16
