"""The crop, and the diseases that follow from it. Only a named or a sure crop gets one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from leafdemo.diagnosis.answer import CropDoubt, Diagnosis, ranked
from leafdemo.labels.reader import Reading, nearest_crop, read_crop
from leafdemo.models.config import ModelConfig

ANOTHER_CROP = "another crop"
WORTH_ASKING = 0.4
# The least zero-shot probability with which the second look must back the trained guess. Both
# can take a stranger's okra for grape, so a photo that is unlike the training photos needs more.
BACKING, STRANGERS_BACKING = 0.3, 0.9
CANDIDATES = 3
LEAST_CANDIDATE = 0.05


def recognise(
    config: ModelConfig, diagnosis: Diagnosis, zero_shot: dict[str, float] | None, similarity: float
) -> Diagnosis:
    """A trained head knows only its own crops, and takes any other for one of them."""
    trained: dict[str | None, float] = defaultdict(float)
    for label, p in diagnosis.labels.items():
        trained[config.labels[label].crop] += p
    crop, p = max(trained.items(), key=lambda pair: pair[1])
    if len(config.known_crops) < 2:  # it would name its one crop for every photo
        return diagnosis
    if zero_shot is None or config.second_look is None:
        sure = p >= config.calibration.sure_of_crop and not diagnosis.unfamiliar
    else:
        least = BACKING if similarity >= config.second_look.skip_similarity else STRANGERS_BACKING
        sure = p >= config.calibration.sure_of_crop and zero_shot.get(crop or "", 0) >= least
        if not sure:
            # An even floor stands for the crops that the trained head has no class for.
            both = {name: own * (trained[name] + 0.2) for name, own in zero_shot.items()}
            crop = max(both, key=both.__getitem__)
            p = both[crop] / max(sum(both.values()), 1e-30)
    seen = crop if p >= WORTH_ASKING else None
    return replace(diagnosis, seen_crop=seen, sure_of_crop=sure and seen is not None)


def for_crop(config: ModelConfig, diagnosis: Diagnosis, named: str | None) -> Diagnosis:
    """The same answer, supposing the crop that the user named, or none."""
    bare = replace(
        diagnosis, crop=None, diseases={}, candidates={}, suggested_crop=None, crop_doubt=None
    )
    if diagnosis.verdict in (None, "not_leaf"):
        return bare
    crop, suggested, doubt = _settle(config, diagnosis, (named or "").strip())
    answer = replace(bare, crop=crop, suggested_crop=suggested, crop_doubt=doubt)
    if crop is None or diagnosis.verdict == "healthy":
        return answer
    if (
        diagnosis.verdict == "unhealthy"
        and not doubt
        and (clear := _clear_diseases(config, answer))
    ):
        return replace(answer, diseases=clear)
    likeliest = list(_diseases(config, answer, lambda _: True).items())[:CANDIDATES]
    return replace(answer, candidates={name: p for name, p in likeliest if p >= LEAST_CANDIDATE})


def _settle(
    config: ModelConfig, diagnosis: Diagnosis, named: str
) -> tuple[str | None, str | None, CropDoubt | None]:
    """The crop, one to ask about, and what is wrong with the named one."""
    seen, sure = diagnosis.seen_crop, diagnosis.sure_of_crop
    if not named:
        return (seen, None, None) if sure else (None, seen, None)
    own = {crop.casefold(): crop for crop in config.known_crops}
    crop = own.get(named.casefold()) or read_crop(named)
    if crop is None:
        near = nearest_crop(named, config.known_crops)
        return (named, near, "misspelt") if near else (named, None, None)
    return (crop, seen, "contradicted") if sure and seen != crop else (crop, None, None)


def _clear_diseases(config: ModelConfig, answer: Diagnosis) -> dict[str, float]:
    """Those that show the symptom, so they never contradict it. A few diseases show none."""
    if answer.symptom:
        return _diseases(config, answer, lambda reading: answer.symptom in reading.symptoms)
    label, p = next(iter(answer.labels.items()))
    likeliest = config.labels[label]
    if p >= config.calibration.sure_of_symptom and not likeliest.symptoms:
        return _diseases(config, answer, lambda reading: reading == likeliest)
    return {}


def _diseases(
    config: ModelConfig, answer: Diagnosis, fits: Callable[[Reading], bool]
) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for label, p in answer.labels.items():
        reading = config.labels[label]
        if reading.crop == answer.crop and fits(reading) and p > 0:
            for disease in reading.diseases:
                weights[disease] += p
    return ranked((name, p / sum(weights.values())) for name, p in weights.items())
