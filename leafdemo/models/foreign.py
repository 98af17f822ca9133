"""Image classifiers in timm's or transformers' format, each with its own preprocessing."""

import pickle
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from leafdemo.errors import LeafdemoError
from leafdemo.labels.reader import read_labels
from leafdemo.models.config import ModelConfig, Task, read_config
from leafdemo.models.model import Box, Model

Preprocess = Callable[[Image.Image], Tensor]


class _Rescaled(nn.Module):
    """Maps 0-1 pixels onto the range that the library's preprocessing gives black and white."""

    black: Tensor
    white: Tensor

    def __init__(self, inner: nn.Module, black: Tensor, white: Tensor) -> None:
        super().__init__()
        self.inner = inner
        self.register_buffer("black", black)
        self.register_buffer("white", white)

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.inner(torch.lerp(self.black, self.white, pixels))
        return getattr(output, "logits", output)


class ForeignModel(Model):
    def __init__(
        self, name: str, inner: nn.Module, preprocess: Preprocess, labels: list[str], task: Task
    ) -> None:
        black, white = (preprocess(Image.new("RGB", (64, 64), c)) for c in ("black", "white"))
        # ImageNet has two classes named "crane".
        labels = [f"{x} ({i})" if labels.index(x) != i else x for i, x in enumerate(labels)]
        config = ModelConfig(task=task, labels=read_labels(labels), architecture=None)
        super().__init__(name, config, max(black.shape[1:]))
        self._inner, self._preprocess = inner, preprocess
        self._black, self._white = black[:, :1, :1].clone(), white[:, :1, :1].clone()
        self._checksum = [*inner.parameters()][-1].detach().double().sum().item()
        self._view = lru_cache(maxsize=16)(self._measure_view)

    @property
    def megabytes(self) -> float:
        return sum(weight.numel() for weight in self._inner.parameters()) * 4 / 2**20

    @property
    def identity(self) -> str:
        return f"{self.name} {self.config.model_dump_json()} {self._checksum}"

    def prepare(self, photo: Image.Image) -> np.ndarray:
        return ((self._preprocess(photo) - self._black) / (self._white - self._black)).numpy()

    def field_of_view(self, size: tuple[int, int]) -> Box:
        return self._view(size)

    def build_network(self) -> nn.Module:
        return _Rescaled(self._inner, self._black, self._white)

    def _measure_view(self, size: tuple[int, int]) -> Box:
        """Send a ramp through the preprocessing and see which stretch of it comes out."""
        spans = []
        for axis in (0, 1):
            ramp = ((np.arange(size[axis]) + 0.5) / size[axis] * 255).round().astype(np.uint8)
            grey = np.broadcast_to(ramp[:, None] if axis else ramp, size[::-1])
            seen = self.prepare(Image.fromarray(grey).convert("RGB"))[0].mean(axis)
            slope, start = np.polyfit((np.arange(len(seen)) + 0.5) / len(seen), seen, 1)
            spans.append(np.round([start, start + slope], 3).clip(0, 1).tolist())
        (left, right), (top, bottom) = spans
        return left, top, right, bottom


def check_classifier(name: str, config: dict[str, Any]) -> None:
    """Refuse, from its config alone, what is no image classifier with a trained head."""
    if "architecture" in config:
        if config.get("num_classes", config.get("pretrained_cfg", {}).get("num_classes")) == 0:
            raise _headless(name)
        return
    if "model_type" not in config:
        raise LeafdemoError(f"{name} is not in leafdemo's, timm's or transformers' format.")
    from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES

    kind = config["model_type"]
    if kind not in MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES:
        if "auto_map" in config:
            raise LeafdemoError(f"{name} needs code of its own to run, which leafdemo never runs.")
        raise LeafdemoError(f"{name} is not an image classifier: it is a '{kind}' model.")
    built_as = config.get("architectures") or ["ForImageClassification"]
    if not any("ForImageClassification" in architecture for architecture in built_as):
        raise _headless(name)


def load_foreign(folder: Path, name: str, config: dict[str, Any]) -> ForeignModel:
    check_classifier(name, config)
    try:
        if "architecture" in config and "model_type" not in config:
            return _load_timm(folder, name)
        return _load_transformers(folder, name)
    except LeafdemoError:
        raise
    except pickle.UnpicklingError as error:
        raise LeafdemoError(
            f"The weights of {name} hold pickled objects, which could run code. "
            "They were not loaded."
        ) from error
    except Exception as error:  # the two libraries raise nearly anything for a broken repository
        cause = str(error).strip().partition("\n")[0].replace(str(folder), name)[:200]
        raise LeafdemoError(f"{name} cannot be loaded: {cause}") from error


def _load_timm(folder: Path, name: str) -> ForeignModel:
    import timm
    from timm.data import ImageNetInfo, create_transform, infer_imagenet_subset, resolve_data_config

    _check_size(folder, name, lambda: timm.create_model(f"local-dir:{folder}"))
    network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True)
    count = network.num_classes
    names = network.pretrained_cfg.get("label_names")
    if isinstance(names, dict):
        names = [names.get(str(index), f"LABEL_{index}") for index in range(count)]
    if not names and (subset := infer_imagenet_subset(network)):
        names = list(map(ImageNetInfo(subset).index_to_description, range(count)))
    preprocess = create_transform(**resolve_data_config(model=network))
    labels = [str(label) for label in names or (f"LABEL_{index}" for index in range(count))]
    return ForeignModel(name, network, preprocess, labels, "classes" if count > 1 else "multilabel")


def _load_transformers(folder: Path, name: str) -> ForeignModel:
    import transformers

    classifiers: Any = transformers.AutoModelForImageClassification
    described = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    _check_size(
        folder, name, lambda: classifiers.from_config(described, attn_implementation="eager")
    )
    network, loading = classifiers.from_pretrained(
        folder,
        trust_remote_code=False,
        weights_only=True,
        attn_implementation="eager",  # a config may otherwise name a kernel to download
        dtype=torch.float32,
        output_loading_info=True,
    )
    if any("num_batches_tracked" not in key for key in loading["missing_keys"]):
        raise _headless(name)
    steps = folder / "preprocessor_config.json"  # some have them in another file, or need none
    kind = str(read_config(steps, name).get("image_processor_type")) if steps.exists() else ""
    # Older repositories name a retired class, whose successor takes the same settings.
    reader: Any = transformers.AutoImageProcessor
    if kind.endswith("FeatureExtractor"):
        reader = getattr(transformers, kind.replace("FeatureExtractor", "ImageProcessor"))
    processor = reader.from_pretrained(folder, trust_remote_code=False)
    config = network.config
    labels = [str(config.id2label[index]) for index in range(config.num_labels)]
    several = config.problem_type == "multi_label_classification" or len(labels) == 1
    return ForeignModel(
        name,
        network,
        lambda photo: processor(photo, return_tensors="pt")["pixel_values"][0],
        labels,
        "multilabel" if several else "classes",
    )


def _check_size(folder: Path, name: str, build: Callable[[], nn.Module]) -> None:
    """A config may describe far more weights than the files hold, and they would be allocated."""
    room = sum(file.stat().st_size for file in folder.iterdir()) + 2**20
    thread, count = threading.get_ident(), 0

    def counted(_module: nn.Module, _name: str, weight: Tensor) -> None:
        nonlocal count
        if threading.get_ident() == thread and (count := count + weight.numel() + 1000) > room:
            raise LeafdemoError(f"The config of {name} describes more weights than it has.")

    with register_module_parameter_registration_hook(counted), torch.device("meta"):
        build()


def _headless(name: str) -> LeafdemoError:
    return LeafdemoError(
        f"{name} is a backbone without a trained classification head, "
        "so its answers would be random."
    )
