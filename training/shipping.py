"""How each shipped model is trained, and how it gets into the package."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from leafdemo.data.inspection import inspect
from leafdemo.data.opening import open_dataset
from leafdemo.errors import LeafdemoError
from leafdemo.models import shipped
from leafdemo.models.config import CARD, CONFIG, WEIGHTS
from leafdemo.models.library import read_folder
from leafdemo.models.saved import SavedModel
from leafdemo.system import machine
from leafdemo.system.files import write_text
from leafdemo.trainer import engine
from leafdemo.trainer.card import model_card
from leafdemo.trainer.planning import plan
from leafdemo.trainer.recipes import settings_for
from leafdemo.trainer.runs import Run
from training import lesions, scores
from training.composites import with_composites
from training.leaf_masks import MASKS_FOLDER, make_masks, photos_to_mask
from training.second_look import with_second_look


class Plan(NamedTuple):
    recipe: str
    photos: str = "."  # within LEAFDEMO_DATA


PLANS = {
    "default": Plan("field"),
    "lab-only": Plan("frozen-mobilenetv2", "plantvillage"),
    "mobilenetv2": Plan("frozen-mobilenetv2"),
    "resnet50": Plan("frozen-resnet50"),
    "simplecnn": Plan("simplecnn-combined"),
    "simplecnn-two-stage": Plan("simplecnn-two-stage"),
}


def data_folder() -> Path:
    if (folder := machine.data_folder()) is None:
        raise LeafdemoError("Set LEAFDEMO_DATA to the folder of real photos.")
    return folder


def start(name: str, folder: Path) -> Run:
    recipe, photos = PLANS[name]
    inspection = inspect(open_dataset(data_folder() / photos))
    dataset, settings = plan(inspection, settings_for(recipe))
    if name == shipped.DEFAULT_MODEL:
        masks = folder.parent / MASKS_FOLDER
        make_masks(photos_to_mask(inspection.dataset), dataset.root, masks)
        dataset = with_composites(dataset, masks, folder.parent / "composites")
    return Run.create(folder, dataset, settings)


def rebuild(name: str, folder: Path) -> None:
    if name == shipped.LESIONS.name:
        lesions.train(open_dataset(data_folder()), folder)
        for file in (CONFIG, WEIGHTS):
            shutil.copyfile(folder / file, shipped.LESIONS / file)
        return
    if not folder.exists():
        start(name, folder)
    run = Run.open(folder)
    if run.status().state != "finished":
        engine.train(run)
    if run.status().state != "finished":
        raise LeafdemoError(f"{name} was stopped early. The same command resumes it.")
    install(name, folder)


def install(name: str, folder: Path) -> None:
    run, model = Run.open(folder), read_folder(folder, name)
    assert isinstance(model, SavedModel)
    own, outside = open_dataset(data_folder()), open_dataset(data_folder() / "outside")
    if name == shipped.DEFAULT_MODEL:
        model = with_second_look(model, run.dataset, outside, folder.parent / "looks")
    measured = scores.score(model, own, outside)
    model.save(shipped.FOLDER / name)
    card = model_card(run, model.config, scores.as_markdown(measured))
    write_text(shipped.FOLDER / name / CARD, card)
    every = json.loads(shipped.SCORES.read_bytes()) | {name: scores.as_json(measured)}
    write_text(shipped.SCORES, json.dumps(every))
