import csv
import io
import zipfile

import pytest
from PIL import ExifTags, Image

from leafdemo import load_model
from leafdemo.data.opening import open_dataset
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.plant import combine_leaves
from leafdemo.survey.tallies import survey_folder
from tests import drawn


def test_one_diseased_leaf_is_not_outvoted():
    healthy = Diagnosis({}, "healthy", 0.01, symptoms={"spot": 0.9, "rust": 0.1})
    rusty = Diagnosis({}, "unhealthy", 0.95, "rust", {"rust": 0.9, "spot": 0.1})
    refused = Diagnosis({}, "not_leaf", 0.99, symptoms={"spot": 1, "rust": 0})
    assert combine_leaves([healthy] * 9 + [rusty, refused]) == rusty
    assert combine_leaves([refused, healthy]) == healthy


@pytest.fixture
def survey(tiny_run, tmp_path):
    located = Image.Exif()
    located[ExifTags.IFD.GPSInfo] = {1: "N", 2: (10, 30, 0), 3: "W", 4: (70, 15, 0)}
    for plot, kinds in {"north": ["rust", "rust", "healthy"], "=south": ["healthy"]}.items():
        for seed, kind in enumerate(kinds):
            drawn.save(drawn.leaf(kind, seed), tmp_path / f"trip/{plot}/{seed}.jpg", exif=located)
    (tmp_path / "trip/north/broken.jpg").write_text("")
    return survey_folder(load_model(tiny_run), tmp_path / "trip")


def test_tallies_follow_corrections(survey):
    assert (survey.tally.unhealthy.value, survey.tally.symptoms) == (0.5, {"rust": 2})
    assert survey.plots["=south"].unhealthy.value == 0
    assert [skipped.file for skipped in survey.skipped] == ["north/broken.jpg"]
    assert survey.corrected("=south/0.jpg", "scab").tally.symptoms == {"rust": 2, "scab": 1}


def test_exports_are_inert_and_hold_no_position_unless_asked(survey, tmp_path):
    rows = list(csv.DictReader(io.StringIO(survey.to_csv())))
    assert (rows[0]["plot"], rows[-1]["error"]) == ("'=south", "not a photo: the file is empty")
    assert "10.5" not in survey.to_csv()
    assert ",10.5,-70.25," in survey.to_csv(positions=True)
    archive = survey.corrected("north/0.jpg", "scab").save_labelled(tmp_path / "set.zip")
    assert open_dataset(archive).counts() == {"healthy": 2, "rust": 1, "scab": 1}
    with zipfile.ZipFile(archive) as zipped:
        assert not any(Image.open(zipped.open(name)).getexif() for name in zipped.namelist())
