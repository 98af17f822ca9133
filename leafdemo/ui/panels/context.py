"""The controls for the current photo, crop and model, which several tabs have."""

import shutil
from pathlib import Path

from leafdemo import hub
from leafdemo.data import examples
from leafdemo.diagnosis import wording
from leafdemo.diagnosis.crops import ANOTHER_CROP
from leafdemo.diagnosis.pipeline import warm_up
from leafdemo.errors import LeafdemoError
from leafdemo.heatmaps.pictures import DISPLAY_SIDE
from leafdemo.labels.vocabulary import CROPS, DISEASES
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.photos.loading import (
    THUMBNAIL_SIDE,
    WORKING_SIDE,
    PhotoError,
    fitted,
    is_slow_to_decode,
    load_photo,
)
from leafdemo.server.jobs import Job
from leafdemo.system.files import list_files, remove
from leafdemo.system.language import _, in_words
from leafdemo.system.parallel import Progress
from leafdemo.ui.panel import Form, Reply, actions
from leafdemo.ui.visit import ReadyModel, Visit
from leafdemo.workspace import current, photos
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import WorkspaceError

MAX_COMPARED = 4
PHOTO_WORK = {"decoded", "opinion", "map", "trust", "picture"}  # second in the keys of such work


def take_photos(visit: Visit, form: Form) -> Job:
    """Several at once are leaves of one plant. A file that is no photo replaces nothing."""
    inbox, same_plant = visit.workspace.inbox(form.text("batch")), bool(form.text("same_plant"))
    files = sorted(list_files(inbox), key=lambda path: int(path.relative_to(inbox).parts[1]))
    if not files:
        raise WorkspaceError("There are no photos in what you chose.")
    if len(files) > current.MAX_LEAVES:
        remove(inbox)
        raise current.too_many_leaves()
    return take_files(visit, files, same_plant, inbox)


def take_files(
    visit: Visit, files: list[Path], same_plant: bool, inbox: Path, crop: str | None = None
) -> Job:
    latest = visit.server.latest_photo
    if not same_plant:
        latest[visit.client.visitor] = inbox

    def take(_progress: Progress) -> Reply:
        problems, taken = [], 0
        try:
            for file in files:
                try:
                    image = load_photo(file)
                except PhotoError as error:
                    problems.append(f"{file.name}: {in_words(error)}.")
                    continue
                if not same_plant and latest.get(visit.client.visitor, inbox) != inbox:
                    return Reply()  # a later photo has overtaken this one
                photo = current.take_file(visit.workspace, file, same_plant or taken > 0, crop)
                visit.server.jobs.remember(visit.client, (photo.id, "decoded", WORKING_SIDE), image)
                taken += 1
        finally:
            remove(inbox)
            forget_replaced(visit)
        if problems:
            raise LeafdemoError(" ".join([*problems, _("Please choose another file.")]))
        return Reply(show="answer")

    return visit.later("batch" if any(map(is_slow_to_decode, files)) else "quick", take)


def forget_replaced(visit: Visit) -> None:
    """Stops the work on photos that are no longer current, and drops what was made of them."""
    with visit.store.reading() as db:
        kept = {photo.id for photo in current.read(db).plant}
    visit.forget(lambda key: key[1] in PHOTO_WORK and key[0] not in kept)


def show_photo(visit: Visit, form: Form) -> Reply:
    current.show(visit.workspace, form.text("photo"))
    forget_replaced(visit)
    return Reply(show="answer", tab=form.text("tab"))


def put_photo_away(visit: Visit, form: Form) -> None:
    current.put_away(visit.workspace, form.text("photo"))
    forget_replaced(visit)


def choose_crop(visit: Visit, form: Form) -> None:
    current.choose_crop(visit.workspace, form.text("crop")[:80])


def choose_model(visit: Visit, form: Form) -> None:
    visit.store.prefer(model=form.text("model")[:300])


def add_model(visit: Visit, form: Form) -> Job:
    """From the Hub or, for the computer's owner, from a folder. It is kept only if it works."""
    name = form.text("model_address")
    if not name:
        raise WorkspaceError("Type a Hub id first. It looks like owner/name.")
    if not Path(name).expanduser().exists() or visit.host.public:
        name = "@".join(filter(None, hub.parse_repo(name) or [name]))

    def add(progress: Progress) -> Reply:
        hub.download_progress.set(progress)
        warm_up(visit.models.load(name))
        visit.models.remember(name)
        if form.text("into") == "compared":
            include_in_comparison(visit, name)
        else:
            visit.store.prefer(model=name)
        return Reply()

    return visit.later("loading", add)


def compared_names(visit: Visit) -> list[str]:
    usual = [*dict.fromkeys([visit.model_name, DEFAULT_MODEL, "lab-only", "simplecnn"])][:3]
    return list(dict.fromkeys(visit.store.preferences().get("compared", usual)))


def include_in_comparison(visit: Visit, name: str) -> None:
    names = list(dict.fromkeys([*compared_names(visit), name]))
    if len(names) > MAX_COMPARED:
        raise LeafdemoError(f"Up to {MAX_COMPARED} models can be compared. Remove one first.")
    visit.store.prefer(compared=names)


def crop_choices(model: ReadyModel | None, *also: str) -> tuple[list[tuple[str, str]], ...]:
    """Those whose diseases the model knows, then the others, by their names in this language."""
    known = set(model.config.known_crops if model else ()) or {disease.crop for disease in DISEASES}
    others = (set(CROPS) | set(also)) - known - {"", ANOTHER_CROP}
    return tuple(
        sorted((wording.capitalised(_(crop)), crop) for crop in crops) for crops in (known, others)
    )


def photo_picture(visit: Visit, photo: Photo | None) -> str | None:
    """The address of the photo as the model gets it, which any browser can show."""
    image = visit.decoded(photo).value if photo else None
    if photo is None or image is None:
        return None
    return visit.picture((photo.id, "picture"), lambda: fitted(image, DISPLAY_SIDE))


def example_pictures(visit: Visit) -> list[tuple[examples.Example, str]]:
    found = visit.compute(
        ("examples", "examples"), "batch", lambda _: examples.gallery(), None, shared=True
    )

    def thumbnail(example: examples.Example) -> str:
        key = "examples", "example", example.path
        return visit.picture(
            key,
            lambda: fitted(load_photo(example.path, THUMBNAIL_SIDE), THUMBNAIL_SIDE),
            shared=True,
        )

    return [(example, thumbnail(example)) for example in found.value or ()]


def try_example(visit: Visit, form: Form) -> Job:
    """With its crop, as a person would name it."""
    shown = examples.gallery()
    example, inbox = (
        shown[form.number("example") % len(shown)],
        visit.workspace.inbox(photos.new_id()),
    )
    visit.workspace.room()
    inbox.mkdir(parents=True)
    copy = shutil.copyfile(example.path, inbox / example.path.name)
    return take_files(visit, [copy], False, inbox, example.crop)


def try_again(visit: Visit, form: Form) -> None:
    """Any action lets failed work start again."""


ACTIONS = actions(
    try_again,
    try_example,
    take_photos,
    show_photo,
    put_photo_away,
    choose_crop,
    choose_model,
    add_model,
)
