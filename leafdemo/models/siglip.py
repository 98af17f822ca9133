"""SigLIP's image tower in torch."""

from typing import Any

import transformers
from torch import Tensor, nn

from leafdemo.models.config import Backbone
from leafdemo.models.pinned import weights_of


class ImageTower(nn.Module):
    """From pixels in 0-1, at 224 px, to an embedding."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # it would list each weight of the text tower
        transformers.logging.disable_progress_bar()
        try:
            self.tower: Any = transformers.SiglipVisionModel.from_pretrained(
                weights_of(backbone).parent,
                config=transformers.SiglipVisionConfig(),  # whose defaults are SigLIP-B/16
                attn_implementation="eager",
            )
        finally:
            transformers.logging.set_verbosity(verbosity)
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.tower(2 * pixels - 1).pooler_output
