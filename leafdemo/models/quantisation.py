"""Rewrites an ONNX file with its large matrix products in 8 bits.

One scale serves a product's whole input, and a transformer's has a few huge values, which would
erase the rest. ONNX Runtime's own quantiser leaves them so, and strays over twice as far.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper
from scipy.linalg import hadamard

NARROWEST = 192  # a head's products are narrower: they cost little, and their rounding tells most
MIXED_CHANNELS = 32
_ROTATION = (hadamard(MIXED_CHANNELS) / MIXED_CHANNELS**0.5).astype(np.float32)
_TINY = np.array(1e-12, np.float32)


class _Steps:
    """The nodes that replace one product. Each value is known by its name."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: np.ndarray) -> str:
        name = f"{self._prefix}/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value, name))
        return name

    def several(self, count: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [f"{self._prefix}/{operator}{len(self.nodes)}.{n}" for n in range(count)]
        self.nodes.append(onnx.helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]


def quantise(source: Path, target: Path) -> None:
    model = onnx.load(source)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        weight = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is None or len(weight.dims) != 2 or not all(map(_is_wide, weight.dims)):
            nodes.append(node)
            continue
        steps = _Steps(node.output[0])
        _product(steps, node.input[0], numpy_helper.to_array(weight))
        steps.nodes[-1].output[0] = node.output[0]
        nodes += steps.nodes
        constants |= {tensor.name: tensor for tensor in steps.constants}
    used = {name for node in nodes for name in node.input}
    kept = [tensor for name, tensor in constants.items() if name in used]
    graph = onnx.helper.make_graph(nodes, "int8", model.graph.input, model.graph.output, kept)
    versions = {"opset_imports": model.opset_import, "ir_version": model.ir_version}
    onnx.save(onnx.helper.make_model(graph, **versions), target)


def _is_wide(channels: int) -> bool:
    return channels >= NARROWEST and channels % MIXED_CHANNELS == 0


def _product(step: _Steps, tokens: str, weight: np.ndarray) -> str:
    before, after = weight.shape
    # Rotating both sides alike spreads a huge channel over its neighbours.
    groups = step("Reshape", tokens, step.constant(np.array([-1, MIXED_CHANNELS])))
    rotated = step("MatMul", groups, step.constant(_ROTATION))
    tokens = step("Reshape", rotated, step("Shape", tokens))
    weight = (_ROTATION @ weight.reshape(-1, MIXED_CHANNELS, after)).reshape(before, after)
    if before <= after:
        return _rounded_product(step, tokens, weight)
    # Behind the GELU a few tokens dwarf the others, so each gets its own scale.
    largest = step("ReduceMax", step("Abs", tokens), step.constant(np.array([-1])))
    scales = step("Max", largest, step.constant(_TINY))
    return step("Mul", _rounded_product(step, step("Div", tokens, scales), weight), scales)


def _rounded_product(step: _Steps, tokens: str, weight: np.ndarray) -> str:
    """ONNX Runtime fuses these nodes, and the bias that follows, into one."""
    # AVX2 adds two neighbours' products in 16 bits, so their sum must fit 8 bits too.
    largest = np.maximum(abs(weight).max(0), abs(weight[::2] + weight[1::2]).max(0))
    scales = np.maximum(largest, _TINY) / 127
    levels = step.constant((weight / scales).round().astype(np.int8))
    rounded, scale, zero = step.several(3, "DynamicQuantizeLinear", tokens)
    sums = step("Cast", step("MatMulInteger", rounded, levels, zero), to=TensorProto.FLOAT)
    return step("Mul", sums, step("Mul", scale, step.constant(scales)))
