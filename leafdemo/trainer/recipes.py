"""Named settings: leafdemo's own, and three published recipes without their faults."""

from typing import Any, NamedTuple

from leafdemo.errors import LeafdemoError
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.trainer.settings import DEFAULT_BACKBONE, EXTEND, OPTIONS, Settings

QUICK_CHECK = {"max_photos": 100, "epochs": 1}
# The ones that the page suggests. Any pretrained timm model works.
BACKBONES = (
    DEFAULT_BACKBONE,
    "vit_base_patch14_dinov2.lvd142m",
    "mobilenetv2_100.ra_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "resnet18.a1_in1k",
    "resnet50.a1_in1k",
    "resnet50.tv_in1k",
    "vgg16.tv_in1k",
)


class Publication(NamedTuple):
    citation: str
    architecture: str
    reported: str
    steps: int  # about, in the original run


class Recipe(NamedTuple):
    summary: str
    changes: dict[str, Any]
    publication: Publication | None = None


def _megaplant(reported: str) -> Publication:
    return Publication(
        "MegaPlant (Irag et al. 2025)",
        "32 px → twice (3×3 convolution, ReLU, max-pool), with 16 and 32 channels → dense 128 → "
        "output. About 269,000 weights, from random.",
        f"{reported}, on 60,000 photos of which nine in ten are from a lab",
        65_000,
    )


def _notebook(architecture: str, steps: int) -> Publication:
    citation = "A Kaggle notebook on Plant Pathology 2021 (FGVC8)"
    return Publication(citation, architecture, "no score that can be compared", steps)


def _dandelion(architecture: str, reported: str) -> Publication:
    citation = 'Aiensured 2023, "Complete Journey of an ML Model"'
    return Publication(citation, architecture, f"{reported}, on dandelions against grass", 220)


_PUBLISHED = {
    "schedule": "constant",
    "averaged": False,
    "backbone_rate_share": 1,
    "start": "backbone",
    "checks": 1,
    "clip_norm": 0,
    "precision": "float32",
}
_MEGAPLANT = _PUBLISHED | {
    "network": "simple_cnn",
    "size": 32,
    "optimiser": "sgd",
    "rate": 0.01,
    "batch": 32,
    "epochs": 50,
    "validation": 0.2,
    "test": 0.1,
    "seed": 42,
}
_PLANT_PATHOLOGY = _PUBLISHED | {
    "goal": "classes",
    "depth": "all",
    "size": 512,
    "augmentation": "flips",
    "optimiser": "momentum",
    "rate": 0.001,
    "schedule": "halving",
    "batch": 8,
    "validation": 0.05,
    "test": 0,
    "checks": 4,
    "precision": "auto",  # these two are slow
}
_DANDELION = _PUBLISHED | {
    "depth": "head",
    "hidden": (128,),
    "optimiser": "adam",
    "rate": 0.001,
    "batch": 32,
    "epochs": 10,
    "validation": 0.14,
    "test": 0.3,
}

RECIPES = {
    EXTEND: Recipe("Adds your crop and classes to a model, which keeps all that it knows", {}),
    "default": Recipe("A new model for your classes alone: fine-tunes a vision transformer", {}),
    "field": Recipe(
        "How the default model's first look was made; needs health and symptom labels",
        {
            "goal": "leaf",
            "start": "backbone",
            "augmentation": "field",
            "batch": 32,
            "epochs": 5,
            "resample": True,
            "backbone_rate_share": 0.075,
            "kept_patches": 0.65,
            "averaged": False,
            "probe_photos": 0,
            "checks": 1,
        },
    ),
    "simplecnn-detection": Recipe(
        "MegaPlant's small network: healthy or not",
        _MEGAPLANT | {"goal": "detection", "loss": "mse"},
        _megaplant("98.07% accuracy"),
    ),
    "simplecnn-symptom": Recipe(
        "MegaPlant's small network: which symptom, on unhealthy leaves only",
        _MEGAPLANT | {"goal": "symptom"},
        _megaplant("93.86% accuracy"),
    ),
    "simplecnn-combined": Recipe(
        "MegaPlant's small network: healthy or which symptom",
        _MEGAPLANT | {"goal": "combined"},
        _megaplant("95.12% accuracy"),
    ),
    "simplecnn-two-stage": Recipe(
        "Two of MegaPlant's small networks: first healthy or not, then which symptom",
        _MEGAPLANT | {"goal": "two_stage", "loss": "mse"},
        _megaplant("98.07% and 93.86% accuracy for its two stages"),
    ),
    "scratch-cnn": Recipe(
        "Plant Pathology's four-block network, from random weights",
        _PLANT_PATHOLOGY | {"network": "scratch_cnn", "epochs": 1},
        _notebook(
            "512 px → four times (5×5 convolution, ReLU, max-pool, dropout), with 16 to 64 "
            "channels → dense 128 → dense 64 → output. From random weights.",
            2_200,
        ),
    ),
    "resnet50-focal": Recipe(
        "Plant Pathology's ResNet-50, all of it trained, with focal loss (slow)",
        _PLANT_PATHOLOGY | {"backbone": "resnet50.tv_in1k", "loss": "focal", "epochs": 3},
        _notebook(
            "512 px → torchvision's ImageNet ResNet-50, all trained → a new last layer.", 6_600
        ),
    ),
    "frozen-mobilenetv2": Recipe(
        "Two dense layers on a frozen MobileNetV2",
        _DANDELION | {"backbone": "mobilenetv2_100.ra_in1k", "hidden": (128, 128)},
        _dandelion(
            "224 px → frozen MobileNetV2, pooled → dense 128, twice → output.",
            "86.02% test accuracy",
        ),
    ),
    "frozen-resnet50": Recipe(
        "A dense layer on a frozen ResNet-50",
        _DANDELION | {"backbone": "resnet50.a1_in1k"},
        _dandelion(
            "224 px → frozen ResNet-50, pooled → dense 128 → output.", "68.75% validation accuracy"
        ),
    ),
    "frozen-vgg16": Recipe(
        "A dense layer on a frozen VGG16 (slow)",
        _DANDELION | {"backbone": "vgg16.tv_in1k", "flatten": True},
        _dandelion(
            "224 px → frozen VGG16, flattened → dense 128 → output.", "77.84% validation accuracy"
        ),
    ),
}


def settings_for(recipe: str = "default", quick: bool = False, **changes: Any) -> Settings:
    if recipe not in RECIPES:
        raise LeafdemoError(f"There is no recipe '{recipe}'. Choose from: {', '.join(RECIPES)}.")
    usual = Settings(recipe=recipe).changed(**RECIPES[recipe].changes)
    settings = usual.changed(**changes)
    for name in OPTIONS.keys() - usual.options:
        if getattr(settings, name) != getattr(usual, name):
            flag = name.replace("_", "-")
            raise LeafdemoError(f"The recipe {recipe} has no use for --{flag}. Leave it out.")
    if recipe == EXTEND:
        settings = settings.changed(extend=settings.extend or DEFAULT_MODEL)
    elif settings.extend:
        raise LeafdemoError("Give either a recipe or a model to extend.")
    return settings.changed(**QUICK_CHECK) if quick else settings
