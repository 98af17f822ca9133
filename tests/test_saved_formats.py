"""Models, runs and workspaces as each released format saved them. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

from leafdemo import diagnose, load_model
from leafdemo.trainer import engine
from leafdemo.trainer.runs import Run
from leafdemo.workspace import collections, current, editing, guesses
from tests.workspace.conftest import photos_of, workspace_in

SAVED = Path(__file__).parent / "saved"
FORMAT_1, FORMAT_2 = SAVED / "format-1", SAVED / "format-2"


def test_a_model_of_format_1_gives_the_answer_it_gave():
    answer = diagnose(SAVED / "rust.png", FORMAT_1)
    assert answer.labels == pytest.approx(
        {"rust": 0.4063, "healthy": 0.3131, "spot": 0.2807}, abs=0.005
    )


def test_a_run_of_format_1_opens_and_resumes(leaves, tmp_path):
    run = Run.open(shutil.copytree(FORMAT_1, tmp_path / "run")).move_photos(leaves)
    assert (run.status().state, run.points()[-1].step, run.scores()["photos"]) == ("stopped", 10, 6)
    engine.train(run)
    assert (run.status().state, run.points()[-1].step) == ("finished", 20)


def test_an_extended_model_of_format_2_with_a_second_look_gives_the_answer_it_gave():
    answer = diagnose(SAVED / "rust.png", FORMAT_2)
    assert answer.labels["okra: blight"] == pytest.approx(0.983, abs=0.02)
    assert list(answer.labels)[1:3] == ["okra: healthy", "rust"]


def test_a_run_of_format_2_opens_with_the_model_that_it_extends(tmp_path):
    run = Run.open(shutil.copytree(FORMAT_2, tmp_path / "run"))
    assert (run.status().state, run.settings.notes) == ("finished", {"okra: blight": "Burn"})
    assert (len(run.dataset.samples), run.scores()["photos"]) == (14, 2)
    assert set(run.base_model().config.labels) == {"healthy", "rust", "spot"}


def test_a_workspace_of_format_1_opens_whole_and_can_undo(tmp_path):
    workspace = workspace_in(shutil.copytree(SAVED / "workspace-1", tmp_path / "home"))
    with workspace.store.reading() as db:
        (own,) = collections.every(db)
        assert (own.name, own.farm, own.size) == ("Hill farm", "Hill", 6)
        assert collections.classes(db, own.id)["rust"].note == "Burn the stubble."
        assert collections.plot_notes(db, own.id) == {"north": "Wet corner"}
        assert collections.draft(db, own.id) == {"epochs": "7"}
        assert [s.file for s in collections.skipped(db, own.id)] == ["beans/rust/empty.jpg"]
        assert current.read(db).photo.name == "beans/rust/rust0.jpg"
        (model,) = db.execute("SELECT DISTINCT model FROM guesses").fetchone()
        photos = collections.matching(db, own.id)
        said = guesses.of(db, photos, model, load_model(FORMAT_1).config)
    assert {(p.plot, p.date, p.crop) for p in photos} == {("north", "2026-05-01", "bean")}
    assert (photos[0].labels, photos[0].labelled_by) == (("rust", "spot"), "person")
    for photo in photos:
        again = diagnose(workspace.folder / photo.path, FORMAT_1)
        assert said[photo.id].labels == pytest.approx(again.labels, abs=0.005)

    with workspace.store.writing() as db:
        editing.undo(db, own.id, editing.last_change(db, own.id))
    assert photos_of(workspace, own.id)[0].labels == ("healthy",)
