"""The current photo, crop and model. They exist once, for all tabs."""

from dataclasses import dataclass
from pathlib import Path

from leafdemo.system.files import printable, remove
from leafdemo.workspace import photos
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import Connection, WorkspaceError, prefer, preferences
from leafdemo.workspace.workspace import Workspace

MAX_LEAVES = 24


@dataclass(frozen=True)
class Current:
    plant: list[Photo]  # several, if they are leaves of one plant
    photo: Photo | None  # the one of those that is shown
    crop: str
    model: str  # empty for the server's default


def read(db: Connection) -> Current:
    chosen = preferences(db)
    plant = photos.find(db, chosen.get("plant", ()))
    shown = next((p for p in plant if p.id == chosen.get("photo")), plant[-1] if plant else None)
    return Current(plant, shown, chosen.get("crop", ""), chosen.get("model", ""))


def take_file(
    workspace: Workspace, file: Path, same_plant: bool = False, crop: str | None = None
) -> Photo:
    """Moves a file of the workspace's into the store, as the current photo.

    A `crop` goes with this photo alone, as an example's does. Without one, the person's own holds.
    """
    photo_id = photos.new_id()
    photo = Photo(photo_id, None, printable(file.name), photos.owned_path(photo_id))
    (workspace.folder / photos.FOLDER).mkdir(exist_ok=True)
    file.replace(workspace.folder / photo.path)
    try:
        with workspace.store.writing() as db:
            earlier = [own.id for own in read(db).plant] if same_plant else []
            if len(earlier) >= MAX_LEAVES:
                raise too_many_leaves()
            photos.insert(db, photo)
            if not earlier:
                prefer(db, crop=crop or preferences(db).get("own_crop", ""))
            dropped = _set_plant(db, [*earlier, photo_id], photo_id)
    except BaseException:
        remove(workspace.folder / photo.path)
        raise
    workspace.remove_files(dropped)
    return photo


def choose_crop(workspace: Workspace, crop: str) -> None:
    workspace.store.prefer(crop=crop, own_crop=crop)


def too_many_leaves() -> WorkspaceError:
    return WorkspaceError(
        "A plant takes up to {limit} photos. The Survey tab takes thousands.", limit=MAX_LEAVES
    )


def show(workspace: Workspace, photo_id: str) -> None:
    """One of the plant's leaves, or else a collection's photo, with its crop, in their place."""
    with workspace.store.writing() as db:
        if not (found := photos.find(db, [photo_id])):
            raise WorkspaceError("That photo has been deleted.")
        plant = [photo.id for photo in read(db).plant]
        if photo_id not in plant:
            plant = [photo_id]
            prefer(db, crop=found[0].crop)
        dropped = _set_plant(db, plant, photo_id)
    workspace.remove_files(dropped)


def put_away(workspace: Workspace, photo_id: str) -> None:
    """A collection's photo stays there; any other is deleted."""
    with workspace.store.writing() as db:
        dropped = _set_plant(db, [p.id for p in read(db).plant if p.id != photo_id], None)
    workspace.remove_files(dropped)


def _set_plant(db: Connection, plant: list[str], shown: str | None) -> list[Photo]:
    """Returns the photos that nothing holds any more."""
    prefer(db, plant=plant, photo=shown)
    loose = map(photos.from_row, db.execute("SELECT * FROM photos WHERE collection IS NULL"))
    dropped = [photo for photo in loose if photo.id not in plant]
    db.executemany("DELETE FROM photos WHERE id = ?", [[photo.id] for photo in dropped])
    return dropped
