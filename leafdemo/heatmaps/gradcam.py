"""Grad-CAM for any network: convolutional or transformer, with the layer found by trial.

Each place keeps its own gradient (HiResCAM, Draelos and Carin 2020). Under average pooling that is
the original method. Under attention, the original's mean gradient would light the whole leaf.
"""

import copy
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import torch
from captum.attr import LayerGradientXActivation
from torch import Tensor, nn
from torchvision.transforms.functional import gaussian_blur

from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps.subject import Subject
from leafdemo.models.model import Model

MAX_PREFIX_TOKENS = 8


class _Twin:
    """The model's layers again, over the same weights: hooks here never see a diagnosis."""

    def __init__(self, network: nn.Module) -> None:
        shared = {id(tensor): tensor for tensor in chain(network.parameters(), network.buffers())}
        self.network = copy.deepcopy(network, shared)
        self.lock = threading.Lock()
        self.layers: dict[str, nn.Module] = {}  # by target: a two-stage model has two ends


_twins: WeakKeyDictionary[Model, _Twin] = WeakKeyDictionary()


def gradcam(subject: Subject) -> Tensor:
    model = subject.model
    twin = _twins.get(model) or _twins.setdefault(model, _Twin(model.network))
    network: Any = twin.network
    inputs = subject.pixels.to(model.device)
    if subject.output.tokens is not None:  # the trunk has run already
        network, inputs = network.top, torch.from_numpy(subject.output.tokens).to(model.device)

    def log_odds(inputs: Tensor) -> Tensor:
        return model.postprocess.log_odds(subject.target, network(inputs))

    with twin.lock:
        if subject.target not in twin.layers:
            twin.layers[subject.target] = _last_spatial_layer(network, log_odds, inputs)
        tap = nn.Identity()

        def through_tap(_: nn.Module, __: Any, output: Tensor) -> Tensor:
            # Detached, so the backward pass ends here; as a grid, which Captum takes for granted.
            output = output.detach().clone()
            grid = _as_grid(output)
            assert grid is not None
            grid.copy_(tap(grid.clone().requires_grad_()))
            return output

        with _hooked([twin.layers[subject.target]], through_tap):
            cam = LayerGradientXActivation(lambda x: log_odds(x.detach()), tap)
            heat = cam.attribute(inputs.clone().requires_grad_())
    assert isinstance(heat, Tensor)
    heat = heat.detach()[0].sum(0).cpu()
    if "Norm" in type(twin.layers[subject.target]).__name__:
        heat = gaussian_blur(heat[None], [3, 3], [0.6, 0.6])[0]  # single tokens are noisy
    return subject.enlarged(heat)


def _last_spatial_layer(network: nn.Module, log_odds: Any, inputs: Tensor) -> nn.Module:
    """The last layer whose feature map the target depends on.

    Under class-token pooling that is not the last block's output, whose patches have no gradient.
    """
    outputs: list[tuple[nn.Module, Tensor]] = []

    def record(layer: nn.Module, _: Any, output: Any) -> Tensor | None:
        grid = _as_grid(output) if isinstance(output, Tensor) and output.requires_grad else None
        # Among tokens, the norms see the whole stream; other layers see only a side branch.
        if grid is None or (output.ndim == 3 and "Norm" not in type(layer).__name__):
            return None
        outputs.append((layer, output))
        return output.clone()  # an in-place ReLU may come next

    with _hooked([m for m in network.modules() if not any(m.children())], record):
        score = log_odds(inputs.clone().requires_grad_())
    calls = [layer for layer, _ in outputs]
    for layer, output in reversed(outputs):
        (gradient,) = torch.autograd.grad(score, output, retain_graph=True, allow_unused=True)
        grid = None if gradient is None else _as_grid(gradient)
        if grid is not None and grid.abs().max() > 1e-12 and calls.count(layer) == 1:
            return layer
    raise LeafdemoError("Grad-CAM found no feature map that sways this answer. Try occlusion.")


def _as_grid(features: Tensor) -> Tensor | None:
    """A view of the features as [photo, channel, height, width], if they are laid out in space."""
    if features.ndim == 4:
        _, first, second, third = features.shape
        channels_last = first == second != third
        grid = features.permute(0, 3, 1, 2) if channels_last else features
        return grid if min(grid.shape[2:]) > 1 else None
    if features.ndim == 3:
        side = math.isqrt(features.shape[1])
        if side > 1 and features.shape[1] - side * side <= MAX_PREFIX_TOKENS:
            return features[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    return None


@contextmanager
def _hooked(layers: list[nn.Module], hook: Any) -> Iterator[None]:
    handles = [layer.register_forward_hook(hook) for layer in layers]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()
