"""A collection as the rest of leafdemo takes it: as a data set, a survey or a zip."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path, PurePosixPath

import numpy as np

from leafdemo.data.dataset import Dataset, DatasetError, Sample, Skipped
from leafdemo.data.inspection import Inspection, duplicate_groups
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.evaluation.suspects import embeddings_of, rank_suspects
from leafdemo.labels.reader import combine, read_label
from leafdemo.models.config import ModelConfig
from leafdemo.models.model import Model
from leafdemo.photos.loading import PhotoError, load_photo
from leafdemo.survey.tallies import Entry, Survey
from leafdemo.system.parallel import Progress, in_parallel
from leafdemo.system.spreadsheets import as_csv
from leafdemo.workspace import collections, guesses
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import Store, WorkspaceError

EXPORTED_SIDE = 720
Guessed = Mapping[str, Diagnosis | PhotoError]  # by photo id


def guessed(store: Store, collection: str, model: str, config: ModelConfig) -> Guessed:
    with store.reading() as db:
        return guesses.of(db, collections.matching(db, collection), model, config)


def as_inspection(store: Store, collection: str, filling: Guessed | None = None) -> Inspection:
    """Its labelled photos. A model's guesses label the others only if they are given."""
    with store.reading() as db:
        name, every = collections.get(db, collection).name, collections.matching(db, collection)
        readings = {
            own: entry.reading for own, entry in collections.classes(db, collection).items()
        }
        skipped = collections.skipped(db, collection)
    by_meaning = {(r.meaning, r.diseases): own for own, r in readings.items()}
    samples, sizes = [], []
    for photo in every:
        labels = photo.labels
        if not labels and filling:
            said = {own: read_label(own) for own in guesses.as_labels(filling.get(photo.id))}
            labels = tuple(by_meaning.get((r.meaning, r.diseases), own) for own, r in said.items())
            readings = said | readings
        if labels:
            samples.append(_sample(store, photo, labels, readings))
            sizes.append(photo.facts.size)
        else:
            skipped.append(Skipped(photo.name, "no label"))
    if not samples:
        raise DatasetError(f"No photo in {name} has a label yet. Label them in the editor.")
    used = {label: readings[label] for sample in samples for label in sample.labels}
    dataset = Dataset(name, store.folder, tuple(samples), used, tuple(skipped))
    return Inspection(dataset, sizes, duplicate_groups(samples))


def _sample(store: Store, photo: Photo, labels: tuple[str, ...], readings: dict) -> Sample:
    facts, stated = photo.facts, photo.facts.stated
    read = combine(readings[label] for label in labels)
    # An index states each photo's health itself, until a person says otherwise.
    if stated and (photo.labelled_by != "files" or read.meaning not in (stated.meaning, "unknown")):
        stated = replace(read, crop=read.crop or stated.crop)
    path = store.folder / photo.path
    return Sample(path, labels, facts.split, facts.source, stated, facts.fingerprint, photo.name)


def as_survey(store: Store, collection: str, model: str, said: Guessed) -> Survey:
    """Of the photos that the model has answered for so far."""
    with store.reading() as db:
        farm, classes = collections.get(db, collection).farm, collections.classes(db, collection)
        every, skipped = collections.matching(db, collection), collections.skipped(db, collection)
        notes = collections.plot_notes(db, collection)
    entries = []
    for photo in every:
        diagnosis = said.get(photo.id)
        if isinstance(diagnosis, PhotoError):
            skipped.append(Skipped(photo.name, str(diagnosis)))
        elif diagnosis:
            read = combine(classes[label].reading for label in photo.labels)
            checked = photo.labelled_by == "person" and read.health != "unknown"
            if checked and photo.crop and read.health == "unhealthy" and not read.diseases:
                read = replace(read, crop=photo.crop)
            diagnosis = replace(diagnosis, labels={})
            day = date.fromisoformat(photo.date) if photo.date else None
            place = photo.plot, day, photo.facts.position
            entries.append(
                Entry(
                    photo.name,
                    store.folder / photo.path,
                    diagnosis,
                    *place,
                    read if checked else None,
                )
            )
    return Survey(model, entries, skipped, farm, notes)


def save_labelled(store: Store, collection: str, said: Guessed, archive: Path) -> None:
    """Reduced and without positions. Its label file says who gave each label."""
    with store.reading() as db:
        every = collections.matching(db, collection)
    labels = {photo.id: photo.labels or guesses.as_labels(said.get(photo.id)) for photo in every}
    chosen = [photo for photo in every if labels[photo.id]]
    if not chosen:
        raise WorkspaceError("No photo has a label yet. Check some photos first.")
    rows: list[list[object]] = [["file", "labels", "labelled_by", "split"]]
    images = in_parallel(lambda photo: load_photo(store.folder / photo.path, EXPORTED_SIDE), chosen)
    with zipfile.ZipFile(archive, "w") as zipped:
        for number, (photo, image) in enumerate(zip(chosen, images, strict=True), 1):
            name = f"photos/{number:04}-{PurePosixPath(photo.name).stem}.jpg"
            with zipped.open(name, "w") as file:
                image.save(file, "JPEG", quality=92)
            rows.append(
                [name, ";".join(labels[photo.id]), photo.labelled_by or "model", photo.facts.split]
            )
        zipped.writestr("labels.csv", as_csv(rows))


def find_suspects(
    store: Store, collection: str, model: Model, progress: Progress
) -> dict[str, str]:
    """The suggested class by photo id, the likeliest mistake first. Embeddings are kept."""
    with store.reading() as db:
        labelled = [photo for photo in collections.matching(db, collection) if photo.labels]
        rows = db.execute(
            "SELECT id, embedding FROM embeddings JOIN photos USING (position) "
            "WHERE collection = ? AND model = ?",
            [collection, model.identity],
        )
        known = {photo: np.frombuffer(blob, np.float16) for photo, blob in rows}
    missing = [photo for photo in labelled if photo.id not in known]
    fresh = {}
    try:
        paths = (store.folder / photo.path for photo in missing)
        for done, (photo, one) in enumerate(
            zip(missing, embeddings_of(model, paths), strict=True), 1
        ):
            if one is not None:
                fresh[photo.id] = one
            progress(done, len(missing))
    finally:
        with store.writing() as db:
            db.executemany(
                "INSERT OR IGNORE INTO embeddings SELECT position, ?, ? FROM photos WHERE id = ?",
                [(model.identity, one.tobytes(), photo) for photo, one in fresh.items()],
            )
    known |= fresh
    judged = [photo for photo in labelled if photo.id in known]
    if not judged:
        return {}
    suspects = rank_suspects(np.stack([known[p.id] for p in judged]), [p.labels for p in judged])
    return {judged[position].id: suggested for position, suggested in suspects}
