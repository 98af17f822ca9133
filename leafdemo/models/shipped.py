"""The models that come with the package."""

from pathlib import Path

DEFAULT_MODEL = "default"
FOLDER = Path(__file__).parent.parent / "weights"
SCORES = FOLDER / "scores.json"  # what `leafdemo evaluate --json` says of them all
HOSTED = "hosted"  # the name of a model that `serve --model` makes the page's default
DEPLOYED = FOLDER / HOSTED  # where `deploy --model` puts it
LESIONS = FOLDER / "lesions"

TITLES = {
    DEFAULT_MODEL: "Default",
    "lab-only": "Lab photos only (MobileNetV2)",
    "mobilenetv2": "Frozen MobileNetV2",
    "resnet50": "Frozen ResNet-50",
    "simplecnn": "SimpleCNN, combined",
    "simplecnn-two-stage": "SimpleCNN, two-stage",
}
