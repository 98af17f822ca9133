"""The shipped models' scores on test photos, for `scores.json` and their cards."""

from dataclasses import asdict

import numpy as np

from leafdemo.data.dataset import Dataset
from leafdemo.data.sources import describe_source
from leafdemo.evaluation.metrics import Score
from leafdemo.evaluation.scorecard import CLASS_SCORES, SCORE_TITLES
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.labels.vocabulary import DISEASES
from leafdemo.models.model import Model
from leafdemo.trainer.card import markdown_table

Scores = dict[str, dict[str, Score]]  # by group of photos, then by score
_IN_CARDS = [name for name in SCORE_TITLES if name not in (*CLASS_SCORES, "calibration_error")]
_OUTSIDE = """\
Its known crops are potato (Shabrina et al. 2023, origin inferred), sugarcane (RoshitaB) and maize
(LepangMbojo). Its unknown ones are okra (Swathi-KR), wheat (LWDCD2020, origin inferred) and guava
(Mehedi Bin Hafiz and yusril192), and its non-leaves are papayas (imdadulhaque1). Their terms are
not checked. Other photos of theirs set the default model's thresholds and blends."""


def score(model: Model, own: Dataset, outside: Dataset) -> Scores:
    (strangers,), (familiar,) = (evaluate_models([model], d, "test").cards for d in (outside, own))
    crops = np.array([truth.crop or "" for truth in strangers.truths])
    leaf = np.array([truth.health != "not_leaf" for truth in strangers.truths])
    known = np.isin(crops, [disease.crop for disease in DISEASES])
    settings = np.array([describe_source(s.source).setting for s in familiar.dataset.samples])
    groups = {
        "outside": strangers.scores["all"],
        "outside, known crops": strangers.scores_of(leaf & known),
        "outside, unknown crops": strangers.scores_of(leaf & ~known),
        "field": familiar.scores_of(settings == "field"),
        **familiar.scores,
    }
    return {
        group: {name: value for name, value in scores.items() if name not in CLASS_SCORES}
        for group, scores in groups.items()
    }


def as_json(scores: Scores) -> dict[str, dict[str, dict[str, float]]]:
    return {
        group: {name: {k: round(v, 4) for k, v in asdict(s).items()} for name, s in own.items()}
        for group, own in scores.items()
    }


def as_markdown(scores: Scores) -> str:
    def table(groups: list[str]) -> str:
        rows = [
            [
                describe_source(group).title,
                *(str(scores[group].get(name, "-")) for name in _IN_CARDS),
            ]
            for group in groups
        ]
        return markdown_table([["Photos", *(SCORE_TITLES[name] for name in _IN_CARDS)], *rows])

    outside = [group for group in scores if group.startswith("outside")]
    return f"""\
On test photos, with 95% intervals. `outside` is the work of photographers that no shipped model
learnt from, and is what a user can expect.

{table(outside)}

{_OUTSIDE}

The training sources' own test photos flatter a model:

{table([group for group in scores if group not in outside])}"""
