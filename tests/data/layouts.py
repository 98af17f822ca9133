"""Builds small data sets, and says how they were read."""

import csv
import json

import openpyxl
import pytest

from leafdemo.data.opening import Opener
from leafdemo.data.questions import LabelQuestion
from tests import drawn

KINDS = ["healthy", "healthy", "rust", "rust", "spot", "spot"]
ROWS = [(f"{number}.jpg", kind) for number, kind in enumerate(KINDS)]


def with_photos(root, *names):
    for seed, name in enumerate(names):
        drawn.save(drawn.leaf(seed=seed), root / name, format="JPEG")
    return root


def write_csv(path, header, rows, encoding="utf-8", delimiter=","):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([header.split(","), *rows])


def write_json(path, document):
    path.write_text(json.dumps(document))


def write_xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def read(root, answer=None):
    return Opener(label_column=answer).anywhere(root)


def labels(root, answer=None):
    """In the order of the photos' names."""
    samples = sorted(read(root, answer).samples, key=lambda sample: sample.path.name)
    return [" + ".join(sample.labels) for sample in samples]


def asked(root, answer=None):
    with pytest.raises(LabelQuestion) as raised:
        read(root, answer)
    return raised.value


def left_out(root):
    return {skipped.file: skipped.reason for skipped in read(root).skipped}
