"""The published recipes that no shipped model stands for, each run until it has learnt."""

from benchmarks.common import data
from benchmarks.training import train
from leafdemo.evaluation.metrics import Score

RUNS = (
    ("simplecnn-detection", "plantvillage", ""),
    ("simplecnn-symptom", "plantvillage", "--epochs 400 --augmentation flips"),
    ("scratch-cnn", "plant_pathology_2021", "--size 96 --epochs 30 --optimiser adam --rate 0.0005"),
    ("resnet50-focal", "plant_pathology_2021", "--size 224 --epochs 1"),
    ("frozen-mobilenetv2", "dandelion", ""),
    ("frozen-resnet50", "dandelion", ""),
    ("frozen-vgg16", "dandelion", "--size 128"),
)


def published() -> None:
    for recipe, dataset, changes in RUNS:
        trained = train(data() / dataset, "--recipe", recipe, *changes.split())
        scores = (trained.run.scores() or {})["scores"]["all"]
        shown = "; ".join(
            f"{name} {Score(**scores[name])}" for name in ("accuracy", "mean_f1") if name in scores
        )
        print(f"{recipe} on {dataset} {changes}: {shown}; {trained.seconds:.0f} s", flush=True)


PARTS = (published,)
