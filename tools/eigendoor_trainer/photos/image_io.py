"""Reads a photo as a photo viewer shows it, or a still of a video."""

import io
import struct
import warnings
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edge_app.core.arrays import ImageArray
from edge_app.errors import BadInput
from edge_app.formats.file_names import RAW_PHOTOS, STILLS, file_of, is_crop, still_number

MAX_PIXELS = 250_000_000  # phones reach 200 million
# Pillow reads more, but some of its readers run other programs, such as Ghostscript.
FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "GIF", "BMP", "PPM", "JPEG2000")
JPEGS, JPEG_END = ("JPEG", "MPO"), b"\xff\xd9"
WHOLE_SHARE = 0.9  # of its rows: a JPEG that breaks off sooner is called damaged
RAW = "a camera's RAW file, of which only a thumbnail can be read; export it as JPEG"
STRIP_PIXELS = 1 << 19

_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow refuses at twice this
warnings.filterwarnings("ignore", module=r"PIL\.")  # about large photos and odd EXIF tags, neither of which matters


class Unreadable(Exception):
    """The message is the reason."""


def read_photo(path: Path, colour: bool = False, shrink: float = 1) -> ImageArray:
    """The upright photo. It is grey unless it has colour and that is asked for; then blue is first.

    It may be up to `shrink` times smaller, where that is quicker to decode.
    """
    try:
        if file_of(path).exists() and not file_of(path).is_file():
            raise Unreadable("not a file")
        if still_number(path):
            return _read_still(file_of(path), still_number(path), colour)
        if path.name.lower().endswith(RAW_PHOTOS):
            raise Unreadable(RAW)
        with closing(_open(path, colour, shrink)) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return _in_strips(image, colour)
    except UnidentifiedImageError as error:
        raise Unreadable("not a photo in a known format; save it as JPEG, PNG or HEIC") from error
    except Image.DecompressionBombError as error:
        raise Unreadable(f"more than {MAX_PIXELS // 10**6} megapixels; save a smaller copy") from error
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or f"damaged ({' '.join(str(error).split())}); copy it again"
        raise Unreadable(reason) from error


def read_required_photo(path: Path, colour: bool = False) -> ImageArray:
    """For a command that cannot go on without it. Raises BadInput."""
    try:
        return read_photo(path, colour)
    except Unreadable as error:
        raise BadInput(f"{path}: {error}") from error


def pixels_in(path: Path) -> int:
    """From its header alone. 0 for a still, a door's small crop, or what cannot be read."""
    with suppress(Image.DecompressionBombError, *_DAMAGE):
        if path.is_file() and not is_crop(path):
            with closing(_draft(path, colour=True)) as image:
                return image.width * image.height
    return 0


def _open(path: Path, colour: bool, shrink: float) -> Image.Image:
    image = _draft(path, colour, shrink)
    try:
        if image.format == "TIFF" and image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
            raise Unreadable(RAW)  # its first picture is marked as a reduced copy
        if image.format in JPEGS:
            image.load()
        return image
    except (OSError, Unreadable):
        image.close()
        if image.format not in JPEGS or path.stat().st_size > MAX_PIXELS:
            raise
        # Some cameras leave out a JPEG's last two bytes. Given them, the decoder fills whatever else is lost with grey.
        image = _draft(io.BytesIO(path.read_bytes() + JPEG_END), colour)
        if (np.asarray(image)[int(WHOLE_SHARE * image.height)] == 128).all():
            raise
        return image


def _draft(file: Path | io.BytesIO, colour: bool, shrink: float = 1) -> Image.Image:
    image = Image.open(file, formats=FORMATS)
    if image.format in JPEGS:  # it can decode its brightness alone, and at a half, a quarter or an eighth of its size
        least = max(1, int(image.width / shrink)), max(1, int(image.height / shrink))
        image.draft(None if colour else "L", least if shrink > 1 else None)
    return image


def _read_still(video: Path, number: int, colour: bool) -> ImageArray:
    from eigendoor_trainer.photos.video import picture_at  # PyAV is slow to import, and most folders have no video

    picture = picture_at(video, (number - 0.5) / STILLS, colour)
    if picture is None:
        raise Unreadable("a video that is damaged, larger than 8K or of an unknown kind; save it as MP4")
    return picture


def _in_strips(image: Image.Image, colour: bool) -> ImageArray:
    """Converting a whole photo at once would hold three more copies of it."""
    (width, height), rows = image.size, max(1, STRIP_PIXELS // image.width)
    for top in range(0, height, rows):
        strip = _pixels(image.crop((0, top, width, min(top + rows, height))), colour)
        if not top:
            picture = np.empty((height, *strip.shape[1:]), np.uint8)
        picture[top : top + rows] = strip
    return picture


def _pixels(image: Image.Image, colour: bool) -> ImageArray:
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion would clip
        return (np.asarray(image) >> 8).clip(0, 255).astype(np.uint8)
    if image.mode == "F":
        return (np.nan_to_num(np.asarray(image)).clip(0, 1) * 255).astype(np.uint8)
    if image.mode == "LAB":
        return np.asarray(image.getchannel("L"))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if colour and image.mode != "L":
        return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)
    return np.asarray(image if image.mode == "L" else image.convert("L"))
