"""From the steps of a JAX trace to ONNX's standard operators, at the shapes of that trace."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from jax.extend import core
from onnx import helper, numpy_helper

from azero.base.errors import UserError
from azero.networks.onnx_graphs import TOWER

_ELEMENTWISE = {
    "abs": "Abs",
    "add": "Add",
    "add_any": "Add",
    "and": "And",
    "ceil": "Ceil",
    "copy": "Identity",
    "cos": "Cos",
    "div": "Div",
    "eq": "Equal",
    "erf": "Erf",
    "exp": "Exp",
    "floor": "Floor",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "log": "Log",
    "logistic": "Sigmoid",
    "lt": "Less",
    "max": "Max",
    "min": "Min",
    "mul": "Mul",
    "neg": "Neg",
    "not": "Not",
    "or": "Or",
    "pow": "Pow",
    "sign": "Sign",
    "sin": "Sin",
    "sqrt": "Sqrt",
    "stop_gradient": "Identity",
    "sub": "Sub",
    "tanh": "Tanh",
}
_FORMULAS: dict[str, tuple[Any, ...]] = {  # an operator and its operands: x, y, 1 or a formula
    "erfc": ("Sub", 1, ("Erf", "x")),
    "expm1": ("Sub", ("Exp", "x"), 1),
    "log1p": ("Log", ("Add", "x", 1)),
    "ne": ("Not", ("Equal", "x", "y")),
    "rsqrt": ("Reciprocal", ("Sqrt", "x")),
    "square": ("Mul", "x", "x"),
}
_REDUCTIONS = {"reduce_max": "ReduceMax", "reduce_min": "ReduceMin", "reduce_sum": "ReduceSum"}
_SCATTERS = {"scatter-add": "add", "scatter-max": "max"}
_CALLS = ("jit", "custom_jvp_call", "custom_vjp_call", "closed_call", "remat2", "checkpoint")
_CHANNELS_LAST = (2, 0, 1, 3)  # a layer's [H, W, B, C], stored as [B, H, W, C]


class NotExportable(UserError):
    """The network does something that has no translation."""


@dataclasses.dataclass(frozen=True)
class Tensor:
    """A JAX array as the graph stores it. Transposes and broadcasts wait until they are needed."""

    name: str
    shape: tuple[int, ...]  # as JAX sees it
    stored: tuple[int, ...]  # the same, but 1 along the axes that are still to be broadcast
    order: tuple[int, ...]  # JAX's axes, in the order in which they are stored

    @classmethod
    def plain(cls, name: str, shape: Sequence[int]) -> "Tensor":
        return cls(name, tuple(shape), tuple(shape), tuple(range(len(shape))))


class _Step(NamedTuple):
    primitive: str
    operands: list[Tensor]
    params: dict[str, Any]
    shape: tuple[int, ...]  # of its first result
    dtype: np.dtype


class Translator:
    """Collects nodes. A method `_on_NAME` translates the JAX primitive of that name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._zeros: set[str] = set()

    def translate(self, jaxpr: Any, consts: Sequence[Any], inputs: list[Tensor]) -> list[Tensor]:
        known = dict(zip(jaxpr.invars, inputs, strict=True))
        known |= zip(jaxpr.constvars, map(self._literal, consts), strict=True)

        def read(v: Any) -> Tensor:
            literal = isinstance(v, core.Literal)
            return self._literal(np.asarray(v.val, v.aval.dtype)) if literal else known[v]

        for each in jaxpr.eqns:
            if not each.outvars:  # such as a print
                continue
            kind, operands = each.outvars[0].aval, list(map(read, each.invars))
            results = self._step(
                _Step(each.primitive.name, operands, each.params, kind.shape, kind.dtype)
            )
            results = results if isinstance(results, list) else [results]
            known |= zip(each.outvars, results, strict=True)
        return list(map(read, jaxpr.outvars))

    def whole(self, x: Tensor, order: Sequence[int] | None = None) -> str:
        """Its name at full size, with its axes in that order, or else in JAX's."""
        order = range(len(x.shape)) if order is None else order
        name = self._ordered(x, order)
        if x.stored == x.shape:
            return name
        return self._node("Expand", name, self._integers(x.shape[axis] for axis in order))

    def _step(self, step: _Step) -> Tensor | list[Tensor]:
        name, params = step.primitive, step.params
        if name == "jit" and params["name"] == "conv_layer":
            return self._convolution(step)
        if name == "jit" and params["name"] == "dense_layer":
            return self._dense(step)
        if name == "jit" and params["name"] == "end_of_tower":
            stored = self.whole(step.operands[0], _CHANNELS_LAST)
            self.nodes.append(helper.make_node("Identity", [stored], [TOWER], TOWER))
            return Tensor(TOWER, step.shape, step.shape, _CHANNELS_LAST)
        if name in _CALLS:
            inner = params.get("jaxpr") or params["call_jaxpr"]
            closed = isinstance(inner, core.ClosedJaxpr)
            jaxpr, consts = (inner.jaxpr, inner.consts) if closed else (inner, [])
            return self.translate(jaxpr, consts, step.operands)
        if name == "max" and step.operands[1].name in self._zeros:
            return self._elementwise("Relu", step.operands[:1], step.shape)
        if name in _ELEMENTWISE:
            return self._elementwise(_ELEMENTWISE[name], step.operands, step.shape)
        if name in _FORMULAS:
            return self._formula(_FORMULAS[name], step)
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

    def _literal(self, value: Any) -> Tensor:
        name, value = f"constant:{len(self.constants)}", np.asarray(value)
        self.constants.append(numpy_helper.from_array(value, name))
        self._zeros |= {name} if not value.ndim and value == 0 else set()
        return Tensor.plain(name, value.shape)

    def _integers(self, values: Any) -> str:
        return self._literal(np.fromiter(values, np.int64)).name

    def _ordered(self, x: Tensor, order: Sequence[int]) -> str:
        if not x.shape or tuple(order) == x.order:
            return x.name
        return self._node("Transpose", x.name, perm=[x.order.index(axis) for axis in order])

    def _reshaped(self, name: str, shape: Sequence[int]) -> str:
        return self._node("Reshape", name, self._integers(shape), allowzero=1)

    def _elementwise(
        self, operator: str, operands: Sequence[Tensor], shape: tuple[int, ...], **attributes: Any
    ) -> Tensor:
        """The result is stored like the largest operand."""
        order = max(operands, key=lambda x: (len(x.shape), np.prod(x.stored))).order
        name = self._node(operator, *(self._ordered(x, order) for x in operands), **attributes)
        return Tensor(name, shape, np.broadcast_shapes(*(x.stored for x in operands)), order)

    def _formula(self, term: Any, step: _Step) -> Tensor:
        if term in ("x", "y"):
            return step.operands["xy".index(term)]
        if term == 1:
            return self._literal(np.ones((), step.dtype))
        operands = [self._formula(part, step) for part in term[1:]]
        return self._elementwise(term[0], operands, step.shape)

    def _reduction(self, step: _Step) -> Tensor:
        (x,), axes = step.operands, step.params["axes"]
        stored_axes = self._integers(sorted(map(x.order.index, axes)))
        name = self._node(
            _REDUCTIONS[step.primitive], self.whole(x, x.order), stored_axes, keepdims=0
        )
        kept = [axis for axis in x.order if axis not in axes]
        return Tensor(name, step.shape, step.shape, tuple(map(sorted(kept).index, kept)))

    def _convolution(self, step: _Step) -> Tensor:
        """Always Transpose, Conv, Transpose, so that what lies between layers has channels last."""
        x, kernel, bias = step.operands
        stride = step.params["jaxpr"].eqns[0].params["window_strides"]
        planes = self._node("Transpose", self.whole(x, _CHANNELS_LAST), perm=(0, 3, 1, 2))
        taps = self._node("Transpose", self.whole(kernel), perm=(3, 2, 0, 1))
        before, after = zip(*step.params["jaxpr"].eqns[0].params["padding"], strict=True)
        name = self._node("Conv", planes, taps, bias.name, strides=stride, pads=before + after)
        name = self._node("Transpose", name, perm=(0, 2, 3, 1))
        return Tensor(name, step.shape, step.shape, _CHANNELS_LAST)

    def _dense(self, step: _Step) -> Tensor:
        x, kernel, bias = step.operands
        last = len(x.shape) - 1
        order = (*(axis for axis in x.order if axis != last), last)
        rows = self._reshaped(self.whole(x, order), (math.prod(x.shape[:-1]), x.shape[-1]))
        name = self._node("Gemm", rows, self.whole(kernel), self.whole(bias))
        name = self._reshaped(name, [step.shape[axis] for axis in order])
        return Tensor(name, step.shape, step.shape, order)

    def _on_dot_general(self, step: _Step) -> Tensor:
        (left, right), (summed, batch) = step.operands, step.params["dimension_numbers"]
        if len(right.shape) == 2 and summed == ((len(left.shape) - 1,), (0,)) and not batch[0]:
            name = self._node("MatMul", self.whole(left), self.whole(right))
            return Tensor.plain(name, step.shape)
        first, second = list("abcdefgh"[: len(left.shape)]), list("stuvwxyz"[: len(right.shape)])
        for own, other in zip(summed[0] + batch[0], summed[1] + batch[1], strict=True):
            second[other] = first[own]
        result = [first[axis] for axis in batch[0]]
        result += [letter for letter in first + second if (first + second).count(letter) == 1]
        equation = "{},{}->{}".format(*map("".join, (first, second, result)))
        name = self._node("Einsum", self.whole(left), self.whole(right), equation=equation)
        return Tensor.plain(name, step.shape)

    def _on_conv_general_dilated(self, step: _Step) -> Tensor:
        (x, kernel), params = step.operands, step.params
        if max(params["lhs_dilation"]) > 1 or params["batch_group_count"] > 1:
            raise _unsupported(step)
        orders, (before, after) = params["dimension_numbers"], zip(*params["padding"], strict=True)
        name = self._node(
            "Conv",
            self.whole(x, orders.lhs_spec),
            self.whole(kernel, orders.rhs_spec),
            strides=params["window_strides"],
            pads=before + after,
            dilations=params["rhs_dilation"],
            group=params["feature_group_count"],
        )
        return Tensor(name, step.shape, step.shape, orders.out_spec)

    def _on_reduce_window_max(self, step: _Step) -> Tensor:
        return self._pooled(step, "MaxPool")

    def _on_reduce_window_sum(self, step: _Step) -> Tensor:
        mean = self._pooled(step, "AveragePool", count_include_pad=1)
        size = self._literal(np.prod(step.params["window_dimensions"], dtype=step.dtype))
        return self._elementwise("Mul", [mean, size], step.shape)

    def _pooled(self, step: _Step, operator: str, **attributes: Any) -> Tensor:
        """Over all axes but the first and the last, as Flax pools."""
        (x,), params = step.operands, step.params
        window, strides = params["window_dimensions"], params["window_strides"]
        ones = window[0], window[-1], strides[0], strides[-1]
        if len(window) < 3 or max(*ones, *params["base_dilation"], *params["window_dilation"]) > 1:
            raise _unsupported(step)
        order = (0, len(window) - 1, *range(1, len(window) - 1))
        before, after = zip(*params["padding"][1:-1], strict=True)
        attributes |= {"kernel_shape": window[1:-1], "strides": strides[1:-1]}
        name = self._node(operator, self.whole(x, order), pads=before + after, **attributes)
        return Tensor(name, step.shape, step.shape, order)

    def _on_integer_pow(self, step: _Step) -> Tensor:
        exponent = self._literal(np.asarray(step.params["y"], step.dtype))
        return self._elementwise("Pow", [*step.operands, exponent], step.shape)

    def _on_cumsum(self, step: _Step) -> Tensor:
        axis, reverse = self._literal(np.int64(step.params["axis"])), int(step.params["reverse"])
        name = self._node("CumSum", self.whole(step.operands[0]), axis.name, reverse=reverse)
        return Tensor.plain(name, step.shape)

    def _on_rev(self, step: _Step) -> Tensor:
        axes = step.params["dimensions"]
        bounds = [-1] * len(axes), [-(2**62)] * len(axes), axes, [-1] * len(axes)
        name = self._node("Slice", self.whole(step.operands[0]), *map(self._integers, bounds))
        return Tensor.plain(name, step.shape)

    def _on_transpose(self, step: _Step) -> Tensor:
        (x,), sources = step.operands, step.params["permutation"]
        stored = tuple(x.stored[axis] for axis in sources)
        return Tensor(x.name, step.shape, stored, tuple(map(sources.index, x.order)))

    def _on_broadcast_in_dim(self, step: _Step) -> Tensor:
        (x,), stored = step.operands, [1] * len(step.shape)
        for axis, size in zip(step.params["broadcast_dimensions"], x.stored, strict=True):
            stored[axis] = size
        name = self._reshaped(self._ordered(x, range(len(x.shape))), stored)
        return dataclasses.replace(Tensor.plain(name, stored), shape=step.shape)

    def _on_reshape(self, step: _Step) -> Tensor:
        name = self.whole(step.operands[0], step.params.get("dimensions"))
        return Tensor.plain(self._reshaped(name, step.shape), step.shape)

    def _on_squeeze(self, step: _Step) -> Tensor:
        return Tensor.plain(self._reshaped(self.whole(step.operands[0]), step.shape), step.shape)

    def _on_convert_element_type(self, step: _Step) -> Tensor:
        return self._elementwise("Cast", step.operands, step.shape, to=element_type(step.dtype))

    def _on_select_n(self, step: _Step) -> Tensor:
        if len(step.operands) != 3:
            raise _unsupported(step)
        condition, if_false, if_true = step.operands
        return self._elementwise("Where", [condition, if_true, if_false], step.shape)

    def _on_iota(self, step: _Step) -> Tensor:
        """Not a constant, since its length may follow the batch."""
        axis, stored = step.params["dimension"], [1] * len(step.shape)
        stored[axis] = step.shape[axis]
        bounds = (self._literal(np.int64(bound)).name for bound in (0, stored[axis], 1))
        counts = self._node("Cast", self._node("Range", *bounds), to=element_type(step.dtype))
        name = self._reshaped(counts, stored)
        return dataclasses.replace(Tensor.plain(name, stored), shape=step.shape)

    def _on_stack(self, step: _Step) -> Tensor:
        axis = self._integers([step.params["axis"]])
        parts = [self._node("Unsqueeze", self.whole(x), axis) for x in step.operands]
        return Tensor.plain(self._node("Concat", *parts, axis=step.params["axis"]), step.shape)

    def _on_tile(self, step: _Step) -> Tensor:
        name = self._node("Tile", self.whole(step.operands[0]), self._integers(step.params["reps"]))
        return Tensor.plain(name, step.shape)

    def _on_concatenate(self, step: _Step) -> Tensor:
        order = step.operands[0].order
        parts = [self.whole(x, order) for x in step.operands]
        name = self._node("Concat", *parts, axis=order.index(step.params["dimension"]))
        return Tensor(name, step.shape, step.shape, order)

    def _on_slice(self, step: _Step) -> Tensor:
        starts, ends = step.params["start_indices"], step.params["limit_indices"]
        bounds = starts, ends, range(len(ends)), step.params["strides"] or [1] * len(ends)
        name = self._node("Slice", self.whole(step.operands[0]), *map(self._integers, bounds))
        return Tensor.plain(name, step.shape)

    def _on_split(self, step: _Step) -> list[Tensor]:
        (x,), axis, parts, start = step.operands, step.params["axis"], [], 0
        whole = self.whole(x, x.order)
        for size in map(int, step.params["sizes"]):
            bounds = [start], [start + size], [x.order.index(axis)]
            name = self._node("Slice", whole, *map(self._integers, bounds))
            shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
            parts.append(Tensor(name, shape, shape, x.order))
            start += size
        return parts

    def _on_pad(self, step: _Step) -> Tensor:
        x, filling = step.operands
        before, after, between = zip(*step.params["padding_config"], strict=True)
        if any(between):
            raise _unsupported(step)
        name = self._node("Pad", self.whole(x), self._integers(before + after), filling.name)
        return Tensor.plain(name, step.shape)

    def _on_gather(self, step: _Step) -> Tensor:
        """Each axis is either indexed or taken whole."""
        (x, indices), axes = step.operands, step.params["dimension_numbers"]
        shared, all_axes = axes.operand_batching_dims, range(len(x.shape))
        indexed, sizes = (*shared, *axes.start_index_map), step.params["slice_sizes"]
        whole = tuple(1 if axis in indexed else x.shape[axis] for axis in all_axes)
        if sizes != whole:
            raise _unsupported(step)
        source = self.whole(x, (*indexed, *(axis for axis in all_axes if axis not in indexed)))
        first = axes.start_indices_batching_dims
        listed = (*first, *(axis for axis in range(len(indices.shape)) if axis not in first))
        name = self._node(
            "GatherND", source, self._indices(indices, listed), batch_dims=len(shared)
        )
        picked = [axis for axis in range(len(step.shape)) if axis not in axes.offset_dims]
        order = (*(picked[axis] for axis in listed[:-1]), *axes.offset_dims)
        name = self._reshaped(name, [step.shape[axis] for axis in order])
        return Tensor(name, step.shape, step.shape, order)

    def _scatter(self, step: _Step) -> Tensor:
        x, indices, updates = step.operands
        leading = tuple(range(indices.shape[-1]))
        if step.params["dimension_numbers"].inserted_window_dims != leading:
            raise _unsupported(step)
        scatter = functools.partial(self._node, "ScatterND", reduction=_SCATTERS[step.primitive])
        name = scatter(self.whole(x), self._indices(indices), self.whole(updates))
        return Tensor.plain(name, step.shape)

    def _indices(self, x: Tensor, order: Sequence[int] | None = None) -> str:
        return self._node("Cast", self.whole(x, order), to=onnx.TensorProto.INT64)


def element_type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _unsupported(step: _Step) -> NotExportable:
    return NotExportable(
        f"this network cannot be exported to ONNX, for its use of the operation {step.primitive!r}"
    )
