import csv
import io
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from PIL import ExifTags, Image

from leafdemo import load_model
from leafdemo.data.opening import open_dataset
from leafdemo.errors import LeafdemoError
from leafdemo.system.parallel import no_progress
from leafdemo.workspace import collections, current, editing, guesses, importing, uses
from leafdemo.workspace.models import Models
from tests import drawn
from tests.workspace.conftest import bring, new_collection, photos_of


@pytest.fixture
def collection(workspace):
    return new_collection(workspace)


def edit(workspace, collection, change):
    with workspace.store.writing() as db, editing.Edit(db, collection) as one:
        change(one)


def located():
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (10, 30, 0), 3: "W", 4: (70, 15, 0)}
    return exif


def test_two_zips_of_one_name_with_the_same_file_names_both_count(workspace, collection, tmp_path):
    for kind in ("healthy", "rust"):
        for seed in range(5):
            drawn.save(drawn.leaf(kind, seed), tmp_path / kind / "in" / f"IMG_{seed}.jpg")
        drawn.zipped(tmp_path / kind / "in", tmp_path / kind / "Photos.zip")
    both = [tmp_path / kind / "Photos.zip" for kind in ("healthy", "rust")]
    for archive in (*both, both[0]):  # the same photos again add nothing
        bring(workspace, collection, archive, scouting=True)
    assert len(photos_of(workspace, collection)) == 10
    bring(workspace, together := new_collection(workspace), *both, scouting=True)
    assert len(photos_of(workspace, together)) == 10


def test_a_class_adds_to_a_zip_and_may_be_called_test(workspace, collection, leaves, tmp_path):
    bring(workspace, collection, drawn.zipped(leaves, tmp_path / "set.zip"))
    extra = drawn.save(drawn.leaf("blight"), tmp_path / "1.jpg")
    bring(workspace, collection, extra, label="test")
    counts = uses.as_inspection(workspace.store, collection).dataset.counts()
    assert counts == {"healthy": 20, "rust": 20, "spot": 20, "test": 1}
    assert {photo.plot for photo in photos_of(workspace, collection)} == {""}


def test_an_import_cut_short_goes_on_without_doubles(workspace, collection, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "SAVED_AT_ONCE", 4)
    folder = drawn.class_folders(tmp_path / "set", 4)
    request = importing.Import(
        id="0" * 32, collection=collection, kind="folder", source=str(folder)
    )

    def die(done, total):
        if total == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        importing.carry_out(workspace, request, die)
    assert len(photos_of(workspace, collection)) == 4
    importing.carry_out(workspace, request, no_progress)
    assert len(photos_of(workspace, collection)) == 12


def test_a_trip_is_diagnosed_as_it_arrives_just_as_it_would_be_later(
    workspace, default_model, rusty, healthy, tmp_path
):
    Image.open(rusty).resize((1600, 1200)).save(large := tmp_path / "large.jpg")
    (broken := tmp_path / "broken.jpg").write_bytes(b"")
    early, late = (new_collection(workspace, name) for name in ("early", "late"))
    bring(workspace, early, large, broken, healthy, scouting=True, model=default_model)
    bring(workspace, late, large, broken, healthy, scouting=True)
    guesses.guess_missing(workspace.store, late, default_model, no_progress)
    on_arrival, later = (
        uses.guessed(workspace.store, own, default_model.identity, default_model.config)
        for own in (early, late)
    )
    assert len(on_arrival) == 2 and list(on_arrival.values()) == list(later.values())


def test_a_doubtful_date_is_asked_about(workspace, collection, tmp_path):
    drawn.save(drawn.leaf(), tmp_path / "farm/north/03-04-2026/1.jpg")
    options = {"source": str(tmp_path / "farm"), "scouting": True}
    assert bring(workspace, collection, **options).field == "date_order"
    bring(workspace, collection, **options, date_order="day first")
    assert [(p.plot, p.date) for p in photos_of(workspace, collection)] == [("north", "2026-04-03")]


def test_guesses_never_replace_labels_and_train_only_if_asked(
    workspace, collection, tiny_run, tmp_path
):
    files = [drawn.save(drawn.leaf("rust", 50 + n), tmp_path / f"{n}.jpg") for n in range(3)]
    bring(workspace, collection, *files)
    first = photos_of(workspace, collection)[0]
    edit(workspace, collection, lambda one: one.label([first.id], ["scab", "mold"]))
    model = load_model(tiny_run)
    guesses.guess_missing(workspace.store, collection, model, no_progress)
    said = uses.guessed(workspace.store, collection, model.identity, model.config)

    def labels(*filling):
        dataset = uses.as_inspection(workspace.store, collection, *filling).dataset
        return [sample.labels for sample in dataset.samples]

    assert labels() == [("mold", "scab")]
    assert labels(said) == [("mold", "scab"), ("rust",), ("rust",)]
    survey = uses.as_survey(workspace.store, collection, "tiny", said)
    assert set(survey.entries[0].symptoms) == {"mold", "scab"}

    uses.save_labelled(workspace.store, collection, said, tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as zipped:
        rows = csv.DictReader(io.StringIO(zipped.read("labels.csv").decode("utf-8-sig")))
    assert [row["labelled_by"] for row in rows] == ["person", "model", "model"]
    assert open_dataset(tmp_path / "out.zip").counts() == {"mold": 1, "scab": 1, "rust": 2}


def test_a_corrected_reading_outlasts_a_rename_and_more_photos(workspace, collection, tmp_path):
    first, second = (drawn.save(drawn.leaf("rust", n), tmp_path / f"{n}.jpg") for n in (1, 2))
    bring(workspace, collection, first, label="type A")
    edit(workspace, collection, lambda one: one.read_class_as("type A", ["rust"]))
    edit(workspace, collection, lambda one: one.rename_class("type A", "type B"))
    bring(workspace, collection, second, label="Type_b")
    dataset = uses.as_inspection(workspace.store, collection).dataset
    assert (dataset.counts(), dataset.readings["type B"].symptoms) == ({"type B": 2}, ("rust",))


def test_a_page_cannot_undo_a_change_that_it_has_not_seen(workspace, collection, leaves):
    bring(workspace, collection, source=str(leaves))
    edit(workspace, collection, lambda one: one.remove_class("rust"))
    with workspace.store.reading() as db:
        seen = editing.last_change(db, collection)
    edit(workspace, collection, lambda one: one.remove_class("spot"))
    with pytest.raises(LeafdemoError, match="changed meanwhile"), workspace.store.writing() as db:
        editing.undo(db, collection, seen)


def test_deleting_leaves_no_copy_and_spares_a_users_own_folder(workspace, collection, tmp_path):
    photo = drawn.save(drawn.leaf(), tmp_path / "own/secret-name.jpg", exif=located())
    bring(workspace, collection, photo)
    bring(workspace, collection, source=str(photo.parent))
    uploaded, in_place = photos_of(workspace, collection)
    assert (uploaded.facts.position, in_place.path) == ((10.5, -70.25), photo)
    current.show(workspace, uploaded.id)

    workspace.delete_collection(collection)
    left = [path for path in workspace.folder.rglob("*") if path.is_file()]
    assert [path.name for path in left] == ["workspace.sqlite"]
    assert not any(trace in left[0].read_bytes() for trace in (b"secret-name", b"-70.25"))
    assert photo.exists()
    with workspace.store.reading() as db:
        assert current.read(db).photo is None


def test_runs_from_before_the_workspace_appear_and_can_be_deleted(workspace, tiny_run):
    shutil.copytree(tiny_run, workspace.folder / "runs" / "earlier")
    models = Models(workspace)
    assert ("earlier", "earlier", "run") in models.choices()
    workspace.store.prefer(model="earlier")
    models.delete("earlier")
    assert not (workspace.folder / "runs" / "earlier").exists()
    assert "model" not in workspace.store.preferences()


def test_a_newer_or_damaged_store_is_named_and_left_alone(workspace, collection):
    file = workspace.folder / "workspace.sqlite"
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(LeafdemoError, match="newer leafdemo"):
        new_collection(workspace)
    file.write_bytes(b"x" * 5000)
    with pytest.raises(LeafdemoError, match="damaged"), workspace.store.reading() as db:
        collections.every(db)
    assert file.read_bytes() == b"x" * 5000


def test_an_examples_crop_does_not_stay_for_the_next_photo(workspace):
    def crop_after_taking(crop):
        file = drawn.save(drawn.leaf(), workspace.folder / "taken.jpg")
        current.take_file(workspace, file, crop=crop)
        with workspace.store.reading() as db:
            return current.read(db).crop

    assert [crop_after_taking(crop) for crop in ("rice", None)] == ["rice", ""]
    current.choose_crop(workspace, "bean")
    assert [crop_after_taking(crop) for crop in ("rice", None)] == ["rice", "bean"]
