"""Scores each of the default model's four opinions alone, on validation photos only."""

import argparse
from pathlib import Path

import numpy as np

from leafdemo.data.opening import open_dataset
from leafdemo.evaluation.metrics import balanced_accuracy, proportion
from leafdemo.models.config import NOT_LEAF_OUTPUT, SYMPTOM_OUTPUTS, UNHEALTHY_OUTPUT
from leafdemo.models.library import read_folder
from leafdemo.models.saved import SavedModel
from training.looks import Looks, look_at
from training.second_look import final_logits
from training.shipping import data_folder


def opinions(model: SavedModel, looks: Looks) -> dict[str, np.ndarray]:
    assert model.second_look is not None
    each = model.second_look.heads.read(looks.first.logits, looks.embeddings)[0]
    return each._asdict() | {"blend": final_logits(model, looks)}


def describe(logits: np.ndarray, targets: np.ndarray) -> str:
    ill, shown = targets[:, UNHEALTHY_OUTPUT] > 0, targets[:, SYMPTOM_OUTPUTS] > 0
    leaf = targets[:, NOT_LEAF_OUTPUT] == 0
    health = ((logits[:, UNHEALTHY_OUTPUT] > 0) == ill) & (logits[:, NOT_LEAF_OUTPUT] < 0)
    symptom = shown[np.arange(len(shown)), logits[:, SYMPTOM_OUTPUTS].argmax(1)]
    diagnosis = (health & (symptom | ~ill))[leaf & (shown.any(1) | ~ill)]
    return f"health {balanced_accuracy(health[leaf], ill[leaf])}, diagnosis {proportion(diagnosis)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training.experiments", description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a model with a second look")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="holds the cached looks")
    options = parser.parse_args()
    model = read_folder(options.model, options.model.name)
    assert isinstance(model, SavedModel)
    for title, folder in (("Own sources", "."), ("Outside", "outside")):
        dataset = open_dataset(data_folder() / folder)
        looks = look_at(model, dataset.keeping(dataset.split("validation")), options.runs / "looks")
        for name, logits in opinions(model, looks).items():
            print(f"{title}, {name}: {describe(logits, looks.targets)}", flush=True)
