"""The photo loader: any file becomes an upright sRGB image, or an error that names the cause."""

import io
import os
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from leafdemo.errors import LeafdemoError
from leafdemo.photos.formats import DAMAGE, MAX_PIXELS, decoding_bytes, open_image
from leafdemo.system import memory, processes

MAX_BYTES = 200 * 2**20
MIN_SIDE = 16
# A 12-megapixel JPEG decodes straight to 500 x 375, four times faster than in full.
WORKING_SIDE = 360
THUMBNAIL_SIDE = 240
# Pillow holds the interpreter's lock while it takes and frees so much, which stalls a whole server.
APART_BYTES = 400 * 2**20
_STRIP_PIXELS = 2**22
_END_OF_JPEG = b"\xff\xd9"

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

PhotoSource = str | Path | bytes | Image.Image


class PhotoError(LeafdemoError):
    """The file cannot be used as a photo."""


def load_photo(source: PhotoSource, short_side: int = WORKING_SIDE) -> Image.Image:
    """Decode a photo, halving a large one for as long as its short side keeps `short_side`.

    The result carries no metadata but `info["full_size"]`, the upright size before halving.
    """
    if isinstance(source, Image.Image):
        return _upright_rgb(source, source.size, short_side)
    try:
        with _opened(source) as file:
            return _decode(file, source, short_side)
    except IsADirectoryError as error:
        raise PhotoError("not a photo: a folder, with no photos in it") from error
    except OSError as error:
        raise PhotoError("cannot open the file: {cause}", cause=error.strerror) from error


def is_slow_to_decode(source: Path | bytes) -> bool:
    try:
        with _opened(source) as file:
            return decoding_bytes(open_image(file)) > memory.SMALL_BYTES
    except (*DAMAGE, Image.DecompressionBombError):
        return False


def fitted(photo: Image.Image, side: int) -> Image.Image:
    """A copy that is at most `side` pixels either way."""
    small = photo.copy()
    small.thumbnail((side, side), Image.Resampling.BILINEAR)
    return small


def _opened(source: str | Path | bytes) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


def _decode(file: BinaryIO, source: str | Path | bytes, short_side: int) -> Image.Image:
    size = file.seek(0, os.SEEK_END)
    if size == 0:
        raise PhotoError("not a photo: the file is empty")
    if size > MAX_BYTES:
        raise PhotoError("too large: the limit is {limit} MB", limit=MAX_BYTES >> 20)
    try:
        image = open_image(file)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        with memory.reserved(needed := decoding_bytes(image)):
            if needed > APART_BYTES:
                return processes.run_apart(partial(_reopened_pixels, source, short_side))
            return _pixels(image, file, short_side)
    except Image.DecompressionBombError as error:
        limit = MAX_PIXELS // 10**6
        raise PhotoError("too large: the limit is {limit} megapixels", limit=limit) from error
    except UnidentifiedImageError as error:
        raise PhotoError(
            "not a photo: it is not a JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF file, "
            "or its start is damaged"
        ) from error
    except DAMAGE as error:
        raise PhotoError("damaged photo: the file is cut off or corrupt") from error


def _reopened_pixels(source: str | Path | bytes, short_side: int) -> Image.Image:
    with _opened(source) as file:
        return _pixels(open_image(file), file, short_side)


def _pixels(image: Image.Image, file: BinaryIO, short_side: int) -> Image.Image:
    full_size = image.size
    image = _loaded(image, file, short_side)
    # Only JPEG has a draft; the TIFF decoder may have turned the picture upright by now.
    size_before = image.size if image.format == "TIFF" else full_size
    try:
        return _upright_rgb(image, size_before, short_side)
    finally:
        image.close()


def _loaded(image: Image.Image, file: BinaryIO, short_side: int) -> Image.Image:
    def load(image: Image.Image) -> Image.Image:
        image.draft(None, (short_side, short_side))
        image.load()
        return image

    try:
        return load(image)
    except OSError:
        if image.format != "JPEG":
            raise
        # Some phones omit the end marker. If junk before it changes nothing, no pixel is missing.
        file.seek(0)
        content = file.read().removesuffix(b"\xff")
        plain, padded = (
            load(open_image(io.BytesIO(content + junk + _END_OF_JPEG)))
            for junk in (b"", bytes(range(255)))
        )
        if plain.tobytes() != padded.tobytes():
            raise
        return plain


def _upright_rgb(image: Image.Image, full_size: tuple[int, int], short_side: int) -> Image.Image:
    if min(image.size) < MIN_SIDE:
        raise PhotoError(
            "too small: {width} x {height} pixels", width=image.width, height=image.height
        )
    turn = _UPRIGHT.get(_orientation(image))
    profile = image.info.get("icc_profile")
    full_size = image.info.get("full_size", full_size)

    image = _reduced(image, 1 << max(0, (min(image.size) // short_side).bit_length() - 1))
    if image.mode == "F":
        image = _eight_bit(image)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image = _srgb(image, profile)
    if turn is not None:
        upright = image.transpose(turn)
        full_size = full_size if upright.size == image.size else full_size[::-1]
        image = upright
    image.info = {"full_size": full_size}
    return image


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (*DAMAGE, TypeError):  # broken EXIF leaves the picture itself usable
        return 1


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """A copy in mode L, F, RGB, RGBA or CMYK. By strips, as converting copies the pixels."""
    if image.mode.startswith("I") or image.mode == "F":
        mode = "F"
    elif image.has_transparency_data:
        mode = "RGBA"
    elif image.mode in {"L", "RGB", "CMYK"}:
        return image.reduce(factor)
    else:
        mode = "RGB"
    small = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    rows = factor * max(1, _STRIP_PIXELS // image.width // factor)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        small.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    return small


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow would clip to white. The range in use tells 0-1, 8, 12 and 16 bits apart."""
    values = np.asarray(image)
    peak = float(values.max())
    white = next((level for level in (1, 255, 4095) if peak <= level), max(peak, 65535))
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            return converted or image
        except ImageCms.PyCMSError:
            pass  # like a browser, take a broken or mismatched profile for sRGB
    return image if image.mode == "RGB" else image.convert("RGB")
