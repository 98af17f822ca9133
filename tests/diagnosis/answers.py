"""Diagnoses from made-up logits, to test the rules apart from any photo."""

import numpy as np

from leafdemo.diagnosis.crops import for_crop
from leafdemo.diagnosis.verdict import verdicts
from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.models.config import (
    CONDITION_OUTPUTS,
    NOT_LEAF_OUTPUT,
    SYMPTOM_OUTPUTS,
    UNHEALTHY_OUTPUT,
)
from leafdemo.models.model import Output
from leafdemo.models.prediction import Prediction


def answer_to(model, unhealthy, crop=None, labels=None, zero_shot=None, not_leaf=-12, **symptoms):
    logits = np.full((1, model.config.outputs), -12.0)
    logits[0, [NOT_LEAF_OUTPUT, UNHEALTHY_OUTPUT]] = not_leaf, unhealthy
    for name, logit in symptoms.items():
        logits[0, SYMPTOM_OUTPUTS.start + SYMPTOMS.index(name)] = logit
    for label, logit in (labels or {}).items():
        logits[0, CONDITION_OUTPUTS.start + list(model.config.labels).index(label)] = logit
    prediction = Prediction(Output(logits), logits, {0: zero_shot} if zero_shot else {})
    return for_crop(model.config, verdicts(model, prediction)[0], crop)
