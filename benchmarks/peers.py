"""The usual ways to serve the same network. Run as a module, this is the usual demo."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def pipeline() -> Any:
    """transformers' DINOv2-S with registers at 224 px. Its weights do not affect its speed."""
    import transformers

    config = transformers.Dinov2WithRegistersConfig(
        hidden_size=384, num_attention_heads=6, patch_size=14, image_size=224
    )
    return transformers.pipeline(
        "image-classification",
        transformers.Dinov2WithRegistersForImageClassification(config).eval(),
        image_processor=transformers.ViTImageProcessor(size={"height": 224, "width": 224}),
    )


def second_pipeline() -> Any:
    """The same for the second look's SigLIP-B/16."""
    import transformers

    return transformers.pipeline(
        "image-classification",
        transformers.SiglipForImageClassification(transformers.SiglipConfig()).eval(),
        image_processor=transformers.SiglipImageProcessor(),
    )


def tuned(onnx_file: Path) -> Callable[[Path], Any]:
    """The first look alone in ONNX Runtime float32, behind an ordinary Pillow decode."""
    import numpy as np
    import onnxruntime
    from PIL import Image, ImageOps

    session = onnxruntime.InferenceSession(onnx_file)

    def classify(path: Path) -> Any:
        square = ImageOps.exif_transpose(Image.open(path)).convert("RGB").resize((224, 224))
        pixels = np.asarray(square, np.float32).transpose(2, 0, 1)[None] / 255
        return session.run(None, {"pixels": pixels})

    return classify


if __name__ == "__main__":
    import gradio as gr

    classifier = pipeline()

    def diagnose(photo: Any) -> dict[str, float]:
        return {guess["label"]: guess["score"] for guess in classifier(photo)}

    demo = gr.Interface(
        diagnose,
        gr.Image(type="pil"),
        gr.Label(),
        live=True,
        api_name="diagnose",
        analytics_enabled=False,
        flagging_mode="never",
    )
    demo.launch(
        theme=gr.themes.Default(font=["sans-serif"], font_mono=["monospace"]),
    )
