"""Label files as other tools, languages and spreadsheet programs write them."""

import json
import random
import zipfile
from contextlib import suppress

import openpyxl
import pyarrow.parquet
import pytest

from leafdemo.data.dataset import DatasetError
from leafdemo.data.sheets import read_sheets
from tests.data.layouts import (
    KINDS,
    ROWS,
    asked,
    labels,
    left_out,
    read,
    with_photos,
    write_csv,
    write_json,
    write_xlsx,
)

NAMES = ["healthy", "rust", "spot"]
NUMBERED = [(file, NAMES.index(kind)) for file, kind in ROWS]
RECORDS = [{"file_name": file, "label": kind} for file, kind in ROWS]
TABLE = [("file", "label"), *ROWS]


@pytest.mark.parametrize(
    "header",
    [
        "imagen,fecha,Enfermedad,autor,lente",
        "fichier,date,Étiquette,auteur,objectif",
        "arquivo,data,Nome da doença,autor,lente",
        "Datei,Datum,Klasse,Autor,Objektiv",
        "файл,дата,класс,автор,объектив",
    ],
)
def test_headers_in_other_languages(flat, header):
    rows = [[file, "1.5.2026", "ab"[n // 3], "Ana", "wide"] for n, (file, _) in enumerate(ROWS)]
    write_csv(flat / "t.csv", header, rows)
    assert labels(flat) == list("aaabbb")


def test_a_column_is_known_by_its_cells_under_any_header(flat):
    rows = [[file, "Asha", kind, "prueba"] for file, kind in ROWS]
    write_csv(flat / "t.csv", "picha,mpiga,ugonjwa,kundi", rows)
    assert (labels(flat), len(read(flat).split("test"))) == (KINDS, 6)


def test_a_header_and_cells_that_point_to_different_columns(flat):
    write_csv(flat / "t.csv", "file,category,finding", [[f, "outdoor", kind] for f, kind in ROWS])
    assert asked(flat).choices == ["category", "finding"]


def test_row_numbers_are_not_taken_for_photos(flat):
    write_csv(flat / "t.csv", ",file,label", [[n, *row] for n, row in enumerate(ROWS[::-1])])
    assert labels(flat) == KINDS


def test_numbers_that_lost_their_leading_zeros(tmp_path):
    with_photos(tmp_path, "007.jpg", "010.jpg")
    write_xlsx(tmp_path / "t.xlsx", photos=[["id", "label"], [7, "rust"], [10, "spot"]])
    assert labels(tmp_path) == ["rust", "spot"]


def test_a_missing_photo_does_not_label_its_namesake(tmp_path):
    with_photos(tmp_path, "train/1.jpg")
    write_csv(tmp_path / "t.csv", "file,label", [["train/1.jpg", "rust"], ["test/1.jpg", "spot"]])
    assert labels(tmp_path) == ["rust"]


def test_rows_that_contradict_each_other(flat):
    write_csv(flat / "t.csv", "file,label", [*ROWS, ("0.jpg", "rust")])
    assert left_out(flat) == {"0.jpg": "contradictory labels in t.csv"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_label_file_that_is_not_utf8(flat, encoding):
    write_csv(flat / "t.csv", "file,label", [("0.jpg", "roña"), *ROWS[1:]], encoding)
    with pytest.raises(DatasetError, match=r"t\.csv is not UTF-8"):
        read(flat)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("metadata.json", "\n".join(map(json.dumps, RECORDS))),
        ("metadata.json", json.dumps(RECORDS, indent=1)),
        ("labels.json", json.dumps({"annotations": RECORDS})),
        ("labels.json", json.dumps(dict(ROWS))),
        ("labels.json", json.dumps({n: [f for f, kind in ROWS if kind == n] for n in NAMES})),
        ("labels.csv", "file,labels\n" + "".join(f"{file},['{kind}']\n" for file, kind in ROWS)),
    ],
)
def test_json(flat, name, text):
    (flat / name).write_text(text)
    assert labels(flat) == KINDS


def test_metadata_in_each_split_folder(tmp_path):
    with_photos(tmp_path, "train/1.jpg", "test/1.jpg")
    write_csv(tmp_path / "train/metadata.csv", "file_name,label", [["1.jpg", "rust"]])
    record = {"file_name": "1.jpg", "label": ["scab", "spot"]}
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([record]), tmp_path / "test/metadata.parquet"
    )
    found = {sample.split: sample.labels for sample in read(tmp_path).samples}
    assert found == {"train": ("rust",), "test": ("scab", "spot")}


def test_cut_off_json_is_named(flat):
    (flat / "metadata.json").write_text(json.dumps(RECORDS)[:-9])
    with pytest.raises(DatasetError, match=r"metadata\.json is cut off"):
        read(flat)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("label_num_to_disease_map.json", json.dumps(dict(enumerate(NAMES)))),
        ("class_indices.json", json.dumps({name: n for n, name in enumerate(NAMES)})),
        ("classes.json", json.dumps(NAMES)),
        ("map.json", json.dumps({0: "healthy\xa0", 1: "rust", 2: "spot", 3: None})),
        ("config.json", json.dumps({"size": 3, "id2label": dict(enumerate(NAMES))})),
        ("notes.json", json.dumps([{"id": n, "name": name} for n, name in enumerate(NAMES)])),
        ("classes.txt", "\n".join(NAMES)),
        ("labels.txt", "0 healthy\n1 rust\n2 spot"),
        ("classes.csv", "id,name\n0,healthy\n1,rust\n2,spot"),
    ],
)
def test_numbered_classes_get_their_names(flat, name, text):
    write_csv(flat / "train.csv", "image_id,label", NUMBERED[::-1])
    (flat / name).write_text(text)
    assert labels(flat) == KINDS


def test_numbered_folders_get_their_names(tmp_path):
    with_photos(tmp_path, "1/a.jpg", "2/b.jpg", "3/c.jpg")
    write_json(tmp_path / "names.json", NAMES)
    assert labels(tmp_path) == NAMES


def test_photos_are_not_taken_for_the_names_of_classes(flat):
    write_json(flat / "labels.json", {"0.jpg": 0, "1.jpg": 1})
    assert labels(flat) == ["0", "1"]


def test_names_that_are_in_doubt(flat):
    write_csv(flat / "train.csv", "image_id,label", NUMBERED)
    (flat / "label_map.json").write_text('{"0": "hea')
    with pytest.raises(DatasetError, match=r"label_map\.json is cut off"):
        read(flat)
    write_json(flat / "label_map.json", NAMES)
    write_json(flat / "classes.json", NAMES[::-1])
    with pytest.raises(DatasetError, match="different names"):
        read(flat)


@pytest.fixture
def uploaded(tmp_path):
    """Photos, and what Label Studio calls them."""
    with_photos(tmp_path, "feuille é (1).jpg", "in situ/2.jpg", "z.jpg")
    return [
        "/data/upload/1/8d3a2f00-feuille_%C3%A9_1.jpg",
        "/data/local-files/?d=in%20situ/2.jpg",
        "https://bucket.example/z.jpg?signature=a/b",
    ]


def test_label_studio_csv(tmp_path, uploaded):
    choices = [json.dumps({"choices": ["a", "b"]}), "a", json.dumps([{"rectanglelabels": ["b"]}])]
    rows = [
        [n + 7, 1, choice, "2026-05-01T10:00:00Z", n + 7, image, 1.5]
        for n, (choice, image) in enumerate(zip(choices, uploaded, strict=True))
    ]
    header = "annotation_id,annotator,sentiment,created_at,id,image,lead_time"
    write_csv(tmp_path / "project-1.csv", header, rows)
    assert labels(tmp_path) == ["a", "a + b", "b"]


def test_label_studio_json(tmp_path, uploaded):
    def answer(person, *choices, **more):
        result = [{"from_name": "choice", "value": {"choices": choices}}]
        return {"completed_by": person, "result": result, **more}

    answers = [
        [answer(1, "rust", "spot"), answer(2, "scab", was_cancelled=True)],
        [answer(1, "rust"), answer(2, "spot")],
        [],
    ]
    tasks = [
        {"data": {"image": image}, "annotations": own, "predictions": [answer(0, "scab")]}
        for image, own in zip(uploaded, answers, strict=True)
    ]
    write_json(tmp_path / "project-1.json", tasks)
    assert labels(tmp_path) == ["rust + spot"]
    assert left_out(tmp_path) == {
        "in situ/2.jpg": "contradictory labels in project-1.json",
        "z.jpg": "no label in project-1.json",
    }


BOXES = {"a": ["rust", "spot", "rust"], "b": ["healthy"], "c": []}


def yolo(root):
    (root / "data.yaml").write_text(
        "train: train/images\nnames:\n  0: healthy\n  1: rust\n  2: spot"
    )
    (root / "train/labels").mkdir()
    for stem, classes in BOXES.items():
        lines = (f"{NAMES.index(name)} 0.5 0.5 0.8 0.8\n" for name in classes)
        (root / f"train/labels/{stem}.txt").write_text("".join(lines))


def voc(root):
    for stem, classes in BOXES.items():
        objects = "".join(f"<object><name>{name}</name></object>" for name in classes)
        (root / f"{stem}.xml").write_text(f"<annotation>{objects}</annotation>")


def labelme(root):
    for stem, classes in BOXES.items():
        write_json(root / f"train/images/{stem}.json", {"shapes": [{"label": c} for c in classes]})


def coco(root):
    document = {
        "images": [{"id": stem, "file_name": f"{stem}.jpg"} for stem in BOXES],
        "categories": [{"id": n, "name": name} for n, name in enumerate(NAMES, 1)],
        "annotations": [
            {"image_id": stem, "category_id": NAMES.index(name) + 1}
            for stem, classes in BOXES.items()
            for name in classes
        ],
    }
    write_json(root / "train/_annotations.coco.json", document)


def roboflow_classes(root):
    text = "filename, Unlabeled, healthy, rust, spot\na.jpg, 0, 0, 1, 1\nb.jpg, 0, 1, 0, 0\n"
    (root / "train/_classes.csv").write_text(text + "c.jpg, 1, 0, 0, 0\n")


def roboflow_boxes(root):
    rows = [[f"{stem}.jpg", 96, name, 3] for stem, classes in BOXES.items() for name in classes]
    write_csv(root / "train/_annotations.csv", "filename,width,class,xmin", rows)


@pytest.mark.parametrize("export", [yolo, voc, labelme, coco, roboflow_classes, roboflow_boxes])
def test_a_detection_set_is_read_by_its_boxes_classes(tmp_path, export):
    export(with_photos(tmp_path, *(f"train/images/{stem}.jpg" for stem in BOXES)))
    assert labels(tmp_path) == ["rust + spot", "healthy"]
    assert len(read(tmp_path).split("train")) == 2
    assert list(left_out(tmp_path)) == ["train/images/c.jpg"]


def test_captions_are_not_boxes(foldered):
    (foldered / "rust/2.txt").write_text("2 leaves in the sun")
    write_json(foldered / "rust/3.jpg.json", {"title": "3.jpg", "description": "spot"})
    assert labels(foldered) == KINDS


def test_sheets_are_splits(flat):
    write_xlsx(flat / "t.xlsx", about=[["May"]], Train=TABLE[:5], Test=[TABLE[0], *ROWS[4:]])
    assert labels(flat) == KINDS
    assert [sample.split for sample in read(flat).samples] == ["train"] * 4 + ["test"] * 2


def test_sheets_are_classes(flat):
    write_xlsx(flat / "t.xlsx", **{n: [[f] for f, kind in ROWS if kind == n] for n in NAMES})
    assert labels(flat) == KINDS


def test_a_sheet_names_the_numbers_of_another(flat):
    write_xlsx(flat / "t.xlsx", photos=[TABLE[0], *NUMBERED], key=list(enumerate(NAMES)))
    assert labels(flat) == KINDS


@pytest.mark.parametrize("cell", ["XFD1", "A1048576", "XFD1048576"])
def test_a_far_cell_adds_no_rectangle_of_empty_ones(flat, cell):
    write_xlsx(flat / "t.xlsx", photos=TABLE)
    book = openpyxl.load_workbook(flat / "t.xlsx")
    book.active[cell] = "stray"
    book.save(flat / "t.xlsx")
    [sheet] = read_sheets(flat / "t.xlsx")
    assert sum(map(len, sheet.rows)) < 20
    assert labels(flat) == KINDS


def write_xls(path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("photos")
    for number, row in enumerate(TABLE):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(path)


def write_ods(path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in TABLE)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{"".join(rows)}</table:table>')


WORKBOOKS = {"xls": write_xls, "ods": write_ods, "xlsx": lambda path: write_xlsx(path, a=TABLE)}


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_workbooks_whole_and_cut_off(flat, suffix):
    WORKBOOKS[suffix](path := flat / f"labels.{suffix}")
    assert labels(flat) == labels(path) == KINDS
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(DatasetError, match=f"labels.{suffix} is cut off"):
        read(flat)


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_damage_to_a_workbook_is_put_into_words(tmp_path, suffix):
    WORKBOOKS[suffix](path := tmp_path / f"labels.{suffix}")
    whole, rng = path.read_bytes(), random.Random(0)
    for _ in range(100):
        content = bytearray(whole)
        content[rng.randrange(len(whole))] = rng.randrange(256)
        path.write_bytes(content)
        with suppress(DatasetError):
            read_sheets(path)
