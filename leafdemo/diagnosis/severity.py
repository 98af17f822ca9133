"""Severity: the share of a leaf's area that is damaged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

BACKGROUND, LEAF, LESION = 0.0, 0.5, 1.0
SMALLEST_LEAF = 0.02  # of the photo
# The area that is surely leaf, as a share of that which may be. A canopy has no such edge.
CLEAR_OUTLINE = 0.6
_SURE, _LESION_ABOVE = 1.5, -0.5  # in logits; the latter was chosen on validation masks


@dataclass(frozen=True, eq=False)
class Outline:
    """The lesion model's logits over the whole photo, squashed to a square."""

    leaf: np.ndarray
    lesion: np.ndarray

    @cached_property
    def is_clear(self) -> bool:
        sure, possible = (self.leaf > _SURE).mean(), (self.leaf > -_SURE).mean()
        return bool(sure > SMALLEST_LEAF and sure > CLEAR_OUTLINE * possible)

    @cached_property
    def severity(self) -> float | None:
        if not self.is_clear:
            return None
        leaf = self.leaf > 0
        return float((leaf & (self.lesion > _LESION_ABOVE)).sum() / leaf.sum())

    def mask(self, size: tuple[int, int]) -> np.ndarray:
        """[height, width] of BACKGROUND, LEAF and LESION.

        Lesions on other leaves are left out, unless there is no clear main leaf.
        """
        leaf, lesion = (
            np.asarray(Image.fromarray(logits).resize(size, Image.Resampling.BILINEAR)) > 0
            for logits in (self.leaf, self.lesion - _LESION_ABOVE)
        )
        lesion = lesion & leaf if self.is_clear else lesion
        return np.where(lesion, LESION, np.where(leaf, LEAF, BACKGROUND)).astype(np.float32)
