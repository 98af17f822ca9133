"""Derives from a torch module what runs on arrays: itself wrapped, or an 8-bit ONNX file."""

import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdemo.models.sessions import INPUTS, Runner, open_session
from leafdemo.system import devices, machine

# One scale serves a layer's whole input, so a few huge values would erase all the others.
WIDEST_RANGE = 200  # in standard deviations of the ordinary values


def on_arrays(module: nn.Module, device: str) -> Runner:
    with devices.exclusive(device):
        module.eval().to(device)

    @torch.no_grad()
    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        with devices.exclusive(device):
            outputs = module(*(torch.from_numpy(part).to(device) for part in inputs))
            parts = (outputs,) if isinstance(outputs, Tensor) else outputs
            return [part.cpu().numpy() for part in parts]

    return run


def export_onnx(
    module: nn.Module,
    examples: tuple[Tensor, ...],
    path: Path,
    outputs: list[str] | None = None,
    dynamic_axes: dict[str, dict[int, str]] | None = None,
    opset: int = 20,  # the first with GELU as one operator, which saves a tenth of SigLIP's time
) -> None:
    # Tracing takes 2 s where the dynamo exporter takes ten times that, on every first start. It is
    # deprecated, which is why requirements.txt caps torch. timm's size checks make it warn.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.onnx.export(
            module.eval(),
            examples,
            path,
            input_names=INPUTS[: len(examples)],
            output_names=outputs,
            dynamic_axes=dynamic_axes,
            opset_version=opset,
            dynamo=False,
        )


def quantise(path: Path, examples: tuple[Tensor, ...]) -> None:
    """Rewrites a file with its matrix products in 8 bits."""
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)  # advice meant for developers, on the root logger
    try:
        quantize_dynamic(
            path,
            path,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=_fragile_products(path, examples[0]),
            per_channel=True,
            reduce_range=True,  # full-range products overflow on AVX2
            extra_options={"MatMulConstBOnly": True},
        )
    finally:
        logging.disable(logging.NOTSET)


def _fragile_products(path: Path, example: Tensor) -> list[str]:
    """The matrix products that must stay in float32. DINOv2 has one, where its registers fire."""
    import onnx

    model = onnx.load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    products = [n for n in model.graph.node if n.op_type == "MatMul" and n.input[1] in weights]
    names = sorted({node.input[0] for node in products})
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(model.SerializeToString(), machine.cores())
    inputs = dict(zip(names, session.run(names, {"pixels": example.numpy()}), strict=True))
    ranges = {name: np.ptp(x) / np.median(x.std(axis=-1)) for name, x in inputs.items()}
    return [node.name for node in products if ranges[node.input[0]] > WIDEST_RANGE]


def probe(size: int = 224) -> Tensor:
    """Smooth colour blobs, which excite a network much as a photo does."""
    blobs = torch.rand(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    return functional.interpolate(blobs, size, mode="bilinear")
