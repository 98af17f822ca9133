"""The second look: SigLIP's image embedding, read by text prompts and by a trained head.

A network that is fine-tuned on a few sources learns those sources. SigLIP learnt from captions on
the web, so its zero-shot answer is rougher, but holds on a stranger's photo. The less a photo is
like the training photos, the more that answer counts.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from leafdemo.models.config import Backbone, SecondLook
from leafdemo.models.ood import unit
from leafdemo.models.probabilities import Array
from leafdemo.models.runtime import Part, runtime_of
from leafdemo.models.sessions import Runner

if TYPE_CHECKING:
    from torch import Tensor, nn

PARAMETERS = 92_884_224
_FLOOR = 1e-30


@dataclass
class Siglip(Part):
    backbone: Backbone

    @property
    def identity(self) -> str:
        return self.backbone.model_dump_json()

    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        from leafdemo.models.conversion import probe
        from leafdemo.models.siglip import ImageTower

        return ImageTower(self.backbone), (probe(),)


class Heads(NamedTuple):
    """An output's zero-shot log-odds set the prompts that speak for it against their rivals."""

    prompts: np.ndarray  # [prompt, width]
    prompt_bias: np.ndarray
    speaking_for: np.ndarray  # [prompt, output]
    rivals: np.ndarray  # [prompt, output]
    of_crop: np.ndarray  # [prompt, crop]
    weight: np.ndarray  # [width, output]
    bias: np.ndarray
    # [4, output]: factors of the first look's, the trained and the zero-shot logits, and a shift.
    familiar_blend: np.ndarray
    strange_blend: np.ndarray

    def read(self, embeddings: Array) -> tuple[Array, Array, Array]:
        """The trained logits, the zero-shot logits, and each crop's zero-shot probability."""
        xp = array_namespace(embeddings)
        heads: Any = Heads(*map(xp.asarray, self))
        scores = embeddings @ heads.prompts.T + heads.prompt_bias
        shares = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
        odds = (shares @ heads.speaking_for + _FLOOR, shares @ heads.rivals + _FLOOR)
        crops = shares @ heads.of_crop / xp.sum(shares, axis=1, keepdims=True)
        return embeddings @ heads.weight + heads.bias, xp.log(odds[0]) - xp.log(odds[1]), crops


class SecondLookNetwork:
    def __init__(self, config: SecondLook, heads: Heads, device: str) -> None:
        self.config = config
        self.heads = Heads(*(part.astype(np.float32) for part in heads))
        self.tower: Runner = runtime_of(Siglip(config.backbone), device)

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        return unit(self.tower(pixels)[0])

    def blend(self, first: Array, similarity: Array, embeddings: Array) -> tuple[Array, Array]:
        """The final logits, and each crop's zero-shot probability."""
        xp, config = array_namespace(first), self.config
        trained, zero_shot, crops = self.heads.read(embeddings)
        span = config.familiar_above - config.strange_below
        familiarity = ((similarity - config.strange_below) / span).clip(0, 1)[:, None]

        def blended(factors: np.ndarray) -> Array:
            own = xp.asarray(factors)
            return own[0] * first + own[1] * trained + own[2] * zero_shot + own[3]

        familiar, strange = blended(self.heads.familiar_blend), blended(self.heads.strange_blend)
        return familiarity * familiar + (1 - familiarity) * strange, crops
