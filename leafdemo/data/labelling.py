"""Decides between the folders' names and the label files.

Labels come from whichever of the two names classes. If both do they must agree, and where they
disagree, or neither clearly does, the user is asked.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from leafdemo.data.columns import Candidate
from leafdemo.data.dataset import Sample
from leafdemo.data.label_files import LabelFiles
from leafdemo.data.listing import Listing, answered, likely_columns, read_listing
from leafdemo.data.names import class_key, is_condition, mostly_conditions
from leafdemo.data.questions import FOLDERS, LabelQuestion
from leafdemo.data.sheets import SPREADSHEET_SUFFIXES
from leafdemo.labels.reader import combine, read_label


def choose_labels(foldered: list[Sample], files: LabelFiles, answer: str | None) -> Listing:
    """`foldered` are the photos as their folders label them. A result without sources is theirs."""
    if answer == FOLDERS:
        return _from_folders(foldered, files)
    classes = _classes(foldered)
    # One folder alone says nothing against a table: it may be called "leaf disease".
    folders_compete = len(classes) > 1
    also = [FOLDERS] if folders_compete else []
    likely = likely_columns(files.tables, classes)
    if answer is not None and files.tables:
        return read_listing(answered(files.tables, likely, answer, also), files.legends, answer)
    if any(column.clear for column in likely):
        listing = read_listing(likely, files.legends, also=also)
        return _reconciled(listing, foldered) if folders_compete else listing
    if likely and not folders_compete and not mostly_conditions(classes):
        return read_listing(likely, files.legends)
    if not classes and files.unreadable:
        raise files.unreadable[0]
    listing = _from_folders(foldered, files)
    if not (folders_compete and mostly_conditions(_classes(listing.samples.values()))):
        _require_no_rival(likely, files)
    return listing


def _classes(samples: Iterable[Sample]) -> set[str]:
    return {label for sample in samples for label in sample.labels}


def _from_folders(foldered: list[Sample], files: LabelFiles) -> Listing:
    splits = {photo: split for table in files.tables for photo, split in table.splits().items()}
    named = files.legends.naming(foldered)
    return Listing(samples={s.path: replace(s, split=splits.get(s.path, s.split)) for s in named})


def _require_no_rival(possible: list[Candidate], files: LabelFiles) -> None:
    """Folders that do not evidently name classes may be plots, with the labels in a file."""
    if possible:
        raise LabelQuestion(
            f"Are the labels the folders' names, or a column of {possible[0].table.name}?",
            [FOLDERS, *(column.name for column in possible)],
        )
    for error in files.unreadable:
        if error.path.suffix.lower() in SPREADSHEET_SUFFIXES:
            raise LabelQuestion(f"{error} Are the labels the folders' names instead?", [FOLDERS])


def _reconciled(listing: Listing, foldered: list[Sample]) -> Listing:
    """The tables' labels, checked against the folders' and completed by them."""
    if not listing.samples:
        return Listing(samples={sample.path: sample for sample in foldered})
    if listing.sources[0].is_index:
        return listing
    table, choices = listing.sources[0].table.name, [FOLDERS, listing.sources[0].name]
    folders = {sample.path: sample.labels[0] for sample in foldered}
    _name_numbers(listing, folders)
    classes = set(folders.values())
    keys = set(map(class_key, classes))
    lists_few = 2 * len(listing.samples) < len(foldered)
    shares_names = not keys.isdisjoint(map(class_key, _classes(listing.samples.values())))
    if not (shares_names or mostly_conditions(classes)):  # plots or batches, it seems
        if lists_few:
            raise LabelQuestion(
                f"{table} labels only {len(listing.samples):,} of the {len(foldered):,} photos "
                "in folders. Which gives the labels?",
                choices,
            )
        return listing

    spellings = defaultdict(set)
    for photo, sample in listing.samples.items():
        if folder := folders.get(photo):
            if not _agrees(folder, sample.labels, keys):
                raise LabelQuestion(
                    f"{photo.name} lies in the folder '{folder}', but {table} calls it "
                    f"'{', '.join(sample.labels)}'. Which gives the labels?",
                    choices,
                )
            spellings[folder].add(sample.labels)
    for sample in foldered:
        folder = sample.labels[0]
        # A folder that a thorough table passes over, such as `unsorted`, is no class.
        if sample.path not in listing.samples and (
            lists_few or spellings[folder] or is_condition(folder)
        ):
            labels = _spelled(folder, spellings[folder])
            listing.samples[sample.path] = replace(sample, labels=labels)
    return listing


def _spelled(folder: str, spellings: set[tuple[str, ...]]) -> tuple[str, ...]:
    """The table's name for a folder's class, where it has just one that means the same."""
    same = {labels for labels in spellings if len(labels) == 1}
    same = {
        labels for labels in same if read_label(labels[0]).meaning == read_label(folder).meaning
    }
    return same.pop() if len(same) == 1 else (folder,)


def _agrees(folder: str, labels: tuple[str, ...], folder_keys: set[str]) -> bool:
    """A table may say more than the folder, as "rust" does in `diseased`, but nothing else."""
    keys = set(map(class_key, labels))
    if class_key(folder) in keys:
        return True
    if keys & folder_keys:
        return False
    ours, theirs = read_label(folder), combine(map(read_label, labels))
    return ours.health == theirs.health and set(ours.symptoms) <= set(theirs.symptoms)


def _name_numbers(listing: Listing, folders: dict[Path, str]) -> None:
    """Where each class number of a table goes with one class folder, that is its name."""
    pairs = {(sample.labels, folders.get(photo, "")) for photo, sample in listing.samples.items()}
    names = dict(pairs)
    numbered = all(len(labels) == 1 and labels[0].isdigit() for labels in names)
    if numbered and 1 < len(pairs) == len(names) == len(set(names.values()) - {""}):
        for photo, sample in listing.samples.items():
            listing.samples[photo] = replace(sample, labels=(names[sample.labels],))
