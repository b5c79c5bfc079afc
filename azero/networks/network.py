"""An architecture as a pure function of its weights."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from azero.base.errors import UserError
from azero.base.machine_code import processor_has
from azero.networks.block_products import FEATURES
from azero.networks.catalogue import BUILT_IN, architecture_of, completed, options_of
from azero.networks.convolution import MAX_SIDE, transform_kernel
from azero.networks.layers import Block, Conv, Outputs, Weight, values_of
from azero.networks.runtime import on_accelerator
from azero.networks.settings import NetworkSettings, Precision
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs

jax.tree_util.register_dataclass(Graphs)

Weights = dict[str, np.ndarray]  # by path, such as "blocks.0.out.kernel"


class Network:
    """Its weights are all of the module's arrays but its random keys. Those that are no
    `nnx.Param`, such as the running means of a BatchNorm, are its `statistics`."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        self.settings = completed(settings, layout)
        self.layout, self.board = layout, layout.shape[:-1]
        self.architecture = architecture = architecture_of(settings, layout)
        options = options_of(settings, architecture)
        self._build: Callable[[Any], nnx.Module] = lambda seed: architecture.build(
            options, layout, nnx.Rngs(jax.random.key(seed))
        )
        module = nnx.eval_shape(lambda: self._build(0))
        self.reads_graph: bool = getattr(module, "reads_graph", architecture.reads_graph)
        convolutions = {_name(p): m for p, m in nnx.iter_modules(module) if isinstance(m, Conv)}
        self._kernels = {f"{name}.kernel" for name, m in convolutions.items() if m.stride == 1}
        on_board = not self.reads_graph or getattr(options, "trunk", "") == "board"
        self.is_built_in = architecture in BUILT_IN
        self.is_convolutional = self.is_built_in and on_board and bool(convolutions)
        blocks = (m for _, m in nnx.iter_modules(module) if isinstance(m, Block))
        self.has_tower = self.is_convolutional and next(blocks, None) is not None

        parts: Any = nnx.split(module, nnx.RngState, ...)
        self._graph, self._random, state = parts
        self._structure = jax.tree.structure(state)
        self._variables = {_name(path): variable for path, variable in nnx.to_flat_state(state)}
        self.shapes: dict[str, tuple[int, ...]] = {k: v.shape for k, v in _arrays(state).items()}
        self.statistics = {k for k, v in self._variables.items() if not isinstance(v, nnx.Param)}
        self._first_parameter = next((k for k in self.shapes if k not in self.statistics), "")
        if not self._first_parameter:
            raise UserError(f"the architecture {architecture.name!r} has no nnx.Param to train")

    @property
    def suits_bfloat16_code(self) -> bool:
        """Whether its convolutions can run on `bfloat16.py` here. All else then stays float32."""
        has_any = self.is_built_in and bool(self._kernels)
        return has_any and processor_has(*FEATURES) and not on_accelerator()

    def on(self, layout: Layout) -> "Network":
        """The same architecture for another board."""
        return self if layout == self.layout else Network(self.settings, layout)

    def prepare(self, weights: Any, precision: Precision = "float32") -> Weights:
        """The weights in the form that runs fastest here. It changes no output beyond rounding."""
        if precision != "float32" and self.suits_bfloat16_code:
            return weights | {name: weights[name].astype(precision) for name in self._kernels}
        if precision != "float32":  # too coarse for Winograd's transform
            return {
                k: w if k in self.statistics else w.astype(precision) for k, w in weights.items()
            }
        if on_accelerator() or max(self.board, default=0) > MAX_SIDE:
            return weights
        small = (k for k in sorted(self._kernels) if weights[k].shape[:-2] == (3, 3))
        return weights | {name: transform_kernel(weights[name], *self.board) for name in small}

    def __call__(self, weights: Weights, inputs: Any) -> Outputs:
        """With plain or prepared weights, and at their precision. The outputs are float32."""
        module = self._module(weights, None)
        module.eval()
        return self._apply(module, weights, inputs)

    def train(self, weights: Weights, inputs: Any, key: jax.Array) -> tuple[Outputs, Weights]:
        """Likewise, with dropout and the batch's own statistics. Also gives the new statistics."""
        module = self._module(weights, key)
        outputs = self._apply(module, weights, inputs)
        return outputs, _arrays(nnx.state(module, nnx.Not(nnx.Any(nnx.Param, nnx.RngState))))

    def predict(self, weights: Weights, inputs: Any) -> jax.Array:
        """[B, layout.outputs] what a search needs: every logit, and then the values."""
        outputs = self(weights, inputs)
        return jnp.column_stack([outputs.logits, values_of(outputs, self.layout.unit)])

    def output_shapes(self) -> Outputs:
        """For a batch of two. It raises if they are not what the layout asks for."""
        weights = {k: jax.ShapeDtypeStruct(v.shape, v.dtype) for k, v in self._variables.items()}
        return jax.eval_shape(self, weights, self.layout.blank(2))

    def initial_weights(self, rng: np.random.Generator, last_layers: float = 0.0) -> Weights:
        """By each layer's own initialiser. `last_layers` is for `Weight.draw`."""
        variables = self._variables
        weights = {k: v.draw(rng, last_layers) for k, v in variables.items() if type(v) is Weight}
        if len(weights) < len(variables):
            made = jax.jit(
                lambda seed: _arrays(nnx.state(self._build(seed), nnx.Not(nnx.RngState)))
            )
            others = made(rng.integers(2**31))
            weights = {name: np.array(array) for name, array in others.items()} | weights
        return weights

    def _module(self, weights: Weights, key: jax.Array | None) -> Any:
        state = jax.tree.unflatten(self._structure, [weights[name] for name in self.shapes])
        leaves, structure = jax.tree.flatten(self._random)
        for number, leaf in enumerate(leaves):  # a key and a count for each stream
            if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
                own = jax.random.fold_in(jax.random.key(0) if key is None else key, number)
                leaves[number] = jax.random.split(own, leaf.shape)
            else:
                leaves[number] = jnp.zeros(leaf.shape, leaf.dtype)
        return nnx.merge(self._graph, jax.tree.unflatten(structure, leaves), state)

    def _apply(self, module: Any, weights: Weights, inputs: Any) -> Outputs:
        if isinstance(inputs, Graphs) and not self.reads_graph:
            inputs = inputs.planes
        dtype, count = weights[self._first_parameter].dtype, len(inputs)
        outputs = module(jax.tree.map(lambda x: x if x.dtype == "i4" else x.astype(dtype), inputs))
        wanted = (count, self.layout.slots), (count, *self.layout.value_shape)
        if not isinstance(outputs, Outputs) or tuple(map(jnp.shape, outputs[:2])) != wanted:
            values = "".join(f" {size}" for size in self.layout.value_shape)
            raise UserError(
                f"the architecture {self.architecture.name!r} must return azero.Outputs, with "
                f"logits of shape (batch, {self.layout.slots}) and a value_logit of shape "
                f"(batch,{values})"
            )
        return jax.tree.map(jnp.float32, outputs)


def _arrays(state: nnx.State) -> Weights:
    names = (_name(path) for path, _ in nnx.to_flat_state(state))
    return dict(zip(names, jax.tree.leaves(state), strict=True))


def _name(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))
