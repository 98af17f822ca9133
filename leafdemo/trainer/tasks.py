"""What a model is asked to learn from a data set: which classes, and as what kind of task."""

from dataclasses import replace

from leafdemo.data.dataset import Dataset, DatasetError, Skipped
from leafdemo.labels.reader import Reading, read_label
from leafdemo.labels.vocabulary import DISEASES
from leafdemo.models.config import ModelConfig, Task
from leafdemo.trainer.settings import Goal, Settings


def resolve_goal(dataset: Dataset, settings: Settings) -> Goal:
    if settings.goal != "auto":
        return settings.goal
    if not dataset.states_health:
        return "classes"
    return "leaf" if settings.depth != "head" else "combined"


def relabel(dataset: Dataset, goal: Goal) -> Dataset:
    """The data set with the goal's classes in place of its own."""
    if goal == "classes":
        return dataset
    samples, skipped = [], []
    readings: dict[str, Reading] = {}
    for sample in dataset.samples:
        truth = dataset.truth(sample)
        if truth.health == "unknown":
            raise DatasetError(
                f"This recipe needs to know which classes are healthy, and cannot tell for "
                f"'{sample.labels[0]}'. Correct its reading, or use the default recipe."
            )
        if classes := _classes_of(truth, goal):
            readings |= classes
            samples.append(replace(sample, labels=tuple(classes), stated=truth))
        else:
            skipped.append(Skipped(dataset.file_name(sample), f"has no class in the {goal} task"))
    if not samples:
        raise DatasetError(f"No photo has a class in the {goal} task: no symptom is named.")
    return replace(dataset.keeping(samples, skipped), readings=readings)


def on_crop(dataset: Dataset, crop: str) -> Dataset:
    """The classes that name no crop, read as this crop's."""
    readings = {}
    for name, reading in dataset.readings.items():
        again = read_label(name, crop)
        diseases = again.diseases if again.meaning == reading.meaning else ()
        named = reading.crop or reading.health == "not_leaf"
        readings[name] = reading if named else replace(reading, crop=crop, diseases=diseases)
    return replace(dataset, readings=readings)


def labels_within(base: ModelConfig, dataset: Dataset) -> dict[str, tuple[str, Reading]]:
    """For each class, the label of `base` that means the same, or else a new one."""
    found = {}
    for name in dataset.classes:
        reading = dataset.readings[name]
        same = [label for label, known in base.labels.items() if _same(name, reading, label, known)]
        if same:
            found[name] = same[0], base.labels[same[0]]
            continue
        own = "healthy" if reading.health == "healthy" else name
        if reading.health == "unhealthy" and not reading.diseases:
            reading = replace(reading, diseases=(name.replace("_", " ").lower(),))
        label = f"{reading.crop}: {own}" if reading.crop and not read_label(own).crop else name
        found[name] = (f"{label} (added)" if label in base.labels else label), reading
    return found


def renamed(dataset: Dataset, labels: dict[str, tuple[str, Reading]]) -> Dataset:
    samples = (
        replace(sample, labels=tuple(sorted({labels[name][0] for name in sample.labels})))
        for sample in dataset.samples
    )
    return replace(dataset.keeping(samples), readings=dict(labels.values()))


def _same(name: str, reading: Reading, label: str, known: Reading) -> bool:
    if (reading.health, reading.crop) != (known.health, known.crop):
        return False
    if reading.health in ("healthy", "not_leaf"):
        return True
    named_alike = label.casefold() in (name.casefold(), f"{known.crop}: {name}".casefold())
    return named_alike or bool(reading.diseases and reading.diseases == known.diseases)


def _classes_of(truth: Reading, goal: Goal) -> dict[str, Reading]:
    if goal == "leaf":
        return _conditions_of(truth)
    if truth.health == "not_leaf" or (truth.health == "healthy" and goal == "symptom"):
        return {}
    if truth.health == "healthy" or goal == "detection":
        return {truth.health: Reading(truth.health)}
    return {symptom: Reading("unhealthy", (symptom,)) for symptom in truth.symptoms}


def _conditions_of(truth: Reading) -> dict[str, Reading]:
    if truth.health == "not_leaf":
        return {"not a leaf": truth}
    prefix = f"{truth.crop}: " if truth.crop else ""
    named = {
        prefix + disease.name: Reading("unhealthy", disease.symptoms, disease.crop, (disease.name,))
        for disease in DISEASES
        if disease.crop == truth.crop and disease.name in truth.diseases
    }
    return named or {prefix + (" and ".join(truth.symptoms) or truth.health): truth}


def task_and_labels(dataset: Dataset, goal: Goal) -> tuple[Task, dict[str, Reading]]:
    labels = {name: dataset.readings[name] for name in dataset.classes}
    if goal == "leaf":
        return "leaf", labels
    if goal == "two_stage":
        if "healthy" not in labels:
            raise DatasetError("The two-stage recipe needs healthy photos too.")
        return "two_stage", {"healthy": labels["healthy"]} | labels
    if goal == "classes" and dataset.multi_label:
        return "multilabel", labels
    return ("binary" if len(labels) == 2 and not dataset.multi_label else "classes"), labels
