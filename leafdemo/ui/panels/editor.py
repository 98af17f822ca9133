"""The one editor of a collection's photos and classes.

What it shows (collection, filters, page, open photo) travels in its form, so that each browser tab
has its own place in it.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from leafdemo.labels.vocabulary import DISEASES, SYMPTOMS
from leafdemo.server.jobs import Job
from leafdemo.survey.places import natural_order
from leafdemo.system.language import _, ngettext
from leafdemo.system.parallel import Progress
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels import bringing, context
from leafdemo.ui.visit import ReadyModel, Visit
from leafdemo.workspace import collections, editing, guesses, photos, uses
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import Connection, WorkspaceError

PAGE_SIZE = 24
FILTERS = (photos.CLASS, photos.PLOT, photos.DATE, "verdict", photos.CHECKED)
IS = "="  # before a filter's value, so that "none" differs from "any"


def draw(visit: Visit, form: Form) -> str:
    choice, model = (
        bringing.choice_in(visit, "editor", form.text("collection", "-")),
        visit.model().value,
    )
    if choice.chosen is None:
        return render("editor", visit, choice=choice)
    collection = choice.chosen.id
    with visit.store.reading() as db:
        counts, classes = collections.counts(db, collection), collections.classes(db, collection)
        suspects = collections.result(db, collection, "suspects") or {}
        total = (
            len(_suspects(db, form))
            if form.text("suspects")
            else collections.count_matching(db, collection, _filters(form, model))
        )
        pages = max(1, math.ceil(total / PAGE_SIZE))
        page = max(1, min(pages, form.number("page", 1)))
        shown = _matching(db, form, model, (page - 1) * PAGE_SIZE, PAGE_SIZE)
        opened = next(iter(_own(db, collection, [form.text("open")])), None)
        said = (
            guesses.of(db, [*shown, *filter(None, [opened])], model.identity, model.config)
            if model
            else {}
        )
        change, skipped = (
            editing.last_change(db, collection),
            collections.skipped(db, collection, 200),
        )
    counts["verdict"] = counts[guesses.verdict_facet(model.identity if model else "")]
    ids = [photo.id for photo in shown]
    return render(
        "editor",
        visit,
        choice=choice,
        form=form,
        facets={
            name: sorted(counts[name].items(), key=lambda pair: natural_order(pair[0]))
            for name in FILTERS
        },
        class_sizes=counts[photos.CLASS],
        classes=classes,
        photos=shown,
        said=said,
        suspects=suspects,
        total=total,
        page=page,
        pages=pages,
        opened=opened,
        confirmable=not opened or opened.labels or guesses.as_labels(said.get(opened.id)),
        place=ids.index(opened.id) if opened and opened.id in ids else None,
        change=change,
        skipped=skipped,
        symptoms=SYMPTOMS,
        diseases=_diseases(set(counts[photos.CROP]) - {""}),
        crops=context.crop_choices(model, *counts[photos.CROP]),
        spelled_as_known=collections.spelled_as_known,
    )


def _diseases(crops: set[str]) -> dict[str, list[str]]:
    """By crop: those of the collection's crops if there are any, and else all."""
    own = [disease for disease in DISEASES if disease.crop in crops] or DISEASES
    by_crop: dict[str, list[str]] = {}
    for disease in own:
        by_crop.setdefault(disease.crop, []).append(disease.name)
    return by_crop


def _filters(form: Form, model: ReadyModel | None) -> dict[str, str]:
    facets = {name: name for name in FILTERS} | {
        "verdict": guesses.verdict_facet(model.identity if model else "")
    }
    return {
        facet: form.text(name)[1:]
        for name, facet in facets.items()
        if form.text(name).startswith(IS)
    }


def _own(db: Connection, collection: str, ids: list[str]) -> list[Photo]:
    return [photo for photo in photos.find(db, ids) if photo.collection == collection]


def _suspects(db: Connection, form: Form) -> list[str]:
    return list(collections.result(db, form.text("collection"), "suspects") or {})


def _matching(
    db: Connection, form: Form, model: ReadyModel | None, skip: int = 0, limit: int = -1
) -> list[Photo]:
    collection = form.text("collection")
    if form.text("suspects"):
        return _own(db, collection, _suspects(db, form)[skip : None if limit < 0 else skip + limit])
    return collections.matching(db, collection, _filters(form, model), skip, limit)


def _selected(visit: Visit, db: Connection, form: Form) -> list[Photo]:
    if form.text("everything"):
        return _matching(db, form, visit.model().value)
    if found := _own(db, form.text("collection"), form.every("selected")):
        return found
    raise WorkspaceError("Select some photos first.")


@contextmanager
def _editing(visit: Visit, form: Form) -> Iterator[tuple[Connection, editing.Edit]]:
    with visit.store.writing() as db, editing.Edit(db, form.text("collection")) as edit:
        yield db, edit
    form.put(round=uuid4().hex, open=form.text("then_open"))  # which clears the selection


def _saved(count: int) -> Reply:
    return Reply(ngettext("Saved for {n} photo.", "Saved for {n} photos.", count))


def look(visit: Visit, form: Form) -> Reply:
    """Another page, filter or photo: the form says which."""
    return Reply(show="close-up" if form.text("open") else "gallery")


def label(visit: Visit, form: Form) -> Reply:
    names = form.every("only") or [
        *form.every("labels"),
        *form.every("disease"),
        *form.every("new_class"),
    ]
    if not names and not form.text("clear"):
        raise WorkspaceError("Choose at least one label.")
    with _editing(visit, form) as (db, edit):
        chosen = _selected(visit, db, form)
        edit.label((photo.id for photo in chosen), [] if form.text("clear") else names)
    return _saved(len(chosen))


def confirm(visit: Visit, form: Form) -> Reply:
    """A photo's labels, or else the model's answer, become the person's own."""
    model, count = visit.model().value, 0
    with _editing(visit, form) as (db, edit):
        chosen = _selected(visit, db, form)
        said = guesses.of(db, chosen, model.identity, model.config) if model else {}
        for photo in chosen:
            if names := photo.labels or guesses.as_labels(said.get(photo.id)):
                edit.label([photo.id], names)
                count += 1
        if not count:
            raise WorkspaceError("There is no answer to confirm. Choose a label.")
    return _saved(count)


def place(visit: Visit, form: Form) -> Reply:
    fields = {
        name: value for name in ("plot", "date", "crop") if (value := form.text(f"new_{name}"))
    }
    if not fields:
        raise WorkspaceError("Give a plot, a date or a crop.")
    with _editing(visit, form) as (db, edit):
        chosen = _selected(visit, db, form)
        edit.place((photo.id for photo in chosen), **fields)
    return _saved(len(chosen))


def delete_photos(visit: Visit, form: Form) -> Reply:
    with visit.store.reading() as db:
        ids = {photo.id for photo in _selected(visit, db, form)}
    visit.workspace.delete_photos(ids)
    visit.forget(
        lambda key: key[0] in ids or (key[0] == form.text("collection") and key[1] != "import")
    )
    form.put(round=uuid4().hex, open="")
    return Reply(ngettext("Deleted {n} photo.", "Deleted {n} photos.", len(ids)))


def undo(visit: Visit, form: Form) -> Reply:
    with visit.store.writing() as db:
        editing.undo(db, form.text("collection"), form.number("change"))
    return Reply(_("Undone."))


def save_class(visit: Visit, form: Form) -> Reply:
    name, row = form.text("class_name"), form.text("row")
    with _editing(visit, form) as (_db, edit):
        edit.read_class_as(name, form.every(f"meaning{row}"))
        edit.annotate_class(name, form.text(f"note{row}"))
        edit.rename_class(name, form.text(f"merge{row}") or form.text(f"rename{row}"))
    return Reply(_("Saved."))


def remove_class(visit: Visit, form: Form) -> None:
    with _editing(visit, form) as (_db, edit):
        edit.remove_class(form.text("class_name"))


def rename(visit: Visit, form: Form) -> None:
    with visit.store.writing() as db:
        collections.rename(db, form.text("collection"), editing.tidy(form.text("title")))


def delete_collection(visit: Visit, form: Form) -> Reply:
    visit.forget(lambda key: key[0] == form.text("collection"))
    visit.workspace.delete_collection(form.text("collection"))
    context.forget_replaced(visit)
    return Reply(_("The collection is deleted."), tab="back")


def export(visit: Visit, form: Form) -> Job:
    collection, model = form.text("collection"), visit.model().value

    def write(_progress: Progress) -> Reply:
        wanted = model and form.text("with_guesses")
        said = (
            uses.guessed(visit.store, collection, model.identity, model.config)
            if model and wanted
            else {}
        )
        archive = visit.workspace.scratch_file()
        uses.save_labelled(visit.store, collection, said, archive)
        return Reply(download=("labelled-photos.zip", archive))

    return visit.later("batch", write)


PANEL = Panel(
    draw,
    bringing.ACTIONS
    | actions(context.show_photo, look, label, confirm, place, delete_photos, undo)
    | actions(save_class, remove_class, rename, delete_collection, export),
    translated=True,
)
