"""Brings photos into a collection. An import is noted first, so it goes on after a restart."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import batched, count
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from PIL import Image

from leafdemo.data.dataset import MAX_PHOTOS, Dataset, DatasetError, Sample, Skipped
from leafdemo.data.fingerprints import fingerprint
from leafdemo.data.opening import HUB_PHOTOS, Opener
from leafdemo.data.questions import LabelQuestion, NoLabelsError
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import BATCH, diagnose_photos
from leafdemo.errors import LeafdemoError
from leafdemo.labels.reader import read_label
from leafdemo.models.config import Frozen
from leafdemo.models.model import Model
from leafdemo.photos.formats import is_photo
from leafdemo.photos.loading import THUMBNAIL_SIDE, WORKING_SIDE, PhotoError, fitted, load_photo
from leafdemo.photos.metadata import read_metadata
from leafdemo.survey.places import DateQuestion, Place, places_of
from leafdemo.system import archives
from leafdemo.system.files import list_files, name_within, new_folder, remove
from leafdemo.system.parallel import Progress, in_parallel
from leafdemo.workspace import collections, guesses, photos
from leafdemo.workspace.collections import Class
from leafdemo.workspace.photos import Facts, Photo
from leafdemo.workspace.store import Connection, WorkspaceError
from leafdemo.workspace.workspace import Workspace

SAVED_AT_ONCE = 64
# A longer trip is brought in first, so that its diagnosis can be paused and its photos browsed.
DIAGNOSED_ON_ARRIVAL = 500


class Obstacle(Frozen):
    """Why an import stands still: a failure, or a question whose answer goes into `field`."""

    message: str
    values: dict[str, Any] = {}  # noqa: RUF012
    field: Literal["label_column", "date_order"] | None = None
    choices: tuple[str, ...] = ()


class Import(Frozen):
    id: str
    collection: str
    kind: Literal["upload", "folder", "hub"]
    source: str = ""  # a path or a Hub id; uploads lie in the inbox
    hub_photos: int = HUB_PHOTOS
    label: str = ""  # for all of its photos
    crop: str = ""
    scouting: bool = False  # then folders are plots, and labels are taken only if they are plain
    label_column: str | None = None
    date_order: str | None = None
    obstacle: Obstacle | None = None


def pending(db: Connection, collection: str) -> list[Import]:
    rows = db.execute(
        "SELECT request FROM imports WHERE collection = ? ORDER BY rowid", [collection]
    )
    return [Import.model_validate_json(request) for (request,) in rows]


def note(db: Connection, request: Import) -> None:
    collections.get(db, request.collection)
    row = request.id, request.collection, request.model_dump_json()
    db.execute("INSERT OR REPLACE INTO imports VALUES (?, ?, ?)", row)


def dismiss(workspace: Workspace, request: Import) -> None:
    with workspace.store.writing() as db:
        db.execute("DELETE FROM imports WHERE id = ?", [request.id])
    remove(workspace.inbox(request.id))


def carry_out(
    workspace: Workspace, request: Import, progress: Progress, model: Model | None = None
) -> None:
    """A `model` guesses at each photo while it is decoded anyway."""
    try:
        found = _read(workspace, request, progress)
        if model and (len(found.files) > DIAGNOSED_ON_ARRIVAL or model.input_side > WORKING_SIDE):
            model = None
        _add(workspace, request, found, model, progress)
    except LabelQuestion as asked:
        obstacle = Obstacle(
            message=asked.question, field="label_column", choices=tuple(asked.choices)
        )
    except DateQuestion as asked:
        obstacle = _obstacle(asked, field="date_order", choices=asked.choices)
    except LeafdemoError as error:
        obstacle = _obstacle(error)
    else:
        return dismiss(workspace, request)
    with workspace.store.writing() as db:
        if request in pending(db, request.collection):
            note(db, request.model_copy(update={"obstacle": obstacle}))


def _obstacle(error: LeafdemoError, **question: Any) -> Obstacle:
    return Obstacle(message=error.template, values=error.values, **question)


@dataclass(frozen=True)
class _Found:
    files: dict[str, Path]  # every photo, by the name that it will have
    labelled: Dataset | None


def _read(workspace: Workspace, request: Import, progress: Progress) -> _Found:
    inbox = workspace.inbox(request.id)
    limits = request.hub_photos, workspace.room(), workspace.hub_token
    opener = Opener(inbox / "fetched", request.label_column, *limits, progress)
    if request.kind == "hub":
        dataset = opener.hub(request.source)
        return _Found({name_within(s.path, dataset.root): s.path for s in dataset.samples}, dataset)

    source = Path(request.source).expanduser().resolve()
    if request.kind == "upload":
        source = _arranged(list_files(inbox / "sent"), inbox, workspace.room(), progress)
    elif source.suffix.lower() == ".zip" and source.is_file():
        source = _arranged([source], inbox, workspace.room(), progress)
    elif not source.exists():
        raise WorkspaceError("There is no folder or file {path}.", path=request.source)
    labelled = None if request.label else _labels(opener, source, request.scouting)
    root = labelled.root if labelled else source if source.is_dir() else source.parent
    # A folder's own name counts, as it may be a plot's or a date.
    top = (
        root
        if root.parent.is_relative_to(inbox / "fetched") or root.parent == inbox
        else root.parent
    )
    files = {name_within(path, top): path for path in list_files(root) if is_photo(path)}
    if not files:
        raise WorkspaceError("There are no photos in what you chose.")
    return _Found(files, labelled)


def _labels(opener: Opener, source: Path, scouting: bool) -> Dataset | None:
    try:
        dataset = opener.anywhere(source)
    except DatasetError as error:
        if scouting or isinstance(error, NoLabelsError):
            return None
        raise
    plain = all(reading.health != "unknown" for reading in dataset.readings.values())
    return dataset if plain or not scouting else None


def _arranged(sent: list[Path], inbox: Path, room: int, progress: Progress) -> Path:
    """One folder, in which each zip has a folder of its own and no file replaces another."""
    folder = inbox / "files"
    if not folder.exists():
        with new_folder(folder) as draft:
            for path in sent:
                uploaded = path.is_relative_to(inbox)
                # Each upload lies under a number, in any folders that it came in.
                name = Path(*path.relative_to(inbox).parts[2:]) if uploaded else Path(path.name)
                if path.suffix.lower() == ".zip":
                    (target := _free(draft / name.with_suffix(""))).mkdir(parents=True)
                    archives.unpack(path, target, room, progress=progress)
                    room -= sum(file.stat().st_size for file in list_files(target))
                else:
                    _link(path, _free(draft / name))
        remove(inbox / "sent")
    inside = list(folder.iterdir())
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _numbered(name: str) -> Iterator[str]:
    yield name
    path = PurePosixPath(name)
    yield from (str(path.with_name(f"{path.stem} ({n}){path.suffix}")) for n in count(2))


def _free(path: Path) -> Path:
    return next(
        free for name in _numbered(path.name) if not (free := path.with_name(name)).exists()
    )


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # a memory stick's file system has no links
        shutil.copyfile(source, target)


def _add(
    workspace: Workspace, request: Import, found: _Found, model: Model | None, progress: Progress
) -> None:
    with workspace.store.reading() as db:
        if collections.get(db, request.collection).size + len(found.files) > MAX_PHOTOS:
            raise WorkspaceError("A collection holds at most {limit} photos.", limit=MAX_PHOTOS)
    dataset = found.labelled
    samples = {sample.path: sample for sample in dataset.samples} if dataset else {}
    readings = dataset.readings if dataset else {}
    if request.label:
        samples = {path: Sample(path, (request.label,)) for path in found.files.values()}
        readings = {request.label: read_label(request.label)}
    metadata = {name: read_metadata(path) for name, path in found.files.items()}
    taken = {name: own.taken for name, own in metadata.items()}
    no_plots = {*readings, dataset.root.name} if dataset and not request.scouting else ()
    places = places_of(taken, request.date_order, no_plots)
    diagnoses: dict[str, Diagnosis] = {}  # by photo id, until they are saved

    def described(name: str) -> Photo | Skipped:
        path = found.files[name]
        sample = samples.get(path) or Sample(path, ())
        facts = Facts(
            position=metadata[name].position,
            split=sample.split,
            source=sample.source,
            stated=sample.stated,
        )
        try:
            image = load_photo(path)
        except PhotoError as error:
            return Skipped(name, str(error))
        owned = path.is_relative_to(workspace.inbox(request.id))
        photo = _stored(workspace, path, image, facts, owned)
        if model:
            diagnoses[photo.id] = diagnose_photos(model, [image], severity=True)[0]
        return _placed(replace(photo, name=name, labels=sample.labels), request, places[name])

    results, done = in_parallel(described, found.files), 0
    left_out = (
        [s for s in dataset.skipped if not is_photo(dataset.root / s.file)] if dataset else []
    )
    for batch in batched(results, BATCH if model else SAVED_AT_ONCE):
        _save(workspace, request, [*batch, *left_out], readings)
        if model:
            guessed = [(p, diagnoses.pop(p.id)) for p in batch if isinstance(p, Photo)]
            guesses.save(workspace.store, model, guessed)
        done, left_out = done + len(batch), []
        progress(done, len(found.files))


def _stored(
    workspace: Workspace, path: Path, image: Image.Image, facts: Facts, owned: bool
) -> Photo:
    """Its files come before its row, so that no row is ever without them."""
    photo_id = photos.new_id()
    facts = replace(facts, fingerprint=fingerprint(image), size=image.info["full_size"])
    photo = Photo(photo_id, None, "", photos.owned_path(photo_id) if owned else path, facts)
    (workspace.folder / photos.FOLDER).mkdir(exist_ok=True)
    fitted(image, THUMBNAIL_SIDE).save(workspace.folder / photo.thumbnail, "JPEG", quality=80)
    if owned:
        _link(path, workspace.folder / photo.path)
    return photo


def _placed(photo: Photo, request: Import, place: Place) -> Photo:
    labeller: photos.Labeller = "person" if request.label else "files"
    return replace(
        photo,
        collection=request.collection,
        labelled_by=labeller if photo.labels else "",
        plot=place.plot,
        date=place.date.isoformat() if place.date else "",
        crop=request.crop,
    )


def _save(
    workspace: Workspace, request: Import, batch: list[Photo | Skipped], readings: dict
) -> None:
    unsaved = [item for item in batch if isinstance(item, Photo)]
    try:
        with workspace.store.writing() as db:
            collections.get(db, request.collection)
            known, saved = collections.classes(db, request.collection), set()
            for item in batch:
                if isinstance(item, Skipped):
                    row = request.collection, item.file, item.reason
                    db.execute("INSERT OR REPLACE INTO skipped VALUES (?, ?, ?)", row)
                elif name := _name_for(db, item):
                    labels = {collections.spelled_as_known(own, known): own for own in item.labels}
                    for label in labels.keys() - known.keys():
                        known[label] = Class(readings[labels[label]])
                        collections.put_class(db, request.collection, label, known[label])
                    photos.insert(db, replace(item, name=name, labels=tuple(sorted(labels))))
                    saved.add(item.id)
            collections.changed(db, request.collection)
        unsaved = [photo for photo in unsaved if photo.id not in saved]
    finally:
        with suppress(OSError):
            workspace.remove_files(unsaved)


def _name_for(db: Connection, photo: Photo) -> str | None:
    """None if this very photo is there already. Phones reuse names, so another gets a number."""
    for name in _numbered(photo.name):
        query = "SELECT * FROM photos WHERE collection = ? AND name = ?"
        if (row := db.execute(query, [photo.collection, name]).fetchone()) is None:
            break
        if photos.from_row(row).facts.fingerprint == photo.facts.fingerprint:
            return None
    return name
