"""One answer for several leaves of a plant."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.crops import for_crop
from leafdemo.models.config import ModelConfig


@dataclass(frozen=True)
class Plant:
    answer: Diagnosis  # of the leaf that speaks for the most
    photos: list[Diagnosis]  # in the order given, on the plant's crop
    # The diseased leaves by what they show, the commonest first. All but the first dissent.
    findings: list[list[Diagnosis]]

    @property
    def leaves(self) -> list[Diagnosis]:
        return [photo for photo in self.photos if photo.verdict != "not_leaf"]

    @property
    def unhealthy(self) -> int:
        return sum(map(len, self.findings))


def combine_leaves(config: ModelConfig, photos: Sequence[Diagnosis], crop: str | None) -> Plant:
    """Healthy leaves do not outvote a clearly diseased one, nor does one diseased leaf the rest."""
    sure_crops = Counter(p.seen_crop for p in photos if p.sure_of_crop and p.verdict != "not_leaf")
    crop = crop or max(sure_crops, key=sure_crops.__getitem__, default=None)
    photos = [for_crop(config, photo, crop) for photo in photos]

    alike: dict[tuple[str | None, str | None], list[Diagnosis]] = {}
    for leaf in sorted(photos, key=lambda leaf: -(leaf.p_unhealthy or 0)):
        if leaf.verdict == "unhealthy":
            alike.setdefault((leaf.symptom, leaf.disease), []).append(leaf)
    findings = sorted(alike.values(), key=lambda leaves: (not leaves[0].symptom, -len(leaves)))
    if findings:
        lead = max(findings[0], key=lambda leaf: max(leaf.diseases.values(), default=0))
    else:
        order = ("unsure", "healthy", None, "not_leaf")
        lead = min(photos, key=lambda photo: order.index(photo.verdict))

    leaves = [photo for photo in photos if photo.verdict != "not_leaf"] or photos
    answer = replace(
        lead,
        advice=tuple(dict.fromkeys(sentence for leaf in leaves for sentence in leaf.advice)),
        unfamiliar=any(leaf.unfamiliar for leaf in leaves),
    )
    return Plant(answer, photos, findings)
