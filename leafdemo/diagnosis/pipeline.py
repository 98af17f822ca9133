"""From photos or files to whole diagnoses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

from PIL import Image

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.crops import for_crop
from leafdemo.diagnosis.severity import Outline
from leafdemo.diagnosis.verdict import verdicts, with_severity
from leafdemo.models.lesions import lesion_model
from leafdemo.models.model import Model
from leafdemo.models.prediction import predict
from leafdemo.photos.loading import WORKING_SIDE, PhotoError, PhotoSource, load_photo
from leafdemo.photos.quality import retake_advice
from leafdemo.system.parallel import in_parallel

BATCH = 16


def load_for(models: Iterable[Model], source: PhotoSource) -> Image.Image:
    """Decode a photo once, large enough for all of these models."""
    return load_photo(source, max([WORKING_SIDE, *(model.input_side for model in models)]))


def warm_up(model: Model) -> None:
    """Do now whatever downloading and converting a photo could have to wait for."""
    if not model.is_warm:
        blank = Image.new("RGB", (64, 64))
        pixels = model.prepare(blank)[None]
        if model.second_look:
            model.second_look.embed(pixels)
        if model.is_quantised:
            model.run(pixels, exact=True)
        diagnose_photos(model, [blank])
        model.is_warm = True


def diagnose_photos(
    model: Model, photos: Sequence[Image.Image], crop: str | None = None, severity: bool = False
) -> list[Diagnosis]:
    """Severity is always measured where it can share the model's trunk, and else on request."""
    prediction = predict(model, photos)
    answers = verdicts(model, prediction)
    shared = lesion_model().shares_trunk_with(model.config.architecture)
    if severity or shared:
        outlines = lesion_model().run(photos, prediction.first.tokens if shared else None)
        answers = [with_severity(a, Outline(*o)) for a, o in zip(answers, outlines, strict=True)]
    return [
        replace(
            for_crop(model.config, answer, crop),
            advice=retake_advice(photo, leaf=answer.verdict != "not_leaf"),
        )
        for photo, answer in zip(photos, answers, strict=True)
    ]


def diagnose_files(
    model: Model, paths: Iterable[Path], crop: str | None = None, severity: bool = False
) -> Iterator[Diagnosis | PhotoError]:
    """An answer or an error for each file, in order and in flat memory."""

    def attempt(path: Path) -> Diagnosis | PhotoError:
        photo = try_loading([model], path)
        if isinstance(photo, PhotoError):
            return photo
        return diagnose_photos(model, [photo], crop, severity)[0]

    return in_parallel(attempt, paths)


def load_batches(
    models: Sequence[Model], paths: Iterable[Path]
) -> Iterator[Sequence[Image.Image | PhotoError]]:
    loaded = in_parallel(lambda path: try_loading(models, path), paths)
    return batched(loaded, BATCH)


def try_loading(models: Sequence[Model], source: PhotoSource) -> Image.Image | PhotoError:
    try:
        return load_for(models, source)
    except PhotoError as error:
        return PhotoError(error.template, **error.values)  # its traceback holds the pixels


def as_json(file: str, result: Diagnosis | PhotoError) -> dict[str, Any]:
    return {"file": file} | (
        {"error": str(result)} if isinstance(result, PhotoError) else result.to_json()
    )
