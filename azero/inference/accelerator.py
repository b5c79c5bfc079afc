"""A network on a GPU. Packed inputs go there, and only the numbers that were asked for come back.

Axes: B positions, C bytes in a packed input, P policy slots, T numbers asked for.
"""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from azero.base.parts import users_parts
from azero.networks.model import Model
from azero.networks.network import Network, Weights
from azero.networks.runtime import cache_compilations
from azero.networks.settings import NetworkSettings, Precision, PrecisionSetting
from azero.rules.encoder import Encoder
from azero.rules.game import Game

BUCKETS = (16, 128, 256, 512, 1024, 2048)  # the sizes that are compiled, unless a larger comes
_ALL_SLOTS, _SOME_SLOTS = 512, 128  # a row has room for a whole policy up to the first size


class Accelerator:
    def __init__(self, game: Game, model: Model, precision: PrecisionSetting) -> None:
        cache_compilations()
        encoder = self._encoder = model.bind(game)[0]
        exact: Precision = "float32" if precision == "float32" else "bfloat16"
        self._convert, self._forward = _compiled(
            game, type(encoder), model.network, exact, users_parts()
        )
        start = game.random_opening(0, np.random.default_rng(0))
        self._filler = encoder.pack(encoder.observe([start]))  # [1, C] a valid input, to pad with
        self.outputs = encoder.layout.outputs  # of each row
        self._picks_a_row = self.outputs if self.outputs <= _ALL_SLOTS else _SOME_SLOTS
        self.set_weights(model.weights)

    def set_weights(self, weights: Weights) -> None:
        self._weights = self._convert(weights)

    def prepare(self, positions: np.ndarray) -> np.ndarray:
        return self._encoder.pack(positions)

    def run(self, batch: np.ndarray, picks: np.ndarray) -> np.ndarray:
        packed, padded = self.blank(self.rows_for(len(batch), len(picks)), len(batch))
        packed[: len(batch)], padded[: len(picks)] = batch, picks
        return np.asarray(self.launch(packed, padded))[: len(picks)]

    def rows_for(self, positions: int, picks: int) -> int:
        """The rows that a batch needs, to have room for both."""
        return max(positions, -(-picks // self._picks_a_row))

    def blank(self, rows: int, positions: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Inputs [B, C] and picks [T], of the smallest bucket with that many rows.

        The caller fills in the first `positions` inputs. The rest are padding.
        """
        packed = np.empty((bucket_for(rows), self._filler.shape[1]), np.uint8)
        packed[positions:] = self._filler
        return packed, np.zeros(len(packed) * self._picks_a_row, np.int32)

    def launch(self, packed: np.ndarray, picks: np.ndarray) -> jax.Array:
        """Returns at once. The arrays must not change until the result has been read."""
        outputs = self._forward(self._weights, packed, picks)
        outputs.copy_to_host_async()
        return outputs

    def compile(self) -> None:
        with ThreadPoolExecutor() as threads:
            jax.block_until_ready(list(threads.map(lambda n: self.launch(*self.blank(n)), BUCKETS)))


def bucket_for(rows: int) -> int:
    return next((size for size in BUCKETS if size >= rows), 1 << (rows - 1).bit_length())


@functools.cache
def _compiled(
    game: Game,
    encoding: type[Encoder],
    settings: NetworkSettings,
    precision: Precision,
    parts: tuple[type, ...],
) -> tuple[Callable, Callable]:
    """Shared by all models of one shape, so that a tournament of checkpoints compiles once."""
    encoder = game.encoder_of(encoding)
    network = Network(settings, encoder.layout)

    def forward(weights: Weights, packed: jax.Array, picks: jax.Array) -> jax.Array:
        # Without this, a GPU would round the factors of a float32 product to ten bits.
        with jax.default_matmul_precision("highest" if precision == "float32" else "default"):
            return network.predict(weights, encoder.unpack(packed)).ravel()[picks]

    return jax.jit(functools.partial(network.prepare, precision=precision)), jax.jit(forward)
