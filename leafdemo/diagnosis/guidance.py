"""What to do about a diagnosis, from the field notes."""

from dataclasses import dataclass
from typing import Any

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.labels.notes import first_sentence, note_on
from leafdemo.models.config import ModelConfig
from leafdemo.system.language import N_, _

IF_HEALTHY = (
    N_("Nothing here calls for treatment."),
    N_("Scout again in one to two weeks, and sooner after wet weather."),
    N_("Look at the undersides and the lowest leaves too, where disease often starts."),
)
IF_UNCLEAR = (
    N_("Look at the affected plants again with a hand lens, on both sides of the leaf."),
    N_("Show fresh leaves to a local adviser before you treat."),
    N_("Mark some affected plants, and see within a week whether it spreads."),
)
CANDIDATE_SYMPTOMS = 3
LEAST_LIKELY = 0.1


@dataclass(frozen=True)
class Guidance:
    steps: list[str]
    note: dict[str, Any] | None
    own_note: str  # a person's, on a class that they trained
    candidates: dict[str, str]  # what it may be, each with the sign that tells it


def guidance(diagnosis: Diagnosis, config: ModelConfig) -> Guidance:
    own_note = config.notes.get(next(iter(diagnosis.labels), ""), "")
    if diagnosis.verdict == "healthy":
        return Guidance([_(step) for step in IF_HEALTHY], None, own_note, {})
    note = note_on(diagnosis.crop, diagnosis.disease) if diagnosis.disease else None
    note = note or (note_on(None, diagnosis.symptom) if diagnosis.symptom else None)
    steps = [_(step) for step in (note["next_steps"] if note else IF_UNCLEAR)]
    return Guidance(steps, note, own_note, _candidates(diagnosis))


def _candidates(diagnosis: Diagnosis) -> dict[str, str]:
    rivals = wording.likely_diseases(diagnosis)
    names = (
        rivals if len(rivals) > 1 else [] if diagnosis.crop_doubt else list(diagnosis.candidates)
    )
    notes = {name: note for name in names if (note := note_on(diagnosis.crop, name))}
    if notes or diagnosis.symptom or diagnosis.diseases:
        return {_(name): first_sentence(_(note["confirm"])) for name, note in notes.items()}
    likeliest = enumerate(list(diagnosis.symptoms.items())[:CANDIDATE_SYMPTOMS])
    symptoms = [name for rank, (name, p) in likeliest if rank < 2 or p > LEAST_LIKELY]
    return {
        wording.title(name): _(note["looks"]) for name in symptoms if (note := note_on(None, name))
    }
