import io
import struct
import subprocess
import sys
import zlib
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from leafdemo import diagnose
from leafdemo.photos import loading
from leafdemo.photos.formats import FORMATS
from leafdemo.photos.loading import PhotoError, load_photo
from leafdemo.photos.metadata import Metadata, read_metadata
from leafdemo.system.files import list_files
from tests import drawn

# Enlarged, so that compression changes it little.
UPRIGHT = drawn.leaf("rust", size=(60, 40), background="field").resize((240, 160))
# How a camera stores the picture for each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).transpose(1, 0, 2),
    8: lambda a: np.rot90(a, -1),
}


def encoded(photo, form, **options):
    file = io.BytesIO()
    photo.save(file, form, **options)
    return file.getvalue()


def difference(first, second):
    assert first.size == second.size
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def wide_gamut(photo):
    """The same colours as Rec. 2020 numbers, with the profile that says so."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.6735, 0.279, -0.0019),
        b"gXYZ": (0.1657, 0.6753, 0.03),
        b"bXYZ": (0.125, 0.0456, 0.7969),
    }
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(v * 65536) for v in xyz))
    wide = ImageCms.profileToProfile(photo, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    assert difference(wide, photo) > 4
    return encoded(wide, "PNG", icc_profile=bytes(profile))


COLOUR_FORMS = {
    "heic": lambda p: encoded(p, "HEIF", quality=90),
    "avif": lambda p: encoded(p, "AVIF", quality=90),
    "webp": lambda p: encoded(p, "WEBP", quality=95),
    "tiff": lambda p: encoded(p, "TIFF"),
    "bmp": lambda p: encoded(p, "BMP"),
    "gif": lambda p: encoded(p, "GIF"),
    "alpha": lambda p: encoded(p.convert("RGBA"), "PNG"),
    "cmyk": lambda p: encoded(p.convert("CMYK"), "JPEG", quality=95),
    "wide gamut": wide_gamut,
    "broken exif": lambda p: encoded(p, "JPEG", quality=95, exif=b"Exif\0\0MM\0*\xff\xff\xff\xff"),
    "broken profile": lambda p: encoded(p, "PNG", icc_profile=b"nonsense"),
}
GREY_FORMS = {
    "grey": lambda p: encoded(p.convert("L"), "PNG"),
    "16-bit png": lambda p: encoded(
        Image.fromarray(np.asarray(p.convert("L"), np.uint16) * 257), "PNG"
    ),
    "16-bit tiff": lambda p: encoded(
        Image.fromarray(np.asarray(p.convert("L"), np.uint16) * 257), "TIFF"
    ),
}


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_upright(form, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(STORED[orientation](np.asarray(UPRIGHT)))
    photo = load_photo(encoded(stored, form, exif=exif.tobytes()))
    assert difference(photo, UPRIGHT) < 4
    assert photo.info == {"full_size": UPRIGHT.size}


@pytest.mark.parametrize("form", COLOUR_FORMS)
def test_colour_forms_give_the_same_picture(form):
    assert difference(load_photo(COLOUR_FORMS[form](UPRIGHT)), UPRIGHT) < 2.5


@pytest.mark.parametrize("form", GREY_FORMS)
def test_grey_forms_keep_their_shades(form):
    assert (
        difference(load_photo(GREY_FORMS[form](UPRIGHT)), UPRIGHT.convert("L").convert("RGB")) < 1
    )


@pytest.mark.parametrize("form", [*COLOUR_FORMS, *GREY_FORMS])
def test_a_real_leaf_gets_the_same_verdict_in_each_form(form, rusty, healthy):
    encode = (COLOUR_FORMS | GREY_FORMS)[form]
    assert diagnose(encode(load_photo(rusty))).verdict == "unhealthy"
    assert diagnose(encode(load_photo(healthy))).verdict == "healthy"


def test_transparency_shows_white_and_not_the_hidden_colour():
    assert (
        load_photo(encoded(Image.new("RGBA", (40, 40), (200, 0, 0, 0)), "PNG")).getpixel((5, 5))
        == (255,) * 3
    )


@pytest.mark.parametrize("form", ["JPEG", "BMP"])
def test_fifty_megapixels_are_reduced(form):
    photo = load_photo(encoded(UPRIGHT.resize((8700, 5800), Image.Resampling.NEAREST), form))
    assert photo.size == (544, 363)
    assert photo.info["full_size"] == (8700, 5800)


def test_a_huge_photo_is_decoded_in_another_process_to_the_same_pixels(monkeypatch):
    whole = encoded(UPRIGHT, "PNG")
    usual = load_photo(whole)
    monkeypatch.setattr(loading, "APART_BYTES", 0)
    monkeypatch.setattr(loading, "_pixels", None)  # in this process
    assert load_photo(whole) == usual
    for cause, bad in {"cut off": whole[:-200], "too small": BAD_FILES["too small"]}.items():
        with pytest.raises(PhotoError, match=cause):
            load_photo(bad)


def test_a_callers_image_is_left_alone():
    mine = UPRIGHT.copy()
    mine.info["note"] = "mine"
    assert load_photo(mine) is not mine
    assert mine.info == {"note": "mine"}


def png_claiming(width, height):
    file = bytearray(encoded(UPRIGHT, "PNG"))
    file[16:24] = struct.pack(">II", width, height)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    return bytes(file)


BAD_FILES = {
    "empty": b"",
    "not a photo": b"name,label\n",
    "cut off": encoded(UPRIGHT, "JPEG")[:2000],
    "210 megapixels": png_claiming(15000, 15000),
    "too large": png_claiming(90000, 90000),
    "too small": encoded(UPRIGHT.resize((8, 8)), "PNG"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_name_the_cause(cause):
    with pytest.raises(PhotoError, match=cause):
        load_photo(BAD_FILES[cause])


def test_the_byte_limit(monkeypatch):
    monkeypatch.setattr(loading, "MAX_BYTES", 100)
    with pytest.raises(PhotoError, match="too large"):
        load_photo(encoded(UPRIGHT, "PNG"))


SMALL = {form: encoded(UPRIGHT.resize((48, 32)), form) for form in FORMATS}


@given(
    st.sampled_from(FORMATS),
    st.lists(st.tuples(st.floats(0, 0.99), st.integers(0, 255)), max_size=4),
    st.floats(0.3, 1),
)
def test_any_damage_gives_a_photo_or_a_photo_error(form, flips, kept):
    file = bytearray(SMALL[form])
    for place, value in flips:
        file[int(place * len(file))] = value
    try:
        assert load_photo(bytes(file[: round(kept * len(file))])).mode == "RGB"
    except PhotoError as error:
        assert str(error).startswith(("not a photo", "damaged", "too "))


def test_listing_skips_litter_and_survives_a_link_loop(tmp_path):
    for name in ("a/1.JPG", "a/.DS_Store", "__MACOSX/a/._1.JPG"):
        drawn.save(UPRIGHT, tmp_path / name, format="PNG")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list_files(tmp_path) == [tmp_path / "a/1.JPG"]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_part_of_its_picture(options):
    whole = encoded(UPRIGHT, "JPEG", quality=90, **options)
    for missing in (1, 2):
        assert difference(load_photo(whole[:-missing]), load_photo(whole)) == 0
    for missing in (60, 500, len(whole) // 2):
        with pytest.raises(PhotoError, match="cut off"):
            load_photo(whole[:-missing])


def test_the_host_programs_pixel_limit_is_left_alone_and_does_not_bind_a_phone_photo():
    script = (
        "import io; from PIL import Image; Image.MAX_IMAGE_PIXELS = 1000;"
        "from leafdemo.photos.loading import load_photo; file = io.BytesIO();"
        "Image.new('RGB', (99, 99)).save(file, 'JPEG'); load_photo(file.getvalue());"
        "assert Image.MAX_IMAGE_PIXELS == 1000"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_reducing_by_strips_gives_the_same_picture(monkeypatch):
    file = encoded(UPRIGHT.convert("RGBA").resize((1501, 1003)), "PNG")
    whole = load_photo(file)
    monkeypatch.setattr(loading, "_STRIP_PIXELS", 50_000)
    assert difference(load_photo(file), whole) == 0


@pytest.mark.parametrize("form", ["JPEG", "HEIF", "PNG"])
def test_date_and_position_are_read_and_zeros_are_no_position(form, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2026:05:01 10:00:00"}
    for angles, position in (((10, 30, 0), (10.5, -10.5)), ((0, 0, 0), None)):
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: angles, 3: "W", 4: angles}
        (tmp_path / "photo").write_bytes(encoded(UPRIGHT, form, exif=exif.tobytes()))
        assert read_metadata(tmp_path / "photo") == Metadata(date(2026, 5, 1), position)
