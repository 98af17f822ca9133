"""Faults in how a photo was taken, each with what to do about it."""

import numpy as np
from PIL import Image

from leafdemo.system.language import N_

_SIDE = 256
DARK_BELOW = 55  # of 255, for the brightest twentieth of the photo
BLURRED_BELOW = 0.2  # the strongest fine detail, as a share of the strongest coarse detail
COLOURLESS_BELOW = 4
_FAINTEST = 16  # coarse detail; under a heavy blur both details are mere rounding


def retake_advice(photo: Image.Image, leaf: bool = True) -> tuple[str, ...]:
    """Darkness or blur may be why no leaf was found, so they are told even then."""
    # Picking pixels, unlike averaging them, keeps a sharp photo sharp.
    small = photo.resize(
        (min(_SIDE, photo.width), min(_SIDE, photo.height)), Image.Resampling.NEAREST
    )
    grey = np.asarray(small.convert("L"), dtype=np.float32)
    advice = []
    if np.quantile(grey[::4, ::4], 0.95) < DARK_BELOW:
        advice.append(N_("The photo is dark. Take it again in daylight or open shade."))
    elif sharpness(grey) < BLURRED_BELOW:
        advice.append(
            N_("The photo is blurred. Tap the leaf to focus, hold still and take it again.")
        )
    if leaf and np.ptp(np.asarray(small)[::4, ::4], axis=2).max() < COLOURLESS_BELOW:
        advice.append(N_("The photo has no colour, which hides some symptoms. Use a colour photo."))
    return tuple(advice)


def sharpness(grey: np.ndarray) -> float:
    def detail(step: int) -> float:
        across = grey[::4, : -2 * step] - 2 * grey[::4, step:-step] + grey[::4, 2 * step :]
        return float(np.quantile(np.abs(across), 0.995))

    return detail(1) / max(detail(6), _FAINTEST)
