"""Surveys a folder of photos, without a workspace."""

from dataclasses import replace
from pathlib import Path

from leafdemo.data.dataset import Skipped
from leafdemo.diagnosis.pipeline import diagnose_files
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import ModelConfig
from leafdemo.models.model import Model
from leafdemo.photos.formats import is_photo
from leafdemo.photos.loading import PhotoError
from leafdemo.photos.metadata import read_metadata
from leafdemo.survey.places import places_of
from leafdemo.survey.tallies import Entry, Survey
from leafdemo.system.files import list_files, name_within
from leafdemo.system.parallel import Progress, no_progress

MAX_PHOTOS = 20_000


class SurveyError(LeafdemoError):
    """Its messages are in the catalogues."""


def check_surveyable(name: str, config: ModelConfig, photos: int) -> None:
    if not config.tells_health:
        raise SurveyError(
            "The classes of {model} do not say whether a leaf is healthy.", model=name
        )
    if photos > MAX_PHOTOS:
        raise SurveyError("A survey takes at most {limit} photos.", limit=MAX_PHOTOS)


def survey_folder(
    model: Model,
    folder: Path,
    crop: str | None = None,
    date_order: str | None = None,
    progress: Progress = no_progress,
) -> Survey:
    # The folder's own name counts, as it may be a plot's or a date.
    paths = {name_within(p, folder.parent): p for p in list_files(folder) if is_photo(p)}
    if not paths:
        raise LeafdemoError(f"{folder.name} holds no photos.")
    check_surveyable(model.name, model.config, len(paths))
    metadata = {name: read_metadata(path) for name, path in paths.items()}
    places = places_of({name: own.taken for name, own in metadata.items()}, date_order)

    entries, skipped = [], []
    results = diagnose_files(model, paths.values(), crop, severity=True)
    for done, ((name, path), result) in enumerate(zip(paths.items(), results, strict=True), 1):
        file = name_within(path, folder)
        if isinstance(result, PhotoError):
            skipped.append(Skipped(file, str(result)))
        else:
            light = replace(result, labels={}, evidence=None, outline=None)
            entries.append(Entry(file, path, light, *places[name], metadata[name].position))
        progress(done, len(paths))
    return Survey(model.name, entries, skipped)
