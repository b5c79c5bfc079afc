"""A network as an ONNX graph of standard operators, translated step by step from its JAX trace.

The graph is for inputs of one shape. Its weights are inputs too, under their own names, until
`with_constants` fixes them.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import onnx
from jax.extend import core
from jax.interpreters.partial_eval import dce_jaxpr
from onnx import helper, numpy_helper

from azero.base.errors import UserError
from azero.networks.network import Network
from azero.rules.graphs import Graphs, Inputs

OUTPUT = "outputs"  # as `Network.predict` gives them
_OPSET, _IR_VERSION = 18, 8
_ELEMENTWISE = {
    "add": "Add",
    "and": "And",
    "div": "Div",
    "eq": "Equal",
    "exp": "Exp",
    "ge": "GreaterOrEqual",
    "logistic": "Sigmoid",
    "lt": "Less",
    "max": "Max",
    "mul": "Mul",
    "stop_gradient": "Identity",
    "sub": "Sub",
    "tanh": "Tanh",
}
_REDUCTIONS = {"reduce_max": "ReduceMax", "reduce_sum": "ReduceSum"}
_SCATTERS = {"scatter-add": "add", "scatter-max": "max"}
_CHANNELS_LAST = (2, 0, 1, 3)  # a layer's [H, W, B, C], stored as [B, H, W, C]


def export(network: Network, example: Inputs) -> onnx.ModelProto:
    weights = {name: jax.ShapeDtypeStruct(shape, "f4") for name, shape in network.shapes.items()}
    trace = jax.make_jaxpr(network.predict)(weights, example)
    steps: Any = dce_jaxpr(trace.jaxpr, [True], instantiate=True)[
        0
    ]  # without the heads for training
    names, graph = [*sorted(weights), *named_inputs(example)], _Graph()
    inputs = [
        _Tensor.plain(name, v.aval.shape) for name, v in zip(names, steps.invars, strict=True)
    ]
    (result,) = graph.translate(steps, trace.consts, inputs)
    graph.nodes.append(helper.make_node("Identity", [graph.whole(result)], [OUTPUT]))

    def declared(name: str, variable: Any) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, _type(variable.aval.dtype), variable.aval.shape)

    used = {name for node in graph.nodes for name in node.input}
    body = helper.make_graph(
        graph.nodes,
        "azero",
        [declared(name, v) for name, v in zip(names, steps.invars, strict=True) if name in used],
        [declared(OUTPUT, steps.outvars[0])],
        [constant for constant in graph.constants if constant.name in used],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(body, opset_imports=opsets, ir_version=_IR_VERSION)


def named_inputs(inputs: Inputs) -> dict[str, np.ndarray]:
    if not isinstance(inputs, Graphs):
        return {"planes": inputs}
    return {name: part for name, part in vars(inputs).items() if part is not None}


def with_constants(model: onnx.ModelProto, values: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """A copy in which those names are constants."""
    fixed = onnx.ModelProto()
    fixed.CopyFrom(model)
    used = {name for node in model.graph.node for name in node.input}
    fixed.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(values[name]), name) for name in values if name in used
    )
    del fixed.graph.input[:]
    fixed.graph.input.extend(each for each in model.graph.input if each.name not in values)
    return fixed


@dataclasses.dataclass(frozen=True)
class _Tensor:
    """A JAX array as the graph stores it. Transposes and broadcasts wait until they are needed."""

    name: str
    shape: tuple[int, ...]  # as JAX sees it
    stored: tuple[int, ...]  # the same, but 1 along the axes that are still to be broadcast
    order: tuple[int, ...]  # JAX's axes, in the order in which they are stored

    @classmethod
    def plain(cls, name: str, shape: Sequence[int]) -> "_Tensor":
        return cls(name, tuple(shape), tuple(shape), tuple(range(len(shape))))


class _Step(NamedTuple):
    primitive: str
    operands: list[_Tensor]
    params: dict[str, Any]
    shape: tuple[int, ...]  # of its first result
    dtype: np.dtype


class _Graph:
    """Collects nodes. A method `_on_NAME` translates the JAX primitive of that name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._zeros: set[str] = set()

    def translate(self, jaxpr: Any, consts: Sequence[Any], inputs: list[_Tensor]) -> list[_Tensor]:
        known = dict(zip(jaxpr.invars, inputs, strict=True))
        known |= zip(jaxpr.constvars, map(self._literal, consts), strict=True)

        def read(v: Any) -> _Tensor:
            literal = isinstance(v, core.Literal)
            return self._literal(np.asarray(v.val, v.aval.dtype)) if literal else known[v]

        for each in jaxpr.eqns:
            kind, operands = each.outvars[0].aval, list(map(read, each.invars))
            results = self._step(
                _Step(each.primitive.name, operands, each.params, kind.shape, kind.dtype)
            )
            results = results if isinstance(results, list) else [results]
            known |= zip(each.outvars, results, strict=True)
        return list(map(read, jaxpr.outvars))

    def whole(self, x: _Tensor, order: Sequence[int] | None = None) -> str:
        """Its name at full size, with its axes in that order, or else in JAX's."""
        order = range(len(x.shape)) if order is None else order
        name = self._ordered(x, order)
        if x.stored == x.shape:
            return name
        return self._node("Expand", name, self._integers(x.shape[axis] for axis in order))

    def _step(self, step: _Step) -> _Tensor | list[_Tensor]:
        name, params = step.primitive, step.params
        if name == "jit" and params["name"] == "conv_layer":
            return self._convolution(step)
        if name == "jit" and params["name"] == "dense_layer":
            return self._dense(step)
        if name in ("jit", "custom_jvp_call"):
            inner = params.get("jaxpr") or params["call_jaxpr"]
            return self.translate(inner.jaxpr, inner.consts, step.operands)
        if name == "max" and step.operands[1].name in self._zeros:
            return self._elementwise("Relu", step.operands[:1], step.shape)
        if name in _ELEMENTWISE:
            return self._elementwise(_ELEMENTWISE[name], step.operands, step.shape)
        if name in _REDUCTIONS:
            return self._reduction(step)
        if name in _SCATTERS:
            return self._scatter(step)
        if not hasattr(self, f"_on_{name}"):
            raise _unsupported(step)
        return getattr(self, f"_on_{name}")(step)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}:{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _literal(self, value: Any) -> _Tensor:
        name, value = f"constant:{len(self.constants)}", np.asarray(value)
        self.constants.append(numpy_helper.from_array(value, name))
        self._zeros |= {name} if not value.ndim and value == 0 else set()
        return _Tensor.plain(name, value.shape)

    def _integers(self, values: Any) -> str:
        return self._literal(np.fromiter(values, np.int64)).name

    def _ordered(self, x: _Tensor, order: Sequence[int]) -> str:
        if not x.shape or tuple(order) == x.order:
            return x.name
        return self._node("Transpose", x.name, perm=[x.order.index(axis) for axis in order])

    def _reshaped(self, name: str, shape: Sequence[int]) -> str:
        return self._node("Reshape", name, self._integers(shape), allowzero=1)

    def _elementwise(
        self, operator: str, operands: Sequence[_Tensor], shape: tuple[int, ...], **attributes: Any
    ) -> _Tensor:
        """The result is stored like the largest operand."""
        order = max(operands, key=lambda x: (len(x.shape), np.prod(x.stored))).order
        name = self._node(operator, *(self._ordered(x, order) for x in operands), **attributes)
        return _Tensor(name, shape, np.broadcast_shapes(*(x.stored for x in operands)), order)

    def _reduction(self, step: _Step) -> _Tensor:
        (x,), axes = step.operands, step.params["axes"]
        stored_axes = self._integers(sorted(map(x.order.index, axes)))
        name = self._node(
            _REDUCTIONS[step.primitive], self.whole(x, x.order), stored_axes, keepdims=0
        )
        kept = [axis for axis in x.order if axis not in axes]
        return _Tensor(name, step.shape, step.shape, tuple(map(sorted(kept).index, kept)))

    def _convolution(self, step: _Step) -> _Tensor:
        """Always Transpose, Conv, Transpose, so that what lies between layers has channels last."""
        x, kernel, bias = step.operands
        stride = step.params["jaxpr"].eqns[0].params["window_strides"]
        planes = self._node("Transpose", self.whole(x, _CHANNELS_LAST), perm=(0, 3, 1, 2))
        taps = self._node("Transpose", self.whole(kernel), perm=(3, 2, 0, 1))
        before, after = zip(*step.params["jaxpr"].eqns[0].params["padding"], strict=True)
        name = self._node("Conv", planes, taps, bias.name, strides=stride, pads=before + after)
        name = self._node("Transpose", name, perm=(0, 2, 3, 1))
        return _Tensor(name, step.shape, step.shape, _CHANNELS_LAST)

    def _dense(self, step: _Step) -> _Tensor:
        x, kernel, bias = step.operands
        last = len(x.shape) - 1
        order = (*(axis for axis in x.order if axis != last), last)
        rows = self._reshaped(self.whole(x, order), (math.prod(x.shape[:-1]), x.shape[-1]))
        name = self._node("Gemm", rows, self.whole(kernel), self.whole(bias))
        name = self._reshaped(name, [step.shape[axis] for axis in order])
        return _Tensor(name, step.shape, step.shape, order)

    def _on_dot_general(self, step: _Step) -> _Tensor:
        (left, right), (summed, batch) = step.operands, step.params["dimension_numbers"]
        first, second = list("abcdefgh"[: len(left.shape)]), list("stuvwxyz"[: len(right.shape)])
        for own, other in zip(summed[0] + batch[0], summed[1] + batch[1], strict=True):
            second[other] = first[own]
        result = [first[axis] for axis in batch[0]]
        result += [letter for letter in first + second if (first + second).count(letter) == 1]
        equation = "{},{}->{}".format(*map("".join, (first, second, result)))
        name = self._node("Einsum", self.whole(left), self.whole(right), equation=equation)
        return _Tensor.plain(name, step.shape)

    def _on_transpose(self, step: _Step) -> _Tensor:
        (x,), sources = step.operands, step.params["permutation"]
        stored = tuple(x.stored[axis] for axis in sources)
        return _Tensor(x.name, step.shape, stored, tuple(map(sources.index, x.order)))

    def _on_broadcast_in_dim(self, step: _Step) -> _Tensor:
        (x,), stored = step.operands, [1] * len(step.shape)
        for axis, size in zip(step.params["broadcast_dimensions"], x.stored, strict=True):
            stored[axis] = size
        name = self._reshaped(self._ordered(x, range(len(x.shape))), stored)
        return dataclasses.replace(_Tensor.plain(name, stored), shape=step.shape)

    def _on_reshape(self, step: _Step) -> _Tensor:
        return _Tensor.plain(self._reshaped(self.whole(step.operands[0]), step.shape), step.shape)

    _on_squeeze = _on_reshape

    def _on_convert_element_type(self, step: _Step) -> _Tensor:
        return self._elementwise("Cast", step.operands, step.shape, to=_type(step.dtype))

    def _on_select_n(self, step: _Step) -> _Tensor:
        condition, if_false, if_true = step.operands
        return self._elementwise("Where", [condition, if_true, if_false], step.shape)

    def _on_rsqrt(self, step: _Step) -> _Tensor:
        root = self._elementwise("Sqrt", step.operands, step.shape)
        return self._elementwise("Reciprocal", [root], step.shape)

    def _on_iota(self, step: _Step) -> _Tensor:
        counts = np.indices(step.shape, step.dtype, sparse=True)[step.params["dimension"]]
        return dataclasses.replace(self._literal(counts), shape=step.shape)

    def _on_concatenate(self, step: _Step) -> _Tensor:
        order = step.operands[0].order
        parts = [self.whole(x, order) for x in step.operands]
        name = self._node("Concat", *parts, axis=order.index(step.params["dimension"]))
        return _Tensor(name, step.shape, step.shape, order)

    def _on_slice(self, step: _Step) -> _Tensor:
        starts, ends = step.params["start_indices"], step.params["limit_indices"]
        bounds = starts, ends, range(len(ends)), step.params["strides"] or [1] * len(ends)
        name = self._node("Slice", self.whole(step.operands[0]), *map(self._integers, bounds))
        return _Tensor.plain(name, step.shape)

    def _on_split(self, step: _Step) -> list[_Tensor]:
        (x,), axis, parts, start = step.operands, step.params["axis"], [], 0
        whole = self.whole(x, x.order)
        for size in map(int, step.params["sizes"]):
            bounds = [start], [start + size], [x.order.index(axis)]
            name = self._node("Slice", whole, *map(self._integers, bounds))
            shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
            parts.append(_Tensor(name, shape, shape, x.order))
            start += size
        return parts

    def _on_pad(self, step: _Step) -> _Tensor:
        (x, filling), (before, after, between) = (
            step.operands,
            zip(*step.params["padding_config"], strict=True),
        )
        if any(between):
            raise _unsupported(step)
        name = self._node("Pad", self.whole(x), self._integers(before + after), filling.name)
        return _Tensor.plain(name, step.shape)

    def _on_gather(self, step: _Step) -> _Tensor:
        """Of whole rows, by their leading indices."""
        (x, indices), axes = step.operands, step.params["dimension_numbers"]
        depth = indices.shape[-1]
        rows = (*[1] * depth, *x.shape[depth:])
        if axes.start_index_map != tuple(range(depth)) or step.params["slice_sizes"] != rows:
            raise _unsupported(step)
        name = self._node("GatherND", self.whole(x), self._indices(indices))
        return _Tensor.plain(self._reshaped(name, step.shape), step.shape)

    def _scatter(self, step: _Step) -> _Tensor:
        x, indices, updates = step.operands
        leading = tuple(range(indices.shape[-1]))
        if step.params["dimension_numbers"].inserted_window_dims != leading:
            raise _unsupported(step)
        scatter = functools.partial(self._node, "ScatterND", reduction=_SCATTERS[step.primitive])
        name = scatter(self.whole(x), self._indices(indices), self.whole(updates))
        return _Tensor.plain(name, step.shape)

    def _indices(self, x: _Tensor) -> str:
        return self._node("Cast", self.whole(x), to=onnx.TensorProto.INT64)


def _type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _unsupported(step: _Step) -> UserError:
    return UserError(f"this network cannot be exported to ONNX, for its use of {step.primitive!r}")
