import shutil

import pytest

from leafdemo.system.parallel import no_progress
from leafdemo.workspace import collections, importing, photos
from leafdemo.workspace.storage import Storage
from leafdemo.workspace.workspace import Workspace


def workspace_in(folder):
    return Workspace(folder, False, Storage(2**40))


@pytest.fixture
def workspace(tmp_path):
    return workspace_in(tmp_path / "home")


def new_collection(workspace, name="trip"):
    with workspace.store.writing() as db:
        return collections.create(db, name)


def bring(workspace, collection, *files, model=None, **options):
    """As the page uploads files, or else reads the `source` folder. Returns any obstacle."""
    kind = "upload" if files else "folder"
    request = importing.Import(id=photos.new_id(), collection=collection, kind=kind, **options)
    for number, file in enumerate(files):
        (sent := workspace.inbox(request.id) / "sent" / str(number)).mkdir(parents=True)
        shutil.copy(file, sent)
    with workspace.store.writing() as db:
        importing.note(db, request)
    importing.carry_out(workspace, request, no_progress, model)
    with workspace.store.reading() as db:
        return next((r.obstacle for r in importing.pending(db, collection)), None)


def photos_of(workspace, collection, **filters):
    with workspace.store.reading() as db:
        return collections.matching(db, collection, filters)
