"""A survey as a spreadsheet, and as GeoJSON."""

import json
from typing import Any

from leafdemo.survey.tallies import Entry, Survey
from leafdemo.system.spreadsheets import as_csv

_COLUMNS = "file plot answer symptoms corrected model_verdict p_unhealthy crop disease".split()


def to_csv(survey: Survey, positions: bool = False) -> str:
    # New columns go last, for programs that count them.
    header = [
        *_COLUMNS,
        *(("latitude", "longitude") if positions else ()),
        "error",
        "date",
        "severity",
    ]
    rows = [_fields(entry) for entry in survey.entries]
    rows += [{"file": skipped.file, "error": skipped.reason} for skipped in survey.skipped]
    return as_csv([header, *(map(row.get, header) for row in rows)])


def to_geojson(survey: Survey) -> str:
    features = []
    for entry in survey.entries:
        if entry.position:
            fields = _fields(entry)
            point = {
                "type": "Point",
                "coordinates": [fields.pop("longitude"), fields.pop("latitude")],
            }
            features.append({"type": "Feature", "geometry": point, "properties": fields})
    return json.dumps({"type": "FeatureCollection", "generator": "leafdemo", "features": features})


def _fields(entry: Entry) -> dict[str, Any]:
    latitude, longitude = entry.position or (None, None)
    return {
        "file": entry.file,
        "plot": entry.plot,
        "answer": next(iter(entry.symptoms), entry.verdict),
        "symptoms": " ".join(entry.symptoms),
        "corrected": "yes" if entry.correction else "no",
        "model_verdict": entry.diagnosis.verdict,
        "p_unhealthy": entry.diagnosis.p_unhealthy,
        "crop": entry.crop,
        "disease": "; ".join(entry.diseases),
        "latitude": latitude,
        "longitude": longitude,
        "date": entry.date and entry.date.isoformat(),
        "severity": entry.severity,
    }
