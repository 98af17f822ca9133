"""The printable reports. Each is one file that needs no network, in the current language."""

from collections.abc import Sequence
from datetime import date

from PIL import Image

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.plant import Plant
from leafdemo.diagnosis.severity import Outline
from leafdemo.heatmaps import pictures
from leafdemo.heatmaps.explanation import evidence_of
from leafdemo.models.config import ModelConfig
from leafdemo.models.lesions import lesion_model
from leafdemo.photos.loading import PhotoError, fitted, load_photo
from leafdemo.reports.markup import data_address, render
from leafdemo.survey import findings
from leafdemo.survey.tallies import Entry, Survey
from leafdemo.system.parallel import in_parallel

REPORT_SIDE = 480


def plant_report(
    plant: Plant, photos: Sequence[Image.Image], model: str, config: ModelConfig
) -> str:
    leaves = [_pictures_of(*pair) for pair in zip(photos, plant.photos, strict=True)]
    return render(
        "report_plant", plant=plant, leaves=leaves, model=model, config=config, today=date.today()
    )


def survey_report(survey: Survey) -> str:
    telling = [findings.telling_photos(plot.latest) for plot in survey.plots]
    entries = [entry for own in telling for entry in own]
    shown = dict(zip((e.file for e in entries), in_parallel(_telling, entries), strict=True))
    pages = [
        (plot, [(entry, shown[entry.file]) for entry in own if shown[entry.file]])
        for plot, own in zip(survey.plots, telling, strict=True)
    ]
    return render("report_survey", survey=survey, pages=pages, today=date.today())


def _pictures_of(photo: Image.Image, diagnosis: Diagnosis) -> dict[str, object]:
    small, evidence = fitted(photo, REPORT_SIDE), evidence_of(diagnosis, photo)
    drawn = {
        "photo": small,
        "outlined": diagnosis.outline and pictures.outlined(small, diagnosis.outline),
        "evidence": evidence and pictures.overlay(evidence, side=REPORT_SIDE),
    }
    return {name: picture and data_address(picture) for name, picture in drawn.items()}


def _telling(entry: Entry) -> str | None:
    try:
        photo = load_photo(entry.path)
    except PhotoError:  # moved since; the rest of the report is still worth having
        return None
    small = fitted(photo, REPORT_SIDE)
    if entry.severity and entry.verdict == "unhealthy":
        small = pictures.outlined(small, Outline(*lesion_model().run([photo])[0]))
    return data_address(small)
