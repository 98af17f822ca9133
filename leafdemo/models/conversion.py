"""Derives from a torch module what runs on arrays: itself wrapped, or an ONNX file."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdemo.models.sessions import INPUTS, Runner
from leafdemo.system import devices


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


def probe(size: int = 224) -> Tensor:
    """Smooth colour blobs, which excite a network much as a photo does."""
    blobs = torch.rand(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    return functional.interpolate(blobs, size, mode="bilinear")
