"""The `diagnose` and `explain` commands."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np

from leafdemo.cli.outputs import Recogniser, check_output
from leafdemo.cli.terminal import note, printable, progress_bar
from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import as_json, diagnose_files, load_for
from leafdemo.errors import LeafdemoError
from leafdemo.models.library import load_model
from leafdemo.photos.formats import is_photo
from leafdemo.photos.loading import PhotoError
from leafdemo.system.files import list_files, replacing
from leafdemo.system.spreadsheets import as_csv

_MAPS: dict[str, Recogniser] = {
    ".png": lambda start: start.startswith(b"\x89PNG") and b"Software\0leafdemo" in start,
    ".npy": lambda start: start.startswith(b"\x93NUMPY"),
}


def diagnose(options: Namespace) -> int:
    paths = [photo for path in options.photos for photo in _photos_in(path)]
    model = load_model(options.model)
    columns = ["file", "verdict", "p_unhealthy", "symptom", "crop", "disease", "top_label"]
    columns += [*model.config.known_symptoms, "error", "severity"]
    if options.csv:
        print(as_csv([columns]), end="")
    failed, warned = False, set()
    for path, result in zip(
        paths, diagnose_files(model, paths, options.crop, options.severity), strict=True
    ):
        failed |= isinstance(result, PhotoError)
        fields = as_json(str(path), result)
        if (warning := fields.get("crop_warning")) and options.csv and warning not in warned:
            warned.add(warning)
            note(f"{path}: {warning}")
        if options.json:
            print(json.dumps(fields), flush=True)
        elif options.csv:
            fields |= fields.get("symptoms", {})
            fields["disease"] = next(iter(fields.get("diseases", ())), None)
            fields["top_label"] = next(iter(fields.get("labels", ())), None)
            print(as_csv([map(fields.get, columns)]), end="", flush=True)
        else:
            print(printable(f"{path}: {_in_words(result)}"), flush=True)
    return int(failed)


def explain(options: Namespace) -> None:
    from leafdemo.heatmaps import pictures
    from leafdemo.heatmaps.explanation import explain_photo

    suffix = check_output(options.out, _MAPS, [options.photo])
    if options.check and options.method == "lesions":
        raise LeafdemoError("--check tests a heatmap, and the lesion mask is none.")
    model = load_model(options.model)
    photo = load_for([model], options.photo)
    with progress_bar("Explaining") as progress:
        explanation = explain_photo(model, photo, options.method, options.label, progress)
    with replacing(options.out) as draft:
        if suffix == ".png":
            pictures.save_figure([explanation], draft)
        else:
            with draft.open("wb") as file:
                np.save(file, np.nan_to_num(explanation.heat))
    note(f"{pictures.caption(explanation)}. Saved {options.out}")
    if options.check:
        from leafdemo.heatmaps import faithfulness  # which imports torch

        print(faithfulness.check(model, explanation).verdict)


def _photos_in(path: Path) -> list[Path]:
    """A folder without photos stays in the list, and is reported like any bad file."""
    return (list(filter(is_photo, list_files(path))) if path.is_dir() else []) or [path]


def _in_words(result: Diagnosis | PhotoError) -> str:
    if isinstance(result, PhotoError):
        return f"error: {result}"
    summary = ". ".join(
        filter(None, [wording.headline(result), wording.on_crop(result), wording.detail(result)])
    )
    lines = [summary, wording.severity(result), result.crop_warning, *wording.cautions(result)]
    if result.suggested_crop and not result.crop and result.verdict == "unhealthy":
        lines.append(
            f"Is this {result.suggested_crop}? Name the crop with --crop to get the disease."
        )
    return "\n  ".join(filter(None, lines))
