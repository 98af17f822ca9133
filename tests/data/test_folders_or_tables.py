"""Which gives the labels, where there are both folders and tables."""

import json

import pytest

from leafdemo.data.dataset import DatasetError
from leafdemo.data.questions import NoLabelsError
from tests.data.layouts import (
    KINDS,
    ROWS,
    asked,
    labels,
    left_out,
    read,
    with_photos,
    write_csv,
    write_xlsx,
)

FILES = [file for file, _ in ROWS]
ANSWERS = {
    "diagnose": (
        "file,verdict,p_unhealthy,symptom,crop,disease,top_label,rust,spot,error",
        ["unhealthy", 0.9, "rust", "bean", "bean rust", "bean: rust", 1, 0, ""],
    ),
    "diagnose, cut down": ("file,verdict,symptom,disease", ["unhealthy", "rust", "bean rust"]),
    "evaluate": (
        "file,labels,model,verdict,top_answer,p_unhealthy,top_label",
        ["scab", "default", "unhealthy", "rust", 0.9, "bean: rust"],
    ),
    "survey": (
        "file,plot,answer,symptoms,corrected,model_verdict,p_unhealthy,crop,disease,error",
        ["north", "rust", "rust", "no", "unhealthy", 0.9, "bean", "bean rust", ""],
    ),
    "survey, extended": (
        "File,Date,Answer,Severity,Corrected,P unhealthy,Disease,Remarque",
        ["01/05/2026", "rust", "0,2", "no", "0,9", "bean rust", "à revoir"],
    ),
}


@pytest.fixture
def plots(tmp_path):
    return with_photos(tmp_path, *(f"{['north', 'south'][n % 2]}/{n}.jpg" for n in range(6)))


@pytest.mark.parametrize("command", ANSWERS)
@pytest.mark.parametrize("name", ["out.csv", "rust/out.csv", "out.xlsx"])
def test_a_models_answers_are_not_labels(foldered, command, name):
    header, cells = ANSWERS[command]
    rows = [[file, *cells] for file in FILES]
    if name.endswith(".xlsx"):
        write_xlsx(foldered / name, out=[["May"], header.split(","), *rows])
    else:
        write_csv(foldered / name, header, rows, "cp1252", ";")
    assert labels(foldered) == KINDS
    assert left_out(foldered) == {name: "a model's answers, not labels"}


def test_nor_are_answers_in_json(foldered):
    answers = ({"file": file, "p_unhealthy": 0.9, "diseases": ["bean rust"]} for file in FILES)
    (foldered / "out.jsonl").write_text("\n".join(map(json.dumps, answers)))
    assert labels(foldered) == KINDS


def test_nor_are_scores_whose_counts_look_like_photos(flat):
    row = ["default", "all", "health", 0.5, 0.1, 0.9, 5]
    write_csv(flat / "scores.csv", "model,source,score,value,low,high,photos", [row])
    with pytest.raises(NoLabelsError):
        read(flat)


def test_nor_is_a_table_with_a_stray_number_like_a_photos(foldered):
    rows = [["rust", amount] for amount in (0.5, 40, 3, 70, 90)]
    write_csv(foldered / "sprays.csv", "disease,litres", [["scab", 1], *rows])
    assert labels(foldered) == KINDS


def test_answers_alone_are_no_labels_unless_chosen(flat):
    header, cells = ANSWERS["survey"]
    write_csv(flat / "survey.csv", header, [[file, *cells] for file in FILES])
    with pytest.raises(NoLabelsError, match="a model's answers"):
        read(flat)
    assert labels(flat, "answer") == ["rust"] * 6


def test_a_column_of_labels_added_to_answers_counts(flat):
    header, cells = ANSWERS["diagnose"]
    write_csv(flat / "out.csv", f"{header},True label", [[f, *cells, kind] for f, kind in ROWS])
    assert labels(flat) == KINDS


@pytest.mark.parametrize(
    ("header", "rows", "encoding"),
    [
        ("file,note", [["0.jpg", "blurry"], ["3.jpg", "retake"]], "utf-8"),
        ("foto,comentario", [[file, "¿roya?"] for file in FILES], "cp1252"),
        ("file,taken by,lens", [[file, "Ana", "wide"] for file in FILES], "utf-8"),
        ("file,prediction", [[file, "rust"] for file in FILES], "utf-8"),
        ("día,°C", [[1, 21], [2, 23]], "cp1252"),
        ("day,sky", [[1, "clear"], [2, "rain"]], "utf-16"),
        ("file,label", [[file, ""] for file in FILES], "utf-8"),
    ],
)
def test_other_tables_leave_class_folders_alone(foldered, header, rows, encoding):
    write_csv(foldered / "other.csv", header, rows, encoding)
    assert labels(foldered) == KINDS


def test_notes_on_a_name_that_every_folder_has(tmp_path):
    with_photos(tmp_path, "cat/1.jpg", "dog/1.jpg")
    write_csv(tmp_path / "notes.csv", "file,comment", [["1.jpg", "dark"]])
    write_csv(tmp_path / "weather.csv", "day,sky", [[1, "clear"]])
    assert read(tmp_path).classes == ["cat", "dog"]


def test_an_unrelated_table_leaves_a_label_file_alone(flat):
    write_csv(flat / "labels.csv", "file,label", ROWS)
    write_csv(flat / "weather.csv", "día,°C", [[1, 21]], "cp1252")
    (flat / "budget.xlsx").write_bytes(b"PK")
    assert labels(flat) == KINDS


def test_a_real_conflict_is_a_question(foldered):
    write_csv(foldered / "labels.csv", "file,clase", [["0.jpg", "rust"], *ROWS[1:]])
    question = asked(foldered)
    assert "0.jpg lies in the folder 'healthy', but labels.csv calls it 'rust'" in question.question
    assert "--label-column" in str(question)
    assert "--label-column" not in question.question
    assert question.choices == ["folders", "clase"]
    assert labels(foldered, "folders") == KINDS
    assert labels(foldered, "clase") == ["rust", *KINDS[1:]]


def test_a_conflict_among_names_that_are_not_understood(tmp_path):
    with_photos(tmp_path, "cat/1.jpg", "dog/2.jpg")
    write_csv(tmp_path / "t.csv", "file,animal", [["1.jpg", "dog"], ["2.jpg", "dog"]])
    assert asked(tmp_path).choices == ["folders", "animal"]


def test_a_table_may_say_more_than_the_folders(tmp_path):
    with_photos(tmp_path, "healthy/0.jpg", "diseased/1.jpg", "diseased/2.jpg", "unsorted/3.jpg")
    rows = [["0.jpg", "healthy"], ["1.jpg", "rust"], ["2.jpg", "rust;scab"]]
    write_csv(tmp_path / "labels.csv", "file,label", rows)
    assert labels(tmp_path) == ["healthy", "rust", "rust + scab"]


def test_folders_complete_a_table_that_agrees(foldered):
    write_csv(foldered / "some.csv", "file,label", [["2.jpg", "roya"]])
    assert labels(foldered) == [kind.replace("rust", "roya") for kind in KINDS]


def test_a_tables_numbers_take_the_folders_names(foldered):
    write_csv(foldered / "labels.csv", "file,label", [[f, n // 2] for n, f in enumerate(FILES)])
    assert labels(foldered) == KINDS


def test_a_table_of_splits_only(foldered):
    write_csv(foldered / "splits.csv", "file,split", [["0.jpg", "test"], ["1.jpg", "train"]])
    assert labels(foldered) == KINDS
    assert [sample.split for sample in read(foldered).samples[:3]] == ["test", "train", None]


def test_a_training_log_gives_no_splits(foldered):
    write_csv(foldered / "log.csv", "step,split", [[0, "validation"], [1, "train"]])
    assert {sample.split for sample in read(foldered).samples} == {None}


def test_plots_yield_to_a_column_of_labels(plots):
    write_csv(plots / "t.csv", "file,finding", ROWS)
    assert labels(plots) == KINDS


@pytest.mark.parametrize("wrapper", ["", "leaf disease photos/"])
def test_one_folder_is_no_rival(tmp_path, wrapper):
    root = with_photos(tmp_path / "plant disease", *(wrapper + file for file in FILES))
    write_csv(root / "labels.csv", "file,label", ROWS)
    assert labels(root) == KINDS


def test_an_unclear_table_does_not_silently_rename_a_lone_class(tmp_path):
    root = with_photos(tmp_path / "rust", *FILES)
    write_csv(root / "t.csv", "file,lens", [[file, "wide"] for file in FILES])
    assert asked(root).choices == ["folders", "lens"]


def test_where_neither_is_clear_the_user_is_asked(plots):
    write_csv(plots / "t.csv", "file,Sorte", [[file, "AB"[n // 3]] for n, file in enumerate(FILES)])
    assert asked(plots).choices == ["folders", "Sorte"]
    write_csv(plots / "t.csv", "file,label", ROWS[:2])
    assert "only 2 of the 6" in asked(plots).question


def test_a_damaged_workbook_beside_folders_is_named(plots, foldered):
    (foldered / "labels.xlsx").write_bytes(b"PK")
    assert "damaged" in left_out(foldered)["labels.xlsx"]
    (foldered / "labels.xlsx").rename(plots / "labels.xlsx")
    for photo in foldered.rglob("*.jpg"):
        photo.unlink()
    assert "labels.xlsx is cut off" in asked(plots).question


def test_two_tables_that_disagree_are_a_question(flat):
    write_csv(flat / "new.csv", "file,label", ROWS)
    write_csv(flat / "old.csv", "file,label", [["0.jpg", "rust"], *ROWS[1:]])
    new, old = asked(flat).choices
    assert (labels(flat, new), labels(flat, old)) == (KINDS, ["rust", *KINDS[1:]])


def test_a_table_outranks_those_below_it(flat):
    write_csv(flat / "labels.csv", "file,label", ROWS)
    (flat / "old").mkdir()
    write_csv(flat / "old/labels.csv", "file,label", [["0.jpg", "rust"]])
    assert labels(flat) == KINDS


def test_an_index_leaves_out_what_it_does_not_list(foldered):
    rows = [["0.jpg", "a", "healthy", ""], ["2.jpg", "b", "unhealthy", "rust"]]
    write_csv(foldered / "index.csv", "path,label,health,symptoms", rows)
    write_csv(foldered / "spot/labels.csv", "file,label,health", [["4.jpg", "spot", "unhealthy"]])
    assert labels(foldered) == ["a", "b"]
    assert labels(foldered, "health") == ["healthy", "unhealthy"]


def test_an_answer_that_is_no_column(foldered):
    write_csv(foldered / "labels.csv", "file,label", ROWS)
    assert asked(foldered, "lable").choices == ["label", "folders"]


def test_no_labels(flat):
    with pytest.raises(NoLabelsError, match="folder for each class"):
        read(flat)
    write_csv(flat / "labels.csv", "file,label", [["other.jpg", "rust"]])
    with pytest.raises(NoLabelsError, match=r"lists other photos, such as other\.jpg"):
        read(flat)


def test_a_folder_of_zips_names_the_cause(tmp_path):
    (tmp_path / "rust.zip").touch()
    with pytest.raises(DatasetError, match=r"rust\.zip\. Unpack it"):
        read(tmp_path)
