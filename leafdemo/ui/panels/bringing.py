"""Choosing a collection and bringing photos into one, alike in every tab."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from leafdemo import hub
from leafdemo.data import examples
from leafdemo.data.opening import HUB_PHOTOS
from leafdemo.server.hosting import PUBLIC_PHOTOS
from leafdemo.server.jobs import Job
from leafdemo.system.files import list_files
from leafdemo.system.language import _
from leafdemo.system.parallel import Progress
from leafdemo.ui.panel import Form, Reply, actions
from leafdemo.ui.visit import Outcome, Visit
from leafdemo.workspace import collections, editing, importing, photos
from leafdemo.workspace.collections import Collection
from leafdemo.workspace.importing import Import
from leafdemo.workspace.store import WorkspaceError, prefer

TABS = ("survey", "compare", "train")


@dataclass(frozen=True)
class Choice:
    """A tab's collection, among all of them, with the imports into it that are unfinished."""

    tab: str
    every: list[Collection]
    chosen: Collection | None
    imports: list[tuple[Import, Outcome[bool]]]

    @property
    def ready(self) -> Collection | None:
        busy = any(not request.obstacle for request, _outcome in self.imports)
        return self.chosen if self.chosen and self.chosen.size and not busy else None


def choice_in(visit: Visit, tab: str, wanted: str | None = None) -> Choice:
    wanted = wanted or visit.preferences.get(f"{tab}_collection")
    with visit.store.reading() as db:
        every = collections.every(db)
        chosen = next((collection for collection in every if collection.id == wanted), None)
        requests = importing.pending(db, chosen.id) if chosen else []
    return Choice(
        tab, every, chosen, [(request, _progress_of(visit, request)) for request in requests]
    )


def _progress_of(visit: Visit, request: Import) -> Outcome[bool]:
    if request.obstacle:
        return Outcome(problem=_(request.obstacle.message, **request.obstacle.values))

    ready = visit.model().value if request.scouting else None

    def carry_out(progress: Progress) -> bool:
        model = visit.models.load(ready.name) if ready and ready.config.tells_health else None
        importing.carry_out(visit.workspace, request, progress, model)
        visit.host.storage.recount(visit.workspace.folder)
        return True

    outcome = visit.compute(
        (request.collection, "import", request.id), "batch", carry_out, patience=None
    )
    visit.watching |= bool(outcome.value)  # it ended after the store was read
    return outcome


def choose_collection(visit: Visit, form: Form) -> None:
    visit.store.prefer(**{f"{_tab(form)}_collection": form.text("chosen")}, survey_paused=False)


def bring_files(visit: Visit, form: Form) -> Reply:
    files = list_files(visit.workspace.inbox(batch := form.text("batch")))
    if not files:
        raise WorkspaceError("There are no photos in what you chose.")
    first = Path(*files[0].relative_to(visit.workspace.inbox(batch)).parts[2:])
    title = (
        first.parts[0]
        if len(first.parts) > 1
        else first.stem
        if first.suffix.lower() == ".zip"
        else ""
    )
    return _begin(
        visit, form, title, id=batch, kind="upload", label=editing.tidy(form.text("label"))
    )


def bring_folder(visit: Visit, form: Form) -> Reply:
    if visit.host.public:
        raise WorkspaceError("A public server does not read its own folders. Upload the photos.")
    path = Path(source := form.text("folder").strip('"')).expanduser()
    if not source or not path.exists():
        raise WorkspaceError("There is no folder or file {path}.", path=source)
    title = path.resolve().stem if path.is_file() else path.resolve().name
    return _begin(visit, form, title, id=photos.new_id(), kind="folder", source=source)


def bring_from_hub(visit: Visit, form: Form) -> Reply:
    if (repo := hub.parse_repo(source := form.text("hub_set"))) is None:
        raise WorkspaceError("Type a Hub id first. It looks like owner/name.")
    count = max(10, form.number("hub_photos", HUB_PHOTOS))
    count = min(count, PUBLIC_PHOTOS) if visit.host.public else count
    return _begin(
        visit, form, repo[0], id=photos.new_id(), kind="hub", source=source, hub_photos=count
    )


def bring_sample(visit: Visit, form: Form) -> Job:
    def copy(_progress: Progress) -> Reply:
        scouting, batch = _tab(form) == "survey", photos.new_id()
        sample = examples.sample_survey() if scouting else examples.sample_set()
        visit.workspace.room()
        for name, example in sample.items():
            (target := visit.workspace.inbox(batch) / "sent" / "0" / name).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copyfile(example.path, target)
        one = next(iter(sample.values()))
        kind = _("Sample survey, invented plots") if scouting else _("Sample set")
        origin = _("drawings") if one.drawn else one.credit
        form.put(into="", crop=one.crop, name=f"{kind} ({origin})")
        return _begin(visit, form, "", id=batch, kind="upload")

    return visit.later("batch", copy)


def answer_import(visit: Visit, form: Form) -> None:
    request = _unfinished(visit, form)
    answer: dict[str, str] = (
        {request.obstacle.field: form.text("answer")}
        if request.obstacle and request.obstacle.field
        else {}
    )
    with visit.store.writing() as db:
        importing.note(db, request.model_copy(update={**answer, "obstacle": None}))
    visit.forget(lambda key: key[1:] == ("import", request.id))


def dismiss_import(visit: Visit, form: Form) -> None:
    """The photos that have come in already stay."""
    request = _unfinished(visit, form)
    visit.forget(lambda key: key[1:] == ("import", request.id))
    importing.dismiss(visit.workspace, request)
    with visit.store.reading() as db:
        empty = not collections.get(db, request.collection).size and not importing.pending(
            db, request.collection
        )
    if empty:
        visit.workspace.delete_collection(request.collection)


def _unfinished(visit: Visit, form: Form) -> Import:
    with visit.store.reading() as db:
        for request in importing.pending(db, form.text("collection")):
            if request.id == form.text("import"):
                return request
    raise WorkspaceError("That has finished meanwhile.")


def _tab(form: Form) -> str:
    return form.text("tab") if form.text("tab") in TABS else "editor"


def _begin(visit: Visit, form: Form, title: str, **source: object) -> Reply:
    tab = _tab(form)
    with visit.store.writing() as db:
        name = editing.tidy(form.text("name") or title) or _("My photos")
        collection = form.text("into") or collections.create(db, name)
        scouting = tab == "survey" or (tab == "editor" and not collections.classes(db, collection))
        fields = {"collection": collection, "scouting": scouting, "crop": form.text("crop")[:80]}
        importing.note(db, request := Import.model_validate(fields | source))
        prefer(
            db,
            **{f"{tab}_collection": collection},
            survey_paused=False,
            class_by_class=request.label and collection,
        )
    _progress_of(visit, request)
    return Reply(show="" if request.label else "result")


ACTIONS = actions(
    choose_collection,
    bring_files,
    bring_folder,
    bring_from_hub,
    bring_sample,
    answer_import,
    dismiss_import,
)
