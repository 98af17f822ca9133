"""Writes a whole model as one ONNX file, for a phone or another program."""

import json
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from leafdemo.errors import LeafdemoError
from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.models.conversion import export_onnx, probe
from leafdemo.models.model import Model
from leafdemo.models.ood import unit
from leafdemo.models.prediction import needs_second_look, needs_tiles
from leafdemo.models.saved import SavedModel
from leafdemo.models.siglip import ImageTower
from leafdemo.models.tta import TILES, combine_views
from leafdemo.system.files import replacing

OPSET = 17  # which older runtimes, as on phones, can read
OUTPUTS = ["labels", "p_not_leaf", "p_unhealthy", "symptoms", "likeness", "distance", "look_closer"]
PREPROCESSING = (
    "Turn the photo upright, in sRGB. Resize all of it to size x size, bicubic with antialiasing. "
    "Divide by 255. Pass it as float32 [1, 3, size, size], red first. If look_closer comes out "
    "true, crop each of the tiles (left, top, right, bottom, as shares of the photo), prepare them "
    "likewise, and run again on [5, 3, size, size] with the whole photo first."
)


class _Whole(nn.Module):
    """From views of one photo, in 0-1, to its calibrated probabilities."""

    def __init__(self, model: SavedModel) -> None:
        super().__init__()
        self.model = model
        self.network: Any = model.build_network()
        second = model.config.second_look
        self.second_tower = ImageTower(second.backbone) if second else None

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        model, similarity, distance = self.model, torch.ones(1), torch.zeros(1)
        if model.distribution is None:
            views = self.network(pixels)
        else:
            views, _, embedding, _ = self.network.top.read(self.network.trunk(pixels))
            similarity = model.distribution.similarity(embedding[:1])
            distance = model.distribution.distance(embedding[:1])
        logits = combine_views(views)
        if model.second_look and self.second_tower:
            embedding = unit(self.second_tower(pixels[:1]))
            blended, _ = model.second_look.blend(logits, similarity, embedding)
            logits = torch.where(needs_second_look(model, logits, similarity), blended, logits)
        found = model.postprocess(logits)
        parts = found.labels, found.not_leaf, found.unhealthy, found.symptoms
        look_closer = needs_tiles(model, views[:1])
        return *(part.float() for part in parts), similarity, distance, look_closer


def export_model(model: Model, path: Path) -> None:
    if not isinstance(model, SavedModel):
        raise LeafdemoError(
            f"{model.name} is not a leafdemo model. Export it with its own library."
        )
    side = model.input_side
    with replacing(path) as draft:
        axes = {"pixels": {0: "views"}}
        export_onnx(_Whole(model), (probe(side),), draft, OUTPUTS, axes, OPSET)
        graph = onnx.load(draft)
        described = {
            "labels": list(model.config.labels),
            "symptoms": SYMPTOMS,
            "preprocessing": {"size": side, "steps": PREPROCESSING, "tiles": TILES},
            "thresholds": model.config.calibration.model_dump(
                exclude={"temperature", "health", "symptoms"}
            ),
            "tells_health": model.config.tells_health,
        }
        onnx.helper.set_model_props(
            graph, {name: json.dumps(value) for name, value in described.items()}
        )
        onnx.save(graph, draft, format="protobuf")
