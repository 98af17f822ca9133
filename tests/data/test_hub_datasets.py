"""Hub data sets in the shapes of the ones that the page offers by name."""

import io
import json
import random
from collections import Counter

import datasets
import pyarrow
import pytest
from PIL import Image
from pyarrow.parquet import read_table, write_table

from leafdemo import LeafdemoError
from leafdemo.data import examples, viewer
from leafdemo.data.downloads import few_photos
from leafdemo.data.opening import Opener
from leafdemo.data.questions import LabelQuestion
from tests import drawn
from tests.data.layouts import write_csv

KINDS = list(drawn.KINDS)


def photo(seed, side=24):
    file = io.BytesIO()
    Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side * side)).save(
        file, "PNG"
    )
    return {"bytes": file.getvalue(), "path": None}


def parquet(path, features, side=24, group=10, **columns):
    count = len(next(iter(columns.values())))
    columns.setdefault("image", [photo(f"{path.name} {seed}", side) for seed in range(count)])
    path.parent.mkdir(parents=True, exist_ok=True)
    table = datasets.Dataset.from_dict(
        columns, datasets.Features({"image": datasets.Image(), **features})
    )
    table.to_parquet(path, batch_size=group)


def beans_like(folder, tested=9):
    for split, count in (("train", 30), ("validation", 9), ("test", tested)):
        features = {"labels": datasets.ClassLabel(names=KINDS)}
        parquet(
            folder / f"data/{split}-00000-of-00001.parquet",
            features,
            labels=[0, 1, 2] * (count // 3),
        )


def test_class_column_and_three_splits(stand_in):
    beans_like(stand_in.repo("lab/beans", "datasets"))
    dataset = Opener().anywhere("lab/beans")
    assert dataset.counts() == dict.fromkeys(KINDS, 16)
    assert Counter(sample.split for sample in dataset.samples) == {
        "train": 30,
        "validation": 9,
        "test": 9,
    }


def test_a_local_folder_of_parquet(tmp_path):
    beans_like(tmp_path / "beans")
    assert Opener(tmp_path / "store").anywhere(tmp_path / "beans").counts() == dict.fromkeys(
        KINDS, 16
    )


def test_list_valued_labels(stand_in):
    features = {
        "labels": datasets.List(datasets.ClassLabel(names=KINDS)),
        "label_names": datasets.List(datasets.Value("string")),
    }
    path = stand_in.repo("lab/apples", "datasets") / "data/train-0.parquet"
    parquet(
        path, features, labels=[[0], [1, 2]] * 4, label_names=[["healthy"], ["rust", "spot"]] * 4
    )
    assert {sample.labels for sample in Opener().hub("lab/apples").samples} == {
        ("healthy",),
        ("rust", "spot"),
    }


def test_the_real_split_in_a_column(stand_in):
    features = dict.fromkeys(["class_label", "split"], datasets.Value("string"))
    path = stand_in.repo("lab/doc", "datasets") / "data/train-0.parquet"
    parquet(
        path,
        features,
        class_label=["Apple leaf", "Apple rust leaf"] * 5,
        split=["train"] * 6 + ["test"] * 4,
    )
    dataset = Opener().hub("lab/doc")
    assert (dataset.classes, len(dataset.split("test"))) == (["Apple leaf", "Apple rust leaf"], 4)


def test_several_configs_and_a_placeholder_test_split(stand_in):
    folder, configs = stand_in.repo("lab/cassava", "datasets"), ""
    for name in ("full", "small", "tiny"):
        configs += f"- config_name: {name}\n  data_dir: {name}\n"
        for split, labels in (("train", [0, 1, 2] * 3), ("test", [0])):
            parquet(
                folder / name / f"{split}-0.parquet",
                {"label": datasets.ClassLabel(names=KINDS)},
                label=labels,
            )
    (folder / "README.md").write_text(f"---\nconfigs:\n{configs}---\n")
    dataset = Opener().hub("lab/cassava")
    assert (len(dataset.samples), dataset.split("test")) == (9, [])


def test_a_capped_set_sorted_by_class_has_every_class_and_is_not_fetched_whole(stand_in):
    path = stand_in.repo("lab/village", "datasets") / "data/train-0.parquet"
    parquet(path, {"label": datasets.ClassLabel(names=KINDS)}, 160, label=sorted([0, 1, 2] * 400))
    assert Opener(hub_photos=30).hub("lab/village").counts() == dict.fromkeys(KINDS, 10)
    assert stand_in.bytes_sent < path.stat().st_size / 2


def numbered(path, labels, names, group=100):
    """Each photo is just the number of its class, which is quick to write by the thousand."""
    path.parent.mkdir(parents=True, exist_ok=True)
    images = [{"bytes": b"%d" % label, "path": None} for label in labels]
    features = {"label": {"_type": "ClassLabel", "names": names}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    write_table(pyarrow.table({"image": images, "label": labels}, metadata=about), path, group)


def has_its_own_labels(dataset):
    return all(s.labels == (f"class{int(s.path.read_bytes())}",) for s in dataset.samples)


def test_a_set_like_plantvillage_takes_few_requests_and_reports_early(stand_in):
    folder, names = stand_in.repo("lab/village", "datasets"), [f"class{n}" for n in range(38)]
    for split, smallest in (("train", 121), ("test", 31)):
        labels = [n for n in range(38) for _ in range(smallest * (1 + n % 18))]
        numbered(folder / f"data/{split}-00000-of-00001.parquet", labels, names)
    told = []
    dataset = Opener(progress=lambda *_: told.append(len(stand_in.requests))).hub("lab/village")
    assert len({(sample.labels, sample.split) for sample in dataset.samples}) == 2 * 38
    assert 1800 <= len(dataset.samples) <= 2050
    assert has_its_own_labels(dataset)
    assert told[0] == 1
    assert len(stand_in.requests) < 160


def test_a_large_shuffled_set_is_sampled_without_losing_a_rare_class(stand_in):
    labels = [0, 0, 0, 1] * 5000
    labels[12_345] = 2
    path = stand_in.repo("lab/mixed", "datasets") / "train.parquet"
    numbered(path, labels, ["class0", "class1", "class2"], group=40)
    dataset = Opener(hub_photos=400).hub("lab/mixed")
    counts = dataset.counts()
    assert (counts["class0"], counts["class1"]) == pytest.approx((300, 100), rel=0.15)
    assert counts["class2"] == 1
    assert has_its_own_labels(dataset)
    assert len(stand_in.requests) < 100


def test_splits_and_class_names_that_only_the_card_gives(stand_in):
    folder = stand_in.repo("lab/card", "datasets")
    for name in ("a", "b", "other"):
        table = pyarrow.table({"image": [photo(name)] * 3, "label": [0, 1, -1]})
        write_table(table, folder / f"{name}.parquet")
    (folder / "README.md").write_text(
        "---\nconfigs:\n- {config_name: other, data_files: other.parquet}\n"
        "- config_name: main\n  default: true\n"
        "  data_files: [{split: train, path: a*}, {split: test, path: [b.parquet]}]\n"
        "dataset_info:\n  features:\n"
        "  - {name: label, dtype: {class_label: {names: {'0': healthy, '1': rust}}}}\n---\n"
    )
    found = [(sample.split, *sample.labels) for sample in Opener().hub("lab/card").samples]
    assert found == [(split, kind) for split in ("train", "test") for kind in ("healthy", "rust")]


def test_an_unclear_column_is_a_question(stand_in):
    features = dict.fromkeys(["first", "second"], datasets.Value("string"))
    path = stand_in.repo("lab/two", "datasets") / "train.parquet"
    parquet(path, features, first=["a"] * 3, second=["b"] * 3)
    with pytest.raises(LabelQuestion) as asked:
        Opener().hub("lab/two")
    assert asked.value.choices == ["first", "second"]
    assert Opener(label_column="second").hub("lab/two").classes == ["b"]


def test_a_cut_off_parquet_file(stand_in):
    beans_like(folder := stand_in.repo("lab/beans", "datasets"))
    path = next(folder.rglob("test*"))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(LeafdemoError, match=r"test-00000.* is cut off"):
        Opener().hub("lab/beans")


@pytest.mark.parametrize("requests", [1, 5])
def test_a_refusal_halfway_is_the_hubs_and_not_damage(stand_in, requests):
    def refuse(*_):
        if len(stand_in.requests) >= requests:
            stand_in.gated.add("lab/beans")

    beans_like(stand_in.repo("lab/beans", "datasets"))
    with pytest.raises(LeafdemoError, match="gated"):
        Opener(progress=refuse).hub("lab/beans")


def test_photos_in_class_folders(stand_in):
    drawn.class_folders(stand_in.repo("lab/loose", "datasets") / "data/train", 12)
    dataset = Opener(hub_photos=12).hub("lab/loose")
    assert (dataset.counts(), len(dataset.split("train"))) == (dict.fromkeys(KINDS, 4), 12)
    assert len(stand_in.requests) == 1 + 12


def test_photos_with_a_metadata_file(stand_in):
    folder = stand_in.repo("lab/loose", "datasets") / "train"
    rows = [(f"{number:02}.jpg", KINDS[number // 8]) for number in range(24)]
    for file, kind in rows:
        drawn.save(drawn.leaf(kind), folder / file)
    write_csv(folder / "metadata.csv", "file_name,label", rows)
    assert Opener(hub_photos=12).hub("lab/loose").counts() == dict.fromkeys(KINDS, 4)


def test_photos_that_parquet_only_points_to(stand_in):
    folder = stand_in.repo("lab/links", "datasets")
    path = drawn.save(drawn.leaf(), folder / "photos/1.jpg")
    image = {"bytes": None, "path": "hf://datasets/lab/links@main/photos/1.jpg"}
    write_table(pyarrow.table({"image": [image], "label": ["rust"]}), folder / "train.parquet")
    assert Opener().hub("lab/links").samples[0].path.read_bytes() == path.read_bytes()


def test_an_unrelated_parquet_file_in_class_folders(foldered):
    write_table(pyarrow.table({"sky": ["clear"]}), foldered / "weather.parquet")
    assert Opener().folder(foldered).classes == KINDS


@pytest.fixture
def heavy(stand_in):
    """A test split of 9 MB in one row group."""
    folder = stand_in.repo("lab/heavy", "datasets")
    features = {"label": datasets.ClassLabel(names=KINDS)}
    parquet(folder / "train.parquet", features, label=[0, 1, 2])
    parquet(folder / "test.parquet", features, 160, 120, label=[0, 1, 2] * 40)
    return folder / "test.parquet"


def in_one_page(path):
    """As `datasets` wrote photos before it kept pages small."""
    write_table(read_table(path), path, dictionary_pagesize_limit=2**30, data_page_size=2**30)


def test_a_few_photos_take_only_the_first_pages(stand_in, heavy):
    photos = few_photos("lab/heavy", 6, 2**21)
    assert [names for _, names in photos] == [(kind,) for kind in KINDS] * 2
    assert {Image.open(io.BytesIO(content)).width for content, _ in photos} == {160}
    assert stand_in.bytes_sent < 2**21


@pytest.mark.parametrize("allowed", [0, 2**21])
def test_no_photo_rather_than_too_many_bytes(stand_in, heavy, allowed):
    in_one_page(heavy)
    assert few_photos("lab/heavy", 6, allowed) == []
    assert stand_in.bytes_sent < allowed + 1000


def test_the_viewer_gives_photos_out_of_a_large_page(stand_in, heavy, monkeypatch):
    in_one_page(heavy)
    monkeypatch.setitem(viewer.VIEWERS, stand_in.url, stand_in.url)
    assert few_photos("lab/heavy", 3, 2**20) == []  # it does not know the data set yet
    rows = read_table(heavy).to_pylist()
    stand_in.viewed["test"] = [(row["image"]["bytes"], {"label": row["label"]}) for row in rows]
    expected = [(row["image"]["bytes"], (KINDS[row["label"]],)) for row in rows[:3]]
    assert few_photos("lab/heavy", 3, 2**20) == expected
    assert 0 < len(few_photos("lab/heavy", 30, 2**20)) < 14


def test_a_few_loose_photos(stand_in):
    folder = stand_in.repo("lab/loose", "datasets")
    drawn.class_folders(folder / "train", 2, ["healthy"])
    drawn.class_folders(folder / "test", 3, ["rust", "spot"])
    assert [names for _, names in few_photos("lab/loose", 2, 2**20)] == [("rust",), ("spot",)]


def test_megaplants_zip(stand_in, tmp_path):
    drawn.class_folders(tmp_path / "set/leaves", 40, ["healthy"])
    drawn.class_folders(tmp_path / "set/leaves/unhealthy", 20, ["rust", "spot"])
    folder = stand_in.repo("chrisandrei/MegaPlant", "datasets")
    drawn.zipped(tmp_path / "set", folder / "leaves.zip")
    (folder / "another.zip").write_bytes(b"not this one")
    assert Opener(hub_photos=20).hub("chrisandrei/MegaPlant").counts() == {
        "healthy": 10,
        "rust": 5,
        "spot": 5,
    }


def test_a_data_set_cannot_name_a_file_of_this_machine(stand_in, leaves):
    path = stand_in.repo("lab/sly", "datasets") / "train.parquet"
    images = [{"bytes": None, "path": str(leaves / "rust/rust0.jpg")}] * 3
    parquet(path, {"label": datasets.Value("string")}, label=["rust"] * 3, image=images)
    assert {sample.path.stat().st_size for sample in Opener().hub("lab/sly").samples} == {0}


def test_a_mistyped_id(stand_in):
    with pytest.raises(LeafdemoError, match="mistyped"):
        Opener().hub("lab/nothing")


def test_examples_are_drawn_until_the_hub_gives_real_ones(stand_in, monkeypatch, tmp_path):
    def after_a_start():
        examples._examples.cache_clear()
        return examples.sample_set()

    monkeypatch.delenv("LEAFDEMO_DATA", raising=False)
    monkeypatch.setenv("LEAFDEMO_CACHE", str(tmp_path / "cache"))
    assert all(example.drawn and example.path.exists() for example in after_a_start().values())
    beans_like(stand_in.repo(examples.HUB_SAMPLE[0], "datasets"), tested=24)
    found = after_a_start()
    assert sorted({example.answer for example in found.values()}) == KINDS
    assert all("Makerere" in example.credit for example in found.values())
    stand_in.requests.clear()
    assert (after_a_start(), stand_in.requests) == (found, [])
