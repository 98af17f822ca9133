"""Four shipped models on one phone photo, beside the same networks run one by one in float32."""

import torch
from PIL import Image, ImageOps

import leafdemo
from benchmarks.common import photo_file, race, report
from leafdemo.diagnosis.comparison import opinion_of
from leafdemo.diagnosis.pipeline import load_for

NAMES = ("default", "resnet50", "mobilenetv2", "simplecnn")


def four_models() -> None:
    models, path = [leafdemo.load_model(name) for name in NAMES], photo_file()

    def together() -> None:
        photo = load_for(models, path)
        for model in models:
            opinion_of(model, photo)

    @torch.no_grad()
    def separately() -> None:
        for model in models:
            photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
            model.network(torch.from_numpy(model.prepare(photo))[None].to(model.device)).softmax(1)

    report(
        "12 MP JPEG",
        race({"leafdemo": together, "one by one": separately}),
    )


PARTS = (four_models,)
