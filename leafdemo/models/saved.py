"""Models in leafdemo's own format: `config.json`, `model.safetensors` and a model card."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
import pydantic
import safetensors.numpy
from PIL import Image

from leafdemo.errors import LeafdemoError
from leafdemo.models.config import CONFIG, FORMAT_VERSION, WEIGHTS, Architecture, ModelConfig
from leafdemo.models.halves import Top, trunk_runner
from leafdemo.models.model import Model, Output, squash
from leafdemo.models.ood import TrainingDistribution
from leafdemo.models.runtime import cache_path, digest, runtime_of
from leafdemo.models.second_look import PARAMETERS, Heads, SecondLookNetwork
from leafdemo.models.sessions import Runner
from leafdemo.system.files import replacing, write_text

if TYPE_CHECKING:
    from leafdemo.models.networks import Network

NETWORK, SECOND_LOOK = "top.", "second."  # prefixes of the tensors' names
_trunks: WeakValueDictionary[str, Any] = WeakValueDictionary()


class SavedModel(Model):
    def __init__(
        self,
        name: str,
        config: ModelConfig,
        tensors: dict[str, np.ndarray],
        folder: Path | None = None,
    ) -> None:
        if config.architecture is None:
            raise LeafdemoError(f"The config of {name} describes no network.")
        super().__init__(name, config, config.architecture.size)
        self.architecture: Architecture = config.architecture
        self.tensors, self.folder = tensors, folder
        if "centre" in tensors:
            parts = (tensors[part] for part in TrainingDistribution._fields)
            self.distribution = TrainingDistribution(*parts)
        if config.second_look:
            heads = Heads(*(tensors[SECOND_LOOK + part] for part in Heads._fields))
            self.second_look = SecondLookNetwork(config.second_look, heads, self.device)
        self._parameters = int(tensors["parameters"])
        self.seen = tensors.get("seen")
        self.trunk = trunk_runner(self.architecture, self.device)
        self._top_part = Top(self.architecture, config.outputs, self.trained_state)
        self.top: Runner = runtime_of(self._top_part, self.device, onnx=self.has_evidence)
        self.is_quantised = self.has_evidence and self.device == "cpu"
        self._exact_trunk = trunk_runner(self.architecture, self.device, exact=True)
        self._exact_top = runtime_of(self._top_part, self.device, self.has_evidence, exact=True)

    @classmethod
    def load(cls, folder: Path, name: str, fields: dict[str, Any]) -> "SavedModel":
        try:
            if fields["format_version"] > FORMAT_VERSION:
                raise LeafdemoError(f"{name} was saved by a newer leafdemo. Upgrade to open it.")
            config = ModelConfig.model_validate(fields)
            tensors = safetensors.numpy.load((folder / WEIGHTS).read_bytes())
        except FileNotFoundError as error:
            raise LeafdemoError(f"{name} lacks its {WEIGHTS}.") from error
        except (pydantic.ValidationError, TypeError) as error:
            raise LeafdemoError(f"The {CONFIG} of {name} is damaged.") from error
        except safetensors.SafetensorError as error:
            raise LeafdemoError(f"The {WEIGHTS} of {name} is damaged or cut off.") from error
        try:
            return cls(name, config, tensors, folder)
        except KeyError as error:
            raise LeafdemoError(f"The {WEIGHTS} of {name} lacks the tensor {error}.") from error

    def save(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS) as draft:
            draft.write_bytes(safetensors.numpy.save(self.tensors))
        config = self.config.model_copy(update={"format_version": FORMAT_VERSION})
        write_text(folder / CONFIG, config.model_dump_json(indent=1) + "\n")

    def forget_conversion(self) -> None:
        """The cache holds a copy of the trained weights."""
        for precision in self._top_part.precisions:
            cache_path(self._top_part, precision).unlink(missing_ok=True)

    @property
    def trained_state(self) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(NETWORK): value
            for name, value in self.tensors.items()
            if name.startswith(NETWORK)
        }

    @property
    def embedding_width(self) -> int:
        return self.tensors[NETWORK + "context.weight"].shape[1]

    @property
    def megabytes(self) -> float:
        second = PARAMETERS if self.second_look else 0
        return (self._parameters + second) * 4 / 2**20

    @cached_property
    def identity(self) -> str:
        described = self.config.model_dump_json(exclude={"notes"})
        return hashlib.sha256(f"{described} {digest(self.tensors)}".encode()).hexdigest()[:32]

    def prepare(self, photo: Image.Image) -> np.ndarray:
        return squash(photo, self.input_side)

    def run(self, pixels: np.ndarray, exact: bool = False) -> Output:
        trunk, top = (self._exact_trunk, self._exact_top) if exact else (self.trunk, self.top)
        features = trunk(pixels)[0]
        output = Output(*top(features))
        return replace(output, tokens=features) if self.has_evidence else output

    def build_network(self) -> "Network":
        from leafdemo.models.networks import build_network  # timm takes seconds to import

        network = build_network(self.architecture, self.config.outputs)
        network.load_trained_state(self.trained_state)
        network.trunk = _trunks.setdefault(self.architecture.trunk_identity, network.trunk)
        return network
