"""The models that come with the package."""

from pathlib import Path

from leafdemo.system.language import N_

DEFAULT_MODEL = "default"
FOLDER = Path(__file__).parent.parent / "weights"
SCORES = FOLDER / "scores.json"  # by model, group of test photos and score
HOSTED = "hosted"  # the name of a model that `serve --model` makes the page's default
DEPLOYED = FOLDER / HOSTED  # where `deploy --model` puts it
LESIONS = FOLDER / "lesions"

TITLES = {
    DEFAULT_MODEL: N_("Default"),
    "lab-only": N_("Lab photos only (MobileNetV2)"),
    "mobilenetv2": N_("Frozen MobileNetV2"),
    "resnet50": N_("Frozen ResNet-50"),
    "simplecnn": N_("SimpleCNN, combined"),
    "simplecnn-two-stage": N_("SimpleCNN, two-stage"),
}
