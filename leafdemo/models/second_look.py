"""The second look: SigLIP's image embedding, read by text prompts and by a trained head.

A network that is fine-tuned on a few sources learns those sources. SigLIP learnt from captions on
the web, so its zero-shot answer is rougher, but holds on a stranger's photo. The less a photo is
like the training photos, the more that answer counts.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from leafdemo.models.config import CONDITION_OUTPUTS, Backbone, SecondLook
from leafdemo.models.ood import unit
from leafdemo.models.probabilities import Array, softmax
from leafdemo.models.runtime import Part, runtime_of
from leafdemo.models.sessions import Runner

if TYPE_CHECKING:
    from torch import Tensor, nn

PARAMETERS = 92_884_224
_FLOOR = 1e-12


@dataclass
class Siglip(Part):
    backbone: Backbone
    precisions = ("int8",)  # its rounding is slight, and float32 would take 370 MB

    @property
    def identity(self) -> str:
        return self.backbone.model_dump_json()

    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        from leafdemo.models.conversion import probe
        from leafdemo.models.siglip import ImageTower

        return ImageTower(self.backbone), (probe(),)


class Opinions(NamedTuple):
    """Logits, each as [photo, output]."""

    first_look: Array
    # What its likeliest crops and diseases show, which holds better on a stranger's known crop.
    by_disease: Array
    linear: Array
    zero_shot: Array


class Heads(NamedTuple):
    """An output's log-odds set the prompts, or the labels, that speak for it against its rivals."""

    prompts: np.ndarray  # [prompt, width]
    prompt_bias: np.ndarray
    prompts_for: np.ndarray  # [prompt, output]
    prompts_against: np.ndarray
    of_crop: np.ndarray  # [prompt, crop]
    labels_for: np.ndarray  # [label, output]
    labels_against: np.ndarray
    weight: np.ndarray  # [width, output]
    bias: np.ndarray
    # [5, output]: a factor for each of the opinions, and a shift.
    familiar_blend: np.ndarray
    strange_blend: np.ndarray

    def read(self, first: Array, embeddings: Array) -> tuple[Opinions, Array]:
        """From the first look's logits too. Also gives each crop's zero-shot probability."""
        heads: Any = Heads(*map(array_namespace(first).asarray, self))
        prompts = softmax(embeddings @ heads.prompts.T + heads.prompt_bias)
        labels = softmax(first[:, CONDITION_OUTPUTS][:, : len(self.labels_for)])
        opinions = Opinions(
            first,
            _log_odds(labels, heads.labels_for, heads.labels_against),
            embeddings @ heads.weight + heads.bias,
            _log_odds(prompts, heads.prompts_for, heads.prompts_against),
        )
        return opinions, prompts @ heads.of_crop


def _log_odds(shares: Array, speaking_for: Array, against: Array) -> Array:
    return array_namespace(shares).log(
        (shares @ speaking_for + _FLOOR) / (shares @ against + _FLOOR)
    )


def blended(
    config: SecondLook, opinions: Opinions, similarity: Array, familiar: Array, strange: Array
) -> Array:
    span = config.familiar_above - config.strange_below
    familiarity = ((similarity - config.strange_below) / span).clip(0, 1)[:, None]
    near, far = (
        sum((factor * opinion for factor, opinion in zip(own, opinions, strict=False)), own[-1])
        for own in (familiar, strange)
    )
    return familiarity * near + (1 - familiarity) * far


class SecondLookNetwork:
    def __init__(self, config: SecondLook, heads: Heads, device: str) -> None:
        self.config = config
        self.heads = Heads(*(part.astype(np.float32) for part in heads))
        self.tower: Runner = runtime_of(Siglip(config.backbone), device)

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        return unit(self.tower(pixels)[0])

    def blend(self, first: Array, similarity: Array, embeddings: Array) -> tuple[Array, Array]:
        """The final logits, and each crop's zero-shot probability."""
        opinions, crops = self.heads.read(first, embeddings)
        blends = self.heads.familiar_blend, self.heads.strange_blend
        factors = map(array_namespace(first).asarray, blends)
        return blended(self.config, opinions, similarity, *factors), crops
