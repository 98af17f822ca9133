"""Pretrained timm backbones, fetched from the Hub and checked against their hash."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import try_to_load_from_cache

from leafdemo import hub
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import WEIGHTS, Backbone
from leafdemo.models.pinned import weights_of
from leafdemo.system.files import sha256


def pin_backbone(name: str) -> Backbone:
    """Fetch a timm backbone by name, and note exactly which weights came."""
    name = name.strip().removeprefix("hf-hub:").removeprefix("timm/")
    known = None
    with suppress(RuntimeError):  # timm's answer to an unknown tag
        known = timm.get_pretrained_cfg(name)
    if known is None or not known.hf_hub_id:
        raise LeafdemoError(f"timm has no pretrained backbone '{name}'. One is resnet18.a1_in1k.")
    cached = try_to_load_from_cache(known.hf_hub_id, WEIGHTS)
    path = Path(cached) if isinstance(cached, str) else hub.download(known.hf_hub_id, WEIGHTS)
    return Backbone(name=name, repo=known.hf_hub_id, revision=path.parent.name, sha256=sha256(path))


def is_vision_transformer(backbone: Backbone) -> bool:
    return timm.models.is_model_in_modules(backbone.name, ["vision_transformer"])


def load_backbone(backbone: Backbone, **options: Any) -> Any:
    overlay = {"file": str(weights_of(backbone)), "custom_load": False}
    return timm.create_model(
        backbone.name, pretrained=True, pretrained_cfg_overlay=overlay, num_classes=0, **options
    )
