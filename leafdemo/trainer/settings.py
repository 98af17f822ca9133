"""Everything that decides how a model is trained."""

from importlib.util import find_spec
from typing import Any, Literal, get_args, get_origin

import pydantic
from pydantic import Field

from leafdemo.errors import LeafdemoError
from leafdemo.models.config import Depth, Frozen

DEFAULT_BACKBONE = "vit_small_patch14_reg4_dinov2.lvd142m"
EXTEND = "extend"  # the recipe that adds classes to a finished model

Goal = Literal["auto", "classes", "leaf", "detection", "symptom", "combined", "two_stage"]
Loss = Literal["cross_entropy", "focal", "mse"]
Optimiser = Literal["adamw", "adam", "sgd", "momentum"]
Schedule = Literal["one_cycle", "constant", "halving"]
Augmentation = Literal["none", "flips", "field"]
Start = Literal["auto", "backbone", "shipped"]
_SHARE = "Of the photos, where they came without that split."


def _option(default: Any, title: str, description: str, **limits: Any) -> Any:
    """A setting with a title is offered on the command line and in the page."""
    return Field(default, title=title, description=description, **limits)


class Settings(Frozen):
    recipe: str = "default"
    goal: Goal = "auto"  # what the outputs stand for; see tasks.py

    extend: str = ""  # the name of the model that gets the classes; the run keeps a copy of it
    crop: str = ""  # of the classes that name none
    notes: dict[str, str] = Field(default_factory=dict)  # a person's own, by class

    network: Literal["pretrained", "simple_cnn", "scratch_cnn"] = "pretrained"
    backbone: str = _option(DEFAULT_BACKBONE, "Backbone", "Any pretrained timm model.")
    depth: Depth = _option("blocks", "Depth", "How much of the backbone learns. More is slower.")
    start: Start = _option("auto", "Start from", "The first weights; auto tries both.")
    hidden: tuple[int, ...] = ()
    flatten: bool = False
    size: int = _option(224, "Photo size", "In pixels, squared.", ge=16, le=1024)

    epochs: int = _option(0, "Epochs", "Passes over the photos; 0 is automatic.", ge=0, le=1000)
    batch: int = _option(8, "Batch", "Photos in a step.", ge=2, le=1024)
    rate: float = _option(2e-3, "Learning rate", "Of the head.", gt=0, allow_inf_nan=False)
    backbone_rate_share: float = Field(default=0.06, gt=0)  # pretrained weights move more slowly
    # Of a transformer's patches, drawn anew each step. Fewer are faster, and few photos go further.
    kept_patches: float = Field(default=0.3, gt=0, le=1)
    loss: Loss = _option("cross_entropy", "Loss", "How mistakes are counted.")
    optimiser: Optimiser = _option("adamw", "Optimiser", "How weights are updated.")
    schedule: Schedule = _option("one_cycle", "Schedule", "How the rate changes.")
    clip_norm: float = Field(default=2.0, ge=0)  # of the gradient; 0 leaves it alone
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # auto: bfloat16 where it is faster
    averaged: bool = True  # validate and keep a running average of the weights, not the latest
    augmentation: Augmentation = _option("none", "Augmentation", "Varies the photos; slower.")
    balance: bool = _option(False, "Class balance", "Rare classes count for more.")
    resample: bool = False  # draw rare classes, and each source's rarer health, more often
    patience: int = _option(0, "Early stopping", "Epochs without gain; 0 is off.", ge=0)
    probe_photos: int = Field(default=48, ge=0)  # a head is first fitted on this many
    checks: int = Field(default=4, ge=1)  # validations in an epoch, at most

    validation: float = _option(0.15, "Validation share", _SHARE, gt=0, lt=0.5)
    test: float = _option(0.15, "Test share", _SHARE, ge=0, lt=0.5)
    resplit: bool = _option(False, "Split anew", "Ignore the split that came with the photos.")
    max_photos: int | None = _option(None, "Photo limit", "Use about this many photos.", ge=10)
    max_minutes: float | None = Field(default=None, gt=0)  # then it stops, and can be resumed
    seed: int = _option(0, "Seed", "The same seed repeats a run.", ge=0, lt=2**32)
    track: tuple[Literal["mlflow", "wandb"], ...] = ()

    @property
    def options(self) -> list[str]:
        """Those of OPTIONS that make a difference to this recipe."""
        if self.recipe == EXTEND:
            return ["validation", "test", "resplit", "max_photos", "seed"]
        idle = {"backbone", "depth", "start"} if self.network != "pretrained" else set()
        if self.recipe not in {"default", "field"}:
            idle.add("start")
        return [name for name in OPTIONS if name not in idle]

    def shown(self) -> dict[str, Any]:
        """By title, the settings that a person could choose for this recipe."""
        values = {OPTIONS[name].title or name: getattr(self, name) for name in self.options}
        return {title: value for title, value in values.items() if value is not None}

    def steps_per_epoch(self, photos: int) -> int:
        return max(1, round(photos / self.batch))

    def require_trackers(self) -> None:
        for name in self.track:
            if find_spec(name) is None:
                raise LeafdemoError(
                    f'Tracking needs {name}. In the checkout: pip install ".[{name}]"'
                )

    def changed(self, **changes: Any) -> "Settings":
        """A checked copy. A change to None is no change."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return Settings.model_validate(self.model_dump() | given)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            title = OPTIONS[name].title if name in OPTIONS else name
            raise LeafdemoError(
                f"{title} (--{name.replace('_', '-')}): {problem['msg']}."
            ) from error


OPTIONS = {name: field for name, field in Settings.model_fields.items() if field.title}


def choices_of(name: str) -> tuple[str, ...]:
    annotation = OPTIONS[name].annotation
    return get_args(annotation) if get_origin(annotation) is Literal else ()
