"""Test-time augmentation: four corner tiles, for a leaf model that has no second look."""

from array_api_compat import array_namespace
from PIL import Image

from leafdemo.models.config import NOT_LEAF_OUTPUT
from leafdemo.models.model import Box
from leafdemo.models.probabilities import Array

# They overlap, so that most lesions are in several. Enlarging beats mirroring and turning.
TILES: tuple[Box, ...] = ((0, 0, 0.7, 0.7), (0.3, 0, 1, 0.7), (0, 0.3, 0.7, 1), (0.3, 0.3, 1, 1))


def combine_views(logits: Array) -> Array:
    """From [view, output] to [1, output]. Only the whole photo, first, says if it is a leaf."""
    xp, rest = array_namespace(logits), NOT_LEAF_OUTPUT + 1
    return xp.concat([logits[:1, :rest], xp.mean(logits[:, rest:], axis=0, keepdims=True)], axis=1)


def tiles(photo: Image.Image) -> list[Image.Image]:
    width, height = photo.size
    return [photo.crop((a * width, b * height, c * width, d * height)) for a, b, c, d in TILES]
