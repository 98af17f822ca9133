"""The Diagnose tab."""

from typing import Any

from PIL import Image

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.plant import Plant, combine_leaves
from leafdemo.heatmaps import pictures
from leafdemo.heatmaps.explanation import evidence_of
from leafdemo.photos.loading import fitted
from leafdemo.reports.documents import plant_report
from leafdemo.server.jobs import Job
from leafdemo.system.language import read_language, speaking
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels import context
from leafdemo.ui.visit import Outcome, ReadyModel, Visit
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import WorkspaceError


def draw(visit: Visit, form: Form) -> str:
    model, shown = visit.model(), visit.current.photo
    plant = _plant(visit, model)
    values: dict[str, Any] = {"leaf": None, "outlined": None, "evidence": None}
    if plant.value and model.value and shown:
        values = _of_leaf(
            visit, shown, plant.value.photos[visit.current.plant.index(shown)], model.value
        )
    return render(
        "diagnose",
        visit,
        model=model,
        plant=plant,
        crops=context.crop_choices(model.value, visit.current.crop),
        picture=context.photo_picture(visit, shown),
        thumbnails=[context.photo_picture(visit, photo) for photo in visit.current.plant],
        examples=context.example_pictures(visit),
        **values,
    )


def _plant(visit: Visit, model: Outcome[ReadyModel]) -> Outcome[Plant]:
    if model.value is None or not visit.current.plant:
        return model.without_value()
    opinions = [visit.opinion(photo, model.value) for photo in visit.current.plant]
    if lacking := next((opinion for opinion in opinions if opinion.value is None), None):
        return lacking.without_value()
    leaves = [opinion.value.diagnosis for opinion in opinions if opinion.value]
    return Outcome(combine_leaves(model.value.config, leaves, visit.current.crop))


def _of_leaf(visit: Visit, photo: Photo, leaf: Diagnosis, model: ReadyModel) -> dict[str, Any]:
    image, outline = visit.decoded(photo, model.input_side).value, leaf.outline
    values: dict[str, Any] = {"leaf": leaf, "outlined": None, "evidence": None}
    if image is None:
        return values

    def evidence() -> Image.Image:
        explanation = evidence_of(leaf, image)
        return pictures.overlay(explanation) if explanation else image

    if outline:
        values["outlined"] = visit.picture(
            (photo.id, "picture", "outlined"),
            lambda: pictures.outlined(fitted(image, pictures.DISPLAY_SIDE), outline),
        )
    if leaf.evidence is not None:
        values["evidence"] = visit.picture(
            (photo.id, "picture", "evidence", model.identity), evidence
        )
    return values


def report(visit: Visit, form: Form) -> Job:
    model = visit.model()
    ready, plant = model.value, _plant(visit, model).value
    images = [image for photo in visit.current.plant if (image := visit.decoded(photo).value)]
    shown = [photo.id for photo in visit.current.plant] == form.every("plant")
    if not (ready and plant and shown and len(images) == len(plant.photos)):
        raise WorkspaceError("The photo has changed meanwhile. Try again.")
    language = read_language(form.text("language", "en"))
    visit.store.prefer(report_language=language)

    def write(_progress: object) -> Reply:
        with speaking(language):
            text = plant_report(plant, images, ready.title, ready.config)
        return Reply(download=("diagnosis.html", text.encode()))

    return visit.later("maps", write)


PANEL = Panel(draw, context.ACTIONS | actions(report), translated=True)
