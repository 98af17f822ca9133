"""Runs several models over a data set, decoding each photo once, and compares them."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from leafdemo.data import fingerprints
from leafdemo.data.dataset import Dataset, DatasetError, Sample, Skipped, read_split
from leafdemo.diagnosis.pipeline import diagnose_photos, load_batches, warm_up
from leafdemo.diagnosis.wording import all_of
from leafdemo.evaluation.matching import match_classes
from leafdemo.evaluation.metrics import mcnemar
from leafdemo.evaluation.scorecard import ALL, SCORE_TITLES, Answer, Scorecard
from leafdemo.models.model import Model
from leafdemo.photos.loading import PhotoError
from leafdemo.system.parallel import Progress, no_progress
from leafdemo.system.spreadsheets import as_csv

SIGNIFICANCE = 0.05


class AllSeenError(DatasetError):
    """No photo is left that the models were not trained on."""


@dataclass(frozen=True)
class Difference:
    """A paired test of two models on the photos that count for one score."""

    score: str
    first: str
    second: str
    only_first_right: int
    only_second_right: int
    p_value: float

    @property
    def better_and_worse(self) -> tuple[str, str]:
        ahead = self.only_first_right >= self.only_second_right
        return (self.first, self.second) if ahead else (self.second, self.first)

    def __str__(self) -> str:
        counts = sorted((self.only_first_right, self.only_second_right), reverse=True)
        better, worse = self.better_and_worse
        finding = (
            f"{better} beats {worse} beyond chance"
            if self.p_value < SIGNIFICANCE
            else f"the difference between {better} and {worse} could be chance"
        )
        return (
            f"{SCORE_TITLES[self.score]}: {finding} "
            f"(alone right: {counts[0]} against {counts[1]}; p = {self.p_value:.2g})."
        )


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    split: str
    cards: list[Scorecard]
    left_out: int = 0  # photos that a model was trained on; no model is scored on those

    def titled(self, titles: Sequence[str]) -> "Evaluation":
        """With its models called otherwise."""
        pairs = zip(self.cards, titles, strict=True)
        return replace(self, cards=[replace(card, model=title) for card, title in pairs])

    def differences(self) -> list[Difference]:
        found = []
        for first, second in combinations(self.cards, 2):
            for score in (name for name in first.outcomes if name in second.outcomes):
                counted = first.outcomes[score][0]
                a, b = first.outcomes[score][1][counted], second.outcomes[score][1][counted]
                alone = int((a & ~b).sum()), int((b & ~a).sum())
                found.append(Difference(score, first.model, second.model, *alone, mcnemar(a, b)))
        return found

    def conclusions(self) -> list[str]:
        """The differences that are beyond chance, a sentence for each pair of models."""
        scores: dict[tuple[str, str], list[str]] = {}
        for difference in self.differences():
            if difference.p_value < SIGNIFICANCE:
                title = SCORE_TITLES[difference.score].lower()
                scores.setdefault(difference.better_and_worse, []).append(title)
        found = [f"{a} beats {b} on {all_of(titles)}." for (a, b), titles in scores.items()]
        which = "Any other" if found else "Any"
        return [*found, f"{which} difference could be chance on this many photos."]

    def disagreements(self) -> list[tuple[Sample, dict[str, str]]]:
        """Photos on which the models that can be scored differ, with what each of them said."""
        cards = [card for card in self.cards if card.outcomes]
        by_health = all(card.matching.config.tells_health for card in cards)
        said = [
            [answer.top_answer or "" for answer in card.answers]
            if by_health
            else [own for _, own in card.true_and_said()]
            for card in cards
        ]
        return [
            (sample, {card.model: own for card, own in zip(cards, answers, strict=True)})
            for sample, *answers in zip(self.dataset.samples, *said, strict=True)
            if len(set(answers)) > 1
        ]

    def cautions(self) -> list[str]:
        notes = []
        for card in self.cards:
            if card.trained_on:
                notes.append(
                    f"{card.model} was trained on {card.trained_on} of these "
                    f"{len(card.answers) + self.left_out} photos, which are left out."
                )
            if card.trained_on is None:
                notes.append(
                    f"What {card.model} was trained on is not known; it may be these photos."
                )
            if not card.outcomes:
                notes.append(
                    f"{card.model} cannot be scored: its classes do not match these labels."
                )
            elif unknown := card.unknown_classes():
                more = f" and {len(unknown) - 6} more" if len(unknown) > 6 else ""
                notes.append(
                    f"{card.model} has no class of its own for: {', '.join(unknown[:6])}{more}."
                )
        if skipped := self.dataset.skipped:
            notes.append(f"Files left out: {len(skipped)}, such as {skipped[0]}.")
        return notes

    def to_json(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset.name,
            "split": self.split,
            "left_out": self.left_out,
            "models": [card.to_json() for card in self.cards],
            "differences": [asdict(difference) for difference in self.differences()],
            "cautions": self.cautions(),
            "skipped": [asdict(skipped) for skipped in self.dataset.skipped],
        }

    def scores_csv(self) -> str:
        rows = [
            [card.model, source, name, score.value, score.low, score.high, score.n]
            for card in self.cards
            for source, scores in card.scores.items()
            for name, score in scores.items()
        ]
        return as_csv([["model", "source", "score", "value", "low", "high", "photos"], *rows])

    def answers_csv(self) -> str:
        rows = []
        for card in self.cards:
            for sample, answer in zip(self.dataset.samples, card.answers, strict=True):
                photo = self.dataset.file_name(sample), "; ".join(sample.labels)
                said = answer.verdict, answer.top_answer, answer.p_unhealthy, answer.top_label
                rows.append([*photo, card.model, *said])
        header = ["file", "labels", "model", "verdict", "top_answer", "p_unhealthy", "top_label"]
        return as_csv([header, *rows])


def evaluate_models(
    models: Sequence[Model],
    dataset: Dataset,
    split: str | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    split, samples = _choose(dataset, split)
    matchings = [match_classes(model.config, dataset) for model in models]
    for model in models:
        warm_up(model)
    answers: list[list[Answer]] = [[] for _ in models]
    seconds = [0.0] * len(models)
    seen, left_out = [0] * len(models), 0
    scored, skipped, remaining = [], [], iter(samples)
    for batch in load_batches(models, (sample.path for sample in samples)):
        photos = []
        for sample, photo in zip(islice(remaining, len(batch)), batch, strict=True):
            if isinstance(photo, PhotoError):
                skipped.append(Skipped(dataset.file_name(sample), str(photo)))
                continue
            fingerprint = fingerprints.as_array([fingerprints.fingerprint(photo)])
            known = [_has_seen(model, fingerprint) for model in models]
            seen = [count + own for count, own in zip(seen, known, strict=True)]
            if any(known):
                left_out += 1
            else:
                scored.append(sample)
                photos.append(photo)
        for number, model in enumerate(models if photos else ()):
            started = time.perf_counter()
            diagnoses = diagnose_photos(model, photos)
            seconds[number] += time.perf_counter() - started
            answers[number] += [Answer.of(diagnosis, matchings[number]) for diagnosis in diagnoses]
        progress(len(scored) + len(skipped) + left_out, len(samples))
    if left_out and not scored:
        names = " or ".join(model.name for model, count in zip(models, seen, strict=True) if count)
        raise AllSeenError(
            f"{names} was trained on all {left_out:,} of these photos, so none is left to score "
            "it fairly. Use other photos."
        )
    if not scored:
        raise DatasetError(f"No photo in {dataset.name} can be read: {skipped[0].reason}.")

    dataset = dataset.keeping(scored, skipped)
    cards = [
        Scorecard(model.name, dataset, matching, own, spent, None if model.seen is None else count)
        for model, matching, own, spent, count in zip(
            models, matchings, answers, seconds, seen, strict=True
        )
    ]
    return Evaluation(dataset, split, cards, left_out)


def _choose(dataset: Dataset, wanted: str | None) -> tuple[str, Sequence[Sample]]:
    if wanted == ALL or (wanted is None and not dataset.split("test")):
        return ALL, dataset.samples
    split = read_split(wanted or "test")
    if split is None or not dataset.split(split):
        present = sorted({sample.split for sample in dataset.samples if sample.split})
        raise DatasetError(
            f"{dataset.name} has no split '{wanted}'. Choose from: {', '.join([*present, ALL])}."
        )
    return split, dataset.split(split)


def _has_seen(model: Model, fingerprint: np.ndarray) -> bool:
    if model.seen is None:
        return False
    differing = np.bitwise_count(model.seen.view(np.uint64) ^ fingerprint.view(np.uint64)).sum(1)
    return bool(differing.min(initial=256) <= fingerprints.NEAR_BITS)
