"""The inputs, outputs and weights of an exported graph. It does not import JAX."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from azero.rules.graphs import Graphs, Inputs

TOWER = "tower"  # the tensor [B, H, W, C] in which a residual tower ends, and its node
_SMALLEST_MATRIX = 256  # numbers; rounding a smaller one saves nothing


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


def with_int8_constants(
    model: onnx.ModelProto, values: Mapping[str, np.ndarray]
) -> onnx.ModelProto:
    """Likewise, with each kernel stored in 8 bits, and a scale for each of its output channels."""
    restored, stored = onnx.ModelProto(), dict(values)
    restored.CopyFrom(model)
    used = {each.name for each in model.graph.input}
    for name, kernel in values.items():
        if name in used and kernel.ndim > 1 and kernel.size >= _SMALLEST_MATRIX:
            last = kernel.ndim - 1
            scales = np.maximum(np.abs(kernel).max(tuple(range(last))), 1e-12) / 127
            parts = {
                f"{name}/int8": balanced_rounding(kernel / scales).astype(np.int8),
                f"{name}/scale": scales,
            }
            node = helper.make_node("DequantizeLinear", list(parts), [name], axis=last)
            restored.graph.node.insert(0, node)
            restored.graph.input.remove(next(i for i in restored.graph.input if i.name == name))
            del stored[name]
            stored |= parts
    return with_constants(restored, stored)


def balanced_rounding(kernel: np.ndarray) -> np.ndarray:
    """[..., outputs] in whole numbers, with errors that nearly cancel over each filter's taps.

    Neighbouring cells have like activations, so errors of one sign would add up (SQuant, Guo et
    al. 2022). In a dense layer, they cancel over each output's inputs.
    """
    taps = kernel.shape[:2] if kernel.ndim == 4 else kernel.shape[:-1]
    exact = kernel.reshape(np.prod(taps), -1)
    rounded = np.rint(exact)
    errors = rounded - exact
    excess = np.rint(errors.sum(0))
    ranks = (-errors * np.sign(excess)).argsort(0).argsort(0)  # the closest calls come first
    return (rounded - np.sign(excess) * (ranks < np.abs(excess))).reshape(kernel.shape)


def after_tower(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that takes its tower's output as a further input."""
    rest = onnx.ModelProto()
    rest.CopyFrom(model)
    others = [node for node in model.graph.node if node.name != TOWER]
    del rest.graph.node[:]
    rest.graph.node.extend(needed(others, {output.name for output in model.graph.output}))
    rest.graph.input.append(helper.make_tensor_value_info(TOWER, onnx.TensorProto.FLOAT, None))
    return rest


def needed(nodes: Sequence[onnx.NodeProto], names: set[str]) -> list[onnx.NodeProto]:
    """Those on which these tensors depend."""
    kept = []
    for node in reversed(nodes):
        if node.output[0] in names:
            kept.append(node)
            names = names | set(node.input)
    return kept[::-1]
