"""The `survey` command."""

import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from leafdemo.cli.outputs import Recogniser, check_output
from leafdemo.cli.terminal import note, pairs, printable, progress_bar
from leafdemo.errors import LeafdemoError
from leafdemo.models.library import load_model
from leafdemo.reports.documents import survey_report
from leafdemo.survey import exports, findings
from leafdemo.survey.places import DateQuestion
from leafdemo.survey.scouting import survey_folder
from leafdemo.survey.tallies import Survey
from leafdemo.system import archives
from leafdemo.system.files import write_text
from leafdemo.system.language import read_language, speaking

_KINDS: dict[str, Recogniser] = {
    ".html": lambda start: b'name="generator" content="leafdemo"' in start,
    ".csv": lambda start: start.removeprefix(b"\xef\xbb\xbf").startswith(b"file,plot,answer,"),
    ".geojson": lambda start: b'"generator": "leafdemo"' in start,
}


def survey(options: Namespace) -> int:
    suffix, language = (
        check_output(options.out, _KINDS, [options.photos]),
        read_language(options.language),
    )
    notes = pairs(options.note, "PLOT=TEXT")
    with tempfile.TemporaryDirectory() as scratch:
        found = replace(_surveyed(options, Path(scratch)), farm=options.farm, notes=notes)
        with speaking(language):
            for plot in found.plots:
                title = f"{findings.plot_name(plot.name)}, {findings.day(plot.latest_date)}"
                print(printable(f"{title}: {findings.summary(plot.latest)} {findings.trend(plot)}"))
            report = survey_report(found) if suffix == ".html" else ""
    if suffix == ".csv":
        report = "\ufeff" + exports.to_csv(found, options.positions)  # the mark is for Excel
    write_text(options.out, exports.to_geojson(found) if suffix == ".geojson" else report)

    unplaced = sum(entry.position is None for entry in found.entries)
    if unplaced and (suffix == ".geojson" or options.positions):
        note(
            f"{unplaced:,} photos have no GPS position. Phones often strip it when they share one."
        )
    for plot_name in notes.keys() - {plot.name for plot in found.plots}:
        note(f"There is no plot '{plot_name}' for its note.")
    for warning in {entry.diagnosis.crop_warning for entry in found.entries} - {None}:
        note(str(warning))
    for skipped in found.skipped:
        note(str(skipped))
    note(f"Saved {options.out}")
    return int(bool(found.skipped))


def _surveyed(options: Namespace, scratch: Path) -> Survey:
    folder = options.photos.expanduser().resolve()
    if not folder.exists():
        raise LeafdemoError(f"There is no folder or file {options.photos}.")
    if folder.is_file():
        (unpacked := scratch / folder.stem).mkdir()
        archives.unpack(folder, unpacked)
        folder = unpacked
    order = options.dates and options.dates.replace("-", " ")
    try:
        with progress_bar("Diagnosing") as progress:
            return survey_folder(load_model(options.model), folder, options.crop, order, progress)
    except DateQuestion as error:
        raise LeafdemoError(f"{error} Answer with --dates day-first or month-first.") from error
