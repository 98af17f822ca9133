"""The contents of a saved model's `config.json`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from leafdemo.errors import LeafdemoError
from leafdemo.labels.reader import Reading
from leafdemo.labels.vocabulary import SYMPTOMS

FORMAT_VERSION = 2  # format 1 lacks only fields whose defaults give its behaviour
CONFIG, WEIGHTS, CARD = MODEL_FILES = "config.json", "model.safetensors", "README.md"

Depth = Literal["head", "blocks", "all"]
NetworkKind = Literal["evidence", "pooled", "simple_cnn", "two_stage", "scratch_cnn"]
# What the network's outputs mean:
#   classes     one for each label, under a softmax
#   multilabel  one for each label, each under a sigmoid
#   binary      one, for the second of two labels
#   two_stage   unhealthy or not, then a softmax over the labels after "healthy"
#   leaf        not a leaf; unhealthy; each symptom; then a softmax over "crop: disease" labels
Task = Literal["classes", "multilabel", "binary", "two_stage", "leaf"]

NOT_LEAF_OUTPUT = 0
UNHEALTHY_OUTPUT = 1
SYMPTOM_OUTPUTS = slice(2, 2 + len(SYMPTOMS))
CONDITION_OUTPUTS = slice(SYMPTOM_OUTPUTS.stop, None)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Backbone(Frozen):
    """Pretrained weights on the Hub, pinned so that an upstream change cannot alter answers."""

    name: str = Field(pattern=r"^\w[\w.-]*$")  # in timm's registry
    repo: str
    revision: str
    sha256: str


class Architecture(Frozen):
    kind: NetworkKind
    size: int = Field(ge=16, le=1024)  # the photo is squashed to this square
    backbone: Backbone | None = None
    depth: Depth = "all"
    # Widths of a pooled head's dense layers.
    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field(default=(), max_length=4)
    flatten: bool = False  # the pooled head sees the whole feature map instead

    @property
    def trunk_identity(self) -> str:
        """Equal for models whose frozen parts are the same, and can be shared."""
        return self.model_dump_json(exclude={"hidden"})


class Calibration(Frozen):
    """Fitted on the validation split."""

    temperature: float = 1.0
    health: tuple[float, float] = (1.0, 0.0)  # scale and shift of the log-odds
    symptoms: tuple[float, float] = (1.0, 0.0)
    sure_of_health: float = 0.85  # the least probability that gets a definite answer
    sure_of_healthy: float = 0.0  # "healthy" must reach this too, as a miss costs a crop
    sure_of_symptom: float = 0.85
    sure_of_crop: float = 0.85
    look_closer_below: float = 0.0  # an answer less sure than this is run again as four tiles
    unfamiliar_below: float = -1.0  # cosine similarity to the training photos
    unfamiliar_doubt: float = 0.25  # the share of the usual doubt that such a photo is allowed
    not_leaf_above: float = 1.0  # distance from them


class SecondLook(Frozen):
    """A larger, frozen network for the photos that the first cannot be trusted with."""

    backbone: Backbone
    crops: tuple[str, ...]  # that it can recognise, whether or not it has seen their diseases
    # A first look stands only if it is this sure, and this similar to the training photos.
    skip_above: float
    skip_similarity: float
    # Between these similarities its blend moves from that for strangers to that for known photos.
    strange_below: float
    familiar_above: float


class Extension(Frozen):
    """Classes added to a finished model, as one more softmax whose first output is "as before"."""

    classes: tuple[str, ...]  # among the model's labels
    labels_before: int  # how many of those the model had at first


class ModelConfig(Frozen):
    format_version: int = FORMAT_VERSION
    task: Task
    labels: dict[str, Reading]
    architecture: Architecture | None  # None for a model in another library's format
    calibration: Calibration = Calibration()
    second_look: SecondLook | None = None
    extension: Extension | None = None
    notes: dict[str, str] = Field(default_factory=dict)  # a person's own, by label
    recipe: str = ""
    trained_on: str = ""

    @property
    def outputs(self) -> int:
        if self.extension:
            return self.unextended.outputs + 1 + len(self.extension.classes)
        if self.task == "binary":
            return 1
        return len(self.labels) + (SYMPTOM_OUTPUTS.stop if self.task == "leaf" else 0)

    @property
    def unextended(self) -> "ModelConfig":
        count = self.extension.labels_before if self.extension else len(self.labels)
        labels = dict(list(self.labels.items())[:count])
        return self.model_copy(update={"labels": labels, "extension": None})

    @property
    def tells_health(self) -> bool:
        healths = {reading.health for reading in self.labels.values()}
        if self.task == "multilabel":  # no label at all can mean healthy
            return "unhealthy" in healths and ("healthy" in healths or "unknown" not in healths)
        return self.task == "leaf" or {"healthy", "unhealthy"} <= healths

    @property
    def known_symptoms(self) -> tuple[str, ...]:
        shown = {symptom for reading in self.labels.values() for symptom in reading.symptoms}
        return tuple(symptom for symptom in SYMPTOMS if symptom in shown)

    @property
    def known_crops(self) -> list[str]:
        return sorted({reading.crop for reading in self.labels.values() if reading.crop})


def read_config(path: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError as error:
        raise LeafdemoError(f"{name} is not a model: it has no {path.name}.") from error
    except (ValueError, TypeError) as error:
        raise LeafdemoError(f"The {path.name} of {name} is damaged.") from error
