"""The file formats that count as photos, and opening one without decoding it."""

import struct
import threading
import warnings
from pathlib import Path
from typing import BinaryIO

import pillow_heif
from PIL import Image, ImageFile

# Naming the decoders keeps the rest of Pillow's, such as PostScript, away from uploads.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png webp avif heic heif hif tif tiff bmp gif".split()
)
MAX_PIXELS = 210_000_000  # the largest phone sensors have 200 megapixels
DAMAGE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error)

_limit_lock = threading.Lock()
pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def open_image(file: BinaryIO) -> ImageFile.ImageFile:
    """Pillow's pixel limit is lower than a phone's camera, and belongs to the host program."""
    with _limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            return Image.open(file, formats=FORMATS)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def is_photo(path: Path) -> bool:
    """Whether a file is meant as a photo: by its name, or else by its first bytes."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            open_image(file)
    except (*DAMAGE, Image.DecompressionBombError):
        return False
    return True


def decoding_bytes(image: Image.Image) -> int:
    """About how much memory decoding takes. JPEG is decoded at reduced size, unless progressive."""
    if image.format in {"JPEG", "MPO"}:
        return image.width * image.height * (6 if image.info.get("progressive") else 0)
    copies = 3 if image.format in {"WEBP", "AVIF", "HEIF"} else 1
    return image.width * image.height * 4 * copies
