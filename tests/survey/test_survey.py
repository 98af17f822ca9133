import csv
import io
import json
from datetime import date
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.labels.reader import Reading
from leafdemo.survey import findings
from leafdemo.survey.places import DateQuestion, places_of
from leafdemo.survey.tallies import Entry, Survey, Tally
from tests import drawn

MAY = date(2026, 5, 1)


def entries(plot="", day=None, **counts):
    return [
        Entry(f"{verdict}{n}", Path(), Diagnosis({}, verdict), plot, day)
        for verdict, count in counts.items()
        for n in range(count)
    ]


@pytest.mark.parametrize(
    "folder",
    [
        "north/2026-05-01",
        "2026-05-01/north",
        "north 20260501",
        "north/1 May 2026/DCIM/100APPLE",
        "north/1 de mayo de 2026",
        "north/2026/05/01",
        "May 1, 2026 - north",
    ],
)
def test_plot_and_date_come_from_folders_and_the_wrapper_is_dropped(folder):
    places = places_of({f"trip/{folder}/1.jpg": None, "trip/south/1.jpg": MAY})
    assert list(places.values()) == [("north", MAY), ("south", MAY)]


def test_the_order_of_day_and_month_is_inferred_or_asked():
    doubtful = {"a/01-05-2026/1.jpg": None}
    with pytest.raises(DateQuestion, match="01-05-2026"):
        places_of(doubtful)
    for evidence in ({"a/20-05-2026/1.jpg": None}, {"a/01-05-2026/2.jpg": MAY}):
        assert places_of(doubtful | evidence)["a/01-05-2026/1.jpg"].date == MAY


def test_unsure_leaves_widen_the_range_and_non_leaves_count_for_nothing():
    tally = Tally(entries(unhealthy=1, healthy=6, unsure=3, not_leaf=5))
    assert (tally.incidence.value, tally.incidence_range) == (1 / 7, (0.1, 0.4))
    assert "between 10% and 40%" in findings.summary(tally)
    assert tally.findings == {(None, "unhealthy"): 1}


def test_the_worst_plots_come_first_and_equals_in_natural_order():
    found = [e for plot in ("10", "2", "1") for e in entries(plot, healthy=2)]
    survey = Survey("m", found + entries("7", unhealthy=1))
    assert [plot.name for plot in survey.plots] == ["7", "1", "2", "10"]


def test_equally_bad_plots_are_both_named_and_a_rare_symptom_is_not_the_commonest():
    spotted = Entry("spot", Path(), Diagnosis({}, "unhealthy", symptom="spot"), "a")
    survey = Survey("m", [spotted, *entries("a", unhealthy=5), *entries("b", unhealthy=1)])
    assert findings.overall(survey).endswith("The worst are a and b.")
    assert "Most often seen: symptom unclear." in findings.summary(survey.plots[0].latest)


def test_the_trend_and_the_area_under_the_curve():
    visits = [
        entries("a", date(2026, 5, day), unhealthy=ill, healthy=10 - ill)
        for day, ill in ((1, 0), (11, 2), (21, 9))
    ]
    two, three = (Survey("m", sum(visits[:count], [])).plots[0] for count in (2, 3))  # noqa: RUF017
    assert (two.incidence_area, three.incidence_area) == (None, pytest.approx(100 + 550))
    assert findings.trend(two).endswith("could be chance.")
    assert findings.trend(three) == "Spreading: up from 20% on 11 May 2026 to 90%."


def test_a_correction_outranks_the_model_in_verdict_and_severity():
    said = Diagnosis({}, "unhealthy", 0.9, "rust", severity=0.3)
    entry = Entry("1.jpg", Path(), said, correction=Reading("healthy"))
    assert (entry.verdict, entry.symptoms, entry.severity) == ("healthy", (), 0)


@pytest.fixture
def trip(tmp_path):
    located = Image.Exif()
    located[ExifTags.IFD.GPSInfo] = {1: "N", 2: (10, 30, 0), 3: "W", 4: (70, 15, 0)}
    plots = {"north/2026-05-01": ["rust", "rust", "healthy"], "=south/2026-05-01": ["healthy"]}
    for plot, kinds in plots.items():
        for seed, kind in enumerate(kinds):
            drawn.save(drawn.leaf(kind, seed), tmp_path / f"trip/{plot}/{seed}.jpg", exif=located)
    (tmp_path / "trip/north/broken.jpg").write_text("")
    return drawn.zipped(tmp_path / "trip", tmp_path / "trip.zip")


def test_exports_are_inert_and_hold_no_position_unless_asked(cli, trip, tiny_run, tmp_path):
    def saved(name, *options):
        status, _, messages = cli(
            "survey", trip, "--model", tiny_run, "--out", tmp_path / name, *options
        )
        assert status == 1 and "north/broken.jpg" in messages
        return (tmp_path / name).read_text(encoding="utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(table := saved("a.csv"))))
    assert (rows[0]["plot"], rows[0]["date"]) == ("'=south", "2026-05-01")
    assert [row["answer"] for row in rows] == ["healthy", "rust", "rust", "healthy", ""]
    assert "severity" in rows[0] and "-70.25" not in table
    assert ",10.5,-70.25," in saved("a.csv", "--positions")
    points = json.loads(saved("a.geojson"))["features"]
    assert [point["geometry"]["coordinates"] for point in points] == [[-70.25, 10.5]] * 4

    report = saved("a.html", "--language", "es", "--note", "north=<b>wet</b>", "--farm", "La Vega")
    assert report.count('class="sheet') == report.count("La Vega") == 2
    assert '<html lang="es"' in report and "&lt;b&gt;wet" in report and "Next steps" not in report
