"""A network as an ONNX graph of standard operators, translated from its JAX trace.

The graph's weights are inputs, under their own names, until `with_constants` fixes them.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax.interpreters.partial_eval import dce_jaxpr
from onnx import helper, numpy_helper

from azero.networks.layers import values_of
from azero.networks.network import Network, Weights
from azero.networks.onnx_graphs import named_inputs
from azero.networks.translation import NotExportable, Tensor, Translator, element_type
from azero.rules.graphs import Inputs

OPSET, _IR_VERSION = 18, 8
BATCH = "batch"  # the name of the first axis of every input and output
_TRACED = 1009  # positions; so many that no other axis decides how a tensor is stored


def export(network: Network, example: Inputs) -> onnx.ModelProto:
    """For inputs of the example's shape. Its one output is that of `Network.predict`."""
    return _traced(lambda *given: {"outputs": network.predict(*given)}, network, example)


def public_outputs(network: Network, weights: Weights, inputs: Inputs) -> dict[str, jax.Array]:
    """[B, P] logits, values and perhaps [B, 3] chances, as `export_for_any_batch` names them."""
    outputs = network(weights, inputs)
    named = {"logits": outputs.logits, "value": values_of(outputs, network.layout.unit)}
    if (drawn := (outputs.predictions or {}).get("drawn")) is not None:
        value = jnp.tanh(outputs.value_logit)
        draw = jnp.minimum(jax.nn.sigmoid(drawn.ravel()), 1 - jnp.abs(value))
        named["wdl"] = jnp.stack([(1 + value - draw) / 2, draw, (1 - value - draw) / 2], 1)
    return named


def export_for_any_batch(network: Network, example: Inputs) -> onnx.ModelProto:
    """Traces two sizes of batch. The graphs differ only in whole numbers such as shapes, and each
    of those is then worked out from the size of the real batch.

    JAX's own symbolic shapes would refuse any network that calls `len` on an array.
    """

    def at(size: int) -> onnx.ModelProto:
        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((size, *x.shape[1:]), x.dtype), example
        )
        return _traced(lambda *given: public_outputs(network, *given), network, shapes)

    model, next_size = at(_TRACED), at(_TRACED + 1)
    graph, inputs = model.graph, [i for i in model.graph.input if i.name in named_inputs(example)]
    if not inputs or graph.node != next_size.graph.node:
        raise NotExportable("this network cannot be exported: its steps depend on the batch's size")
    nodes = [
        helper.make_node("Shape", [inputs[0].name], ["batch:shape"], end=1),
        helper.make_node("Squeeze", ["batch:shape"], ["batch:size"]),
    ]
    constants: list[onnx.TensorProto] = []
    sizes: dict[bytes, str] = {}  # the name of each distinct constant that follows the batch
    for first, second in zip(graph.initializer, next_size.graph.initializer, strict=True):
        if first == second:
            constants.append(first)
            continue
        here, there = numpy_helper.to_array(first), numpy_helper.to_array(second)
        if here.shape != there.shape or here.dtype.kind != "i":
            raise NotExportable(
                "this network cannot be exported: it has a constant that depends on the batch's "
                "size. Make that with jax.numpy rather than NumPy."
            )
        key = repr((here.shape, here.dtype)).encode() + here.tobytes() + there.tobytes()
        if (name := sizes.setdefault(key, first.name)) == first.name:
            nodes += _linear(name, here, there, constants)
        else:
            nodes.append(helper.make_node("Identity", [name], [first.name]))
    for each in (*inputs, *graph.output):
        each.type.tensor_type.shape.dim[0].dim_param = BATCH
    return _model([*nodes, *graph.node], graph.input, graph.output, constants)


def _linear(
    name: str, here: np.ndarray, there: np.ndarray, constants: list[onnx.TensorProto]
) -> list[onnx.NodeProto]:
    """Computes the whole numbers that are `here` at the traced size, and `there` at the next."""
    slope = there.astype(np.int64) - here
    for part, value in (("slope", slope), ("base", here - _TRACED * slope)):
        constants.append(numpy_helper.from_array(np.asarray(value), f"{name}/{part}"))
    return [
        helper.make_node("Mul", [f"{name}/slope", "batch:size"], [f"{name}/product"]),
        helper.make_node("Add", [f"{name}/product", f"{name}/base"], [f"{name}/sum"]),
        helper.make_node("Cast", [f"{name}/sum"], [name], to=element_type(here.dtype)),
    ]


def _traced(function: Callable[..., Any], network: Network, example: Inputs) -> onnx.ModelProto:
    """`function` takes the weights and the inputs, and gives its outputs by name."""
    weights = {name: jax.ShapeDtypeStruct(shape, "f4") for name, shape in network.shapes.items()}
    trace, outputs = jax.make_jaxpr(function, return_shape=True)(weights, example)
    # This leaves out the heads that only training reads.
    steps: Any = dce_jaxpr(trace.jaxpr, [True] * len(outputs), instantiate=True)[0]
    inputs = dict(zip([*sorted(weights), *named_inputs(example)], steps.invars, strict=True))
    graph, given = Translator(), [Tensor.plain(name, v.aval.shape) for name, v in inputs.items()]
    for name, result in zip(
        sorted(outputs), graph.translate(steps, trace.consts, given), strict=True
    ):
        graph.nodes.append(helper.make_node("Identity", [graph.whole(result)], [name]))

    def declared(name: str, array: Any) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, element_type(array.dtype), array.shape)

    used = {name for node in graph.nodes for name in node.input}
    return _model(
        graph.nodes,
        [declared(name, variable.aval) for name, variable in inputs.items() if name in used],
        [declared(name, outputs[name]) for name in sorted(outputs)],
        [constant for constant in graph.constants if constant.name in used],
    )


def _model(nodes: Any, inputs: Any, outputs: Any, constants: Any) -> onnx.ModelProto:
    return helper.make_model(
        helper.make_graph(nodes, "azero", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="azero",
    )
