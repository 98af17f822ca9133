"""The model card that is saved beside a trained model."""

import re
from collections import Counter
from typing import Any

from huggingface_hub import ModelCardData

from leafdemo.data.sources import describe_source
from leafdemo.evaluation.scorecard import CLASS_SCORES, SCORE_TITLES
from leafdemo.evaluation.tables import score_table
from leafdemo.models.config import ModelConfig
from leafdemo.trainer.runs import Run

_LIMITS = """\
- It knows only what its training photos showed. On other crops, cameras or backgrounds it is
  less accurate than the scores say, and a model trained on lab photos fails in the field.
- Drought, frost, spray damage and most nutrient disorders look like disease to it.
- Photos are reduced to {size} px, at which a very early lesion can vanish.
- The mapping from class names to symptoms is model-labelled. The classes are their authors'.
- An answer is a first opinion. Confirm it before treating a crop."""


def model_card(run: Run, config: ModelConfig, scores: str) -> str:
    dataset, settings = run.dataset, run.settings
    backbone = config.architecture.backbone if config.architecture else None
    header = ModelCardData(
        library_name="leafdemo",
        pipeline_tag="image-classification",
        base_model=backbone.repo if backbone else None,
        tags=["plant-disease"],
    )
    counts = Counter((sample.source or dataset.name, sample.split) for sample in dataset.samples)
    data = [
        [
            describe_source(name).title,
            *(str(counts[name, split]) for split in ("train", "validation", "test")),
            describe_source(name).credit or "-",
        ]
        for name in sorted({name for name, _ in counts})
    ]
    chosen = ", ".join(f"{name} {value}" for name, value in settings.shown().items())
    built_on = (
        f"It holds the trained tensors only, and takes the rest from `{backbone.repo}` at "
        f"revision `{backbone.revision}`."
        if backbone
        else "It was trained from random weights."
    )
    if second := config.second_look:
        built_on += f" Its second look is `{second.backbone.repo}`, which is never trained."
    return f"""\
---
{header.to_yaml()}
---

# Leaf model: {settings.recipe} recipe

A photo classifier trained with leafdemo on {_text(config.trained_on)}. {built_on}

Use it with `leafdemo diagnose PHOTO --model FOLDER_OR_HUB_ID`.

Settings: {_text(chosen)}.

## Data

{markdown_table([["Source", "Train", "Validation", "Test", "Credit"], *data])}

Classes: {_text(", ".join(config.labels))}.

## Scores

{scores}

## Limits

{_LIMITS.format(size=settings.size)}
"""


def scores_section(scores: dict[str, Any] | None, config: ModelConfig) -> str:
    if scores is None:
        return "None: the model that it started from had learnt from all of its test photos."
    # The field recipe's own classes are pooled pairs of crop and disease, which no source has.
    pooled = config.task == "leaf" and not config.extension
    shown = [name for name in SCORE_TITLES if not pooled or name not in CLASS_SCORES]
    table = markdown_table(score_table([scores], shown))
    return f"On the {scores['split']} split, by `leafdemo evaluate`, with 95% intervals.\n\n{table}"


def markdown_table(rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(map(_text, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def _text(text: str) -> str:
    """Users' names as Markdown that shows them, and does nothing else."""
    return re.sub(r"[\\`*_\[\]<>|&~$]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
