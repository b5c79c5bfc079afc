"""An exported network with its convolutions in 8-bit integers. The rest stays in float32.

Each kernel has a scale for each output channel. The scales of the activations are static, so no
output depends on its batch. The graph and its constants are made apart, since only the constants
change with the weights.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from azero.networks.network import Weights
from azero.networks.onnx_graphs import needed

_LARGEST_WEIGHT = 64  # without VNNI, a CPU adds two products in 16 bits, which more would overflow
_SMALLEST_RANGE = 1e-4  # a new network has layers of zeros
_CHANNEL_GROUP = 4  # ONNX Runtime's fast convolution reads so many channels at once
_RUNTIME = "com.microsoft"  # its own QLinearConv takes the channels last


class Convolution(NamedTuple):
    """By the names of its tensors."""

    kernel: str
    bias: str
    source: str  # these two have their channels last
    result: str


class Range(NamedTuple):
    """The values that a tensor takes. They include 0."""

    low: np.float32
    high: np.float32

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "Range":
        return cls(min(x.min(initial=0) for x in arrays), max(x.max(initial=0) for x in arrays))

    @property
    def scale(self) -> np.float32:
        return np.maximum(self.high - self.low, _SMALLEST_RANGE) / 255

    @property
    def zero(self) -> np.uint8:
        """The byte that stands for 0."""
        return np.rint(-self.low / self.scale).astype(np.uint8)


def rounded_kernel(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[..., outputs] as int8, and the scale of each output."""
    largest = np.abs(kernel).reshape(-1, kernel.shape[-1]).max(0)
    scales = np.maximum(largest, _SMALLEST_RANGE) / _LARGEST_WEIGHT
    return np.rint(kernel / scales).astype(np.int8), scales


def quantised(model: onnx.ModelProto) -> tuple[onnx.ModelProto, list[Convolution]]:
    """A copy that needs `constants` as well as the weights, and its convolutions."""
    shapes = {
        each.name: [size.dim_value for size in each.type.tensor_type.shape.dim]
        for each in (*model.graph.input, *onnx.shape_inference.infer_shapes(model).graph.value_info)
    }
    makers, readers = {}, defaultdict(list)
    for node in model.graph.node:
        makers[node.output[0]] = node
        for name in node.input:
            readers[name].append(node)

    nodes, convolutions, in_bytes = [], [], set()
    for node in model.graph.node:
        if node.op_type != "Conv":
            nodes += [] if node.output[0] in in_bytes else [node]
            continue
        source, kernel = (makers[name].input[0] for name in node.input[:2])  # before a Transpose
        result = readers[node.output[0]][0].output[0]  # after one
        # Rounding to a range that starts at 0 does the work of a Relu, before or after.
        if [reader.op_type for reader in readers[result]] == ["Relu"]:
            result = readers[result][0].output[0]
        if source not in in_bytes:
            rectified = source in makers and makers[source].op_type == "Relu"
            exact = makers[source].input[0] if rectified else source
            nodes.append(_node("QuantizeLinear", [exact, *_scaling(source)], f"{source}/bytes"))
        convolutions.append(Convolution(kernel, node.input[2], source, result))
        nodes += _in_integers(convolutions[-1], node, shapes[source])
        in_bytes |= {source, result}

    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.node[:]
    copy.graph.node.extend(needed(nodes, {output.name for output in model.graph.output}))
    copy.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
    return copy, convolutions


def constants(
    convolutions: Sequence[Convolution], weights: Weights, ranges: Mapping[str, Range]
) -> dict[str, np.ndarray]:
    """`ranges` has those of each convolution's source and result."""
    found = {}
    for name, values in ranges.items():
        found[f"{name}/scale"] = np.asarray(values.scale)
        found[f"{name}/zero"] = np.asarray(values.zero)
    for kernel, bias, source, result in convolutions:
        taps, scales = rounded_kernel(weights[kernel])
        taps = taps.transpose(3, 2, 0, 1)  # [out, in, rows, columns]
        unused = (0, -taps.shape[1] % _CHANNEL_GROUP)
        steps = np.rint(weights[bias] / scales / ranges[source].scale).clip(-(2**30), 2**30)
        found[f"{result}/taps"] = np.pad(taps, [(0, 0), unused, (0, 0), (0, 0)])
        found[f"{result}/taps/scale"] = scales
        found[f"{result}/taps/zero"] = np.zeros(len(scales), np.int8)
        found[f"{result}/bias"] = steps.astype(np.int32)
    return found


def _in_integers(
    layer: Convolution, conv: onnx.NodeProto, shape: list[int]
) -> list[onnx.NodeProto]:
    """From the source's bytes, of that shape, to the result's bytes and to the result."""
    nodes, source, result = [], f"{layer.source}/bytes", layer.result
    if missing := -shape[-1] % _CHANNEL_GROUP:
        zeros = onnx.numpy_helper.from_array(np.zeros((*shape[:-1], missing), np.uint8))
        nodes.append(_node("Constant", [], f"{result}/zeros", value=zeros))
        nodes.append(_node("Concat", [source, f"{result}/zeros"], f"{result}/padded", axis=3))
        source = f"{result}/padded"
    taps = f"{result}/taps"
    operands = [source, *_scaling(layer.source), taps, *_scaling(taps), *_scaling(result)]
    product = _node(
        "QLinearConv", [*operands, f"{result}/bias"], f"{result}/bytes", channels_last=1
    )
    product.domain = _RUNTIME
    product.attribute.extend(conv.attribute)
    back = _node("DequantizeLinear", [f"{result}/bytes", *_scaling(result)], result)
    return [*nodes, product, back]


def _node(operator: str, inputs: list[str], output: str, **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(operator, inputs, [output], **attributes)


def _scaling(name: str) -> tuple[str, str]:
    return f"{name}/scale", f"{name}/zero"
