"""Makes a heatmap by any method, and lays it on the upright photo."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
from PIL import Image

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import diagnose_photos
from leafdemo.diagnosis.severity import Outline
from leafdemo.diagnosis.verdict import verdicts
from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps.evidence import place_evidence
from leafdemo.heatmaps.methods import METHODS
from leafdemo.models.model import WHOLE_PHOTO, Box, Model
from leafdemo.models.prediction import Prediction, predict
from leafdemo.system.parallel import Progress, no_progress

NO_LEAF = "No leaf found in this photo, so there is no verdict to explain."


@dataclass(frozen=True)
class Explanation:
    photo: Image.Image
    model: str
    method: str
    target: str
    probability: float  # of the target
    raw: np.ndarray  # over the part of the photo that the model sees
    view: Box = WHOLE_PHOTO
    outline: Outline | None = None  # for the lesion mask, which is no heatmap
    severity: float | None = None

    @property
    def crops(self) -> bool:
        """Whether the model left part of the photo unseen."""
        return not np.allclose(self.view, WHOLE_PHOTO, atol=0.005)

    @property
    def heat(self) -> np.ndarray:
        return self.heat_at(self.photo.size)

    def heat_at(self, size: tuple[int, int]) -> np.ndarray:
        """[height, width] over the whole photo, and NaN where the model did not look.

        Its peak follows the target's probability, so a map for an unlikely answer stays faint.
        """
        if self.outline:
            return self.outline.mask(size)
        # An S-curve, since the doubt that a verdict of healthy allows should not glow.
        peak = self.probability**2 * (3 - 2 * self.probability)
        left, top, right, bottom = (
            round(edge * side) for edge, side in zip(self.view, size * 2, strict=True)
        )
        seen = Image.fromarray(self.raw).resize(
            (max(1, right - left), max(1, bottom - top)), Image.Resampling.BICUBIC
        )
        positive = np.asarray(seen).clip(0)
        heat = np.full(size[::-1], np.nan, np.float32)
        heat[top : top + seen.height, left : left + seen.width] = (
            positive / (positive.max() or 1) * peak
        )
        return heat


def explain_photo(
    model: Model,
    photo: Image.Image,
    method: str | None = None,
    label: str | None = None,
    progress: Progress = no_progress,
) -> Explanation:
    method = method or default_method(model)
    if method not in METHODS:
        raise LeafdemoError(f"There is no method '{method}'. Choose from: {', '.join(METHODS)}.")
    if method == "lesions":
        return lesion_map(photo, diagnose_photos(model, [photo], severity=True)[0])
    prediction, target = predict_with_target(model, photo, label)
    first, logits = prediction.first, prediction.logits
    probability = model.postprocess.probability(target, logits).item()
    if method == "evidence":
        if first.evidence is None:
            raise LeafdemoError(f"{model.name} has no evidence map of its own. Try Grad-CAM.")
        patches = model.evidence_for(target, first.evidence[0], logits[0])
        return evidence_map(photo, model.name, target, probability, patches)
    from leafdemo.heatmaps.attribution import ATTRIBUTIONS  # torch takes seconds to import
    from leafdemo.heatmaps.subject import Subject

    raw = Subject(model, photo, first, target, progress).mapped_by(ATTRIBUTIONS[method])
    view = model.field_of_view(photo.size)
    return Explanation(photo, model.name, method, target, probability, raw, view)


def evidence_map(
    photo: Image.Image, model: str, target: str, probability: float, patches: np.ndarray
) -> Explanation:
    return Explanation(
        photo, model, "evidence", target, probability, place_evidence(patches, photo)
    )


def evidence_of(diagnosis: Diagnosis, photo: Image.Image) -> Explanation | None:
    """The map of "why unhealthy" that came with a diagnosis."""
    if (
        diagnosis.evidence is None
        or diagnosis.p_unhealthy is None
        or diagnosis.verdict == "not_leaf"
    ):
        return None
    return evidence_map(photo, "", "unhealthy", diagnosis.p_unhealthy, diagnosis.evidence)


def lesion_map(photo: Image.Image, diagnosis: Diagnosis) -> Explanation:
    if (outline := diagnosis.outline) is None:
        raise LeafdemoError(NO_LEAF)
    mask, severity = outline.mask(photo.size), diagnosis.severity
    return Explanation(
        photo, "lesions", "lesions", "unhealthy", 1, mask, WHOLE_PHOTO, outline, severity
    )


def default_method(model: Model) -> str:
    return "evidence" if model.has_evidence else "gradcam"


def predict_with_target(
    model: Model, photo: Image.Image, label: str | None
) -> tuple[Prediction, str]:
    """Without a label, the target is the answer given."""
    prediction = predict(model, [photo])
    if label:
        return prediction, _target_named(model, label)
    (answer,) = verdicts(model, prediction)
    if answer.verdict == "not_leaf":
        raise LeafdemoError(NO_LEAF)
    if answer.p_unhealthy is None:
        return prediction, next(iter(answer.labels))
    return prediction, answer.symptom or ("healthy" if answer.p_unhealthy < 0.5 else "unhealthy")


def _target_named(model: Model, label: str) -> str:
    def plain(name: str) -> str:
        return name.casefold().replace("_", " ").strip()

    targets = model.postprocess.targets
    by_name = {plain(target): target for target in targets}
    if label in targets or plain(label) in by_name:
        return label if label in targets else by_name[plain(label)]
    near = [target for name, target in by_name.items() if plain(label) in name]
    near = near[:8] or get_close_matches(label, targets) or targets[:14]
    raise LeafdemoError(f"{model.name} has no class '{label}'. It has: {'; '.join(near)}.")
