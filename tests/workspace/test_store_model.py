"""Random work in the store agrees with a plain model of it."""

import copy
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from leafdemo.workspace import collections, editing
from tests import drawn
from tests.workspace.conftest import bring, new_collection, photos_of, workspace_in

CLASSES = st.sampled_from(["rust", "spot", "scab", "odd"])
PICKS = st.sets(st.integers(0, 30), min_size=1, max_size=3)


class Work(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.workspace = workspace_in(self.folder / "home")
        self.collection = new_collection(self.workspace)
        self.photos = {}  # name: {"labels": set, "plot": str}
        self.history = []  # for each change, the fields that it replaced
        self.added = 0

    def teardown(self):
        self.scratch.cleanup()

    def picked(self, picks):
        names = sorted(self.photos)
        return {names[pick % len(names)] for pick in picks}

    def ids(self, names):
        return [p.id for p in photos_of(self.workspace, self.collection) if p.name in names]

    def used(self):
        return sorted({label for photo in self.photos.values() for label in photo["labels"]})

    def edit(self, in_store, in_model):
        before = copy.deepcopy(self.photos)
        with self.workspace.store.writing() as db:
            earlier = editing.last_change(db, self.collection)
            with editing.Edit(db, self.collection) as edit:
                in_store(edit)
            noted = editing.last_change(db, self.collection) != earlier
        for name, photo in self.photos.items():
            in_model(name, photo)
        assert noted or before == self.photos
        if noted:
            self.history.append(
                [
                    (name, field, old)
                    for name, fields in before.items()
                    for field, old in fields.items()
                    if self.photos[name][field] != old
                ]
            )

    @rule(label=CLASSES | st.just(""))
    def add(self, label):
        self.added += 1
        file = drawn.save(drawn.leaf(seed=self.added), self.folder / f"{self.added}.jpg")
        assert bring(self.workspace, self.collection, file, label=label) is None
        self.photos[file.name] = {"labels": {label} - {""}, "plot": ""}

    @precondition(lambda self: self.photos)
    @rule(picks=PICKS, labels=st.sets(CLASSES, max_size=2))
    def relabel(self, picks, labels):
        ids = self.ids(names := self.picked(picks))
        self.edit(
            lambda edit: edit.label(ids, sorted(labels)),
            lambda name, photo: name in names and photo.update(labels=set(labels)),
        )

    @precondition(lambda self: self.photos)
    @rule(picks=PICKS, plot=st.sampled_from(["north", "south"]))
    def place(self, picks, plot):
        ids = self.ids(names := self.picked(picks))
        self.edit(
            lambda edit: edit.place(ids, plot=plot),
            lambda name, photo: name in names and photo.update(plot=plot),
        )

    @precondition(lambda self: self.used())
    @rule(pick=st.integers(0, 3), to=CLASSES)
    def rename_or_merge(self, pick, to):
        old = self.used()[pick % len(self.used())]
        self.edit(
            lambda edit: edit.rename_class(old, to),
            lambda _, photo: photo.update(labels={to if x == old else x for x in photo["labels"]}),
        )

    @precondition(lambda self: self.used())
    @rule(pick=st.integers(0, 3))
    def remove_class(self, pick):
        old = self.used()[pick % len(self.used())]
        self.edit(lambda edit: edit.remove_class(old), lambda _, p: p["labels"].discard(old))

    @precondition(lambda self: self.history)
    @rule()
    def undo(self):
        with self.workspace.store.writing() as db:
            editing.undo(db, self.collection, editing.last_change(db, self.collection))
        for name, field, old in self.history.pop():
            if name in self.photos:
                self.photos[name][field] = old

    @precondition(lambda self: self.photos)
    @rule(picks=PICKS)
    def delete(self, picks):
        self.workspace.delete_photos(self.ids(names := self.picked(picks)))
        self.photos = {name: photo for name, photo in self.photos.items() if name not in names}

    @rule()
    def move_and_reopen(self):
        moved = self.workspace.folder.rename(self.folder / f"{self.workspace.folder.name}x")
        self.workspace = workspace_in(moved)
        self.workspace.tidy()

    @invariant()
    def agrees(self):
        stored = photos_of(self.workspace, self.collection)
        assert {p.name: {"labels": set(p.labels), "plot": p.plot} for p in stored} == self.photos
        with self.workspace.store.reading() as db:
            counts = collections.counts(db, self.collection)
            assert set(self.used()) <= set(collections.classes(db, self.collection))
        labels = (label for p in self.photos.values() for label in p["labels"] or [""])
        assert counts["class"] == Counter(labels)
        assert counts["plot"] == Counter(photo["plot"] for photo in self.photos.values())
        on_disk = set(self.workspace.folder.glob("photos/*"))
        assert on_disk == {self.workspace.folder / f for p in stored for f in p.owned_files}


TestWork = Work.TestCase
TestWork.settings = settings(max_examples=25, stateful_step_count=30)
