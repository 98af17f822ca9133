"""Where and when a photo was taken, as far as its EXIF says."""

import math
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from leafdemo.photos.formats import DAMAGE, open_image

Position = tuple[float, float]  # latitude and longitude in degrees
_FAULTS = (*DAMAGE, KeyError, TypeError, ZeroDivisionError, Image.DecompressionBombError)


class Metadata(NamedTuple):
    taken: date | None = None
    position: Position | None = None


def read_metadata(path: Path) -> Metadata:
    with suppress(*_FAULTS), path.open("rb") as file:
        image = open_image(file)
        # PNG's own getexif would decode the picture, in case the tags come after it.
        exif = Image.Image.getexif(image)
        return Metadata(_taken(exif), _position(exif.get_ifd(ExifTags.IFD.GPSInfo)))
    return Metadata()


def _taken(exif: Image.Exif) -> date | None:
    with suppress(*_FAULTS):  # a camera without a clock writes zeros
        stamp = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return date.fromisoformat((stamp or exif[ExifTags.Base.DateTime])[:10].replace(":", "-"))
    return None


def _position(tags: dict[int, Any]) -> Position | None:
    def degrees(tag: ExifTags.GPS) -> float:
        angle = sum(float(part) / 60**place for place, part in enumerate(tags[tag]))
        return -angle if tags[tag - 1] in ("S", "W") else angle  # the tag before is its side

    with suppress(*_FAULTS):
        latitude, longitude = degrees(ExifTags.GPS.GPSLatitude), degrees(ExifTags.GPS.GPSLongitude)
        # Phones that strip a position leave 0/0 or plain zeros in its place.
        if math.hypot(latitude, longitude) > 0 and abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    return None
