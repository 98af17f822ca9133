"""The two ways in which labels can be unclear, which the page answers in its own way."""

from collections.abc import Iterable

from leafdemo.data.dataset import DatasetError
from leafdemo.system.files import printable

FOLDERS = "folders"  # the answer that takes the labels from the folders' names


class LabelQuestion(DatasetError):
    """The user must say where the labels are. Their choice comes back as `label_column`."""

    def __init__(self, question: str, choices: Iterable[str]) -> None:
        self.question = printable(question)
        self.choices = list(dict.fromkeys(choices))
        listed = ", ".join(f"'{choice}'" for choice in self.choices)
        super().__init__(f"{self.question} Answer with --label-column, choosing from: {listed}.")


class NoLabelsError(DatasetError):
    """There are photos, but none has a label."""
