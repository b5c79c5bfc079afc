"""The architecture that suits an encoder, as a pure function of its weights."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from azero.base.errors import UserError
from azero.networks.convolution import MAX_SIDE, transform_kernel
from azero.networks.dcnn import DCNN
from azero.networks.graph_network import GraphNetwork
from azero.networks.image_networks import ConvLSTM, Plain, Tower
from azero.networks.layers import Outputs
from azero.networks.move_network import MoveNetwork
from azero.networks.resnet import MLP, ResNet
from azero.networks.runtime import on_accelerator
from azero.networks.settings import NetworkSettings, Precision
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs

jax.tree_util.register_dataclass(Graphs)


def _architecture(settings: NetworkSettings, layout: Layout) -> Callable[[], nnx.Module]:
    board, graph = len(layout.shape) == 3, layout.graph
    on_graph = graph is not None and bool(graph.node_slots or graph.edge_slots)
    picture = board and not on_graph and not layout.global_slots
    on_edges = graph is not None and layout.slots == graph.edges * graph.edge_slots
    fits = {  # the best first
        "moves": on_edges and graph is not None and graph.fixed_nodes and not layout.scored,
        "convlstm": picture and layout.frames > 1,
        "hybrid": board and graph is not None,
        "gnn": graph is not None,
        "resnet": board and not on_graph,
        "mlp": bool(layout.shape) and not on_graph,
        "dcnn": board and not on_graph and bool(layout.cell_slots or settings.head == "pooled"),
        "tower": picture,
        "plain": picture,
    }
    possible = [name for name in fits if fits[name]]
    name = possible[0] if settings.architecture == "auto" else settings.architecture
    if name not in possible:
        kind = "a graph" if graph else "a board" if board else "flat"
        if name == "convlstm" and picture:
            kind += " without past positions"
        elif name in ("convlstm", "tower", "plain") and board and layout.global_slots:
            kind += " with moves that have no cell"
        raise UserError(
            f"the output of the encoder {settings.encoder!r} is {kind}: use "
            f"network.architecture = {' or '.join(map(repr, possible))}, not {name!r}"
        )
    if name == "moves" and settings.trunk == "board" and graph and layout.cells != graph.nodes:
        raise UserError('network.trunk = "board" needs an encoder whose nodes are its cells')
    if name in ("hybrid", "gnn"):
        return lambda: GraphNetwork(settings, layout, hybrid=name == "hybrid")
    kinds = {"resnet": ResNet, "mlp": MLP, "tower": Tower, "plain": Plain, "convlstm": ConvLSTM}
    return lambda: (kinds | {"dcnn": DCNN, "moves": MoveNetwork})[name](settings, layout)


Weights = dict[str, np.ndarray]  # by path, such as "blocks.0.out.kernel"


class Network:
    """An architecture as a pure function of its weights."""

    def __init__(self, settings: NetworkSettings, layout: Layout) -> None:
        self._settings, self._layout, self.board = settings, layout, layout.shape[:-1]
        module = nnx.eval_shape(_architecture(settings, layout))
        branched = isinstance(module, DCNN) and module.graph is not None
        self.reads_graph = branched or isinstance(module, GraphNetwork | MoveNetwork)
        on_board = isinstance(module, MoveNetwork) and settings.trunk == "board"
        self.is_convolutional = on_board or not (self.reads_graph or isinstance(module, MLP))
        self._graph, state = nnx.split(module)
        leaves, self._structure = jax.tree.flatten_with_path(state)
        self.shapes: dict[str, tuple[int, ...]] = {
            jax.tree_util.keystr(path[:-1], simple=True, separator="."): leaf.shape
            for path, leaf in leaves
        }

    def on(self, layout: Layout) -> "Network":
        """The same architecture for another board."""
        return self if layout == self._layout else Network(self._settings, layout)

    def prepare(self, weights: Any, precision: Precision = "float32") -> Weights:
        """The weights in the form that runs fastest here. It changes no output beyond rounding."""
        if precision != "float32":  # too coarse for Winograd's transform
            return jax.tree.map(lambda w: w.astype(precision), weights)
        if on_accelerator() or max(self.board, default=0) > MAX_SIDE:
            return weights
        if self._settings.stride > 1:
            return weights
        return jax.tree.map(
            lambda w: transform_kernel(w, *self.board) if w.shape[:-2] == (3, 3) else w, weights
        )

    def __call__(self, weights: Weights, inputs: Any) -> Outputs:
        """With plain or prepared weights, and at their precision. The outputs are float32."""
        leaves = [weights[name] for name in self.shapes]
        module = nnx.merge(self._graph, jax.tree.unflatten(self._structure, leaves))
        if isinstance(inputs, Graphs) and not self.reads_graph:
            inputs = inputs.planes
        dtype = leaves[0].dtype
        inputs = jax.tree.map(lambda x: x if x.dtype == np.int32 else x.astype(dtype), inputs)
        return jax.tree.map(jnp.float32, module(inputs))

    def predict(self, weights: Weights, inputs: Any) -> jax.Array:
        """[B, P + 1] what a search needs: every logit, and then the mover's value."""
        outputs = self(weights, inputs)
        return jnp.column_stack([outputs.logits, jnp.tanh(outputs.value_logit)])

    def initial_weights(self, rng: np.random.Generator, last_layers: float = 0.0) -> Weights:
        """He initialisation, scaled by `last_layers` at the end of each branch and head."""
        weights = {}
        for name, shape in self.shapes.items():
            scale = last_layers if name.endswith(".out.kernel") else not name.endswith(".bias")
            deviation = scale * np.sqrt(2 / np.prod(shape[:-1]))
            weights[name] = rng.normal(0, deviation, shape).astype(np.float32)
        return weights
