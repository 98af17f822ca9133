"""The `inspect` and `evaluate` commands."""

import json
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from leafdemo.cli.terminal import note, print_table, printable, progress_bar
from leafdemo.data import inspection
from leafdemo.data.dataset import SPLITS, Dataset
from leafdemo.data.inspection import Inspection
from leafdemo.data.opening import HUB_PHOTOS, Opener
from leafdemo.evaluation.scorecard import CLASS_SCORES, SCORE_TITLES
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.evaluation.suspects import embeddings_of, rank_suspects
from leafdemo.evaluation.tables import score_table
from leafdemo.models.library import DEFAULT_MODEL, load_model, load_shipped

CASES_SHOWN, SUSPECTS_SHOWN = 5, 20


def inspect(options: Namespace) -> None:
    found = inspected(options)
    dataset, suspects = found.dataset, _suspects(found.dataset)
    if options.json:
        overview = {
            "classes": dict(sorted(dataset.counts().items())),
            "readings": {name: dataset.readings[name].meaning for name in dataset.classes},
            "splits": {split: len(dataset.split(split)) for split in SPLITS},
            "skipped": [asdict(skipped) for skipped in dataset.skipped],
            "suspects": suspects,
        }
        print(json.dumps(overview))
        return
    print(printable(f"{dataset.name}: {len(dataset.samples):,} photos"))
    describe(found, lambda text: print(printable(text)))
    print(f"Labels that look wrong, the likeliest first: {len(suspects):,}")
    for suspect in suspects[:SUSPECTS_SHOWN]:
        print(printable("  {file}: labelled {label}, looks like {suggested}".format(**suspect)))


def evaluate(options: Namespace) -> None:
    dataset = dataset_from(options)
    models = [load_model(name) for name in dict.fromkeys(options.model or [DEFAULT_MODEL])]
    with progress_bar("Scoring") as progress:
        evaluation = evaluate_models(models, dataset, options.split, progress)
    if options.json:
        print(json.dumps(evaluation.to_json()))
    elif options.csv:
        print(evaluation.scores_csv(), end="")
    else:
        title = f"{dataset.name}, {evaluation.split}: {len(evaluation.dataset.samples):,} photos"
        print(printable(f"{title}, with 95% intervals\n"))
        print_scores([card.to_json() for card in evaluation.cards])
        for line in (*evaluation.differences(), *evaluation.cautions()):
            print(printable(str(line)))


def dataset_from(options: Namespace) -> Dataset:
    with progress_bar("Fetching photos") as progress:
        photos = max(1, options.hub_photos or HUB_PHOTOS)
        opener = Opener(label_column=options.label_column, hub_photos=photos, progress=progress)
        dataset = opener.anywhere(options.dataset)
    return dataset.reading_as(dict(correction.rpartition("=")[::2] for correction in options.read))


def inspected(options: Namespace) -> Inspection:
    dataset = dataset_from(options)
    with progress_bar("Checking photos") as progress:
        return inspection.inspect(dataset, progress)


def describe(found: Inspection, say: Callable[[str], None] = note) -> None:
    for name, count in sorted(found.dataset.counts().items()):
        say(f"{count:7,}  {name}  (read as: {found.dataset.readings[name].meaning})")
    for title, cases in found.findings():
        say(f"{title}: {len(cases):,}\n  " + "\n  ".join(cases[:CASES_SHOWN]))


def _suspects(dataset: Dataset) -> list[dict[str, str]]:
    if len(dataset.classes) < 2:
        return []
    samples, embeddings = [], []
    read = embeddings_of(load_shipped(DEFAULT_MODEL), (sample.path for sample in dataset.samples))
    with progress_bar("Looking for wrong labels") as progress:
        for done, (sample, embedding) in enumerate(zip(dataset.samples, read, strict=True), 1):
            if embedding is not None:
                samples.append(sample)
                embeddings.append(embedding)
            progress(done, len(dataset.samples))
    return [
        {
            "file": dataset.file_name(samples[at]),
            "label": ";".join(samples[at].labels),
            "suggested": suggested,
        }
        for at, suggested in rank_suspects(
            np.array(embeddings), [sample.labels for sample in samples]
        )
    ]


def print_scores(cards: list[dict[str, Any]]) -> None:
    names = list(SCORE_TITLES)
    for shown in (names[:4], names[4:8], CLASS_SCORES):  # in tables that fit a terminal
        if len(table := score_table(cards, shown)) > 1:
            print_table(table)
            print()
