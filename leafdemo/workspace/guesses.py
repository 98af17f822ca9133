"""What models have said of a collection's photos. It is kept apart from what people have said."""

import json
from collections.abc import Iterable
from dataclasses import fields

from leafdemo.diagnosis.answer import Diagnosis, ranked
from leafdemo.diagnosis.crops import for_crop
from leafdemo.diagnosis.pipeline import BATCH, diagnose_files
from leafdemo.models.config import ModelConfig
from leafdemo.models.model import Model
from leafdemo.photos.loading import PhotoError
from leafdemo.system.parallel import Progress
from leafdemo.workspace import photos
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import Connection, Store

UNREADABLE = "unreadable"
_KEPT = [field.name for field in fields(Diagnosis) if field.compare and field.name != "labels"]


def verdict_facet(model: str) -> str:
    """`model` is its identity, here and below."""
    return f"verdict {model}"


def guess_missing(store: Store, collection: str, model: Model, progress: Progress) -> None:
    """Saved as it goes, so that it can be stopped, and goes on where it was."""
    with store.reading() as db:
        rows = db.execute(
            "SELECT * FROM photos WHERE collection = ? AND position NOT IN "
            "(SELECT position FROM guesses WHERE model = ?) ORDER BY position",
            [collection, model.identity],
        )
        missing = [photos.from_row(row) for row in rows]
    results = diagnose_files(model, (store.folder / p.path for p in missing), severity=True)
    unsaved = []
    for done, pair in enumerate(zip(missing, results, strict=True), 1):
        unsaved.append(pair)
        if len(unsaved) == BATCH or done == len(missing):
            save(store, model, unsaved)
            unsaved.clear()
            progress(done, len(missing))


def save(
    store: Store, model: Model, results: Iterable[tuple[Photo, Diagnosis | PhotoError]]
) -> None:
    with store.writing() as db:
        for photo, result in results:
            put(db, photo, model.identity, model.config, result)


def put(
    db: Connection, photo: Photo, model: str, config: ModelConfig, result: Diagnosis | PhotoError
) -> None:
    saved: dict[str, object]
    if isinstance(result, PhotoError):
        verdict, saved = UNREADABLE, {"error": str(result)}
    else:
        verdict, saved = result.verdict or "", {name: getattr(result, name) for name in _KEPT}
        saved |= {"labels": [float(f"{result.labels[label]:.4g}") for label in config.labels]}
    cursor = db.execute(
        "INSERT OR IGNORE INTO guesses SELECT position, ?, ? FROM photos WHERE id = ?",
        [model, json.dumps(saved), photo.id],
    )
    if cursor.rowcount:  # else it has been deleted, or guessed, meanwhile
        db.execute(
            "INSERT INTO facets SELECT collection, ?, ?, position FROM photos WHERE id = ?",
            [verdict_facet(model), verdict, photo.id],
        )


def of(
    db: Connection, some: Iterable[Photo], model: str, config: ModelConfig
) -> dict[str, Diagnosis | PhotoError]:
    """By photo id, each on the crop that its photo now has."""
    found: dict[str, Diagnosis | PhotoError] = {}
    for photo in some:
        row = db.execute(
            "SELECT diagnosis FROM guesses WHERE position = ? AND model = ?",
            [photo.position, model],
        ).fetchone()
        if row is None:
            continue
        saved = json.loads(row[0])
        if "error" in saved:
            found[photo.id] = PhotoError(saved["error"])
        else:
            saved["labels"] = ranked(zip(config.labels, saved["labels"], strict=True))
            saved |= {name: tuple(saved[name]) for name in ("advice", "other_symptoms")}
            found[photo.id] = for_crop(config, Diagnosis(**saved), photo.crop)
    return found


def forget(db: Connection, model: str) -> None:
    db.execute("DELETE FROM guesses WHERE model = ?", [model])
    db.execute("DELETE FROM facets WHERE facet = ?", [verdict_facet(model)])


def forget_failures(db: Connection) -> None:
    """A file that could not be read may be back, as when a drive is plugged in again."""
    db.execute("DELETE FROM guesses WHERE diagnosis LIKE '{\"error\"%'")
    db.execute("DELETE FROM facets WHERE facet LIKE 'verdict %' AND value = ?", [UNREADABLE])


def as_labels(diagnosis: Diagnosis | PhotoError | None) -> tuple[str, ...]:
    """The classes that a definite answer stands for."""
    if not isinstance(diagnosis, Diagnosis) or diagnosis.verdict in (None, "unsure"):
        return ()
    if diagnosis.disease and not diagnosis.other_symptoms:
        return (f"{diagnosis.crop}: {diagnosis.disease}",)
    return diagnosis.shown_symptoms or (str(diagnosis.verdict),)
