import os
import sys
import unicodedata
import zipfile
from collections import Counter

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafdemo import LeafdemoError
from leafdemo.data import saving
from leafdemo.data.dataset import DatasetError
from leafdemo.data.inspection import inspect
from leafdemo.data.opening import Opener, open_dataset
from leafdemo.data.questions import LabelQuestion
from leafdemo.data.splits import complete_splits
from leafdemo.trainer.planning import plan
from leafdemo.trainer.recipes import settings_for
from tests import drawn
from tests.data.layouts import with_photos


def labelled(dataset):
    return {
        sample.path.name: (" + ".join(sample.labels), sample.split) for sample in dataset.samples
    }


@pytest.mark.parametrize(
    ("name", "photos", "classes", "tested"),
    [
        ("beans", 1295, 3, 128),
        ("coffee", 1242, 5, 251),
        ("plant_pathology_2021", 3000, 6, 500),
        ("plantdoc", 2200, 27, 238),
        ("plantvillage", 2965, 38, 530),
        ("dandelion", 400, 2, 0),
        ("not_leaf", 499, 1, 100),
        (".", 16963, 135, 2801),
    ],
)
def test_real_layouts(data, name, photos, classes, tested):
    dataset = open_dataset(data / name)
    assert (len(dataset.samples), len(dataset.classes), len(dataset.split("test"))) == (
        photos,
        classes,
        tested,
    )


def test_split_folders_in_a_wrapper_with_litter(tmp_path):
    decomposed = unicodedata.normalize("NFD", "oïdium")
    with_photos(
        tmp_path / "set",
        "wrap/Train/Rust/test_1.jpg",
        "wrap/Train/Rust/b.JPG",
        "wrap/valid/rust/c",
        f"wrap/Test/{decomposed}/d.png",
        "wrap/cover.jpg",
        "__MACOSX/wrap/Train/Rust/._b.JPG",
        "wrap/.DS_Store",
    )
    dataset = open_dataset(drawn.zipped(tmp_path / "set", tmp_path / "set.zip"))
    assert labelled(dataset) == {
        "test_1.jpg": ("Rust", "train"),
        "b.JPG": ("Rust", "train"),
        "c": ("Rust", "validation"),
        "d.png": ("oïdium", "test"),
    }
    assert list(map(str, dataset.skipped)) == ["wrap/cover.jpg: not in a class folder"]


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (
            ["leaves/healthy", "leaves/unhealthy/rust", "leaves/unhealthy/spot"],
            ["healthy", "rust", "spot"],
        ),
        (["healthy", "unhealthy/rust", "unhealthy/odd"], ["healthy", "rust", "unhealthy/odd"]),
        (
            ["apple/healthy", "apple/scab", "bean/healthy"],
            ["apple/healthy", "apple/scab", "bean/healthy"],
        ),
        (["rust/day1", "rust/day2", "healthy/day1"], ["healthy", "rust"]),
        (["plot1/rust", "plot1/healthy", "plot2/rust", "plot2/healthy"], ["healthy", "rust"]),
        (["rust/train", "rust/test", "healthy/train"], ["healthy", "rust"]),
        (["cat/images", "dog/images"], ["cat", "dog"]),
        (["cat/a", "dog/a"], ["cat/a", "dog/a"]),
        (["cat/2026-05-01", "dog/day 2"], ["cat", "dog"]),
        (["finca A/Rost", "finca A/Gesund", "finca B/Rost"], ["Gesund", "Rost"]),
        (["north/healthy", "north/odd", "south/odd"], ["healthy", "odd"]),
        (["Bean/rust", "Teff/rust", "Teff/healthy"], ["Bean/rust", "Teff/healthy", "Teff/rust"]),
        (["north/Bean/rust", "south/Bean/rust", "south/Teff/rust"], ["Bean/rust", "Teff/rust"]),
        (["rust/Bean", "rust/Maize", "healthy/Bean"], ["healthy/Bean", "rust/Bean", "rust/Maize"]),
        (["entrenamiento/gato", "prueba/gato", "prueba/perro"], ["gato", "perro"]),
    ],
)
def test_nested_class_folders(tmp_path, folders, classes):
    assert open_dataset(with_photos(tmp_path, *(f"{f}/1.jpg" for f in folders))).classes == classes


TABLES = {
    "plain": "image,labels\n1.jpg,scab\n2.jpg,scab rust\n3.jpg,healthy\n",
    "no header": "1.jpg,scab\n2.jpg,scab rust\n3.jpg,healthy\n",
    "title, gaps, case": "\ufeffMy survey;;\r\n\r\nFile;Label;Notes\r\n1.JPG;scab;a, "
    "b\r\n;;\r\n2;Scab rust;\r\nimages\\3.jpg;healthy;\r\n",
    "flags": "id\tscab\trust\tseverity\n1\t1\t0\t2\n2\t1.0\tTRUE\t4\n3\t0\t0\t0\n",
    "units and totals": "id,scab,rust\n-,0/1,0/1\n1,1,0\n2,1,1\n3,0,0\nTotal,2,1\n",
    "a row a label": "file,class\n1.jpg,scab\n2.jpg,scab\n2.jpg,rust\n3.jpg,healthy\n",
    "commas in a cell": 'file,class\n1.jpg,scab\n2.jpg,"scab, rust"\n3.jpg,healthy\n',
}
EXPECTED = {"1.jpg": ("scab", None), "2.jpg": ("rust + scab", None), "3.jpg": ("healthy", None)}


@pytest.fixture
def three(tmp_path):
    return with_photos(tmp_path, "images/1.jpg", "images/2.jpg", "images/3.jpg")


@pytest.mark.parametrize("form", TABLES)
def test_label_files(three, form):
    (three / "labels.csv").write_text(TABLES[form], encoding="utf-8")
    assert labelled(open_dataset(three)) == EXPECTED


def test_xlsx(three):
    book = openpyxl.Workbook()
    for row in (["Survey"], [], ["id", "labels"], [1, "scab"], [2.0, "scab rust"], [3, "healthy"]):
        book.active.append(row)
    book.save(three / "Labels.XLSX")
    assert labelled(open_dataset(three)) == EXPECTED


@given(
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.permutations(range(3)),
    st.integers(0, 3),
    st.booleans(),
)
def test_the_form_of_a_table_does_not_matter(
    tmp_path_factory, separator, newline, order, gap, title
):
    root = with_photos(tmp_path_factory.mktemp("table"), "1.jpg", "2.jpg")
    rows = [
        ["file", "label", "split"],
        ["1.jpg", "early blight", "Train"],
        ["2.jpg", "healthy", "val"],
    ]
    lines = [separator.join(row[column] for column in order) for row in rows]
    lines.insert(gap, "")
    (root / "t.csv").write_bytes(newline.join(["Orchard, May"] * title + lines).encode())
    assert labelled(open_dataset(root)) == {
        "1.jpg": ("early blight", "train"),
        "2.jpg": ("healthy", "validation"),
    }


@pytest.mark.parametrize(
    "names",
    [
        ("leaf spot", "bacterial spot", "healthy"),
        ("Apple leaf", "Apple rust leaf", "rust"),
        ("Pepper,_bell___healthy", "mosaic virus", "x"),
    ],
)
def test_names_with_spaces_are_one_class(three, names):
    (three / "l.csv").write_text(
        "file,label\n" + "".join(f'{i}.jpg,"{n}"\n' for i, n in enumerate(names, 1))
    )
    assert open_dataset(three).classes == sorted(names)


def test_ambiguous_columns_are_asked_about(three):
    (three / "l.csv").write_text("file,first,second\n1.jpg,a,c\n2.jpg,b,c\n3.jpg,a,d\n")
    with pytest.raises(LabelQuestion) as asked:
        open_dataset(three)
    assert asked.value.choices == ["first", "second"]
    assert Opener(label_column="second").folder(three).classes == ["c", "d"]


def test_a_stray_word_among_flags_is_named(tmp_path):
    with_photos(tmp_path, *(f"{number}.jpg" for number in range(4)))
    (tmp_path / "l.csv").write_text("id,scab,rust,rot\n0,1,0,0\n1,0,1,0\n2,0,0,1\n3,0,n/a,1\n")
    with pytest.raises(DatasetError, match="rust is 'n/a' for 3"):
        open_dataset(tmp_path)


def test_no_photo_is_dropped_silently(three):
    (three / "l.csv").write_text("file,label\n1.jpg,rust\n2.jpg,\n9.jpg,rust\n4.jpg,rust\n")
    (three / "images/4.jpg").write_bytes(b"")
    reasons = {
        skipped.file: skipped.reason for skipped in inspect(open_dataset(three)).dataset.skipped
    }
    assert reasons == {
        "images/2.jpg": "no label in l.csv",
        "images/3.jpg": "not in the label file",
        "images/4.jpg": "not a photo: the file is empty",
        "9.jpg": "listed in l.csv, but not found",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_are_saved_and_read_back(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    root = with_photos(tmp_path / odd, f"rust/{odd}.jpg", f"{odd}/1.jpg")
    (root / f"rust/{odd}.png").touch()
    dataset = inspect(open_dataset(root)).dataset
    assert (dataset.name, dataset.classes) == (r"caf\xe9", [r"caf\xe9", "rust"])
    assert dataset.skipped[0].file == r"rust/caf\xe9.png"
    assert saving.from_json(saving.to_json(dataset).encode()) == dataset


def test_a_zip_of_zips(tmp_path, leaves):
    (tmp_path / "set").mkdir()
    for kind in drawn.KINDS:
        drawn.zipped(leaves / kind, tmp_path / f"set/{kind}.zip")
    dataset = open_dataset(drawn.zipped(tmp_path / "set", tmp_path / "set.zip"))
    assert dataset.counts() == dict.fromkeys(drawn.KINDS, 20)


def test_duplicates_are_found_and_stay_on_one_side(tmp_path):
    drawn.class_folders(tmp_path, 10, size=(240, 180))
    for seed in range(10):
        drawn.save(
            drawn.leaf("rust", seed, (240, 180)).reduce(2),
            tmp_path / f"rust/copy{seed}.jpg",
            quality=60,
        )
    drawn.save(drawn.leaf("spot", 0, (240, 180)), tmp_path / "healthy/mislabelled.png")
    inspection = inspect(open_dataset(tmp_path))
    assert len(inspection.duplicates) == 11
    assert "mislabelled.png" in inspection.findings()[0].cases[0]
    samples = complete_splits(inspection).samples
    assert all(len({samples[at].split for at in group}) == 1 for group in inspection.duplicates)


def test_splits_are_stratified_and_seeded(leaves):
    inspection = inspect(open_dataset(leaves))
    first = complete_splits(inspection, seed=1)
    assert first == complete_splits(inspection, seed=1) != complete_splits(inspection, seed=2)
    assert set(Counter(sample.labels for sample in first.split("test")).values()) == {3}


def test_a_given_test_split_is_kept(tmp_path):
    drawn.class_folders(tmp_path / "train", 6)
    with_photos(tmp_path, "test/healthy/only.jpg")
    dataset = complete_splits(inspect(open_dataset(tmp_path)))
    assert [sample.path.name for sample in dataset.split("test")] == ["only.jpg"]
    assert len(dataset.split("validation")) == 3


def test_too_few_classes_or_photos_are_named(tmp_path):
    drawn.class_folders(tmp_path, 6, ["rust"])
    with pytest.raises(DatasetError, match="only one class, 'rust'"):
        plan(inspect(open_dataset(tmp_path)), settings_for())
    drawn.class_folders(tmp_path, 2, ["spot"])
    with pytest.raises(DatasetError, match=r"in 'spot' \(2\)"):
        complete_splits(inspect(open_dataset(tmp_path)))


def test_a_reading_can_be_corrected(tmp_path):
    dataset = open_dataset(with_photos(tmp_path, "gesund/1.jpg", "flecken/1.jpg"))
    corrected = dataset.reading_as({"gesund": "healthy", "flecken": "rust"})
    assert [reading.meaning for reading in corrected.readings.values()] == ["rust", "healthy"]
    with pytest.raises(LeafdemoError, match="'orange dust' is not understood"):
        dataset.reading_as({"flecken": "orange dust"})


def test_a_zip_stays_in_its_folder_and_within_its_limit(tmp_path, leaves):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(leaves / "rust/rust0.jpg", "rust/1.jpg")
        archive.writestr("../../escaped/2.jpg", (leaves / "rust/rust1.jpg").read_bytes())
    with pytest.raises(LeafdemoError, match="there is room for"):
        Opener(tmp_path / "a/b", max_bytes=100).zip(tmp_path / "a.zip")
    dataset = Opener(tmp_path / "a/b").zip(tmp_path / "a.zip")
    assert all(path.is_relative_to(dataset.root) for path in tmp_path.rglob("*.jpg"))
    assert len(dataset.samples) == 2
