"""Can a map be trusted? Hide what it calls important, and see whether the model minds."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leafdemo.heatmaps.explanation import Explanation, predict_with_target
from leafdemo.heatmaps.subject import Subject
from leafdemo.models.model import Model
from leafdemo.system.parallel import Progress, no_progress

SHARES = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)  # of the area; lesions are small
RANDOM_MAPS = 3
CLEAR_GAP = 0.1  # in mean probability


@dataclass(frozen=True)
class Faithfulness:
    """The target's probability with each share of the area hidden."""

    hottest_hidden: np.ndarray
    random_hidden: np.ndarray
    shares: tuple[float, ...] = SHARES

    @property
    def verdict(self) -> str:
        start = self.hottest_hidden[0]
        if start - min(self.hottest_hidden.min(), self.random_hidden.min()) < CLEAR_GAP:
            return (
                "This test cannot judge the map: the probability hardly falls, whatever is hidden. "
                "That is usual for a healthy leaf, or for an answer that the model does not give."
            )
        gap = area(self.random_hidden) - area(self.hottest_hidden)
        if gap > CLEAR_GAP:
            return (
                "The map can be trusted: hiding its hottest regions lowers the probability much "
                "faster than hiding random ones."
            )
        if gap > CLEAR_GAP / 4:
            return (
                "The map is partly right: its hottest regions matter a little more than random "
                "ones, but the model uses other parts of the photo too."
            )
        return (
            "Do not rely on this map: hiding its hottest regions does no more than hiding "
            "random ones."
        )


def check(model: Model, explanation: Explanation, progress: Progress = no_progress) -> Faithfulness:
    photo = explanation.photo
    prediction, target = predict_with_target(model, photo, explanation.target)
    subject = Subject(model, photo, prediction.first, target)
    maps = [torch.from_numpy(explanation.raw), *(random_map(seed) for seed in range(RANDOM_MAPS))]
    curves = []
    for done, heat in enumerate(maps):
        progress(done, len(maps))
        curves.append(curve(subject, heat))
    return Faithfulness(curves[0], np.mean(curves[1:], axis=0))


def curve(subject: Subject, heat: Tensor, inserting: bool = False) -> np.ndarray:
    """The probability as the hottest pixels are hidden or, if inserting, put back in."""
    ranks = subject.enlarged(heat).flatten().argsort(descending=True, stable=True).argsort()
    hottest = ranks.view(subject.shape) < torch.tensor(SHARES).view(-1, 1, 1, 1) * len(ranks)
    pixels = torch.where(hottest == inserting, subject.pixels, subject.baseline)
    return subject.quick_log_odds(pixels).sigmoid().numpy()


def area(probabilities: np.ndarray) -> float:
    return float(np.trapezoid(probabilities, SHARES))


def random_map(seed: int) -> Tensor:
    """Blobs as large as a real map's. Scattered single pixels would be an unfair rival."""
    return torch.rand(12, 12, generator=torch.Generator().manual_seed(seed))
