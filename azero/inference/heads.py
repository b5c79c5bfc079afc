"""A `resnet` with its heads, for only the outputs that a search picks. It follows `BoardHeads`.

Axes: B positions, N cells, C channels, K slots of a cell, T picks.

A game may have thousands of policy slots, of which a few dozen are legal.
"""

import numpy as np

from azero.base.kernels import kernel
from azero.inference.float_layers import Dense, Pool
from azero.inference.int8_layer import InstructionSet
from azero.inference.tower import Int8Tower, layer_of
from azero.networks.layers import POLICIES
from azero.networks.network import Network, Weights
from azero.rules.encoder import Layout

_PART = 32  # positions, whose layers then stay in a core's cache


def has_plain_heads(network: Network) -> bool:
    """Moves are scored on their cells, and the value reads the pooled tower alone."""
    parts = {name.partition(".")[0] for name in network.shapes} - {"global_policy", "scores"}
    return network.has_tower and parts == {"stem", "blocks", "value", "cell_policy"}


class Int8ResNet:
    def __init__(
        self, weights: Weights, layout: Layout, examples: np.ndarray, instructions: InstructionSet
    ) -> None:
        self._layout = layout
        self._tower = Int8Tower(weights, examples, instructions, head="cell_policy.hidden")
        pool = Pool(self._tower.cells, instructions)
        self._layers: list[Pool | Dense] = [pool]

        def last_layer(name: str) -> tuple[np.ndarray, np.ndarray]:
            """A policy's also predicts the next move, which no search reads."""
            every = 1 if name == "value" else POLICIES
            kernel, bias = layer_of(weights, f"{name}.out")
            return kernel[:, ::every], bias[::every]

        def head(name: str) -> np.ndarray:
            """Adds its layers, and returns the array that they fill."""
            first, (kernel, bias) = layer_of(weights, f"{name}.hidden"), last_layer(name)
            hidden = Dense(pool.result, *first, instructions, rectified=True)
            self._layers += hidden, (out := Dense(hidden.result, kernel, bias, instructions))
            return out.result[:, : len(bias)]

        kernel, bias = last_layer("cell_policy")
        self._cell_policy = kernel.T.copy(), bias.copy()
        self._value_logits = head("value")
        self._logits = head("global_policy") if layout.global_slots else self._value_logits[:, :0]

    def pick(self, planes: np.ndarray, picks: np.ndarray) -> np.ndarray:
        """[T], by flat indices into [B, layout.outputs]."""
        picked, unit = np.empty(len(picks), np.float32), self._layout.unit
        for start in range(0, len(planes), _PART):
            count = len(self._tower(planes[start : start + _PART]))
            for layer in self._layers:
                layer(count)
            logits = self._value_logits[:count]
            values = np.float32(unit) * np.sinh(logits) if unit else np.tanh(logits)
            others = np.concatenate([self._logits[:count], values], 1)
            first = start * self._layout.outputs
            _pick(self._tower.head, *self._cell_policy, others, first, picks, picked)
        return picked


@kernel
def _pick(
    hidden: np.ndarray,  # [B, N, C or more] the cell policy's, rectified
    weights: np.ndarray,  # [K, C]
    bias: np.ndarray,  # [K]
    others: np.ndarray,  # [B, .] the outputs after those of the cells
    first: int,  # the flat index of the first output of these positions
    picks: np.ndarray,
    picked: np.ndarray,
) -> None:
    """Fills in the picks that fall in these positions."""
    on_cells = hidden.shape[1] * len(bias)
    outputs = on_cells + others.shape[1]
    for t in range(len(picks)):
        if not 0 <= picks[t] - first < len(others) * outputs:
            continue
        b, slot = divmod(picks[t] - first, outputs)
        if slot >= on_cells:
            picked[t] = others[b, slot - on_cells]
            continue
        cell, k = divmod(slot, len(bias))
        total = bias[k]
        for c in range(weights.shape[1]):
            total += hidden[b, cell, c] * weights[k, c]
        picked[t] = total
