"""The `evaluate` command."""

import json
from argparse import Namespace
from typing import Any

from leafdemo.cli.terminal import dataset_from, print_table, printable, progress_bar
from leafdemo.evaluation.scorecard import CLASS_SCORES, SCORE_TITLES
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.evaluation.tables import score_table
from leafdemo.models.library import DEFAULT_MODEL, load_model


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


def print_scores(cards: list[dict[str, Any]]) -> None:
    names = list(SCORE_TITLES)
    for shown in (names[:4], names[4:8], CLASS_SCORES):  # in tables that fit a terminal
        if len(table := score_table(cards, shown)) > 1:
            print_table(table)
            print()
