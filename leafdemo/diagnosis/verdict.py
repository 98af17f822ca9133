"""From a model's probabilities to a verdict, in the order an agronomist asks."""

from dataclasses import replace

from leafdemo.diagnosis import crops
from leafdemo.diagnosis.answer import Diagnosis, ranked
from leafdemo.diagnosis.severity import Outline
from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.models.config import ModelConfig
from leafdemo.models.model import Model
from leafdemo.models.prediction import Prediction
from leafdemo.models.probabilities import Probabilities

# The last two fade into healthy tissue, and no mask that the lesion model learnt from shows them.
NO_AREA = {"malformation", "mosaic", "powdery_mildew", "yellowing"}
LEAST_EATEN = 0.005  # holes leave no dead tissue to outline, and "under 1%" would mislead
TOO_DAMAGED_TO_BE_HEALTHY = 0.05


def verdicts(model: Model, prediction: Prediction) -> list[Diagnosis]:
    """One for each photo, as yet without a crop."""
    first, probabilities = prediction.first, model.postprocess(prediction.logits)
    calibration, found = model.config.calibration, []
    for row, logits in enumerate(prediction.logits):
        unfamiliar, alien, similarity = False, False, 1.0
        # The training distribution says nothing about the classes that an extension added.
        added = probabilities.added[row] > 0.5
        if model.distribution and first.embedding is not None and not added:
            embedding = first.embedding[row : row + 1]
            alien = model.distribution.distance(embedding).item() > calibration.not_leaf_above
            similarity = model.similarity(embedding).item()
            unfamiliar = alien or similarity < calibration.unfamiliar_below
        diagnosis = _decide(model.config, probabilities, row, unfamiliar, alien)
        zero_shot = None if added else prediction.crops.get(row)
        diagnosis = crops.recognise(model.config, diagnosis, zero_shot, similarity)
        if first.evidence is not None and model.config.tells_health:
            evidence = model.evidence_for("unhealthy", first.evidence[row], logits)
            diagnosis = replace(diagnosis, evidence=evidence)
        found.append(diagnosis)
    return found


def with_severity(diagnosis: Diagnosis, outline: Outline) -> Diagnosis:
    if diagnosis.verdict == "not_leaf":
        return diagnosis
    answer, severity = replace(diagnosis, outline=outline), outline.severity
    if severity is None:
        return replace(answer, unmeasured="outline")
    if answer.verdict == "healthy" and severity > TOO_DAMAGED_TO_BE_HEALTHY:
        answer = replace(answer, verdict="unsure")
    if answer.verdict == "unhealthy":
        likely = {name for name, p in answer.symptoms.items() if p > 0.5}
        if likely & NO_AREA or ("feeding" in likely and severity < LEAST_EATEN):
            return replace(answer, unmeasured="no_area")
        if severity == 0:
            return replace(answer, unmeasured="no_lesion")
    return replace(answer, severity=severity)


def _decide(
    config: ModelConfig, probabilities: Probabilities, row: int, unfamiliar: bool, alien: bool
) -> Diagnosis:
    labels = ranked(zip(config.labels, probabilities.labels[row].tolist(), strict=True))
    known, calibration = config.known_symptoms, config.calibration
    each_symptom = zip(SYMPTOMS, probabilities.symptoms[row].tolist(), strict=True)
    symptoms = ranked((name, p) for name, p in each_symptom if name in known)
    if not config.tells_health:
        return Diagnosis(labels, symptoms=symptoms, unfamiliar=unfamiliar)

    def sure(p: float, least: float) -> bool:
        return 1 - p <= (1 - least) * (calibration.unfamiliar_doubt if unfamiliar else 1)

    p_unhealthy = probabilities.unhealthy[row].item()
    unsure = Diagnosis(labels, "unsure", p_unhealthy, symptoms=symptoms, unfamiliar=unfamiliar)
    leaf = 1 - probabilities.not_leaf[row].item()
    if not sure(leaf, 0.5) or (alien and config.task == "leaf"):
        return replace(unsure, verdict="not_leaf")
    understood = leaf - probabilities.unknown[row].item()  # what may be a fruit gets no verdict
    least_healthy = max(calibration.sure_of_health, calibration.sure_of_healthy)
    if not alien and sure((1 - p_unhealthy) * understood, least_healthy):
        return replace(unsure, verdict="healthy")
    if alien or not sure(p_unhealthy * understood, calibration.sure_of_health):
        return unsure
    clear = [name for name, p in symptoms.items() if sure(p, calibration.sure_of_symptom)]
    label, p = next(iter(labels.items()))
    likeliest = config.labels[label]
    # The symptom outputs never learnt from a disease that shows none of the twelve.
    symptomless = (
        likeliest.diseases and not likeliest.symptoms and sure(p, calibration.sure_of_symptom)
    )
    if not clear or symptomless:
        return replace(unsure, verdict="unhealthy")
    return replace(unsure, verdict="unhealthy", symptom=clear[0], other_symptoms=tuple(clear[1:]))
