"""Answers in plain words, the same in the page, the reports and the terminal."""

from collections.abc import Sequence

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.labels.notes import notes
from leafdemo.system.language import N_, _, number

BETTER_PHOTO = N_(
    "For a clearer answer, fill the frame with one leaf, in even daylight and in focus, with the "
    "marks facing the camera. Try the underside too."
)
UNFAMILIAR = N_(
    "This photo is unlike those the model learnt from: perhaps another crop, or another kind of "
    "damage. Treat the answer with extra care."
)
_TITLES = {
    "not_leaf": N_("Not a leaf"),
    "healthy": N_("Healthy"),
    "unhealthy": N_("Unhealthy"),
    "unsure": N_("Not sure"),
    "unknown": N_("Unknown"),
}
# The least severity for each word.
_GRADES = ((0.25, N_("severe")), (0.1, N_("moderate")), (0.01, N_("slight")), (0, N_("trace")))
RUNNER_UP = 0.15


def title(answer: str) -> str:
    """A symptom or verdict as a heading. A model's own classes keep their spelling."""
    known = _TITLES.get(answer) or notes()["symptoms"].get(answer, {}).get("title")
    return _(known) if known else answer


def readable(label: str) -> str:
    """A class such as `Corn_(maize)___Common_rust_` as words."""
    crop, _joint, rest = title(label).replace("___", ": ").partition(": ")
    parts = (" ".join(part.replace("_", " ").split()) for part in (crop, rest) if part)
    return ": ".join(capitalised(_(part)) for part in parts)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def share(value: float, digits: int = 0) -> str:
    return _("{number}%", number=number(100 * value, "0." + "0" * digits if digits else "0"))


def percent(p: float) -> str:
    """A probability: never 0% or 100%, which no model can know."""
    return _("over 99%") if p >= 0.995 else _("under 1%") if p < 0.005 else share(p)


def damage(severity: float) -> str:
    return _("under 1%") if severity < 0.01 else share(severity)


def grade(severity: float) -> str:
    return _(next(word for least, word in _GRADES if severity >= least))


def all_of(names: Sequence[str]) -> str:
    if len(names) < 2:
        return "".join(names)
    return _("{first} and {last}", first=", ".join(names[:-1]), last=names[-1])


def any_of(names: Sequence[str]) -> str:
    if len(names) < 2:
        return "".join(names)
    return _("{first} or {last}", first=", ".join(names[:-1]), last=names[-1])


def symptom_names(symptoms: Sequence[str]) -> list[str]:
    return [title(symptom).lower() for symptom in symptoms]


def headline(diagnosis: Diagnosis) -> str:
    match diagnosis.verdict:
        case None:
            return _("Likeliest class: {name}", name=next(iter(diagnosis.labels)))
        case "not_leaf":
            return _("No leaf found")
        case "healthy":
            return _("Looks healthy")
        case "unsure":
            return _("Not sure")
    if diagnosis.symptom:
        return _("Unhealthy: {symptoms}", symptoms=all_of(symptom_names(diagnosis.shown_symptoms)))
    if diagnosis.symptoms and not diagnosis.diseases:
        return _("Unhealthy, symptom unclear")
    return _("Unhealthy")


def detail(diagnosis: Diagnosis) -> str:
    if diagnosis.p_unhealthy is None:
        return _(
            "This model's classes do not say whether a leaf is healthy, so it gives no verdict."
        )
    likeliest = any_of(symptom_names(list(diagnosis.symptoms)[:2]))
    if diagnosis.verdict == "not_leaf":
        return _("This does not look like a leaf. Take a photo that one leaf mostly fills.")
    if diagnosis.verdict == "healthy":
        chance = percent(1 - diagnosis.p_unhealthy)
        return _("The chance that this leaf is healthy is {chance}.", chance=chance)
    if diagnosis.verdict == "unsure":
        weak = _("The evidence is too weak to say whether this leaf is unhealthy.")
        guess = _("If it is, the likeliest symptom is {symptoms}.", symptoms=likeliest)
        return f"{weak} {guess}" if likeliest else weak
    sure = _(
        "The chance that this leaf is unhealthy is {chance}.", chance=percent(diagnosis.p_unhealthy)
    )
    if diagnosis.symptom or diagnosis.diseases or not likeliest:
        return sure
    guess = _(
        "That much is clear, but the symptom is not: it may be {symptoms}.", symptoms=likeliest
    )
    return f"{sure} {guess}"


def likely_diseases(diagnosis: Diagnosis) -> list[str]:
    ranking = enumerate(diagnosis.diseases.items())
    return [name for rank, (name, p) in ranking if not rank or p > RUNNER_UP]


def on_crop(diagnosis: Diagnosis) -> str:
    """The disease, or else the candidates."""
    crop = _(diagnosis.crop)
    if names := likely_diseases(diagnosis):
        return _("On {crop}: {diseases}", crop=crop, diseases=any_of([_(name) for name in names]))
    if diagnosis.candidates and not diagnosis.crop_doubt:
        diseases = any_of([_(name) for name in diagnosis.candidates])
        return _("On {crop} it could be {diseases}", crop=crop, diseases=diseases)
    return ""


def finding(diagnosis: Diagnosis) -> str:
    """Of an unhealthy leaf: its disease, or else its symptom."""
    if diagnosis.disease:
        return _(diagnosis.disease)
    return title(diagnosis.symptom).lower() if diagnosis.symptom else _("symptom unclear")


def short_answer(diagnosis: Diagnosis) -> str:
    if diagnosis.verdict != "unhealthy":
        return title(diagnosis.verdict or next(iter(diagnosis.labels))).lower()
    if diagnosis.other_symptoms:
        return all_of(symptom_names(diagnosis.shown_symptoms))
    return (
        finding(diagnosis) if diagnosis.symptom or diagnosis.disease else title("unhealthy").lower()
    )


def severity(diagnosis: Diagnosis) -> str:
    if diagnosis.severity is not None:
        return _("Damaged share of the leaf: {share}.", share=damage(diagnosis.severity))
    if diagnosis.unmeasured == "outline":
        return _("No single leaf can be outlined in this photo, so the damage is not measured.")
    if diagnosis.unmeasured == "no_area":
        return _("This kind of damage has no clear area, so it is not measured.")
    if diagnosis.unmeasured == "no_lesion":
        return _("No lesion could be outlined, so the damage is not measured.")
    return ""


def cautions(diagnosis: Diagnosis) -> list[str]:
    found = [_(sentence) for sentence in diagnosis.advice]
    if diagnosis.verdict == "not_leaf":
        return found
    if diagnosis.unfamiliar:
        found.append(_(UNFAMILIAR))
    if diagnosis.verdict and not diagnosis.definite and not diagnosis.diseases:
        found.append(_(BETTER_PHOTO))
    return found
