"""The heatmap methods by name. Importing this loads none of them."""

from typing import NamedTuple


class Method(NamedTuple):
    title: str
    reading: str


METHODS = {
    "evidence": Method(
        "Evidence",
        "The model adds up scores from all over the photo to reach its answer; "
        "bright marks are where they are highest.",
    ),
    "lesions": Method(
        "Lesions",
        "A separate model outlines the leaf in blue and its damage in magenta, for severity.",
    ),
    "gradcam": Method(
        "Grad-CAM",
        "Bright areas are where the model's last layer found the features that raise this answer.",
    ),
    "ig": Method(
        "Integrated gradients",
        "As the photo fades in over a plain leaf, "
        "bright areas are the details that raise this answer.",
    ),
    "occlusion": Method(
        "Occlusion",
        "Tiles are hidden one at a time; bright ones lower the answer most when they are hidden.",
    ),
    "xrai": Method(
        "XRAI",
        "The photo is cut into regions of like colour; brighter regions do more for the answer.",
    ),
}
