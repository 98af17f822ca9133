"""Lays out JSON as rows: plain records, Label Studio's exports and COCO."""

from collections import defaultdict
from typing import Any

from leafdemo.data.names import has_photo_suffix

Rows = list[list[Any]]  # the first is the header

_LISTS_OF_RECORDS = ("annotations", "data", "images", "items", "labels", "records", "rows")
# Where labelling tools put the class in a description of a box, an outline or a choice.
_CLASS_KEYS = ("choices", "taxonomy", "labels", "label", "categories", "category", "class", "name")


def rows_of(document: Any) -> Rows:
    """Empty if the document is no list of photos."""
    if isinstance(document, dict):
        return _from_mapping(document)
    if not isinstance(document, list):
        return []
    if all(isinstance(item, list) for item in document):
        return document
    records = [flat for item in document if isinstance(item, dict) for flat in _flattened(item)]
    header = list(dict.fromkeys(key for record in records for key in record))
    return [header, *([record.get(key) for key in header] for record in records)]


def names_in(value: Any) -> list[str]:
    """The class names in a value, however a labelling tool has wrapped them."""
    if isinstance(value, list):
        return list(dict.fromkeys(name for item in value for name in names_in(item)))
    if isinstance(value, dict):
        keys = [key for key in _CLASS_KEYS if key in value]
        keys += [key for key in value if key.endswith("labels")]  # as "rectanglelabels"
        return names_in(value[keys[0]]) if keys else []
    return [] if value is None else [str(value)]


def _from_mapping(document: dict[str, Any]) -> Rows:
    if {"images", "annotations", "categories"} <= document.keys():
        return _from_coco(document)
    if document and all(map(_is_photo_name, document)):
        return rows_of(
            [
                {"file": file, **(value if isinstance(value, dict) else {"label": value})}
                for file, value in document.items()
            ]
        )
    by_class = [
        [file, label]
        for label, files in document.items()
        if isinstance(files, list) and label not in _LISTS_OF_RECORDS
        for file in filter(_is_photo_name, files)
    ]
    if by_class:
        return [["file", "group"], *by_class]
    return next((rows_of(document[key]) for key in _LISTS_OF_RECORDS if key in document), [])


def _from_coco(document: dict[str, Any]) -> Rows:
    names = {category["id"]: category["name"] for category in document["categories"]}
    classes = defaultdict(list)
    for box in document["annotations"]:
        classes[box["image_id"]].append(names[box["category_id"]])
    photos = ([image["file_name"], classes[image["id"]]] for image in document["images"])
    return [["file", "boxes"], *photos]


def _flattened(record: dict[str, Any]) -> list[dict[str, Any]]:
    """A Label Studio task gives a record for each person's answer, and none for a model's."""
    if not (isinstance(record.get("data"), dict) and "annotations" in record):
        return [record]
    answers = []
    for annotation in record["annotations"]:
        labels: dict[str, list[str]] = defaultdict(list)
        for result in () if annotation.get("was_cancelled") else annotation["result"]:
            labels[result.get("from_name", "label")] += names_in(result.get("value"))
        answers.append({**record["data"], "annotator": annotation.get("completed_by"), **labels})
    return answers or [record["data"]]


def _is_photo_name(name: Any) -> bool:
    return isinstance(name, str) and has_photo_suffix(name)
